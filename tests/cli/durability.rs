//! Tests that a kill or a full disk loses nothing that was reported as stored.

#![cfg(unix)]

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::{Archive, cases, mail};
use crate::sync_site::{LIST, Site, volume};

fn earlier_mail() -> [String; 2] {
    let pr = mail::Pr(7, "Keep this");
    [
        pr.comment("2 9", "ada", "acknowledged"),
        mail::plain("llvm-dev", "Bo", "2 9", "Hi", "regretted"),
    ]
}

fn listing(archive: &Archive) -> Vec<(PathBuf, u64)> {
    let entries = walkdir::WalkDir::new(archive.dir()).sort_by_file_name().into_iter().flatten();
    let sized = |entry: walkdir::DirEntry| {
        let size = entry.metadata().map_or(0, |file| file.len());
        (entry.into_path(), size)
    };
    entries.map(sized).collect()
}

/// Kills the command once the archive's files have changed `changes` times. False if it ended
/// before that.
fn kill_after(changes: usize, archive: &Archive, args: &[&str]) -> bool {
    let mut last = listing(archive);
    let mut child = archive.command(args).stderr(Stdio::null()).spawn().unwrap();
    let mut seen = 0;
    while seen < changes && child.try_wait().unwrap().is_none() {
        let now = listing(archive);
        seen += usize::from(now != last);
        last = now;
    }
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

/// Kills the command at later and later points, until it finishes first. After each kill, running
/// it again must give the same archive as an undisturbed run.
fn assert_survives_kills(args: &[&str]) {
    let clean = Archive::of(&earlier_mail());
    clean.run(args).ok();
    let expected = clean.everything();
    let mut kills = 0;
    for changes in std::iter::successors(Some(0), |changes| Some(changes + 1 + changes / 4)) {
        let archive = Archive::of(&earlier_mail());
        if !kill_after(changes, &archive, args) {
            break;
        }
        kills += 1;
        assert_eq!(archive.count("acknowledged"), 1, "killed after {changes} changes");
        let rerun = archive.run(args);
        assert!(rerun.code == 0 || rerun.stderr.contains("forgotten already"), "{}", rerun.stderr);
        assert_eq!(archive.run(&["check"]).ok().stderr, "", "killed after {changes} changes");
        assert_eq!(archive.everything(), expected, "killed after {changes} changes");
    }
    assert!(kills > 0);
}

#[test]
fn ingest_survives_a_kill_at_any_point() {
    let files = ["pr-opened.eml", "push-single.eml"].map(|name| cases().join(name));
    assert_survives_kills(&["ingest", files[0].to_str().unwrap(), files[1].to_str().unwrap()]);
}

#[test]
fn sync_survives_a_kill_at_any_point() {
    let site = Site::start(&["2020-March.txt", "2020-February.txt.gz"]);
    site.put("2020-March.txt", volume(0..5));
    site.put("2020-February.txt.gz", volume(5..10));
    assert_survives_kills(&["sync", LIST, "--from", &site.url, "--since", "2020"]);
}

#[test]
fn reindex_survives_a_kill_at_any_point() {
    assert_survives_kills(&["reindex"]);
}

#[test]
fn forget_survives_a_kill_at_any_point() {
    let [_, regretted] = earlier_mail();
    let id = regretted.lines().find_map(|line| line.strip_prefix("Message-ID: ")).unwrap();
    assert_survives_kills(&["forget", id]);
}

/// Runs a command for which no file may grow past `blocks` of 512 bytes, as on a full disk.
fn run_with_little_room(
    archive: &Archive,
    blocks: u32,
    args: &[&str],
    stdin: &str,
) -> (i32, String) {
    let listlens = archive.command(args);
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\""));
    shell.arg(listlens.get_program()).args(listlens.get_args());
    let output = assert_cmd::Command::from_std(shell).write_stdin(stdin).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Text that takes more space in the index than in the store.
fn random_words() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..120_000).map(|at| if at % 9 == 0 { '\n' } else { random.lowercase() }).collect()
}

#[test]
fn a_delivery_to_a_full_disk_exits_75_and_succeeds_when_tried_again() {
    let large = mail::plain("llvm-dev", "Cy", "3 9", "Large", &random_words());
    let clean = Archive::of(&earlier_mail());
    clean.feed(&["ingest", "-"], &*large).ok();

    // No room for the journal, then none for the store, then room for the store but not the index.
    for (blocks, culprit) in [(1, "cannot store"), (100, "cannot store"), (240, "the index")] {
        let archive = Archive::of(&earlier_mail());
        let (code, stderr) = run_with_little_room(&archive, blocks, &["ingest", "-"], &large);
        assert_eq!(code, 75, "{stderr}");
        assert!(stderr.contains(culprit), "{blocks}: {stderr}");
        assert_eq!(archive.count("acknowledged"), 1);
        archive.feed(&["ingest", "-"], &*large).ok();
        assert_eq!(archive.run(&["check"]).ok().stderr, "");
        assert_eq!(archive.everything(), clean.everything());
    }
}

#[test]
fn a_reindex_on_a_full_disk_keeps_the_old_index() {
    let archive = Archive::of(&earlier_mail());
    let before = listing(&archive);
    let (code, stderr) = run_with_little_room(&archive, 1, &["reindex"], "");
    assert_eq!(code, 2, "{stderr}");
    assert_eq!(listing(&archive), before);
    assert_eq!(archive.count("acknowledged"), 1);
}

#[test]
fn a_forget_on_a_full_disk_changes_nothing() {
    let archive = Archive::of(&[mail::note(1, &random_words()), mail::note(2, "regretted")]);
    let before = listing(&archive);
    // No room for the store's tables, then none for its mail, then none for the index.
    for blocks in [1, 100, 240] {
        let (code, stderr) =
            run_with_little_room(&archive, blocks, &["forget", "2@example.org"], "");
        assert!(code == 2 && stderr.contains("is not forgotten"), "{blocks}: {stderr}");
        assert_eq!(listing(&archive), before);
        assert_eq!(archive.count("regretted"), 1);
    }
    archive.run(&["forget", "2@example.org"]).ok();
    assert_eq!(archive.count("regretted"), 0);
}

#[test]
fn the_next_backup_removes_what_a_killed_one_left() {
    let archive = Archive::of(&earlier_mail());
    let parent = tempfile::tempdir().unwrap();
    let names =
        || Vec::from_iter(parent.path().read_dir().unwrap().map(|it| it.unwrap().file_name()));
    let destination = parent.path().join("copy");
    let backup = ["backup", destination.to_str().unwrap()];

    // The backup makes its temporary folder, and then waits for this lock.
    let lock = std::fs::File::open(archive.dir().join("lock")).unwrap();
    lock.lock().unwrap();
    let mut child = archive.command(&backup).stderr(Stdio::null()).spawn().unwrap();
    while names().is_empty() {
        assert_eq!(child.try_wait().unwrap(), None);
    }
    child.kill().unwrap();
    child.wait().unwrap();
    lock.unlock().unwrap();
    assert!(!destination.exists());

    archive.run(&backup).ok();
    assert_eq!(names(), ["copy"]);
}
