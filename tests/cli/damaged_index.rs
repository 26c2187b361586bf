//! A damaged index gives the right answer or an error, and is then rebuilt.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::support::mail::{commit, diff, note, sha};
use crate::support::{Archive, Server};

fn notes() -> [String; 3] {
    [note(1, "first"), note(2, "second"), note(3, "third")]
}

fn index_files(archive: &Archive) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(archive.dir().join("search")).into_iter().flatten();
    let files =
        files.filter(|file| file.file_type().is_file() && file.metadata().unwrap().len() > 0);
    files.map(walkdir::DirEntry::into_path).collect()
}

pub fn largest(archive: &Archive, extension: &str) -> PathBuf {
    let files = index_files(archive).into_iter();
    let files = files.filter(|file| file.extension().is_some_and(|own| own == extension));
    files.max_by_key(|file| file.metadata().unwrap().len()).unwrap()
}

/// Flips a bit in place, so that a server's mapping shows it.
fn flip(path: &Path, at: usize) {
    use std::io::{Seek, SeekFrom, Write};
    let byte = fs::read(path).unwrap()[at] ^ 1 << (at % 8);
    let mut file = File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(at as u64)).unwrap();
    file.write_all(&[byte]).unwrap();
}

fn copy_folder(from: &Path, to: &Path) {
    _ = fs::remove_dir_all(to);
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir(copy).unwrap(),
            false => _ = fs::copy(entry.path(), copy).unwrap(),
        }
    }
}

fn eventually(site: &Server, path: &str, is_done: impl Fn(u16) -> bool) -> String {
    let mut replies = (0..1200).map(|_| {
        std::thread::sleep(Duration::from_millis(50));
        site.get(path)
    });
    replies.find(|reply| is_done(reply.status)).unwrap().body
}

#[test]
fn no_flipped_bit_in_any_kind_of_file_changes_an_answer() {
    // Enough words that the files have several blocks, which not every command reads.
    let words = String::from_iter((0..900).map(|nth| format!("+cog{} = spin{nth};\n", nth * 7919)));
    let hunk = format!("@@ -0,0 +1,900 @@\n{words}");
    let archive = Archive::of(&commit("2 9", "main", "a1", "Oil", &diff("lld/Cog.cpp", &hunk)));
    let revert = format!("Revert \"Oil\"\n\nThis reverts commit {}.", sha("a1"));
    archive.add(&commit(
        "3 9",
        "main",
        "b2",
        &revert,
        &diff("lld/Cog.cpp", &hunk.replace("\n+", "\n-")),
    ));
    let questions: [&[&str]; 3] = [
        &["search", "--format", "json", "\"cog7919 spin1\" OR re:\"n8\\d9;\""],
        &["count", "--by", "directory", "--records", "release:22.x OR is:reverted OR idle:1d"],
        &["audit", &sha("a1")],
    ];
    let answers = questions.map(|question| archive.run(question).stdout);
    assert!(answers.iter().all(|answer| !answer.is_empty()), "{answers:?}");

    let (index, sound) = (archive.dir().join("search"), archive.dir().join("sound"));
    copy_folder(&index, &sound);
    let mut by_kind = std::collections::BTreeMap::new();
    for file in index_files(&archive) {
        let kind = file.extension().filter(|it| *it != "json").or(file.file_name()).unwrap();
        let size = file.metadata().unwrap().len() as usize;
        let known = by_kind.entry(kind.to_owned()).or_insert((0, PathBuf::new()));
        *known = known.clone().max((size, file));
    }
    assert!(
        ["del", "tables", "meta.json"]
            .iter()
            .all(|it| by_kind.contains_key(std::ffi::OsStr::new(it)))
    );
    for (size, file) in by_kind.into_values() {
        for at in (0..size).step_by(4096).chain([size - 1]) {
            flip(&file, at);
            for (question, answer) in questions.iter().zip(&answers) {
                let output = archive.run(question);
                let is_told = output.code == 2 && output.stderr.contains("the index is damaged");
                assert!(is_told || output.stdout == *answer, "{file:?} at {at}: {}", output.stderr);
                assert!(!is_told || archive.run(question).stdout == *answer, "{file:?} at {at}");
            }
            copy_folder(&sound, &index);
        }
    }
}

