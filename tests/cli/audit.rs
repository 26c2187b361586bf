//! The reverts and fixes that a fork or a release lacks.

use serde_json::Value;

use crate::support::Archive;
use crate::support::mail::{Pr, chained, commit, diff, fork, push, sha};

const COG: &str = "llvm/lib/Cog.cpp";

fn reverting(seed: &str) -> String {
    format!("Revert the cog\n\nThis reverts commit {}.", sha(seed))
}

/// a1 is reverted by b2, relanded by c3 and repaired by d4, which e5 repairs in turn.
fn history() -> Vec<String> {
    vec![
        push("2 09", "main", "99", "Oil the gear", "llvm/lib/Gear.cpp"),
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push("2 12", "main", "b2", &reverting("a1"), COG),
        push(
            "3 10",
            "main",
            "c3",
            &format!("Reapply \"Spin\"\n\nThis reverts commit {}.", sha("b2")),
            COG,
        ),
        push("4 10", "main", "d4", "Fix the build after #1", COG),
        push("5 10", "main", "e5", &format!("Fix a crash introduced by {}", sha("d4")), COG),
    ]
}

/// The exit code, and the seeds of what is missing, as of the archive's last mail.
#[track_caller]
pub fn audit(archive: &Archive, args: &[&str], list: &str) -> (i32, Vec<String>) {
    let status = archive.run(&["status", "--format", "json"]).json_lines().remove(0);
    let command = ["audit", "--format", "json", "--as-of", status["last_date"].as_str().unwrap()];
    let output = archive.feed(&[&command, args].concat(), list);
    assert!(output.code < 2, "{}", output.stderr);
    let audit = output.json_lines().remove(0);
    assert_eq!(audit["clean"], output.code == 0);
    let seed = |missing: &Value| missing["sha"].as_str().unwrap()[..2].to_owned();
    (output.code, audit["missing"].as_array().unwrap().iter().map(seed).collect())
}

pub fn lacks(seeds: &str) -> (i32, Vec<String>) {
    (i32::from(!seeds.is_empty()), seeds.split_whitespace().map(str::to_owned).collect())
}

#[test]
fn chains_are_followed_and_put_in_order() {
    let archive = Archive::of(&history());
    for (held, missing) in [
        ("99", ""),
        ("a1", "b2 c3 d4 e5"),
        ("a1 b2", "c3 d4 e5"),
        ("c3", "d4 e5"),
        ("a1 c3 d4", "e5"),
        ("e5 d4 c3 b2 a1 a1", ""),
    ] {
        let list = String::from_iter(held.split(' ').map(|seed| sha(seed) + "\n"));
        assert_eq!(audit(&archive, &["-"], &list), lacks(missing), "{held}");
    }
    let reverted = archive.run(&["audit", "a1a1a1a", "b2b2b2b"]).stdout;
    assert!(
        reverted.starts_with("Optional") && reverted.contains("3 of them optional"),
        "{reverted}"
    );
    let text = archive.run(&["audit", "1"]).stdout;
    assert!(!text.contains("ptional"), "{text}");
    assert!(text.contains("    reverts a1a1a1a1a Spin\n      \"This reverts commit"), "{text}");
}

#[test]
fn what_is_out_needs_no_repair() {
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push("2 11", "main", "d4", "Fix the build after #1", COG),
        push("2 12", "main", "b2", &reverting("a1"), COG),
    ]);
    assert_eq!(audit(&archive, &["a1a1a1a", "b2b2b2b"], ""), lacks(""));

    let release = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        fork("2 11", "release/22.x", "a1"),
        push("2 12", "main", "d4", "Fix the build after #1", COG),
        push("2 13", "release/22.x", "b2", &reverting("a1"), COG),
    ]);
    assert_eq!(audit(&release, &["--release", "22.x"], ""), lacks(""));
}

