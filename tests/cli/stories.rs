//! Records joined into changes, links and failures, in whatever order their mail arrives.

use serde_json::Value;

use crate::support::mail::{self, Pr, diff, push, sha};
use crate::support::{Archive, in_any_order};

const COG: &str = "llvm/lib/Cog.cpp";

fn links(change: &Value) -> Vec<String> {
    let line = |link: &Value| {
        assert_ne!(link["evidence"], "");
        let other = link["change"].as_str().unwrap_or("?").replace("llvm/llvm-project", "");
        format!("{} {}", link["relation"].as_str().unwrap(), &other[..other.len().min(8)])
    };
    change["links"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_revert_counts_only_once_it_is_on_main() {
    let revert = "Revert \"Spin\" (#2)\n\nReverts llvm/llvm-project#1";
    let archive = in_any_order(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        Pr(2, "Revert \"Spin\"").opened("2 11", "bo", "Reverts llvm/llvm-project#1", ""),
        push("2 12", "users/bo/undo", "b2", revert, COG),
    ]);
    assert_eq!(
        (&archive.show("1")["status"], &archive.show("2")["status"]),
        (&"landed".into(), &"open".into())
    );
    assert!(archive.run(&["show", "1"]).stdout.contains("revert proposed in #2"));
    archive.add(&[push("2 13", "main", "b2", revert, COG)]);
    assert_eq!(archive.show("1")["status"], "reverted");
    assert_eq!(
        (links(&archive.show("1")), links(&archive.show("2"))),
        (vec!["reverted_by #2".into()], vec!["reverts #1".into()])
    );
}

#[test]
fn a_revert_of_a_revert_relands_until_it_is_reverted_in_turn() {
    let archive = in_any_order(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push(
            "2 11",
            "main",
            "b2",
            "Revert \"Spin (#1)\" (#2)\n\nThis reverts commit a1a1a1a.",
            COG,
        ),
        push(
            "2 12",
            "main",
            "c3",
            &format!("Reapply \"Spin (#1)\" (#2)\n\nThis reverts commit {}.", sha("b2")),
            COG,
        ),
    ]);
    assert_eq!(links(&archive.show("1")), ["reverted_by #2", "relanded_by @c3c3c3c"]);
    assert_eq!(links(&archive.show("c3c3c3c")), ["reverts #2", "relands #1"]);
    assert_eq!(archive.find("is:relanded"), ["#1"]);
    archive.add(&[push(
        "2 13",
        "main",
        "d4",
        "Back out the cog\n\nThis reverts commit c3c3c3c3c.",
        COG,
    )]);
    assert_eq!(archive.show("1")["status"], "reverted");
}

#[test]
fn a_revert_that_ends_in_the_original_number_is_a_change_of_its_own() {
    let archive = in_any_order(&[
        push("2 10", "main", "a1", "Spin\n (#1)", COG),
        push("2 11", "main", "b2", "Revert \"Spin\" (#1)", COG),
        push("2 12", "main", "c3", "Spin (#1)", COG),
    ]);
    assert_eq!(archive.show("1")["status"], "relanded");
    assert_eq!(links(&archive.show("b2b2b2b")), ["reverts #1", "overturned_by #1"]);
}

#[test]
fn subversion_revisions_are_reverted_by_number() {
    let commit = |when, revision: u32, log: &str| {
        let body = format!(
            "Author: amoss\nDate: x\nNew Revision: {revision}\n\nLog:\n{log}\n\nModified:\n    cfe/trunk/lib/Cog.cpp\n"
        );
        mail::plain("llvm-commits", "Ada Moss", when, &format!("r{revision} - x"), &body)
    };
    let archive = in_any_order(&[
        commit("2 10", 900001, "Spin."),
        commit("2 11", 900002, "Revert r900001, it hangs."),
    ]);
    assert_eq!(archive.find("is:reverted path:clang/lib"), ["r900001"]);
}

#[test]
fn a_picked_commit_joins_its_backport_and_not_the_original() {
    let archive = in_any_order(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        Pr(2, "release/22.x: Spin (#1)").opened("3 10", "llvmbot", "Backport a1a1a1a1a1a1", ""),
        push(
            "4 10",
            "release/22.x",
            "b2",
            &format!("Spin (#1)\n\n(cherry picked from commit {})", sha("a1")),
            COG,
        ),
    ]);
    assert_eq!(archive.show("1")["releases"][0], "release/22.x");
    assert_eq!(archive.show("b2b2b2b")["pr"], 2);
    assert_eq!(
        (archive.find("is:backported"), archive.find("is:backport branch:release/*")),
        (vec!["#1".into()], vec!["#2".into()])
    );
}

