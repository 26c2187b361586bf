//! Tests of which mail each subscriber is sent, and when. `send --as-of` sets the clock.

use mail_parser::MessageParser;

use crate::digest::{busy_day, eventful_day};
use crate::support::Archive;
use crate::support::mail::{Pr, push, sha};

pub fn subscribe(archive: &Archive, address: &str, more: &[&str]) {
    let add = ["subscriptions", "add", address, "--since", "2026-03-03T00:00Z"];
    archive.run(&[&add, more].concat()).ok();
}

pub fn database(archive: &Archive) -> rusqlite::Connection {
    rusqlite::Connection::open(archive.dir().join("subscribers.sqlite")).unwrap()
}

/// Takes the mail out of the Maildir.
pub fn collect(archive: &Archive) -> Vec<String> {
    let files = std::fs::read_dir(archive.dir().join("outbox/new")).into_iter().flatten();
    let take = |path| {
        let mail = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        mail
    };
    files.map(|file| take(file.unwrap().path())).collect()
}

pub fn text_of(mail: &str) -> String {
    MessageParser::new().parse(mail).unwrap().body_text(0).unwrap().into_owned()
}

/// Runs `send` at `time`, and returns the text of the one mail that it sends, if any.
pub fn send(archive: &Archive, time: &str) -> String {
    archive.run(&["send", "--as-of", time]).ok();
    let mails = collect(archive);
    assert!(mails.len() <= 1, "{} mails", mails.len());
    mails.iter().map(|mail| text_of(mail)).collect()
}

pub fn comment(when: &str, words: &str) -> String {
    Pr(1, "Hoist waits").comment(when, "bfenwick", words)
}

pub fn landing(when: &str, number: u32, path: &str) -> String {
    push(when, "main", &format!("{number}a"), &format!("Change {number} (#{number})"), path)
}

pub fn revert(when: &str, number: u32, undone: u32, path: &str) -> String {
    let commit = sha(&format!("{undone}a"));
    let log = format!("Revert \"Change {undone}\" (#{number})\n\n  This reverts commit {commit}.");
    push(when, "main", &format!("{number}a"), &log, path)
}

/// The numbers of the pull requests that have an entry in a digest, if there is one.
pub fn entries(mail: &str) -> Vec<u32> {
    let text = if mail.is_empty() { String::new() } else { text_of(mail) };
    // A reverted change has no entry of its own, only lines under that of its revert.
    let found = regex::regex!(r"(?m)^ #(\d+) |^ {5}#(\d+): Ada Moss").captures_iter(&text);
    found.map(|it| it.get(1).or(it.get(2)).unwrap().as_str().parse().unwrap()).collect()
}

pub fn own_page(archive: &Archive, address: &str) -> String {
    let sql = "SELECT '/subscriptions?token=' || token FROM subscribers WHERE address = ?";
    database(archive).query_row(sql, [address], |row| row.get(0)).unwrap()
}

#[test]
fn a_whole_mail() {
    let archive = Archive::of(&eventful_day());
    archive.file("archive/listlens.toml", "base_url = 'https://lists.example.org'");
    subscribe(&archive, "ada@example.org", &["--tz", "Europe/Paris"]);
    let fix_tokens =
        "UPDATE subscribers SET token = 'manage'; UPDATE subscriptions SET token = 'leave'";
    database(&archive).execute_batch(fix_tokens).unwrap();
    archive.run(&["send", "--as-of", "2026-03-04T07:00Z"]).ok();
    insta::assert_snapshot!(collect(&archive).concat());
}

#[test]
fn each_record_comes_once_however_late_and_whatever_is_reindexed() {
    let archive = Archive::of(&[comment("3 5", "First.")]);
    subscribe(&archive, "ada@example.org", &[]);
    assert_eq!(send(&archive, "2026-03-03T07:59Z"), "");
    assert!(send(&archive, "2026-03-03T08:00Z").contains("First."));
    archive.add(&[comment("2 5", "Late."), comment("3 5", "First.")]);
    assert_eq!(send(&archive, "2026-03-03T20:00Z"), "");
    let second = send(&archive, "2026-03-04T08:00Z");
    assert!(second.contains("Late.") && second.contains("from 1 record"), "{second}");
    archive.run(&["reindex"]).ok();
    assert_eq!(send(&archive, "2026-03-05T08:00Z"), "");
}

