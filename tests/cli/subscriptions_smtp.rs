//! Tests how `send` handles each kind of failure of an SMTP server.

use std::process::{Child, Stdio};
use std::sync::Arc;

use crate::subscriptions::{comment, own_page, subscribe, text_of};
use crate::subscriptions_relay::{Fault, HANG_UP, Relay, STALL};
use crate::subscriptions_web::post;
use crate::support::Archive;

/// Two subscribers with a digest due, and a server on loopback.
struct Site {
    archive: Archive,
    relay: Arc<Relay>,
}

impl Site {
    fn new() -> Self {
        let archive = Archive::of(&[comment("3 5", "First.")]);
        subscribe(&archive, "ada@example.org", &[]);
        subscribe(&archive, "bo@example.org", &[]);
        Self { relay: Relay::serving(&archive), archive }
    }

    /// The exit status of `send`, and the mails that the server took.
    fn send(&self, time: &str, fault: Option<Fault>) -> (i32, Vec<String>) {
        self.relay.set(fault);
        let output = self.archive.run(&["send", "--as-of", &format!("2026-03-{time}Z")]);
        assert!(!output.stderr.contains("secret"));
        (output.code, self.relay.collect())
    }

    fn start_sending(&self) -> Child {
        self.archive.command(&["send"]).stderr(Stdio::null()).spawn().unwrap()
    }

    fn states(&self) -> Vec<serde_json::Value> {
        let listed = self.archive.run(&["subscriptions", "list", "--format", "json"]).json_lines();
        listed.iter().map(|one| one["state"].clone()).collect()
    }
}

fn with(mails: &[String], words: &str) -> usize {
    mails.iter().filter(|mail| text_of(mail).contains(words)).count()
}

#[test]
fn a_temporary_failure_is_retried_with_backoff() {
    for fault in [("RCPT", "451 4.3.0 Try later"), ("EHLO", HANG_UP)] {
        let site = Site::new();
        assert_eq!(site.send("03T08:00", Some(fault)), (2, vec![]));
        assert_eq!(site.send("03T08:01", Some(fault)), (2, vec![]));
        assert_eq!(site.states(), ["retrying"; 2]);
        assert_eq!(site.send("03T08:02", None), (0, vec![]));
        assert_eq!(site.send("03T08:03", None).1.len(), 2);
        assert_eq!(site.send("03T09:00", None), (0, vec![]));
    }
}

#[test]
fn a_long_outage_loses_nothing() {
    let site = Site::new();
    site.send("03T08:00", Some(("EHLO", HANG_UP)));
    site.archive.add(&[comment("3 9", "Second.")]);
    site.send("20T08:00", Some(("EHLO", HANG_UP)));
    let (_, mails) = site.send("21T08:00", None);
    assert_eq!((mails.len(), with(&mails, "First."), with(&mails, "Second.")), (4, 2, 2));
}

#[test]
fn a_mail_whose_receipt_was_lost_is_sent_again_unchanged() {
    let site = Site::new();
    let (_, taken) = site.send("03T08:00", Some((".", HANG_UP)));
    assert!(taken[0].contains("Message-ID: <"));
    assert_eq!(site.send("03T09:00", None).1[0], taken[0]);
}

#[test]
fn a_rejected_recipient_is_suspended_until_added_again() {
    let site = Site::new();
    let (code, mails) = site.send("03T08:00", Some(("RCPT TO:<ada", "550 5.1.1 No such user")));
    assert_eq!((code, mails.len()), (2, 1));
    assert!(site.archive.run(&["subscriptions", "list"]).stdout.contains("No such user"));
    site.archive.add(&[comment("3 9", "Second.")]);
    assert_eq!(site.send("04T08:00", None).1.len(), 1);
    assert_eq!(site.states(), ["suspended", "active"]);
    subscribe(&site.archive, "ada@example.org", &[]);
    assert_eq!(site.states(), ["active"; 2]);
}

#[test]
fn no_other_fault_suspends_anybody() {
    for fault in [
        ("AUTH", "535 5.7.8 Wrong password"),
        ("MAIL", "550 Not your address"),
        ("RCPT", "550 5.7.1 Relaying denied"),
        ("RCPT", "550 5.4.5 Daily user sending quota exceeded"),
        ("RCPT", "550 5.2.2 Mailbox full"),
        ("RCPT", "550 Blocked"),
        (".", "554 Looks like spam"),
    ] {
        let site = Site::new();
        assert_eq!(site.send("03T08:00", Some(fault)).0, 2);
        assert_eq!(site.states(), ["retrying"; 2], "{fault:?}");
        assert_eq!(site.send("03T09:00", None).1.len(), 2);
    }
}

#[test]
fn a_mailbox_that_is_full_for_weeks_loses_nothing() {
    let (site, full) = (Site::new(), Some(("RCPT", "552 5.2.2 Mailbox full")));
    site.send("03T08:00", full);
    site.archive.add(&[comment("3 9", "Second.")]);
    site.send("20T08:00", full);
    let (_, mails) = site.send("21T08:00", None);
    assert_eq!((mails.len(), with(&mails, "First."), with(&mails, "Second.")), (4, 2, 2));
}

