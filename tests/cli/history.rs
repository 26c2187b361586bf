//! What was reverted, relanded, repaired and released, by the diffs as well as the words.

use serde_json::{Value, json};

use crate::support::mail::{self, Pr, commit, push, sha};
use crate::support::{Archive, fixtures, in_any_order};

const COG: &str = "llvm/lib/Cog.cpp";

/// A patch that adds (`+`) or removes (`-`) some numbered lines.
pub fn lines(sign: char, numbers: impl IntoIterator<Item = u32>) -> String {
    let lines = numbers.into_iter().map(|number| format!("{sign}  spinWheel({number});\n"));
    let lines: Vec<String> = lines.collect();
    let (old, new) = if sign == '+' { (0, lines.len()) } else { (lines.len(), 0) };
    format!("@@ -1,{old} +1,{new} @@\n{}", lines.concat())
}

fn on_main(when: &str, seed: &str, log: &str, hunks: &str) -> String {
    commit(when, "main", seed, log, &mail::diff(COG, hunks))[1].clone()
}

/// Each link as `relation other basis`.
fn links(archive: &Archive, name: &str) -> Vec<String> {
    let line = |link: &Value| {
        let other = link["pr"].as_u64().map(|number| format!("#{number}"));
        let other = other.unwrap_or_else(|| link["sha"].as_str().unwrap()[..2].to_owned());
        format!(
            "{} {other} {}",
            link["relation"].as_str().unwrap(),
            link["basis"].as_str().unwrap()
        )
    };
    archive.show(name)["links"].as_array().unwrap().iter().map(line).collect()
}

fn verdict(archive: &Archive, name: &str) -> String {
    let shown = archive.run(&["show", name]).ok().stdout;
    let lines = shown.lines().skip(1).take_while(|line| !line.starts_with("By "));
    Vec::from_iter(lines).join(" ")
}

#[test]
fn every_story_gives_its_facts() {
    let files = fixtures("stories").read_dir().unwrap().map(|file| file.unwrap().path());
    let stories: Vec<_> =
        files.filter(|path| !path.to_str().unwrap().contains(".facts.")).collect();
    assert_eq!(stories.len(), 14);
    for story in stories {
        let archive = Archive::new();
        archive.run(&["ingest", story.to_str().unwrap()]).ok();
        for line in std::fs::read_to_string(story.with_extension("facts.txt")).unwrap().lines() {
            let (question, answer) = line.split_once(": ").unwrap();
            let holds = match question.split_once(' ').unwrap_or((question, "")) {
                ("note", _) => continue,
                ("count", query) => archive.count(query).to_string() == answer,
                ("status", name) => archive.show(name)["status"] == answer,
                ("releases", name) if answer == "(none)" => {
                    archive.show(name)["releases"].is_null()
                }
                ("releases", name) => archive.show(name)["releases"] == json!([answer]),
                ("link", name) => {
                    let (relation, other) = answer.split_once(' ').unwrap();
                    let (links, other) = (&archive.show(name)["links"], &archive.show(other)["id"]);
                    let mut links = links.as_array().unwrap().iter();
                    links.any(|link| link["relation"] == relation && link["change"] == *other)
                }
                _ => panic!("{question} is not checked"),
            };
            assert!(holds, "{}: {line}", story.display());
        }
    }
}

#[test]
fn a_link_says_what_shows_it() {
    let archive = in_any_order(&[
        on_main("2 10", "a1", "Spin (#1)", &lines('+', 0..10)),
        on_main("2 11", "b2", "Calm the bots down for now\n\nThey hang.", &lines('-', 0..10)),
        on_main("2 12", "c3", "Spin with care", &lines('+', 2..14)),
        on_main("2 13", "d4", "Undo\n\nThis reverts commit c3c3c3c.", &lines('-', 2..14)),
        push("2 14", "main", "e5", "Reland #1", COG),
    ]);
    assert_eq!(links(&archive, "b2b2b2b"), ["reverts #1 diff", "overturned_by c3 diff"]);
    assert_eq!(
        links(&archive, "1"),
        [
            "reverted_by b2 diff",
            "reverted_by d4 both",
            "relanded_by c3 diff",
            "relanded_by e5 words"
        ]
    );
    assert_eq!(archive.find("is:relanded").len(), 2);
}