#[test]
fn each_landing_comes_once() {
    let pushed = |when, branch| [push(when, branch, "a1", "Fold a load", "llvm/lib/A.cpp")];
    let archive = Archive::of(&pushed("3 5", "users/ada/fold"));
    subscribe(&archive, "ada@example.org", &[]);
    assert!(send(&archive, "2026-03-03T08:00Z").contains("a1a1a1a1a to users/ada/fold"));
    archive.add(&pushed("4 5", "main"));
    assert!(send(&archive, "2026-03-04T08:00Z").contains("landed as a1a1a1a1a\r"));
    archive.add(&pushed("5 5", "release/22.x"));
    assert!(send(&archive, "2026-03-05T08:00Z").contains("landed as a1a1a1a1a in release/22.x\r"));
    archive.add(&pushed("6 5", "users/bo/rebased"));
    assert_eq!(send(&archive, "2026-03-06T08:00Z"), "");
}

#[test]
fn late_mail_is_sent_unless_it_is_undated_or_from_before_the_subscription() {
    let archive = Archive::new();
    archive.file("archive/listlens.toml", "base_url = 'https://lists.example.org'");
    subscribe(&archive, "ada@example.org", &[]);
    assert_eq!(send(&archive, "2026-03-20T08:00Z"), "");
    let undated = comment("20 9", "Undated.").replace("Date: 20 Mar 2026 09:00:00 +0000\n", "");
    archive.add(&[comment("13 7", "Too old.").replace("Mar 2026", "Feb 2026")]);
    archive.feed(&["ingest", "-"], undated).ok();
    assert_eq!(send(&archive, "2026-03-21T08:00Z"), "");
    archive.add(&[comment("4 8", "Weeks late.")]);
    assert!(send(&archive, "2026-03-22T08:00Z").contains("Weeks late."));
}

#[test]
fn an_archive_that_was_restored_skips_no_new_mail() {
    let archive = Archive::of(&[comment("3 5", "First.")]);
    subscribe(&archive, "ada@example.org", &[]);
    archive.add(&[comment("3 6", "Second.")]);
    send(&archive, "2026-03-03T08:00Z");
    let restored = Archive::of(&[comment("3 5", "First."), comment("3 9", "Third.")]);
    restored.add(&[comment("3 6", "Second.")]);
    let file = "subscribers.sqlite";
    std::fs::copy(archive.dir().join(file), restored.dir().join(file)).unwrap();
    let digest = send(&restored, "2026-03-04T08:00Z");
    assert!(digest.contains("Third.") && digest.contains("from 1 record"), "{digest}");
}

#[test]
fn a_queued_digest_is_made_again_without_forgotten_mail() {
    let secret = comment("3 6", "Log in with zqsecret.");
    let archive = Archive::of(&[&comment("3 5", "First."), &secret]);
    subscribe(&archive, "ada@example.org", &[]);
    archive.run(&["send", "--queue-only", "--as-of", "2026-03-03T08:00Z"]).ok();
    let is_stored = || {
        let file = std::fs::read(archive.dir().join("subscribers.sqlite")).unwrap();
        String::from_utf8_lossy(&file).contains("zqsecret")
    };
    assert!(is_stored());
    archive
        .run(&["forget", secret.lines().find_map(|it| it.strip_prefix("Message-ID: ")).unwrap()])
        .ok();
    assert!(!is_stored());
    let digest = send(&archive, "2026-03-03T09:00Z");
    assert!(digest.contains("First.") && !digest.contains("zqsecret"), "{digest}");
}

#[test]
fn links_need_a_site_and_one_click_needs_https() {
    let mail_with = |settings: &str| {
        let archive = Archive::of(&[comment("3 5", "First.")]);
        archive.file("archive/listlens.toml", settings);
        subscribe(&archive, "ada@example.org", &[]);
        archive.run(&["send", "--as-of", "2026-03-03T08:00Z"]).ok();
        collect(&archive).concat()
    };
    let (siteless, plain) = (mail_with(""), mail_with("base_url = 'http://lists.example.org'"));
    assert!(!siteless.contains("token") && text_of(&siteless).contains("github.com/llvm"));
    assert!(plain.contains("List-Unsubscribe:") && !plain.contains("List-Unsubscribe-Post"));
}

