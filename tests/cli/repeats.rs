//! One more mail on a large change does not have that change's mail read again.

use crate::support::Archive;
use crate::support::mail::{self, Pr};

/// A push of three commits, at an hour of its own.
fn push(number: usize, branch: &str) -> String {
    let when = format!("{} {}", 2 + number / 24, number % 24);
    let commit = |seed| mail::push(&when, branch, seed, &format!("Step {seed}"), "llvm/a.c");
    let entry = |seed| {
        let mail = commit(seed);
        format!("\n{}", &mail[mail.find("  Commit: ").unwrap()..])
    };
    commit("a1") + &entry("b2") + &entry("c3")
}

/// A push to main, and 40 that repeat it.
fn rebases() -> Vec<String> {
    let rebase = |number| push(number, &format!("users/ada/topic{number}"));
    [push(0, "main")].into_iter().chain((1..=40).map(rebase)).collect()
}

/// Makes the latest block of the store unreadable, so that a writer which needs it must rebuild.
fn spoil_the_latest_mail(archive: &Archive) {
    let store = rusqlite::Connection::open(archive.dir().join("mail.sqlite")).unwrap();
    let spoil = "UPDATE blocks SET zstd = x'00' WHERE id = (SELECT max(id) FROM blocks)";
    store.execute(spoil, []).unwrap();
}

#[test]
fn a_commit_keeps_every_branch_but_not_every_push() {
    let mails = rebases();
    let archive = Archive::of(&mails);
    assert_eq!(archive.count("branch:users/ada/topic40"), 3);
    let pushes = |seed| {
        let query = format!("\"Step {seed}\"");
        let found = archive.run(&["search", "--records", "--format", "json", &query]).ok();
        found.json_lines()[0]["messages"].as_array().unwrap().len()
    };
    assert_eq!(["a1", "b2", "c3"].map(pushes), [41, 33, 33]);
    assert!(archive.run(&["check"]).ok().stdout.contains("agree on 41 messages"));
}

#[test]
fn many_pushes_of_a_commit_give_the_same_in_any_order() {
    let mut mails = rebases();
    let copies = [3, 38].map(|nth| format!("Received: by mx.example.org\n{}", mails[nth]));
    mails.extend(copies);
    let expected = Archive::of(&mails).everything();
    for seed in 0..4 {
        let archive = Archive::new();
        mails.chunks(5).for_each(|some| _ = archive.add(some));
        assert_eq!(archive.everything(), expected, "seed {seed}");
        assert_eq!(archive.run(&["check"]).ok().stderr, "", "seed {seed}");
        fastrand::Rng::with_seed(seed).shuffle(&mut mails);
    }
}

#[test]
fn one_more_push_does_not_read_the_late_ones() {
    let mails = rebases();
    let archive = Archive::of(&mails[..33]);
    archive.add(&mails[33..40]);
    spoil_the_latest_mail(&archive);
    assert!(!archive.add(&mails[40..]).stderr.contains("rebuilding"));
    assert_eq!(archive.count("branch:users/ada/topic35 branch:users/ada/topic40"), 3);
}

#[test]
fn one_more_inline_comment_does_not_read_the_others() {
    const HUNK: &str = "@@ -1 +1 @@\n-old\n+new";
    let pr = Pr(7, "Spin");
    let archive = Archive::of(&[pr.opened("2 9", "ada", "", &mail::diff("a.c", HUNK))]);
    archive.add(&[pr.inline("2 10", "bo", HUNK, "First")]);
    spoil_the_latest_mail(&archive);
    assert!(!archive.add(&[pr.inline("2 11", "bo", HUNK, "Second")]).stderr.contains("rebuilding"));
    assert_eq!(archive.run(&["count", "--records", "kind:inline path:a.c"]).ok().stdout, "2\n");
}