#[test]
fn the_first_line_says_who_reverted_when_and_why() {
    let archive = Archive::of(&[
        on_main("2 10", "a1", "Spin (#1)", &lines('+', 0..5)),
        on_main("3 11", "b2", "Revert \"Spin\" (#2)\n\nIt hangs. Reverts #1", &lines('-', 0..5)),
    ]);
    assert_eq!(
        verdict(&archive, "1"),
        "Landed as a1a1a1a1a in main on 2026-03-02; reverted by #2 (Ada Moss, 2026-03-03: \"It hangs.\")."
    );
}

#[test]
fn diffs_win_over_words_and_a_short_twin_proves_nothing() {
    let elsewhere = mail::diff("llvm/lib/Rim.cpp", &lines('-', 0..5));
    let archive = in_any_order(&[
        on_main("2 10", "a1", "Spin (#1)", &lines('+', 0..20)),
        on_main("2 11", "b2", "Revert \"Spin (#1)\" (#2)", &lines('-', 50..55)),
        commit("2 12", "main", "c3", "Oil (#3)\n\nReverts #1", &elsewhere)[1].clone(),
        on_main("2 13", "d4", "Revert \"Spin (#1)\" (#4)", &lines('-', 0..4)),
        on_main("3 10", "e5", "Nudge (#5)", &lines('+', [99])),
        on_main("3 11", "f6", "Tidy (#6)", &lines('-', [99])),
    ]);
    assert_eq!(archive.count("is:reverted"), 0);
    assert_eq!(
        links(&archive, "1"),
        ["followed_up_by #2 words", "followed_up_by #4 both", "mentioned_by #3 words"]
    );
    assert_eq!(
        (archive.find("is:follow-up"), archive.find("is:followed-up")),
        (vec!["#4".into(), "#2".into()], vec!["#1".into()])
    );
}

#[test]
fn a_reviews_largest_commit_stands_for_it() {
    let log = |title| format!("{title}\n\nDifferential Revision: https://reviews.llvm.org/D900301");
    let archive = Archive::of(&[
        on_main("2 10", "a1", &log("Prepare"), &lines('+', [99])),
        on_main("2 11", "b2", &log("Spin"), &lines('+', 0..9)),
        on_main("2 12", "c3", "Calm the bots", &lines('-', 0..9)),
    ]);
    assert_eq!(archive.show("D900301")["status"], "reverted");
    archive.add(&[on_main("2 13", "d4", &log("Spin"), &lines('+', 20..40))]);
    assert_eq!(archive.show("D900301")["status"], "relanded");
}

#[test]
fn a_part_is_not_taken_for_the_whole() {
    let test = |sign| mail::diff("llvm/test/spin.ll", &lines(sign, 100..140));
    let commit = |when, seed, log, diff: String| commit(when, "main", seed, log, &diff)[1].clone();
    let with_test = mail::diff(COG, &lines('+', 0..4)) + &test('+');
    let archive = Archive::of(&[
        commit("2 10", "a1", "Spin (#1)", with_test),
        commit("2 11", "b2", "Remove a flaky test (#2)", test('-')),
        on_main("3 10", "c3", "Oil (#3)", &lines('+', 10..50)),
        on_main("3 11", "d4", "Revert \"Oil\" (#4)", &lines('-', 10..50)),
        on_main("3 12", "e5", "Reland part of #3 (#5)", &lines('+', 10..14)),
        on_main("3 13", "f6", "Oil (#6)", &lines('+', 60..70)),
    ]);
    assert_eq!(links(&archive, "2"), ["follows_up #1 diff"]);
    assert_eq!(links(&archive, "5"), ["follows_up #3 both"]);
    assert_eq!((archive.find("is:reverted"), archive.count("is:relanded")), (vec!["#3".into()], 0));
}

