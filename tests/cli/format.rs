//! Tests that archives of every released format open with nothing lost, and that those of a later
//! format are left alone.

use std::fs;
use std::path::Path;

use rusqlite::Connection;

use crate::damage::store;
use crate::reading::{fixture, ingested};
use crate::support::Archive;
use crate::support::mail::note;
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

/// An archive of format 1 that holds `mail`, and has no index.
fn format_1_with(mail: &str) -> Archive {
    let (archive, source) = (archive_of_format(1), ingested(mail));
    let db = store(&archive);
    db.execute("ATTACH ? AS source", [source.dir().join("mail.sqlite").to_str()]).unwrap();
    db.execute_batch(
        "DELETE FROM blocks; DELETE FROM copies; DELETE FROM forgotten;
         INSERT INTO blocks SELECT * FROM source.blocks;
         INSERT INTO copies SELECT * FROM source.copies",
    )
    .unwrap();
    archive
}

/// Mail whose id has changed, each with the id that the first release gave it, and its subject.
/// Never make these ids again.
fn mail_with_former_ids() -> [(String, &'static str, &'static str); 5] {
    let without_id = |name| fixture(name).replace("Message-ID:", "X-Was:");
    [
        (fixture("date-named-zone.mbox"), "8079c37c6914edb1", "CET"),
        (without_id("flowed.eml"), "b230781d10599098", "Flowed text"),
        (without_id("attached-patch-message.eml"), "2adb173aacd9b795", "Please review"),
        (without_id("sender-via-group.mbox"), "bec6ccf9120e5ef5", "One"),
        (without_id("reply-by-subject.mbox"), "3d36d44a09329740", "The kettle is slow"),
    ]
}

#[test]
fn links_of_the_first_release_work_before_and_after_the_upgrade() {
    for (mail, id, subject) in mail_with_former_ids() {
        let (archive, backup) = (format_1_with(&mail), Archive::new());
        assert_eq!(archive.show(id)["title"], subject);
        archive.run(&["backup", backup.dir().to_str().unwrap()]).ok();
        // A second copy makes the indexer read the first one again.
        archive.feed(&["ingest", "--list", "cogs", "-"], &*mail).ok();
        assert_eq!(archive.show(id)["title"], subject);
        for upgraded in [archive, backup] {
            upgraded.run(&["reindex"]).ok();
            let page = upgraded.serve().get(&format!("/mail/{id}")).body;
            assert!(page.contains(&format!("<h1>{subject}<")), "{id}");
            upgraded.run(&["forget", id]).ok();
            assert!(upgraded.feed(&["ingest", "-"], &*mail).ok().stderr.contains("1 forgotten"));
        }
    }
}

#[test]
fn mail_that_was_damaged_at_the_upgrade_gets_its_old_link_back_when_repaired() {
    let [(mail, id, subject), ..] = mail_with_former_ids();
    let archive = format_1_with(&mail);
    store(&archive).execute("UPDATE blocks SET zstd = x'00'", []).unwrap();
    archive.add(&[note(1, "upgrade")]);
    archive.feed(&["ingest", "-"], mail).ok();
    assert_eq!(archive.show(id)["title"], subject);
}

#[test]
fn mail_that_the_first_release_forgot_is_still_refused() {
    let mut forgotten = mail_with_former_ids().to_vec();
    let (zoned, id, subject) = forgotten[0].clone();
    forgotten.push((zoned.replace("00 CET", "00 +0100"), id, subject));
    for (mail, id, _) in forgotten {
        let (archive, backup) = (archive_of_format(1), Archive::new());
        store(&archive)
            .execute(&format!("INSERT INTO forgotten VALUES (x'{id}', TRUE)"), [])
            .unwrap();
        archive.run(&["backup", backup.dir().to_str().unwrap()]).ok();
        for upgraded in [archive, backup] {
            let said = upgraded.feed(&["ingest", "-"], &*mail).ok().stderr;
            assert!(said.contains("1 forgotten"), "{id}: {said}");
        }
    }
}

#[test]
fn the_upgrade_clears_what_a_killed_forget_left() {
    let archive = archive_of_format(1);
    store(&archive)
        .execute_batch(
            "PRAGMA secure_delete = FALSE;
             INSERT INTO blocks VALUES (99, CAST(printf('%.200000c', ' ') || 'regretted' AS BLOB));
             DELETE FROM blocks WHERE id = 99;
             UPDATE forgotten SET is_scrubbed = FALSE",
        )
        .unwrap();
    let has_trace = || {
        let file = fs::read(archive.dir().join("mail.sqlite")).unwrap();
        memchr::memmem::find(&file, b"regretted").is_some()
    };
    assert!(has_trace());
    archive.add(&[note(1, "upgrade")]);
    assert!(!has_trace());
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
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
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