#[test]
fn a_change_of_the_clocks_neither_skips_nor_repeats() {
    let archive = Archive::new();
    subscribe(&archive, "ada@example.org", &["--hour", "2", "--tz", "America/New_York"]);
    send(&archive, "2026-03-07T07:00Z");
    let is_sent = |when: &&str| {
        archive.add(&[comment(when, when)]);
        !send(&archive, &format!("2026-03-0{}:00Z", when.replace(' ', "T0"))).is_empty()
    };
    let sent: Vec<_> =
        ["8 6", "8 7", "8 8", "9 5", "9 6", "9 7"].into_iter().filter(is_sent).collect();
    assert_eq!(sent, ["8 7", "9 6"]);
}

#[test]
fn processes_that_race_send_each_digest_once() {
    let archive = Archive::of(&eventful_day());
    (0..5).for_each(|nth| subscribe(&archive, &format!("reader{nth}@example.org"), &[]));
    let sent: usize = std::thread::scope(|scope| {
        let run = || archive.run(&["send", "--as-of", "2026-03-04T08:00Z"]).ok().stderr;
        let reports = [(); 3].map(|()| scope.spawn(run)).map(|run| run.join().unwrap());
        let count = |report: &String| report.split(' ').nth(3).unwrap().parse::<usize>().unwrap();
        reports.iter().map(count).sum()
    });
    assert_eq!((sent, collect(&archive).len()), (5, 5));
}

#[test]
fn busy_months_fit_in_a_mail_that_links_to_the_rest() {
    let archive = Archive::of(&busy_day());
    archive.file("archive/listlens.toml", "base_url = 'https://lists.example.org'");
    subscribe(&archive, "ada@example.org", &[]);
    archive.run(&["send", "--as-of", "2026-09-04T08:00Z"]).ok();
    let mail = collect(&archive).concat();
    assert!(mail.len() < 80_000 && mail.is_ascii(), "{} bytes", mail.len());
    archive.add(&[comment("3 5", "Later.")]);
    let text = text_of(&mail);
    let rest = text.split_whitespace().find_map(|word| Some(&word[word.find("/digest?")?..]));
    let page = archive.serve().get(rest.unwrap().split('#').next().unwrap()).body;
    assert_eq!(page.matches("digest-entry").count(), 400);
}

#[test]
fn a_subscriber_cannot_add_a_header_or_markup() {
    let archive = Archive::of(&[comment("3 5", "First.")]);
    subscribe(&archive, "ada@example.org", &["First OR \"x\r\nBcc: bo@example.org <img>\""]);
    archive.run(&["send", "--as-of", "2026-03-03T08:00Z"]).ok();
    let mail = collect(&archive).concat();
    let parsed = MessageParser::new().parse(&mail).unwrap();
    assert!(parsed.bcc().is_none() && parsed.subject().unwrap().contains("Bcc"));
    assert!(!parsed.body_html(0).unwrap().contains("<img"));
    assert_eq!(archive.run(&["subscriptions", "add", "a@example.org\nBcc: b@example.org"]).code, 2);
}

#[test]
fn the_operator_lists_and_removes() {
    let archive = Archive::new();
    subscribe(&archive, "ada@example.org", &["path:lld", "--weekly"]);
    subscribe(&archive, "bo@example.org", &[]);
    archive.run(&["subscriptions", "remove", "BO@example.org"]).ok();
    let listed = archive.run(&["subscriptions", "list"]).ok().stdout;
    assert_eq!(listed, "1\tada@example.org\ton Mondays at 08:00 UTC\tactive\tpath:lld\n");
    assert_eq!(archive.run(&["subscriptions", "remove", "2"]).code, 2);
    let file = archive.dir().join("subscribers.sqlite");
    assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("bo@example.org"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
}