#[test]
fn the_parts_of_a_reland_are_not_each_others() {
    let archive = Archive::of(&[
        on_main("2 10", "a1", "Spin (#1)", &lines('+', 0..20)),
        on_main("2 11", "b2", "Undo (#2)", &lines('-', 0..20)),
        on_main("2 12", "c3", "First half (#3)\n\nThis relands #1.", &lines('+', 0..10)),
        on_main("2 13", "d4", "Second half (#4)\n\nThis relands #1.", &lines('+', 10..20)),
        on_main("2 14", "e5", "Undo (#5)", &lines('-', 10..20)),
    ]);
    assert_eq!(archive.show("3")["status"], "landed");
}

#[test]
fn words_stand_where_the_file_has_moved() {
    let moved = mail::diff("llvm/lib/Gears/Cog.cpp", &lines('-', 0..9));
    let archive = Archive::of(&[
        on_main("2 10", "a1", "Spin (#1)", &lines('+', 0..9)),
        commit("2 11", "main", "b2", "Revert \"Spin (#1)\" (#2)", &moved)[1].clone(),
    ]);
    assert_eq!(links(&archive, "2"), ["reverts #1 words"]);
}

#[test]
fn a_reland_and_its_revert_may_quote_the_first_revert() {
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push("2 11", "main", "b2", "Revert \"Spin (#1)\" (#2)", COG),
        push(
            "2 12",
            "main",
            "c3",
            "Reapply \"Spin (#1)\" (#2)\n\nThis reverts commit a1a1a1a.",
            COG,
        ),
    ]);
    assert_eq!(archive.show("1")["status"], "relanded");
    let log = "Revert \"Reapply \"Spin (#1)\" (#2)\"\n\nThis reverts commit c3c3c3c.";
    archive.add(&[push("2 13", "main", "d4", log, COG)]);
    assert_eq!(
        [&archive.show("1")["status"], &archive.show("2")["status"]],
        ["reverted", "landed"]
    );
}

#[test]
fn a_revert_of_five_hundred_commits_links_them_all() {
    let seeds: Vec<String> = (0..500).map(|nth| format!("a{nth:03}1")).collect();
    let said: String =
        seeds.iter().map(|seed| format!("This reverts commit {}.\n", sha(seed))).collect();
    let mut mails: Vec<String> =
        seeds.iter().map(|seed| push("2 10", "main", seed, seed, COG)).collect();
    mails.push(push("3 10", "main", "b2", &format!("Revert the series\n\n{said}"), COG));
    assert_eq!(Archive::of(&mails).count("is:reverted"), 500);
}

#[test]
fn a_follow_up_finds_its_commit_whichever_comes_first() {
    let archive = in_any_order(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        push("2 11", "main", "b2", "Fix the build after a1a1a1a1 (#2)", COG),
        push("2 12", "main", "c3", "Oil (#3)\n\nLike llvm#2. A follow-up to 9e9e9e9e.", COG),
        Pr(2, "Mend it").comment("2 13", "bo", "Thanks."),
    ]);
    assert_eq!(links(&archive, "2"), ["follows_up #1 words", "mentioned_by #3 words"]);
    assert_eq!(links(&archive, "3"), ["follows_up 9e words", "mentions #2 words"]);
    assert_eq!(archive.show("1")["links"][0]["title"], "Mend it");
}

#[test]
fn naming_a_change_of_the_same_file_follows_it_up_unless_it_only_points() {
    let archive = Archive::of(&[
        on_main("2 10", "a1", "Spin (#1)", &lines('+', 0..5)),
        on_main("2 11", "b2", "Count teeth (#2)\n\n#1 made the count too low.", &lines('+', [7])),
        on_main("2 12", "c3", "Oil (#3)\n\nIt uses the can from #1.", &lines('+', [8])),
        on_main("2 13", "d4", "Stop (#4)\n\nSimilar to #1.", &lines('+', [9])),
    ]);
    let expected = ["followed_up_by #2 words", "mentioned_by #3 words", "mentioned_by #4 words"];
    assert_eq!(links(&archive, "1"), expected);
}

