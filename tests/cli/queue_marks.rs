//! The user's own queue: `@me`, what is new, `done` and `snooze`.

use std::process::Stdio;

use serde_json::Value;

use crate::support::mail::{Pr, diff, plain, push, sha};
use crate::support::{Archive, Output};

fn patch(line: &str) -> String {
    diff("llvm/lib/Cog.cpp", &format!("@@ -1 +1 @@\n-a\n+{line}"))
}

/// An archive of the user bo, whom the pull requests 1 to `count` ask for a review.
fn asked_to_review(count: u32) -> Archive {
    let open = |number| Pr(number, "Spin").opened("2 09", "ada", "@bo PTAL", &patch("b"));
    let mut mails = Vec::from_iter((1..=count).map(open));
    mails.push(Pr(99, "Other").comment("1 09", "bo", "Hello."));
    let archive = Archive::of(&mails);
    archive.file("archive/listlens.toml", "me = \"bo\"\n");
    archive
}

fn entries(output: Output) -> Vec<Value> {
    let queue = output.ok().json_lines().remove(0);
    let sections = queue["sections"].as_array().unwrap().iter();
    sections.flat_map(|section| section["entries"].as_array().unwrap().clone()).collect()
}

/// The sorted ids in the user's queue, with a star after those that are new.
fn queue(archive: &Archive, flags: &[&str]) -> String {
    let entries = entries(archive.run(&[&["queue", "--format", "json"], flags].concat()));
    let mut ids = Vec::from_iter(entries.iter().map(|entry| {
        let id = entry["change"].as_str().unwrap().replace("llvm/llvm-project", "");
        id + if entry["new"] == true { "*" } else { "" }
    }));
    ids.sort();
    ids.join(" ")
}

#[test]
fn an_entry_is_new_until_it_has_been_seen() {
    let archive = asked_to_review(2);
    assert_eq!(queue(&archive, &[]), "#1* #2*");
    assert_eq!(queue(&archive, &[]), "#1 #2");
    // Mail that arrives late is new, whatever its date.
    archive.add(&[Pr(2, "Spin").comment("2 10", "cy", "This overflows.")]);
    assert_eq!(queue(&archive, &["--new"]), "#2*");
    assert_eq!(queue(&archive, &["--new"]), "");
}

#[test]
fn done_holds_until_a_person_acts() {
    let archive = asked_to_review(2);
    archive.run(&["done", "1"]).ok();
    archive.add(&[Pr(1, "Spin").failed_test("2 10", "Linux", "LLVM.cog.ll", "boom")]);
    assert_eq!(queue(&archive, &[]), "#2*");
    assert_eq!(queue(&archive, &["--all"]), "#1 #2");
    archive.add(&[Pr(1, "Spin").updated("2 11", "ada", &patch("c"))]);
    assert_eq!(queue(&archive, &[]), "#1* #2");

    archive.run(&["done", "1", "2"]).ok();
    archive.run(&["done", "--undo", "2"]).ok();
    assert_eq!(queue(&archive, &[]), "#2");
    assert_eq!(archive.run(&["done", "2", "12345"]).code, 2);
    assert_eq!(queue(&archive, &[]), "#2");
}

#[test]
fn the_users_own_answer_does_not_bring_an_entry_back() {
    let archive = asked_to_review(0);
    let own = Pr(1, "Spin");
    archive.add(&[own.opened("2 09", "bo", "", &patch("b")), own.comment("2 10", "cy", "Why?")]);
    archive.run(&["done", "1"]).ok();
    archive.add(&[own.comment("2 11", "bo", "Because the cog is stuck.")]);
    assert_eq!(queue(&archive, &[]), "");
}

#[test]
fn a_snooze_holds_until_its_time_whoever_acts() {
    let archive = asked_to_review(1);
    archive.run(&["snooze", "1", "--until", "3d"]).ok();
    archive.add(&[Pr(1, "Spin").comment("2 10", "ada", "Ping.")]);
    assert_eq!(queue(&archive, &[]), "");

    let marks = rusqlite::Connection::open(archive.dir().join("marks.sqlite")).unwrap();
    marks.execute_batch("UPDATE marks SET until = 2000; UPDATE looks SET time = 1000").unwrap();
    assert_eq!(queue(&archive, &[]), "#1*");
}

