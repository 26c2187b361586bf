//! Classifies an SMTP server's rejection: whether the address no longer exists, and otherwise how
//! long to retry.
//!
//! The reply code alone does not tell, since 550 is also used for the sender's quota, a blocked
//! host and a full mailbox. Suspending an address by mistake loses mail and a needless retry does
//! not, so an unclear reply is retried.

use regex::regex;

/// How long to retry after a rejection that the server calls permanent. Many of those are not, and
/// a mailbox can stay full for the length of its owner's holiday.
pub fn days_to_retry(reply: &str) -> i64 {
    if regex!(r"(?i)\b5\.2\.2\b|\bquota\b|\bfull\b").is_match(reply) { 21 } else { 5 }
}

/// Whether a reply to `RCPT`, given as its code and text, says that the address does not exist.
pub fn is_unknown_address(code: u16, message: &str) -> bool {
    // Servers wait until `RCPT` to reject the sender, and Gmail answers 5.2.1 for a busy inbox.
    let has_other_cause =
        regex!(r"(?i)\bsender (address|verif)|\bat a rate\b|\btemporar|\btry (again )?later\b")
            .is_match(message);
    // RFC 3463 and RFC 7505 define these status codes.
    let unknown_statuses = ["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1"];
    let unknown_words =
        regex!(r"(?i)\b(no such|unknown) (user|recipient|mailbox)\b|\b(user|recipient) unknown\b");
    let says_unknown = match regex!(r"^\s*#?([45]\.\d+\.\d+)\b").captures(message) {
        Some(status) => unknown_statuses.contains(&&status[1]),
        None => code == 556 || unknown_words.is_match(message),
    };
    code >= 500 && says_unknown && !has_other_cause
}

#[cfg(test)]
mod tests {
    use super::is_unknown_address;

    #[test]
    fn replies_for_an_unknown_address_are_recognized() {
        for (code, message) in [
            (550, "5.1.1 <sender@example.org>: User unknown in relay recipient table"),
            (550, "5.1.2 Host unknown"),
            (553, "5.1.3 Bad recipient address syntax"),
            (551, "5.1.6 User has moved"),
            (556, "5.1.10 Null MX"),
            (556, "Domain does not accept mail"),
            (550, "5.2.1 The account is disabled"),
            (550, "No Such User Here"),
        ] {
            assert!(is_unknown_address(code, message), "{code} {message}");
        }
    }

    #[test]
    fn other_rejections_do_not_mean_an_unknown_address() {
        for (code, message) in [
            (550, "5.4.5 Daily user sending quota exceeded"),
            (550, "5.2.2 Mailbox full"),
            (550, "5.7.1 Client host rejected; see section 5.1.1"),
            (550, "5.1.8 Bad outbound sender"),
            (550, "5.1.0 <digests@example.org>: Sender address rejected: User unknown"),
            (550, "5.1.1 <digests@example.org>: Sender address rejected"),
            (550, "5.2.1 The user is receiving mail at a rate that prevents delivery"),
            (550, "5.2.1 Mailbox temporarily disabled"),
            (550, "Sender verify failed: unknown user"),
            (550, "Requested action not taken: mailbox unavailable"),
            (550, "relay not permitted"),
            (553, "Quota exceeded"),
            (550, ""),
            (450, "4.1.1 User unknown"),
            (450, "No such user"),
        ] {
            assert!(!is_unknown_address(code, message), "{code} {message}");
        }
    }
}