#[test]
fn a_stack_is_walked_over_a_missing_middle() {
    let list = "* **#3** x\n* **#2** x\n* **#1** x\n* `main`\n\nThis stack of pull requests is managed by Graphite.";
    let archive = in_any_order(&[
        Pr(1, "Base").opened("2 10", "amoss", "", ""),
        Pr(1, "Base").comment("2 10", "amoss", list.split_once('\n').unwrap().1),
        Pr(3, "Top").comment("2 11", "amoss", list),
    ]);
    assert_eq!(links(&archive, "1"), ["stacked_under #2 words", "stacked_under #3 words"]);
    assert!(archive.run(&["show", "1"]).stdout.contains("stacked under #3 Top"));
    assert_eq!(links(&archive, "3"), ["stacked_on #2 words", "stacked_on #1 words"]);
}

#[test]
fn approval_is_each_reviewers_latest_verdict() {
    let verdict = |when, who: &str, what: &str| {
        Pr(1, "Spin").event(
            when,
            &format!("https://github.com/{who} {what} this pull request.\n\n\n{{url}}"),
        )
    };
    let archive = Archive::of(&[
        verdict("2 10", "bo", "requested changes to"),
        verdict("2 11", "cy", "approved"),
    ]);
    assert_eq!(archive.count("is:approved"), 0);
    archive.add(&[verdict("2 12", "bo", "approved")]);
    assert_eq!(archive.count("is:approved"), 1);
}

fn around_a_cut() -> Vec<String> {
    vec![
        push("2 10", "main", "a1", "Early (#1)", COG),
        push("2 11", "main", "b2", "Late (#2)", COG),
        push("2 13", "main", "c3", "Picked (#3)", COG),
        push(
            "2 14",
            "release/22.x",
            "d4",
            "Picked (#3)\n\n(cherry picked from commit c3c3c3c)",
            COG,
        ),
    ]
}

#[test]
fn a_release_holds_what_came_before_its_cut_and_says_when_that_is_unknown() {
    let archive = Archive::of(&around_a_cut());
    let unknown = archive.run(&["count", "release:22.x"]).ok();
    assert_eq!(unknown.stdout, "2\n");
    assert!(unknown.stderr.contains("Where release 22.x left main is not known"));
    assert!(archive.serve().get("/api/v1/search?q=-release:22").body.contains("is not known"));

    archive.add(&[mail::fork("2 12", "release/22.x", "a1")]);
    for name in ["22.x", "22", "release/22.x"] {
        assert_eq!(archive.find(&format!("branch:main -release:{name}")), ["#2"]);
    }
    assert_eq!(archive.run(&["count", "release:22.x"]).stderr, "");
    assert!(verdict(&archive, "1").ends_with("; in release/22.x since it was cut."));

    for point in ["b2b2b2b", "2026-03-02T12:30Z"] {
        archive.file("archive/listlens.toml", format!("[branch_points]\n\"22.x\" = \"{point}\""));
        assert_eq!(archive.count("branch:main -release:22.x"), 0);
    }
    archive.file("archive/listlens.toml", "[branch_points]\n\"22.x\" = \"soon\"");
    assert!(archive.run(&["count", "release:22.x"]).stderr.contains("must be a sha"));
    assert_eq!(archive.run(&["count", "release:soon"]).code, 2);
    archive.add(&[push("3 10", "main", "e5", "Note a release: failure: none, failures:0", COG)]);
    assert_eq!(archive.count("release: failure: none, failures:0"), 1);
}

#[test]
fn a_cut_from_an_absent_commit_is_said_to_be_rough() {
    let mut mails = around_a_cut();
    mails.push(mail::fork("2 12", "release/22.x", "f9"));
    let said = Archive::of(&mails).run(&["count", "release:22.x"]).ok().stderr;
    assert!(said.contains("goes by when the branch was made, 2026-03-02T12:00:00Z"), "{said}");
}

