//! Tests that damage to the store costs only the mail that it hit, that errors say what to run, and
//! that the mail can be repaired.

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;

use crate::damaged_index::largest;
use crate::support::mail::{Pr, note};
use crate::support::{Archive, Output};
use crate::sync_site::{Site, volume};

fn store_file(archive: &Archive) -> PathBuf {
    archive.dir().join("mail.sqlite")
}

pub fn store(archive: &Archive) -> Connection {
    Connection::open(store_file(archive)).unwrap()
}

fn notes() -> [String; 3] {
    [note(1, "first"), note(2, "second"), note(3, "third")]
}

/// An archive in which each mail has a compressed block of its own.
fn archive_of_blocks(mails: &[String]) -> Archive {
    let archive = Archive::new();
    mails.iter().for_each(|mail| _ = archive.add(&[mail]));
    archive
}

fn flip_a_bit(archive: &Archive, block: i64) {
    let (db, select) = (store(archive), "SELECT zstd FROM blocks WHERE id = ?");
    let mut packed: Vec<u8> = db.query_row(select, [block], |row| row.get(0)).unwrap();
    let middle = packed.len() / 2;
    packed[middle] ^= 1;
    db.execute("UPDATE blocks SET zstd = ? WHERE id = ?", (packed, block)).unwrap();
}

/// The three notes, of which the second is damaged.
fn damaged_archive() -> Archive {
    let archive = archive_of_blocks(&notes());
    flip_a_bit(&archive, 2);
    archive
}

#[track_caller]
fn assert_reports_second_note(output: &Output) {
    assert_eq!(output.code, 2, "{}", output.stderr);
    for words in ["1 message damaged", "<2@example.org>, \"Note 2\"", "`listlens "] {
        assert!(output.stderr.contains(words), "{}", output.stderr);
    }
}

#[track_caller]
fn assert_intact_with(archive: &Archive, mails: &[String]) {
    assert_eq!(archive.run(&["check"]).ok().stderr, "");
    assert_eq!(archive.everything(), Archive::of(mails).everything());
}

#[test]
fn export_gives_all_intact_mail_and_names_the_rest() {
    let output = damaged_archive().run(&["export"]);
    assert_reports_second_note(&output);
    let [first, _, third] = notes();
    assert_eq!(output.stdout, Archive::of(&[first, third]).run(&["export"]).ok().stdout);
}

#[test]
fn ingest_mends_damaged_mail_that_the_index_still_has() {
    let archive = damaged_archive();
    assert_reports_second_note(&archive.run(&["check"]));
    assert!(archive.add(&notes()).stderr.contains("mended 1 damaged message"));
    assert_intact_with(&archive, &notes());
}

#[test]
fn reindex_leaves_out_damaged_mail_until_it_is_mended() {
    let archive = damaged_archive();
    assert_reports_second_note(&archive.run(&["reindex"]));
    let count = archive.run(&["count", "first OR second OR third"]).ok();
    assert_eq!(count.stdout, "2\n");
    assert!(count.stderr.contains("leaves out 1 stored message"), "{}", count.stderr);
    assert_reports_second_note(&archive.run(&["check"]));
    archive.add(&notes());
    assert_intact_with(&archive, &notes());
}

#[test]
fn a_backup_names_what_it_lacks_and_can_be_mended() {
    let copy = Archive::new();
    assert_reports_second_note(&damaged_archive().run(&["backup", copy.dir().to_str().unwrap()]));
    assert_eq!(copy.count("first OR third"), 2);
    assert_reports_second_note(&copy.run(&["check"]));
    copy.add(&notes());
    assert_intact_with(&copy, &notes());
}

#[test]
fn sync_mends_what_check_has_found() {
    let (site, archive) = (Site::start(&["2020-March.txt"]), Archive::new());
    site.put("2020-March.txt", volume(0..5));
    site.sync(&archive, &["--since", "2020"]).ok();
    let before = archive.run(&["export"]).ok().stdout;
    flip_a_bit(&archive, 1);
    assert_eq!(archive.run(&["check"]).code, 2);
    assert!(site.sync(&archive, &[]).ok().stderr.contains("mended"));
    assert_eq!(archive.run(&["check"]).ok().stderr, "");
    assert_eq!(archive.run(&["export"]).ok().stdout, before);
}