#[test]
fn a_forks_own_commits_are_known_by_what_they_were_picked_from() {
    let archive = Archive::of(&history());
    let entry = |own, origin| {
        let (own, origin) = (sha(own), sha(origin));
        format!(
            "\x1b[33mcommit {own}\x1b[m\r\nAuthor: Ada\r\n\r\n    Spin\r\n\r\n    (cherry picked from commit {origin})\r\n\r\n"
        )
    };
    assert_eq!(audit(&archive, &["-"], &format!("\u{feff}{}", entry("f1", "d4"))), lacks("e5"));
    assert_eq!(audit(&archive, &["-"], &(entry("f1", "d4") + &entry("f2", "e5"))), lacks(""));
}

#[test]
fn what_is_not_known_is_never_clean() {
    let archive = Archive::of(&[
        push("2 09", "main", "99", "Oil the gear", COG),
        push("2 10", "users/ada/wip", "77", "Try", COG),
        push("2 12", "main", "b2", &reverting("a1"), COG),
        Pr(5, "Open").opened("2 13", "bo", "", ""),
    ]);
    let picks = ["99", "f1"].map(|seed| format!("    (cherry picked from commit {})\n", sha(seed)));
    let squash = format!("commit f0f0f0f0\n\n{}", picks.concat());
    for list in ["f0f0f0f0", "77777777", "99999999\nOur picks", "#5", &squash] {
        assert_eq!(audit(&archive, &["-"], list), (1, vec![]), "{list}");
    }
    assert_eq!(audit(&archive, &[&sha("a1")], ""), lacks("b2"));
    assert!(archive.feed(&["audit", "-"], "\n").ok().stdout.contains("The list is empty"));
    assert!(archive.run(&["audit", "--release", "7.x"]).stderr.contains("knows no release"));
}

#[test]
fn a_proposed_revert_is_told_of_but_is_not_missing() {
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        Pr(2, "Revert \"Spin\"").opened("2 11", "bo", "Reverts llvm/llvm-project#1", ""),
    ]);
    let audit = archive.run(&["audit", "1", "--as-of", "2026-03-03", "--format", "json"]);
    let audit = audit.ok().json_lines().remove(0);
    assert_eq!(audit["proposed"][0]["change"], "llvm/llvm-project#2");
}

#[test]
fn a_release_lacks_what_came_after_its_cut_and_was_not_backported() {
    let pick = |when, own, origin| {
        let log = format!("Pick\n\n(cherry picked from commit {})", sha(origin));
        push(when, "release/22.x", own, &log, COG)
    };
    let archive = Archive::of(&history());
    archive.add(&[fork("3 11", "release/22.x", "c3")]);
    let release = ["--release", "22.x"];
    assert_eq!(audit(&archive, &release, ""), lacks("d4 e5"));
    assert_eq!(audit(&archive, &["--release", "22.x", "d4d4d4d"], ""), lacks("e5"));
    archive.add(&[pick("6 10", "f1", "d4")]);
    assert_eq!(audit(&archive, &release, ""), lacks("e5"));
    assert_eq!(audit(&archive, &["f1f1f1f"], ""), lacks("e5"));
    archive.add(&[pick("6 11", "f2", "e5")]);
    assert_eq!(audit(&archive, &release, ""), lacks(""));

    let unknown_cut = Archive::of(&[history()[0].clone(), pick("6 10", "f1", "99")]);
    assert_eq!(audit(&unknown_cut, &release, ""), (1, vec![]));
}

#[test]
fn a_pick_that_keeps_its_log_stands_for_its_original() {
    let log = "Fix the build after #1\n\nDifferential Revision: https://reviews.llvm.org/D900301";
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        fork("2 11", "release/22.x", "a1"),
        push("3 10", "main", "d4", log, COG),
        push("4 10", "main", "e5", &format!("Fix a crash introduced by {}", sha("d4")), COG),
        push("4 11", "main", "99", "Fix the notes after #1", "llvm/docs/ReleaseNotes.md"),
        push("5 10", "release/22.x", "f1", log, COG),
    ]);
    assert_eq!(audit(&archive, &["--release", "22.x"], ""), lacks("e5"));
    assert_eq!(audit(&archive, &["a1a1a1a", "f1f1f1f"], ""), lacks("e5"));
}

