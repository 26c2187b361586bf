//! Tests `check`, `backup` and `forget`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::damage::store;
use crate::support::Archive;
use crate::support::mail::{self, note};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn index_file(archive: &Archive, ending: &str) -> PathBuf {
    let mut files = files_under(&archive.dir().join("search")).into_iter();
    files.find(|file| file.to_string_lossy().ends_with(ending)).unwrap()
}

fn flip_a_byte(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    bytes[10] ^= 0xff;
    fs::write(path, bytes).unwrap();
}

#[test]
fn check_reports_and_rebuilds_a_damaged_index() {
    let archive = Archive::of(&[note(1, "one"), note(2, "two")]);
    let before = archive.everything();
    let damages: [fn(&Archive); 6] = [
        |archive| fs::remove_dir_all(archive.dir().join("search")).unwrap(),
        |archive| fs::write(index_file(archive, "CURRENT"), "nonsense").unwrap(),
        |archive| fs::write(index_file(archive, "meta.json"), "{").unwrap(),
        |archive| fs::remove_file(index_file(archive, ".term")).unwrap(),
        |archive| fs::write(index_file(archive, ".store"), "").unwrap(),
        |archive| flip_a_byte(&index_file(archive, ".idx")),
    ];
    for damage in damages {
        damage(&archive);
        assert!(archive.run(&["check"]).ok().stderr.contains("has been rebuilt"));
        assert_eq!(archive.everything(), before);
    }
    let intact = archive.run(&["check"]).ok();
    assert_eq!(intact.stderr, "");
    assert!(intact.stdout.contains("agree on 2 messages"));
}

#[test]
fn check_notices_the_index_of_another_store() {
    let (archive, other) = (Archive::of(&[note(1, "mine")]), Archive::of(&[note(2, "theirs")]));
    fs::remove_dir_all(archive.dir().join("search")).unwrap();
    fs::rename(other.dir().join("search"), archive.dir().join("search")).unwrap();
    assert!(archive.run(&["check"]).ok().stderr.contains("mail that the store lacks"));
    assert_eq!((archive.count("mine"), archive.count("theirs")), (1, 0));
}

#[test]
fn any_command_rebuilds_a_missing_index() {
    let archive = Archive::of(&[note(1, "one")]);
    fs::remove_dir_all(archive.dir().join("search")).unwrap();
    let output = archive.run(&["count", "one"]).ok();
    assert_eq!(output.stdout, "1\n");
    assert!(output.stderr.contains("rebuilding the index"));
}

#[test]
fn check_fails_on_a_damaged_store() {
    for damage in [
        "UPDATE blocks SET zstd = x'00' WHERE id = 2",
        "UPDATE copies SET start = 1, length = 9 WHERE block = 2",
    ] {
        let archive = Archive::of(&[note(1, "one")]);
        archive.add(&[note(2, "two")]);
        store(&archive).execute(damage, []).unwrap();
        let output = archive.run(&["check"]);
        assert_eq!(output.code, 2);
        assert!(output.stderr.contains("1 of 2 copies"), "{}", output.stderr);
        assert!(output.stderr.contains("restore it from a backup"));
    }
}

#[test]
fn a_backup_is_an_archive_and_can_leave_out_what_is_private() {
    let archive = Archive::of(&[note(1, "one")]);
    archive.file("archive/listlens.toml", "sync_minutes = 9");
    archive.run(&["subscriptions", "add", "reader@example.org"]).ok();

    let (full, public) = (Archive::new(), Archive::new());
    archive.run(&["backup", full.dir().to_str().unwrap()]).ok();
    archive.run(&["backup", "--no-subscribers", public.dir().to_str().unwrap()]).ok();
    let names = |copy: &Archive| {
        let entries = fs::read_dir(copy.dir()).unwrap().map(|entry| entry.unwrap().file_name());
        entries.map(|name| name.into_string().unwrap()).collect::<std::collections::BTreeSet<_>>()
    };
    assert!(names(&public).iter().eq(["mail.sqlite", "search"]));
    assert!(names(&full).iter().eq([
        "listlens.toml",
        "mail.sqlite",
        "search",
        "subscribers.sqlite"
    ]));
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(full.dir().join("subscribers.sqlite").metadata().unwrap().mode() & 0o777, 0o600);
    }
    assert!(full.run(&["subscriptions", "list"]).ok().stdout.contains("reader@example.org"));
    for copy in [full, public] {
        assert_eq!(copy.run(&["check"]).ok().stderr, "");
        assert_eq!(copy.everything(), archive.everything());
    }
}