#[test]
fn a_stack_links_its_neighbours() {
    let list = "* **#3** x\n* **#2** x\n* **#1** x\n* `main`\n\nThis stack of pull requests is managed by Graphite.";
    let archive = in_any_order(&[
        Pr(1, "Base").opened("2 10", "amoss", "", ""),
        Pr(2, "Middle").comment("2 11", "amoss", list),
    ]);
    assert_eq!(links(&archive.show("2")), ["stacked_on #1", "stacked_under ?"]);
    assert_eq!(links(&archive.show("1")), ["stacked_under #2"]);
    assert_eq!(archive.count("pr:2 is:human"), 0);
}

#[test]
fn an_inline_comment_finds_its_file_even_after_the_hunk_has_moved() {
    let pr = Pr(1, "Spin");
    let lines = "   checkBearings();\n+  spinTwice(Left);";
    let twin = "@@ -1,1 +1,2 @@\n+// The same in both files.";
    let patch =
        [diff(COG, &format!("@@ -90,1 +90,2 @@\n{lines}")), diff("a.h", twin), diff("b.h", twin)]
            .concat();
    let archive = in_any_order(&[
        pr.inline("2 10", "bo", &format!("@@ -10,1 +10,2 @@\n{lines}"), "Why twice?"),
        pr.inline("2 11", "bo", twin, "Which one?"),
        pr.updated("2 12", "amoss", &patch),
    ]);
    let records = &archive.show("1")["records"];
    assert_eq!(
        records[0]["paths"],
        serde_json::json!([{"status": "modified", "path": COG, "guessed": true}])
    );
    assert_eq!(records[1]["paths"], serde_json::json!([]));
}

fn letter(id: &str, parents: &str, subject: &str) -> String {
    let references: Vec<String> =
        parents.split_whitespace().map(|parent| format!("<{parent}>")).collect();
    format!(
        "From: Bo Lind <bo@example.org>\nMessage-ID: <{id}>\nReferences: {}\nSubject: {subject}\n\n> Old words\nNew words\n",
        references.join(" ")
    )
}

#[test]
fn threads_survive_gaps_and_loops() {
    let archive = in_any_order(&[
        letter("a@x", "", "Cogs"),
        letter("b@x", "a@x", "Re: Cogs"),
        letter("d@x", "c@x", "Re: Cogs"),
        letter("c@x", "lost@x b@x", "Re: Cogs"),
        letter("y@x", "z@x", "Loop"),
        letter("z@x", "y@x", "Loop"),
    ]);
    assert_eq!(archive.count(""), 2);
    assert_eq!(archive.show("<d@x>")["records"].as_array().unwrap().len(), 4);
    assert_eq!(archive.show("a@x")["records"][0]["new_text"], "New words");
}

#[test]
fn late_mail_absorbs_a_thread_and_its_id_goes_on_working() {
    let commit = push("2 10", "main", "a1", "Spin (#1)", COG);
    let id = commit.split_once("Message-ID: <").unwrap().1.split_once('>').unwrap().0;
    let archive = Archive::of(&[letter("reply@x", id, "Re: it broke")]);
    let thread = archive.find("").remove(0);
    archive.add(&[&commit]);
    assert_eq!(archive.show(&thread)["pr"], 1);
    assert_eq!(archive.find("reviewer:\"Bo Lind\""), ["#1"]);
}

#[test]
fn a_person_is_joined_only_where_mail_shows_it() {
    let direct = push("2 10", "main", "a1", "Oil the cog", COG);
    let opened = Pr(1, "Spin").opened("2 11", "adamoss", "", "");
    assert_eq!(Archive::of(&[&direct, &opened]).count("author:adamoss"), 1);
    let archive = in_any_order(&[direct, opened.replace("From:  via", "From: Ada Moss via")]);
    assert_eq!(
        ["adamoss", "\"ada moss\"", "ada@example.org"]
            .map(|who| archive.count(&format!("author:{who}"))),
        [2; 3]
    );
    assert_eq!(archive.run(&["count", "--by", "author"]).stdout, "2\tadamoss\n");
}