#[test]
fn a_release_lacks_the_rest_of_a_review_that_it_holds() {
    let log = |title| format!("{title}\n\nDifferential Revision: https://reviews.llvm.org/D900301");
    let archive = Archive::of(&[
        push("2 10", "main", "a1", &log("Spin"), COG),
        fork("2 11", "release/22.x", "a1"),
    ]);
    let larger =
        diff(COG, "@@ -1 +1,2 @@\n-int teeth = count();\n+long teeth = count();\n+check(teeth);");
    archive.add(&commit("3 10", "main", "d4", &log("Add what was forgotten"), &larger));
    assert_eq!(audit(&archive, &["--release", "22.x"], ""), lacks("d4"));
}

#[test]
fn a_release_is_not_clean_where_the_archive_lacks_a_commit() {
    let cut = [push("2 09", "main", "99", "Oil the gear", COG), fork("2 11", "release/22.x", "99")];
    let (archive, release) = (Archive::of(&cut), ["--release", "22.x"]);
    assert_eq!(audit(&archive, &release, ""), lacks(""));
    archive.add(&[push("4 10", "main", "b2", &reverting("a1"), COG)]);
    assert_eq!(audit(&archive, &release, ""), (1, vec![]), "it may be from before the archive");
    let pick = format!("Pick\n\n(cherry picked from commit {})", sha("a1"));
    archive.add(&[push("3 10", "release/22.x", "f1", &pick, COG)]);
    assert_eq!(audit(&archive, &release, ""), lacks("b2"));

    let late = Archive::of(&cut[..1]);
    late.file("archive/listlens.toml", "[branch_points]\n'22.x' = '2026-01-13T09:30Z'");
    assert_eq!(audit(&late, &release, ""), (1, vec![]));
}

#[test]
fn a_forks_own_reverts_take_its_picks_out() {
    let archive = Archive::of(&history());
    let pick = |own, origin| format!("commit {own}\n\n    (cherry picked from commit {origin})\n");
    let revert =
        |own, seed| format!("commit {own}\n\n    {}\n", reverting(seed).replace('\n', " "));
    let picks = pick(sha("f2"), sha("e5")) + &pick(sha("f1"), sha("d4"));
    assert_eq!(audit(&archive, &["-"], &(revert(sha("f3"), "f2") + &picks)), lacks("e5"));
    let twice = revert(sha("f4"), "f3") + &revert(sha("f3"), "f2") + &picks;
    assert_eq!(audit(&archive, &["-"], &twice), lacks(""));
}

#[test]
fn reverts_and_fixes_come_apart_from_tests_comments_and_new_work() {
    let archive = Archive::of(&[push("2 10", "main", "a1", "Spin (#1)", COG)]);
    let edit = |old: &str, new: &str| format!("@@ -1 +1 @@\n-{old}\n+{new}");
    for (when, seed, title, path, hunk) in [
        ("2 11", "b2", "Fix a crash after #1", COG, edit("spin(0);", "spin(1);")),
        ("2 12", "c3", "Fix a typo after #1", COG, edit("go(); // teh", "go(); // the")),
        ("2 13", "d4", "Fix a test after #1", "llvm/test/cog.ll", edit("ret 0", "ret 1")),
        ("2 14", "e5", "Spin on Haiku too, following up on #1", COG, edit("linux();", "haiku();")),
    ] {
        archive.add(&commit(when, "main", seed, title, &diff(path, &hunk)));
    }
    archive.add(&[push("2 15", "main", "f6", &reverting("a1"), COG)]);
    let audit = archive.run(&["audit", "1", "--format", "json"]).json_lines().remove(0);
    let weights = audit["missing"].as_array().unwrap().iter().map(|it| &it["weight"]);
    assert_eq!(Vec::from_iter(weights), ["fix", "minor", "minor", "minor", "revert"]);
}

