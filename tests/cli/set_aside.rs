//! Tests that mail which makes indexing fail is set aside and reported, and does not hold up other
//! mail.

// Only a debug build has the switch that makes a mail fail.
#![cfg(debug_assertions)]

use crate::support::mail::note;
use crate::support::{Archive, mbox};
use crate::sync_site::{LIST, Site, volume};

fn notes() -> Vec<String> {
    (1..=5).map(|number| note(number, "word")).collect()
}

/// Runs a command in which parsing the third note ends in `fault`. Returns its exit code and its
/// stderr.
fn run_with_fault(archive: &Archive, fault: &str, args: &[&str]) -> (Option<i32>, String) {
    let mut command = archive.command(args);
    // An abort may leave a core file.
    command.current_dir(archive.dir().parent().unwrap());
    let output = command.env("LISTLENS_TEST_FAULT", format!("{fault}:Note 3")).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn assert_third_is_set_aside(archive: &Archive) {
    let count = archive.run(&["count", "word"]).ok();
    assert_eq!(count.stdout, "4\n");
    assert!(count.stderr.contains("leaves out 1 stored message"), "{}", count.stderr);
    assert!(archive.run(&["check"]).ok().stderr.contains("set aside <3@example.org>"));
    assert!(archive.run(&["export"]).ok().stdout.contains("Note 3"));
}

#[test]
fn new_mail_that_fails_is_set_aside_until_reindex_succeeds() {
    for fault in ["error", "panic"] {
        let archive = Archive::new();
        let file = archive.file("notes.mbox", mbox(&notes()));
        let (code, stderr) = run_with_fault(&archive, fault, &["ingest", &file]);
        assert_eq!(code, Some(2), "{stderr}");
        assert!(stderr.contains("set aside <3@example.org>"), "{stderr}");
        assert!(stderr.contains("4 new, 0 already known, 1 skipped"), "{stderr}");
        assert_third_is_set_aside(&archive);

        archive.run(&["reindex"]).ok();
        assert_eq!(archive.run(&["check"]).ok().stderr, "");
        assert_eq!(archive.count("word"), 5);
    }
}

#[test]
fn stored_mail_that_aborts_the_indexer_is_set_aside_and_can_be_forgotten() {
    let archive = Archive::of(&notes());
    std::fs::remove_dir_all(archive.dir().join("search")).unwrap();
    let (code, stderr) = run_with_fault(&archive, "abort", &["count"]);
    assert_eq!(code, Some(0), "{stderr}");
    assert_third_is_set_aside(&archive);

    let (code, stderr) = run_with_fault(&archive, "abort", &["forget", "3@example.org"]);
    assert_eq!(code, Some(0), "{stderr}");
    assert_eq!(archive.run(&["check"]).ok().stderr, "");
    assert!(!archive.run(&["export"]).ok().stdout.contains("Note 3"));
}

#[test]
fn sync_reports_mail_that_it_sets_aside() {
    let (site, archive) = (Site::start(&["2020-March.txt"]), Archive::new());
    site.put("2020-March.txt", volume(0..5).replace("Topic 0003", "Note 3"));
    let sync = ["sync", LIST, "--from", &site.url, "--since", "2020"];
    let (code, stderr) = run_with_fault(&archive, "panic", &sync);
    assert!(code == Some(2) && stderr.contains("set aside <0003@example.org>"), "{stderr}");
    assert_eq!(archive.count("paragraph"), 4);
}