#[test]
fn mail_of_many_sizes_leaves_no_pile_of_segments() {
    let (archive, mut numbers) = (Archive::new(), 1..);
    for count in [200, 200, 200, 200, 1, 1, 1, 1, 1, 1] {
        archive.add(&Vec::from_iter(numbers.by_ref().take(count).map(|nth| note(nth, "cog"))));
        let files = index_files(&archive);
        let segments = files.iter().filter(|it| it.extension().is_some_and(|it| it == "tables"));
        assert!(segments.count() < 8);
    }
    assert_eq!(archive.run(&["count", "--by", "kind", "cog"]).ok().stdout, "806\tmessage\n");
}

#[test]
fn a_writer_removes_the_files_of_an_unfinished_segment_and_no_others() {
    let archive = Archive::of(&notes());
    let beside = |name: &str| largest(&archive, "tables").with_file_name(name);
    let left = [beside(&format!("{}.idx", "c0".repeat(16))), beside("notes.idx")];
    left.iter().for_each(|file| fs::write(file, "cog").unwrap());
    archive.add(&[note(4, "fourth")]);
    assert_eq!(left.map(|file| file.exists()), [false, true]);
    assert_eq!(archive.run(&["check"]).ok().stderr, "");
}

#[test]
fn a_merge_does_not_give_damage_a_new_checksum() {
    for extension in ["store", "tables", "pos"] {
        let filler = String::from_iter((0..6000).map(|nth| format!("w{} ", nth * 7919 % 10007)));
        let archive = Archive::of(&[note(1, &format!("{filler} the last words"))]);
        let before = archive.run(&["search", "--format", "json", "\"last words\""]).ok().stdout;
        flip(&largest(&archive, extension), 10);
        (2..12).for_each(|nth| _ = archive.add(&[note(nth, "other")]));
        assert_eq!(archive.run(&["check"]).ok().stderr, "", "{extension}");
        assert_eq!(
            archive.run(&["search", "--format", "json", "\"last words\""]).ok().stdout,
            before
        );
    }
}

#[test]
fn a_search_rebuilds_an_index_whose_file_was_removed_or_cut_short() {
    let archive = Archive::of(&notes());
    let damages: [fn(PathBuf); 2] = [
        |file| fs::remove_file(file).unwrap(),
        |file| File::options().write(true).open(file).unwrap().set_len(9).unwrap(),
    ];
    for damage in damages {
        for extension in ["pos", "term", "store", "tables"] {
            damage(largest(&archive, extension));
            let output = archive.run(&["count", "first OR second OR third"]).ok();
            assert_eq!(output.stdout, "3\n");
            assert!(output.stderr.contains("rebuilding the index"), "{}", output.stderr);
        }
    }
}

#[test]
fn the_site_answers_at_once_while_it_rebuilds_an_index_that_was_lost_or_damaged() {
    let archive = Archive::of(&notes());
    let site = archive.serve();
    let damages: [fn(&Archive); 2] = [
        |archive| fs::remove_dir_all(archive.dir().join("search")).unwrap(),
        |archive| flip(&largest(archive, "tables"), 10),
    ];
    for damage in damages {
        // While this is held nothing can be rebuilt, so a request that tried would hang.
        let lock = File::open(archive.dir().join("lock")).unwrap();
        lock.lock().unwrap();
        damage(&archive);
        // Its snippets read the text of every segment.
        eventually(&site, "/?q=first+OR+second+OR+third", |status| status == 503);
        for path in ["/?q=second", "/api/v1/search?q=second", "/healthz"] {
            let reply = site.get(path);
            assert!(reply.status == 503 && reply.body.contains("being rebuilt"), "{}", reply.body);
        }
        lock.unlock().unwrap();
        assert!(eventually(&site, "/?q=second", |status| status != 503).contains("Note 2"));
    }
}