#[test]
fn a_backup_overwrites_nothing() {
    let (archive, other) = (Archive::of(&[note(1, "one")]), Archive::of(&[note(2, "two")]));
    let output = archive.run(&["backup", other.dir().to_str().unwrap()]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("exists already"));
    assert_eq!(other.count("two"), 1);
}

#[test]
fn backups_taken_while_mail_arrives_are_consistent() {
    let archive = Archive::of(&[note(0, "first")]);
    std::thread::scope(|scope| {
        scope.spawn(|| (1..8).for_each(|number| _ = archive.add(&[note(number, "more")])));
        for copy in (0..5).map(|_| Archive::new()) {
            archive.run(&["backup", copy.dir().to_str().unwrap()]).ok();
            assert_eq!(copy.run(&["check"]).ok().stderr, "");
        }
    });
}

#[test]
fn forget_leaves_no_trace_and_keeps_the_neighbours() {
    const SECRET: &str = "qzxjvkwregretted";
    let regretted = note(2, SECRET);
    let archive = Archive::of(&[&note(1, "before"), &regretted, &note(3, "after")]);
    archive.feed(&["ingest", "--list", "cfe-commits", "-"], &*regretted).ok();
    let blocks = || -> Vec<Vec<u8>> {
        let db = store(&archive);
        let mut query = db.prepare("SELECT zstd FROM blocks").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let old_blocks = blocks();

    assert!(archive.run(&["forget", "<2@example.org>"]).ok().stderr.contains("copies removed: 2"));
    let files = files_under(&archive.dir()).into_iter().map(|file| fs::read(file).unwrap());
    let unpacked = blocks().into_iter().map(|block| zstd::decode_all(&block[..]).unwrap());
    for content in files.chain(unpacked) {
        for trace in old_blocks.iter().map(Vec::as_slice).chain([SECRET.as_bytes(), b"2@example"]) {
            assert_eq!(memchr::memmem::find(&content, trace), None);
        }
    }
    assert!(archive.add(&[regretted]).stderr.contains("1 forgotten on request"));
    assert_eq!(
        archive.everything(),
        Archive::of(&[note(1, "before"), note(3, "after")]).everything()
    );
    assert_eq!(archive.run(&["check"]).ok().stderr, "");
}

#[test]
fn forget_does_not_wait_for_readers_and_a_running_site_sees_it() {
    let archive = Archive::of(&[note(1, "kept"), note(2, "regretted")]);
    let site = archive.serve();
    assert!(site.get("/search.mbox").body.contains("regretted"));
    // A rewrite in place would have to lock this reader out, or wait for it.
    let reader = store(&archive);
    reader.execute_batch("BEGIN; SELECT count(*) FROM copies").unwrap();
    archive.run(&["forget", "2@example.org"]).ok();
    archive.add(&[note(3, "later")]);
    let mail = site.get("/search.mbox").body;
    assert!(
        mail.contains("kept") && mail.contains("later") && !mail.contains("regretted"),
        "{mail}"
    );
}

#[test]
fn forget_takes_only_the_message_that_was_named() {
    let later = note(1, "later").replace("2 Mar", "3 Mar");
    let archive =
        Archive::of(&[note(1, "earlier"), later, mail::plain("llvm-dev", "Bo", "2 9", "Hi", "")]);
    assert!(archive.run(&["forget", "absent@example.org"]).stderr.contains("has no message"));
    let output = archive.run(&["forget", "1@example.org"]);
    assert_eq!((output.code, archive.count("earlier OR later")), (2, 1));

    let before_date = output.stderr.split_once(" (2026-03-03").unwrap().0;
    archive.run(&["forget", before_date.rsplit(' ').next().unwrap()]).ok();
    assert_eq!((archive.count("earlier"), archive.count("later")), (1, 0));
}