#[test]
fn a_failure_is_one_across_bots_and_a_generic_line_joins_nothing() {
    let buildbot = "LLVM Buildbot has detected a new failure on builder `cog-linux` running on `w` while building `llvm` at step 6 \"test\".\n\n\
        ```\nPASS: LLVM :: Cog/fine.ll (1 of 2)\nFAIL: LLVM :: Cog/spin.ll (2 of 2)\n```";
    let (one, two, three) = (Pr(1, "One"), Pr(2, "Two"), Pr(3, "Three"));
    let archive = Archive::of(&[
        one.opened("2 10", "amoss", "", &diff("a.cpp", "")),
        one.failed_test("2 11", "Windows", "LLVM.Cog/spin.ll", "Exit Code: 1"),
        two.opened("3 10", "bo", "", &diff("b.cpp", "")),
        two.comment("3 11", "llvm-ci", buildbot),
        three.failed_test(
            "3 12",
            "Linux",
            "LLVM.Cog/other.ll",
            "Exit Code: 1\nUNSUPPORTED: spin.ll",
        ),
    ]);
    let failures = archive.run(&["failures", "--format", "json"]).ok().json_lines();
    let counts: Vec<_> = failures
        .iter()
        .map(|failure| format!("{} {} {}", failure["key"], failure["count"], failure["unrelated"]))
        .collect();
    assert_eq!(counts, ["\"LLVM.Cog/spin.ll\" 2 2", "\"LLVM.Cog/other.ll\" 1 0"]);
    assert!(
        archive.run(&["show", "1"]).stdout.contains("also on #2 (2026-03-03, no shared files)")
    );
    for name in [
        "test:spin.ll",
        "test:\"LLVM :: Cog/spin.ll\"",
        "test:llvm/test/Cog/spin.ll",
        "LLVM :: Cog/spin.ll",
        "LLVM.Cog/spin.ll",
    ] {
        assert_eq!(archive.find(name), ["#2", "#1"], "{name}");
    }
}

#[test]
fn a_changed_template_shows_in_status() {
    let archive = Archive::of(&[
        Pr(1, "Spin").event("2 10", "amoss has opened {url}"),
        Pr(1, "Spin").comment("2 11", "new-thing[bot]", "Beep."),
        letter("b@x", "a@x", "Re: Cogs"),
    ]);
    assert_eq!(archive.run(&["status", "--format", "json"]).json_lines()[0]["unrecognised"], 2);
    assert_eq!(archive.find("is:unrecognised"), ["#1"]);
}

#[test]
fn a_backport_that_is_reverted_leaves_the_release() {
    let archive = in_any_order(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push("3 10", "release/22.x", "b2", "Spin (#1)\n\n(cherry picked from commit a1a1a1a)", COG),
        push("4 10", "release/22.x", "c3", "Undo it\n\nThis reverts commit b2b2b2b.", COG),
    ]);
    let change = archive.show("1");
    assert_eq!((&change["status"], &change["releases"]), (&"landed".into(), &Value::Null));
}

#[test]
fn a_summary_stands_in_for_a_diff_that_was_not_mailed() {
    let (pr, patch) = (Pr(1, "Spin"), diff(COG, "@@ -0,0 +1 @@\n+wobble();"));
    let summary = format!(
        "<!--LLVM PR SUMMARY COMMENT-->\n<summary>Changes</summary>\nFull diff: x\n- (modified) {COG} (+1)\n``````````diff\n{patch}\n``````````"
    );
    let mails = [pr.comment("2 11", "llvmbot", &summary), pr.opened("2 10", "amoss", "", &patch)];
    assert_eq!(Archive::of(&mails[..1]).count("added:wobble"), 1);
    assert_eq!(in_any_order(&mails).run(&["count", "--records", "wobble"]).stdout, "1\n");
}

#[test]
fn evidence_says_when_a_test_failed_in_another_way() {
    let archive = Archive::of(&[
        Pr(1, "One").failed_test(
            "2 11",
            "Linux",
            "LLVM.Cog/spin.ll",
            "spin.ll:1:1: error: CHECK: not found",
        ),
        Pr(2, "Two").failed_test(
            "3 11",
            "Linux",
            "LLVM.Cog/spin.ll",
            "opt: Assertion `Gap' failed.",
        ),
    ]);
    assert!(archive.run(&["show", "1"]).stdout.contains("also on #2 (2026-03-03, another error)"));
    assert!(archive.run(&["failures", "test:spin.ll"]).stdout.contains("2 different errors"));
}