#[test]
fn a_backport_tells_what_became_of_its_original() {
    let mut mails = around_a_cut();
    mails.push(push("5 10", "main", "e5", "Fix a crash after #3 (#5)", COG));
    mails.push(push("6 10", "main", "f6", "Revert \"Picked (#3)\" (#6)", COG));
    mails.push(push(
        "6 11",
        "release/22.x",
        "a7",
        "Mend\n\n(cherry picked from commit e5e5e5e)",
        COG,
    ));
    let archive = Archive::of(&mails);
    let sequels = "its original was followed up by #5 (2026-03-05, backported too), \
                   reverted by #6 (2026-03-06, not backported)";
    assert!(verdict(&archive, "d4d4d4d").contains(sequels));
    assert!(archive.serve().get(&format!("/commit/{}", sha("d4"))).body.contains("not backported"));
    for query in ["branch:release/22.x", "release:22.x"] {
        let digest =
            archive.run(&["digest", "--date", "2026-03-06", "--format", "json", "--query", query]);
        assert!(digest.ok().stdout.contains(sequels), "{query}");
    }
}

#[test]
fn failures_are_grouped_by_their_crash() {
    let crash = |number, when, platform, test: &str, log| {
        Pr(number, "Spin").failed_test(when, platform, &format!("LLVM.Cog/{test}.ll"), log)
    };
    let archive = Archive::of(&[
        crash(1, "2 10", "Linux", "a", "opt: /w/Cog.cpp:8: void spin(): Assertion `Gap' failed."),
        crash(2, "2 11", "Windows", "b", r"Assertion failed: Gap, file C:\w\Cog.cpp, line 9"),
        crash(3, "2 12", "Linux", "a", "LLVM ERROR: no teeth"),
    ]);
    let failures = archive.run(&["failures", "--format", "json"]).ok().json_lines();
    let told = |failure: &Value| json!([failure["signature"], failure["tests"], failure["count"]]);
    assert_eq!(
        Vec::from_iter(failures.iter().map(told)),
        [
            json!(["Assertion failed: Gap", ["LLVM.Cog/a.ll", "LLVM.Cog/b.ll"], 2]),
            json!(["LLVM ERROR: no teeth", ["LLVM.Cog/a.ll"], 1])
        ]
    );
    assert!(archive.run(&["show", "1"]).stdout.contains("also on #2 (2026-03-02)\n"));
    assert!(archive.run(&["show", "3"]).stdout.contains("on no other change"));
    assert_eq!(archive.find("failure:\"Assertion failed: Gap\""), ["#2", "#1"]);
    assert!(archive.serve().get("/failures/LLVM%20ERROR:%20no%20teeth").body.contains("#3"));
}

#[test]
fn crashes_without_symbols_are_one_cause_only_on_one_pull_request() {
    let crash = "Exception Code: 0xC0000005";
    let two = format!(
        "{crash}\n```\n</details>\n<details>\n<summary>LLVM.Cog/b.ll</summary>\n\n```\n{crash}"
    );
    let archive = Archive::of(&[
        Pr(1, "Spin").failed_test("2 10", "Windows", "LLVM.Cog/a.ll", &two),
        Pr(2, "Oil").failed_test("2 11", "Windows", "LLVM.Cog/c.ll", crash),
    ]);
    assert_eq!(archive.run(&["failures", "--format", "json"]).json_lines().len(), 2);
    let shown = archive.run(&["show", "1"]).stdout;
    assert!(shown.contains(&format!("a.ll\n    LLVM.Cog/b.ll\n      {crash}\n")), "{shown}");
}

#[test]
fn cvs_mail_is_a_commit() {
    let body = "Changes in directory llvm/lib:\n\nCog.cpp updated: 1.4 -> 1.5\nRim.cpp added (r1.1)\n\
                ---\nLog message:\n\nSpin the cog.\n\n---\nDiffs of the changes:  (+1 -0)\n\n\
                Index: llvm/lib/Cog.cpp\n@@ -1,0 +1,1 @@\n+spinWheel();";
    let subject = "[llvm-commits] CVS: llvm/lib/Cog.cpp Rim.cpp";
    let archive = Archive::of(&[mail::plain("llvm-commits", "Ada Moss", "2 10", subject, body)]);
    let found = archive.find("kind:commit is:landed path:Rim.cpp added:spinWheel");
    assert_eq!(archive.show(&found[0])["title"], "Spin the cog.");
}