#[test]
fn a_push_after_the_review_names_its_interdiff() {
    let archive = asked_to_review(1);
    archive.add(&[
        Pr(1, "Spin").comment("2 10", "bo", "This overflows."),
        Pr(1, "Spin").updated("2 11", "ada", &patch("c")),
        Pr(1, "Spin").updated("2 12", "ada", &patch("d")),
    ]);
    let text = archive.run(&["queue"]).ok().stdout;
    assert!(text.contains("listlens interdiff '#1' --pushes 1..3"), "{text}");
}

#[test]
fn marks_survive_a_reindex_and_a_backup_but_are_not_shared() {
    let archive = asked_to_review(2);
    archive.run(&["done", "1"]).ok();
    archive.run(&["reindex"]).ok();
    assert_eq!(queue(&archive, &[]), "#2*");

    let (restored, shared) = (Archive::new(), Archive::new());
    archive.run(&["backup", restored.dir().to_str().unwrap()]).ok();
    assert_eq!(queue(&restored, &[]), "#2");
    archive.run(&["backup", "--no-subscribers", shared.dir().to_str().unwrap()]).ok();
    shared.file("archive/listlens.toml", "me = \"bo\"\n");
    assert_eq!(queue(&shared, &[]), "#1* #2*");

    let page = archive.serve().get("/api/v1/queue?person=bo").body;
    assert!(page.contains("llvm-project#1\"") && !page.contains("\"done\":"), "{page}");
}

#[test]
fn a_mark_follows_its_change_to_a_new_id() {
    let landing = push("2 09", "main", "a1", "Spin", "llvm/lib/Cog.cpp");
    let reply = plain("llvm-commits", "Cy Lund", "2 10", "Re: [llvm] a1a1a1a - Spin", "It broke.");
    let archive = Archive::of(&[landing, reply]);
    archive.file("archive/listlens.toml", "me = \"Ada Moss\"\n");
    let before = queue(&archive, &[]);
    assert!(before.contains("a1a1a1a"), "{before}");
    archive.run(&["done", "a1a1a1a1"]).ok();

    // Phabricator's mail, which arrives late, makes the commit part of a revision.
    let closing = format!(
        "This revision was automatically updated to reflect the committed changes.\n\
         Closed by commit rG{:.12}: Spin (authored by ada).\n\nhttps://reviews.llvm.org/D1001",
        sha("a1")
    );
    let opening = "ada created this revision.\n\nhttps://reviews.llvm.org/D1001";
    archive.add(&[("2 08", opening), ("2 09", &closing)].map(|(when, text)| {
        plain("llvm-commits", "Ada Moss via Phabricator", when, "[PATCH] D1001: Spin", text)
    }));
    assert_eq!(queue(&archive, &["--all"]), "D1001");
    assert_eq!(queue(&archive, &[]), "");
}

#[test]
fn commands_that_run_at_once_lose_no_mark() {
    let archive = asked_to_review(8);
    let done = |number: u32| {
        archive.command(&["done", &number.to_string()]).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in Vec::from_iter((1..=8).map(done)) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(queue(&archive, &[]), "");
}

#[test]
fn me_is_the_user_in_queries_but_not_on_the_site() {
    let archive = asked_to_review(1);
    assert_eq!([archive.find("waiting:@me"), archive.find("by:@me")], [["#1"], ["#99"]]);
    assert_eq!(archive.serve().get("/api/v1/search?q=waiting:@me").status, 400);
}

#[test]
fn without_the_setting_git_says_who_the_user_is() {
    let archive = asked_to_review(1);
    std::fs::remove_file(archive.dir().join("listlens.toml")).unwrap();
    let run = |git_config: &str| {
        let mut command = archive.command(&["queue", "--format", "json"]);
        command.env("GIT_CONFIG_GLOBAL", archive.file("gitconfig", git_config));
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(archive.dir());
        Output::of(command, "")
    };
    assert_eq!(entries(run("[github]\nuser = bo\n")).len(), 1);
    assert_eq!(run("").code, 2);
}
