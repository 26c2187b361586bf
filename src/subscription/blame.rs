//! What a server's refusal means: whether the address is gone, or how long it may take to pass.
//!
//! The reply code does not: 550 also stands for the sender's quota, a blocked host and a full
//! mailbox. To suspend in error loses mail, and to try again in error does not, so doubt means no.

use regex::regex;

/// How long a mail is tried again after a refusal that the server calls permanent. Even those often
/// pass, and a full mailbox or a quota may take its owner's holiday to.
pub fn days_to_persist(reply: &str) -> i64 {
    if regex!(r"(?i)\b5\.2\.2\b|\bquota\b|\bfull\b").is_match(reply) { 21 } else { 5 }
}

/// `words` are those of a reply to `RCPT`, after its `code`.
pub fn is_gone(code: u16, words: &str) -> bool {
    // Servers wait until `RCPT` to turn down the sender, and Gmail says 5.2.1 of a busy inbox.
    let is_about_more =
        regex!(r"(?i)\bsender (address|verif)|\bat a rate\b|\btemporar|\btry (again )?later\b")
            .is_match(words);
    let says_so = match regex!(r"^\s*#?([45]\.\d+\.\d+)\b").captures(words) {
        // These are RFC 3463's and RFC 7505's.
        Some(status) => {
            matches!(&status[1], "5.1.1" | "5.1.2" | "5.1.3" | "5.1.6" | "5.1.10" | "5.2.1")
        }
        None => {
            let unknown = regex!(
                r"(?i)\b(no such|unknown) (user|recipient|mailbox)\b|\b(user|recipient) unknown\b"
            );
            code == 556 || unknown.is_match(words)
        }
    };
    code >= 500 && says_so && !is_about_more
}

#[cfg(test)]
mod tests {
    use super::is_gone;

    #[test]
    fn an_address_that_does_not_exist_is_gone() {
        for (code, words) in [
            (550, "5.1.1 <sender@example.org>: User unknown in relay recipient table"),
            (550, "5.1.2 Host unknown"),
            (553, "5.1.3 Bad recipient address syntax"),
            (551, "5.1.6 User has moved"),
            (556, "5.1.10 Null MX"),
            (556, "Domain does not accept mail"),
            (550, "5.2.1 The account is disabled"),
            (550, "No Such User Here"),
        ] {
            assert!(is_gone(code, words), "{code} {words}");
        }
    }

    #[test]
    fn no_other_refusal_says_so() {
        for (code, words) in [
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
            assert!(!is_gone(code, words), "{code} {words}");
        }
    }
}