#[test]
fn a_branch_that_is_first_pushed_with_its_own_bump_left_main_before_mains() {
    const VERSION: &str = "cmake/Modules/LLVMVersion.cmake";
    let first = push("2 14", "release/23.x", "f1", "Bump version to 23.1.0git", VERSION);
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push("2 11", "main", "99", "Bump version to 24.0.0git", VERSION),
        push("2 12", "main", "b2", &reverting("a1"), COG),
        push("2 13", "main", "c3", "Oil the gear (#3)", "llvm/lib/Gear.cpp"),
        chained(&first, "release/23.x", "0", "f1"),
    ]);
    assert_eq!(audit(&archive, &["--release", "23.x"], ""), lacks("b2"));
    assert_eq!((archive.count("release:23.x pr:1"), archive.count("release:23.x pr:3")), (1, 0));
}

#[test]
fn proposed_backports_are_found_by_their_list_and_by_what_they_pick() {
    let off_main = |mail: String| mail.replace("llvm-commits", "llvm-branch-commits");
    let picks = format!("(cherry picked from commit {})", sha("d4"));
    let archive = Archive::of(&history());
    archive.add(&[
        fork("3 11", "release/22.x", "c3"),
        off_main(Pr(7, "[22.x] Fix C").opened("6 10", "bo", "", "")),
        off_main(Pr(8, "Fix the build").opened("6 11", "bo", &picks, "")),
        Pr(9, "Document how release/22.x is cut").opened("6 12", "bo", "", ""),
    ]);
    assert_eq!(archive.find("base:22.x is:open"), ["#8", "#7"]);
}

#[test]
fn a_revert_whose_mail_overtook_its_original_counts() {
    let revert = push("2 10", "main", "b2", &reverting("a1"), COG);
    let archive = Archive::of(&[push("2 11", "main", "a1", "Spin", COG), revert]);
    assert_eq!(audit(&archive, &["a1a1a1a"], ""), lacks("b2"));
}

#[test]
fn the_api_takes_refs_or_a_posted_list() {
    let archive = Archive::of(&history());
    let server = archive.serve();
    let printed = archive.run(&["audit", "--format", "json", "c3c3c3c", "d4d4d4d"]).stdout;
    assert_eq!(server.get("/api/v1/audit?ref=c3c3c3c&ref=d4d4d4d").body, printed.trim_end());
    let posted = server.request("POST", "/api/v1/audit", &[], "c3c3c3c\nd4d4d4d\n");
    assert_eq!(posted.body, printed.trim_end());
    assert_eq!(server.get("/api/v1/audit").status, 400);
    assert_eq!(server.get("/api/v1/audit?release=7.x").status, 404);
}

#[test]
fn a_long_chain_and_a_repeated_ref_give_a_short_answer() {
    let seed = |nth: usize| format!("{nth:03}a");
    let step = |nth: usize| {
        let log = if nth == 0 { "Spin".to_owned() } else { reverting(&seed(nth - 1)) };
        let mail = push("2 10", "main", &seed(nth), &log, COG);
        mail.replace("10:00:00", &format!("10:{:02}:{:02}", nth / 60, nth % 60))
    };
    let archive = Archive::of(&Vec::from_iter((0..100).map(step)));
    let list = format!("{}\n", sha(&seed(0))).repeat(1000);
    let audit = archive.feed(&["audit", "-", "--format", "json"], list).json_lines().remove(0);
    let reasons = audit["missing"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["reasons"].as_array().unwrap().len());
    assert_eq!((reasons.len(), reasons.max()), (99, Some(8)));
}
