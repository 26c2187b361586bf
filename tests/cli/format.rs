//! Archives of every released format open, and those of a later one are left alone.

use std::fs;
use std::path::Path;

use crate::support::Archive;
use crate::sync_site::{LIST, volume};

/// The fixture was written by the version that introduced its format. Never make it again.
fn archive_of_format(format: usize) -> Archive {
    let archive = Archive::new();
    let fixture = format!("{}/tests/fixtures/format-{format}", env!("CARGO_MANIFEST_DIR"));
    for file in Path::new(&fixture).read_dir().unwrap().flatten() {
        let name = file.file_name().into_string().unwrap();
        archive.file(&format!("archive/{name}"), fs::read(file.path()).unwrap());
    }
    archive
}

#[test]
fn format_1_opens_with_its_mail_its_subscriber_and_what_it_forgot() {
    let archive = archive_of_format(1);
    assert_eq!(archive.count("list:llvm-commits topic"), 2);
    assert_eq!(archive.count("kind:pr"), 1);
    assert!(archive.run(&["check"]).ok().stdout.contains("agree on 4 messages"));
    let subscriptions = archive.run(&["subscriptions", "list"]).ok().stdout;
    assert!(subscriptions.contains("reader@example.org") && subscriptions.contains("path:llvm"));

    let again = archive.feed(&["ingest", "--list", LIST, "-"], volume(0..3)).ok().stderr;
    assert!(again.contains("0 new, 2 already known, 1 skipped (1 forgotten"), "{again}");
    assert!(archive.run(&["check"]).ok().stdout.contains("copies stored: 4"));
}

#[test]
fn an_older_store_is_migrated_only_by_a_write() {
    let archive = archive_of_format(1);
    let format = || archive.run(&["status", "--format", "json"]).json_lines()[0]["format"].clone();
    assert_eq!(format(), 1);
    archive.feed(&["ingest", "-"], volume(7..8)).ok();
    assert_eq!((format(), archive.count("topic")), (2.into(), 3));
}

#[test]
fn format_2_opens_with_its_commits_from_git_and_its_checkout() {
    let archive = archive_of_format(2);
    assert_eq!(archive.find("added:spinFaster is:reverted"), ["#1"]);
    assert_eq!(archive.show("1")["first_released_in"], "22.1.0");
    assert!(archive.run(&["status"]).ok().stdout.contains("/srv/llvm-project"));
    archive.run(&["check"]).ok();
}

#[test]
fn a_newer_format_is_refused_untouched() {
    for (name, command) in [
        ("mail.sqlite", &["reindex"][..]),
        ("mail.sqlite", &["status"]),
        ("subscribers.sqlite", &["subscriptions", "list"]),
    ] {
        let archive = archive_of_format(1);
        let path = archive.dir().join(name);
        rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        let before = fs::read(&path).unwrap();
        let output = archive.run(command);
        assert_eq!(output.code, 2);
        assert!(output.stderr.contains("format 99") && output.stderr.contains("upgrade listlens"));
        assert!(fs::read(&path).unwrap() == before);
    }
}

#[test]
fn an_index_of_another_layout_is_rebuilt() {
    let archive = archive_of_format(1);
    let before = archive.everything();
    let search = archive.dir().join("search");
    let meta =
        search.join(fs::read_to_string(search.join("CURRENT")).unwrap().trim()).join("meta.json");
    let text = fs::read_to_string(&meta).unwrap();
    fs::write(&meta, text.replace(r#"layout\":"#, r#"layout\":99"#)).unwrap();
    assert!(archive.run(&["status"]).ok().stderr.contains("another version of listlens"));
    assert_eq!(archive.everything(), before);
}