#[test]
fn a_permanent_refusal_ends_after_five_days_and_both_sides_are_told() {
    for refusal in [(".", "554 5.7.1 Looks like spam"), ("RCPT", "550 5.7.1 Blocked")] {
        let site = Site::new();
        let outbox = || {
            let status = site.archive.run(&["status", "--format", "json"]).json_lines();
            status[0]["outbox"].clone()
        };
        site.send("03T08:00", Some(refusal));
        site.send("08T07:00", Some(refusal));
        assert_eq!(outbox()["waiting"], 2);
        assert_eq!(site.send("08T08:00", Some(refusal)).0, 2);
        assert!(outbox()["waiting"] == 0 && outbox().to_string().contains("given up"));

        site.archive.add(&[comment("8 9", "Second.")]);
        let (_, mails) = site.send("09T08:00", Some(("RCPT TO:<bo", "550 5.7.1 Blocked")));
        assert_eq!((with(&mails, "Second."), with(&mails, "refused the digest of")), (1, 1));
        site.send("15T08:00", Some(refusal));
        assert_eq!(site.states(), ["active", "suspended"]);
    }
}

#[test]
fn a_mail_whose_delivery_cannot_be_noted_is_sent_at_most_once() {
    for full in ["INSERT ON handovers", "DELETE ON outbox"] {
        let site = Site::new();
        let database = crate::subscriptions::database(&site.archive);
        let trigger =
            format!("CREATE TRIGGER no_room BEFORE {full} BEGIN SELECT RAISE(FAIL, 'full'); END");
        database.execute_batch(&trigger).unwrap();
        let mut sent = (0..3).map(|_| site.send("03T08:00", None).1.len()).sum::<usize>();
        database.execute_batch("DROP TRIGGER no_room").unwrap();
        sent += site.send("03T08:00", None).1.len();
        assert_eq!(sent, 2, "{full}");
    }
}

#[test]
fn a_mail_that_breaks_the_connection_does_not_block_others() {
    let (site, fault) = (Site::new(), Some(("RCPT TO:<ada", HANG_UP)));
    assert_eq!(site.send("03T08:00", fault).1.len(), 0);
    assert!(site.send("03T08:01", fault).1.concat().contains("To: bo@example.org"));
}

#[test]
fn a_slow_receipt_holds_up_no_other_mail_and_repeats_none() {
    let site = Site::new();
    site.relay.set(Some((".<ada", STALL)));
    let mut sender = site.start_sending();
    site.relay.wait_until(|relay| relay.taken.len() == 2);
    let server = site.archive.serve();
    post(&server, "/subscribe", "email=cy%40example.org");
    site.relay.wait_until(|relay| relay.taken.len() == 3);
    site.relay.set(None);
    assert!(sender.wait().unwrap().success());
    assert!(site.start_sending().wait().unwrap().success());
    assert_eq!(site.relay.collect().len(), 3);
}

#[cfg(unix)]
#[test]
fn a_server_that_is_stopped_waits_for_the_receipt() {
    let site = Site::new();
    site.relay.set(Some((".", STALL)));
    let mut server = site.archive.serve();
    site.relay.wait_until(|relay| relay.is_stalling);
    let id = server.process.id().to_string();
    assert!(std::process::Command::new("kill").arg(id).status().unwrap().success());
    let place = server.url.trim_start_matches("http://");
    site.relay.wait_until(|_| std::net::TcpStream::connect(place).is_err());
    site.relay.set(None);
    assert!(server.process.wait().unwrap().success());
    assert!(site.start_sending().wait().unwrap().success());
    assert_eq!(site.relay.collect().len(), 2);
}

#[test]
fn a_pause_keeps_what_was_queued_and_what_came_before_it() {
    let site = Site::new();
    site.archive.run(&["subscriptions", "remove", "bo@example.org"]).ok();
    site.send("03T08:00", Some(("EHLO", HANG_UP)));
    site.archive.add(&[comment("3 9", "Second.")]);
    let (server, page) = (site.archive.serve(), own_page(&site.archive, "ada@example.org"));
    site.start_sending().wait().unwrap();
    post(&server, &page, "id=1&action=pause");
    site.relay.set(None);
    site.archive.add(&[comment("3 10", "Meanwhile.")]);
    let send_later = || site.archive.run(&["send", "--as-of", "2099-01-01"]).ok();
    send_later();
    assert_eq!(site.relay.collect().len(), 0);
    post(&server, &page, "id=1&action=resume");
    send_later();
    let mails = site.relay.collect();
    assert_eq!(["First.", "Second.", "Meanwhile."].map(|words| with(&mails, words)), [1, 1, 0]);
}

#[test]
fn the_operator_and_the_subscriber_see_delivery_errors() {
    let site = Site::new();
    site.send("03T08:00", Some(("RCPT TO:<ada", "452 4.2.2 <ada@example.org>: \"Full\"")));
    let status = site.archive.run(&["status"]).ok().stdout;
    for words in ["1 mail waiting", "since 2026-03-03 08:00", "last error    2026-03-03", "Full"] {
        assert!(status.contains(words), "{status}");
    }
    let server = site.archive.serve();
    site.start_sending().wait().unwrap();
    let metrics = server.get("/metrics").body;
    let shown = regex::Regex::new(
        r#"(?s)outbox_mails 1\n.*outbox_age_seconds \d{7}.*_seconds\{error="[^"]*_Full_"\} \d+"#,
    );
    assert!(shown.unwrap().is_match(&metrics), "{metrics}");
    let page = |address| server.get(&own_page(&site.archive, address)).body;
    assert!(page("ada@example.org").contains("Tue 3 Mar at 08:00 UTC could not be delivered"));
    assert!(!page("bo@example.org").contains("could not be delivered"));
    let api = server.get("/api/v1/status").body;
    assert!(![status, metrics].concat().contains("ada@example.org") && !api.contains("Full"));
}