#[test]
fn a_change_with_damaged_mail_is_shown_and_gets_new_mail() {
    let pr = Pr(7, "Spin");
    let diff = crate::support::mail::diff("a.c", "@@ -1 +1 @@\n-old\n+new");
    let mails = [
        pr.opened("2 9", "ada", "Described", &diff),
        pr.comment("2 10", "bo", "Sound words"),
        pr.inline("2 11", "bo", "@@ -1 +1 @@\n-old\n+new", "Later words"),
    ];
    let archive = archive_of_blocks(&mails[..2]);
    flip_a_bit(&archive, 1);
    for shown in [archive.run(&["show", "7"]).ok().stdout, archive.serve().get("/pr/7").body] {
        assert!(shown.contains("Sound words") && shown.contains("mail is damaged"), "{shown}");
    }
    archive.add(&mails[2..]);
    assert_eq!((archive.count("sound"), archive.count("later")), (1, 1));
    archive.add(&mails);
    assert_intact_with(&archive, &mails);
}

#[test]
fn forget_works_on_and_beside_damaged_mail() {
    let archive = damaged_archive();
    archive.run(&["forget", "1@example.org"]).ok();
    assert_reports_second_note(&archive.run(&["check"]));
    archive.run(&["forget", "2@example.org"]).ok();
    archive.add(&notes());
    assert_intact_with(&archive, &notes()[2..]);
}

#[test]
fn damaged_mail_can_be_given_up() {
    let archive = damaged_archive();
    let stderr = archive.run(&["reindex", "--accept-loss"]).ok().stderr;
    assert!(
        stderr.contains("<2@example.org>") && stderr.contains("mail.sqlite.damaged-"),
        "{stderr}"
    );
    let [first, _, third] = notes();
    assert_intact_with(&archive, &[first, third]);
}

#[test]
fn a_store_behind_its_index_is_refused_until_the_loss_is_accepted() {
    let older = fs::read(store_file(&Archive::of(&notes()[..1]))).unwrap();
    for content in [None, Some(&b""[..]), Some(&[b'x'; 8192]), Some(&older)] {
        let archive = Archive::of(&notes());
        let file = store_file(&archive);
        content.map_or_else(|| fs::remove_file(&file), |it| fs::write(&file, it)).unwrap();
        let (more, index) = (archive.file("more.eml", note(4, "more")), largest(&archive, "idx"));
        for command in [&["check"][..], &["count"], &["reindex"], &["export"], &["ingest", &more]] {
            let Output { code, stderr, .. } = archive.run(command);
            assert_eq!(code, 2, "{command:?}: {stderr}");
            assert!(stderr.contains("reindex --accept-loss"), "{command:?}: {stderr}");
            assert!(index.exists(), "{command:?}");
        }
        assert!(archive.run(&["check"]).stderr.contains("the index knows of 3 messages"));
        archive.run(&["reindex", "--accept-loss"]).ok();
        archive.add(&notes());
        assert_intact_with(&archive, &notes());
        let reused = "SELECT 1 FROM copies WHERE arrival IN (2, 3)";
        assert!(!store(&archive).prepare(reused).unwrap().exists([]).unwrap());
    }
}

#[test]
fn damage_to_any_page_of_the_store_is_reported_and_can_be_repaired() {
    const PAGE: usize = 4096;
    let original = Archive::of(&notes());
    let (intact, mail) =
        (fs::read(store_file(&original)).unwrap(), original.run(&["export"]).stdout);
    for page in 0..intact.len() / PAGE {
        let archive = Archive::of(&notes());
        let mut bytes = intact.clone();
        bytes[page * PAGE..][..PAGE].fill(0);
        fs::write(store_file(&archive), bytes).unwrap();
        for command in ["export", "status", "check"] {
            let Output { code, stdout, stderr } = archive.run(&[command]);
            assert!(code == 0 || stderr.contains("`listlens "), "page {page}, {command}: {stderr}");
            assert!(code != 0 || command != "export" || stdout == mail, "page {page}");
        }
        archive.run(&["reindex", "--accept-loss"]).ok();
        archive.add(&notes());
        assert_eq!(archive.run(&["check"]).ok().stderr, "", "page {page}");
        assert_eq!(archive.everything(), original.everything(), "page {page}");
    }
}

#[test]
fn readers_do_not_wait_for_a_writer_of_the_store() {
    let archive = Archive::of(&notes());
    let (site, writer) = (archive.serve(), store(&archive));
    let id = archive.run(&["search", "--format", "json", "second"]).json_lines()[0]["id"].clone();
    // Until this ends, a reader that took SQLite's lock would get an error after two minutes.
    writer.execute_batch("BEGIN EXCLUSIVE; DELETE FROM copies").unwrap();
    assert!(archive.run(&["show", id.as_str().unwrap()]).ok().stdout.contains("second"));
    assert_eq!(archive.run(&["status", "--format", "json"]).ok().json_lines()[0]["copies"], 3);
    assert!(site.get("/api/v1/search?records=1&q=second").body.contains("second"));
}
