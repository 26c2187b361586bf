//! An answer is about what was asked, and odd but honest mail is read as its writer meant it.

use serde_json::{Value, json};

use crate::repository::{Repository, code};
use crate::support::mail::{self, Pr, commit, diff, note, plain, push, sha};
use crate::support::{Archive, in_any_order};

const COG: &str = "llvm/lib/Cog.cpp";
const HOME: &str = "https://github.com/llvm/llvm-project";

fn edit(path: &str, word: &str) -> String {
    diff(path, &format!("@@ -1 +1 @@\n-turn();\n+{word}();"))
}

fn reverting(seed: &str, more: &str) -> String {
    format!("Revert \"Spin\"\n\nThis reverts commit {}.\n\n{more}", sha(seed))
}

#[test]
fn a_pull_request_that_the_archive_lacks_is_not_taken_for_another() {
    let archive = Archive::of(&[Pr(900_001, "Spin").opened("2 9", "ada", "After #900002.", "")]);
    let search = |url: &str| archive.run(&["search", url]);
    let mention = search(&format!("{HOME}/pull/900002"));
    assert!(mention.stdout.contains("Spin") && mention.stderr.contains("only mentions it"));
    assert_eq!(search(&format!("{HOME}/pull/900001")).stderr, "");
    for number in [900_001, 900_002] {
        assert_eq!(search(&format!("https://github.com/llvm/circt/pull/{number}")).code, 1);
    }
}

#[test]
fn an_mbox_has_every_result_or_links_to_the_rest() {
    let archive = Archive::of(&Vec::from_iter((0..230).map(|it| note(it, "Hello"))));
    let server = archive.serve();
    assert_eq!(server.get("/search.mbox").body.matches("\nSubject: Note").count(), 230);
    assert!(server.get("/search.mbox?limit=5").header("link").contains("after="));
}

#[test]
fn a_verdict_ends_with_what_happened_last_and_quotes_only_a_reason() {
    let picks = format!("Spin\n\n(cherry picked from commit {})", sha("a1"));
    let trailers = "Revert \"Spin\"\n\nIt hangs.\n\nCo-authored-by: Bo <bo@example.org>";
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin", COG),
        push("3 10", "release/22.x", "f1", &picks, COG),
        push("4 10", "release/22.x", "f2", &reverting("f1", trailers), COG),
    ]);
    let shown = archive.run(&["show", "a1a1a1a"]).ok().stdout;
    let verdict = shown.lines().nth(1).unwrap();
    let end = "; backported by f1f1f1f1f; reverted on a release branch by f2f2f2f2f \
               (Ada Moss, 2026-03-04: \"It hangs.\").";
    assert!(verdict.ends_with(end), "{verdict}");
}

#[test]
fn a_stack_is_whole_from_its_middle() {
    let listed = |numbers: &[u32]| {
        let items = String::from_iter(numbers.iter().map(|it| format!("* **#{it}** x\n")));
        items + "* `main`\n\nThis stack of pull requests is managed by Graphite."
    };
    let lists: [&[u32]; 3] = [&[2, 1], &[3, 2, 1], &[4, 3, 2, 1]];
    let mails = lists.map(|it| Pr(it[0], "Step").comment("2 9", "ada", &listed(it)));
    let archive = Archive::of(&mails);
    let styled = archive.run(&["show", "2", "--color", "always"]).ok().stdout;
    assert!(styled.contains("/llvm-project/pull/1\x1b"), "the absent one has no link: {styled}");
    let shown = archive.run(&["show", "2"]).ok().stdout;
    let stack = shown.split("top first:\n").last().unwrap().lines().take(4);
    assert_eq!(Vec::from_iter(stack.map(|line| line[..6].trim())), ["#4", "#3", "> #2", "#1"]);
}

#[test]
fn one_failure_is_one_whatever_its_addresses_its_target_and_its_chatter() {
    let chatter = r#"[12:55:57] (stdio) --> {"command":"set detach-on-error false"}"#;
    let failed = |number, target: &str, address: &str| {
        let log = format!("{chatter}\nAssertionError: no frame at {address}");
        Pr(number, "Spin").failed_test(
            "2 9",
            "Linux",
            &format!("XRay-{target}-linux.Posix/log.cpp"),
            &log,
        )
    };
    let archive = Archive::of(&[
        failed(1, "x86_64", "0x7f12ab340000"),
        failed(2, "aarch64", "0xffff9c001230"),
    ]);
    let failures = archive.run(&["failures", "--format", "json"]).json_lines();
    let errors = failures[0]["changes"].as_array().unwrap().iter().map(|it| &it["error"]);
    assert_eq!(Vec::from_iter(errors), ["AssertionError: no frame at 0x…"; 2]);
    assert_eq!(archive.count("test:XRay-aarch64-linux.Posix/log.cpp"), 2);
}

#[test]
fn a_directorys_page_is_about_that_directory() {
    let (here, beside) = (Pr(1, "Spin"), Pr(2, "Oil"));
    let files = edit("llvm/lib/Cog/Tooth.cpp", "spin") + &edit("llvm/lib/Cog/New/Rim.cpp", "spin");
    let archive = Archive::of(&[
        here.opened("2 9", "ada", "", &files),
        here.comment("2 10", "inside", "This turns the wrong way."),
        beside.opened("2 9", "ada", "", &edit("llvm/lib/Gear/Oil.cpp", "oil")),
        beside.comment("2 10", "outside", "This leaks on the floor."),
    ]);
    let page = archive.serve().get("/tree/llvm/lib/Cog").body;
    for link in ["/people/inside", "/tree/llvm/lib/Cog/Tooth.cpp", "/tree/llvm/lib/Cog/New"] {
        assert!(page.contains(&format!("href=\"{link}\"")), "{link}");
    }
    assert!(!page.contains("outside"));
}

#[test]
fn the_button_gives_the_commit_that_was_opened() {
    let log = "Spin\n\nDifferential Revision: https://reviews.llvm.org/D900301";
    let mails = [("2 10", "a1", "first"), ("3 10", "b2", "second")]
        .map(|(when, seed, word)| commit(when, "main", seed, log, &edit(COG, word)));
    let archive = Archive::of(mails.as_flattened());
    let server = archive.serve();
    for (seed, word) in [("a1", "+first"), ("b2", "+second")] {
        let page =
            server.get(server.get(&format!("/commit/{}", sha(seed))).header("location")).body;
        let button =
            page.split("\">Download the patch").next().unwrap().rsplit('"').next().unwrap();
        assert!(page.contains(word) && server.get(button).body.contains(word), "{seed}");
    }
}

#[test]
fn inside_a_checkout_a_patch_is_the_commit_itself() {
    let repository = Repository::new();
    repository.git("remote remove origin");
    repository.commit("Start", &[("lldb/cog.py", &code(&[]))]);
    let sha = repository.commit("Skip it for @bo", &[("lldb/cog.py", &code(&[(1, "@unittest")]))]);
    let damaged = diff("lldb/cog.py", "@@ -1 +1 @@\n-  turnWheel(Spokes, 1);\n+ at unittest");
    let [_, mail] = commit("2 10", "main", &sha, "Skip it for @bo", &damaged);
    let (_, rest) = mail.split_once('\n').unwrap();
    let archived = rest.replace("Content-Type: text/plain; charset=utf-8\n", "");
    let archive = Archive::of(&[format!("From: ada at example.org (Ada Moss)\n{archived}")]);
    assert_eq!(archive.run(&["patch", &sha]).stdout, "");
    assert!(
        repository.run(&archive, "lldb", &["patch", &sha]).ok().stdout.contains("\n+@unittest\n")
    );
}

#[test]
fn a_clock_that_is_ahead_does_not_top_the_results() {
    let ahead = |number| note(number, "Hello").replace("2026", "2099");
    let received = format!("Received: by mx.example.org; 1 Mar 2026 09:00 +02\n{}", ahead(2));
    let archive = Archive::of(&[note(1, "Hello"), received, ahead(3)]);
    let found = archive.run(&["search", "--format", "json"]).json_lines();
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["title"])), ["Note 1", "Note 2", "Note 3"]);
    assert_eq!(found[1]["date"], "2026-03-01T07:00:00Z");
    assert!(archive.run(&["status"]).stdout.contains("2026-03-01 to 2026-03-02"));
}

#[test]
fn no_address_is_shown_as_a_name_or_a_tag_and_code_stays_whole() {
    let from = |number, from| note(number, "Hello").replace("Ada Moss <ada@example.org>", from);
    let pr = Pr(7, "[bo@example.org] Multiply");
    let archive = Archive::of(&[
        from(1, "carol at example.org (carol at example.org)"),
        from(2, "dan@example.org"),
        pr.opened(
            "2 9",
            "bo",
            "Is `warp@weft.data` faster?",
            &edit("a.py", "x = lhs@rhs.data + f"),
        ),
    ]);
    let server = archive.serve();
    for path in ["/", "/feed.atom", "/api/v1/search", "/people/carol", "/people/dan", "/pr/7"] {
        let page = server.get(path);
        assert!(page.status == 200 && !page.body.contains("example.org"), "{path}");
    }
    let page = server.get("/pr/7").body;
    assert!(page.contains("warp@weft.data") && page.contains("lhs@rhs.data"));
}

#[test]
fn each_part_of_a_series_is_a_patch_of_its_own() {
    let part = |nth: usize| {
        let body =
            format!("Slack.\n---\n 1 file changed\n\n{}", edit(&format!("f{nth}.c"), "wind"));
        let mail = note(nth, &body).replace("Note", &format!("[PATCH v3 {nth}/2] Wind"));
        format!("In-Reply-To: <0@example.org>\n{mail}")
    };
    let archive = Archive::of(&[part(1), part(2)]);
    assert_eq!(archive.count("wind"), 2);
    assert!(archive.run(&["patch", "2@example.org"]).ok().stdout.contains("+++ b/f2.c"));
}

#[test]
fn people_are_not_taken_for_bots_nor_an_absence_note_for_a_person() {
    let pr = Pr(1, "Spin");
    let away = plain("llvm-commits", "Bo Fenn", "2 12", "Re: [llvm] Spin (PR #1)", "I am away.");
    let archive = Archive::of(&[
        pr.comment("2 10", "ada", "@talbot please review"),
        pr.comment("2 11", "bo", "Thank you for submitting a Pull Request so soon."),
        format!("Auto-Submitted: auto-replied\n{away}"),
    ]);
    let count = |query| archive.run(&["count", "--records", query]).stdout;
    assert_eq!([count("is:human"), count("is:generated away")], ["2\n", "1\n"]);
}

#[test]
fn the_copied_text_of_a_page_and_its_mail_are_one_comment() {
    let mail = Pr(1, "Spin").comment("2 17", "bo", "It is counted twice.");
    let page = format!(
        "[llvm] Spin (PR #1)\n\nvia llvm-commits llvm-commits at lists.llvm.org\n\
         Mon Mar  2 09:00:00 PST 2026\n\n\nbo wrote:\n\nIt is counted twice.\n\n{HOME}/pull/1\n"
    );
    let further_copy = format!("X-Copy: 2\n{mail}");
    for order in [[&page, &mail, &further_copy], [&mail, &page, &further_copy]] {
        let archive = Archive::new();
        order.iter().for_each(|it| _ = archive.feed(&["ingest", "-"], it.as_str()).ok());
        assert_eq!(archive.show("1")["records"].as_array().unwrap().len(), 1);
        assert_eq!(archive.run(&["check"]).ok().stderr, "");
    }
}

#[test]
fn an_error_in_place_of_a_diff_is_no_path() {
    let [_, mail] = commit("2 10", "main", "a1", "Spin", &edit(COG, "spin"));
    let (above, _) = mail.split_once("\ndiff  --git").unwrap();
    let archive = in_any_order(&[format!("{above}error: too big\n")]);
    assert_eq!(archive.show("a1a1a1a")["paths"], json!([COG]));
}

#[test]
fn a_file_that_is_renamed_between_pushes_shows_only_its_edit() {
    let added = |path: &str, last: &str| {
        let hunk = format!("@@ -0,0 +1,4 @@\n+one();\n+two();\n+three();\n+{last}();");
        diff(path, &hunk).replace("\n--- ", "\nnew file mode 100644\n--- ")
    };
    let pr = Pr(1, "Spin");
    let archive = Archive::of(&[
        pr.opened("2 9", "ada", "", &added("Warp.cpp", "four")),
        pr.updated("2 10", "ada", &added("Weft.cpp", "five")),
    ]);
    let found = archive.run(&["interdiff", "1", "--format", "json"]).json_lines().remove(0);
    let [file] = &found["files"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!(file["notes"], json!(["in push 1 its name is Warp.cpp"]));
    assert!(file["hunks"].as_str().unwrap().ends_with(" three();\n-four();\n+five();\n"));
}

#[test]
fn a_patch_has_the_same_paths_however_git_wrote_it() {
    let archive = Archive::of(&[Pr(1, "Spin").opened("2 9", "ada", "", &edit(COG, "spin"))]);
    let (server, plain) = (archive.serve(), edit(COG, "spin"));
    let answer = |patch: &str| server.request("POST", "/api/v1/reviewers", &[], patch).body;
    assert!(!answer(&plain).contains("No change in the archive"));
    for (old, new) in [("before/", "after/"), ("b/", "a/"), ("", ""), ("i/", "c/")] {
        let names = format!("--git {old}{COG} {new}{COG}");
        let patch = plain.replace(&format!("--git a/{COG} b/{COG}"), &names);
        assert_eq!(answer(&patch), answer(&plain), "{names}");
    }
    let coloured = plain.replace("diff --git", "\x1b[1mdiff --git").replace('\n', "\x1b[m\r");
    assert_eq!(answer(&coloured), answer(&plain));
}

#[test]
fn a_feed_has_a_new_entry_for_late_mail_and_for_an_old_changes_revert() {
    let pr = Pr(9, "Oil");
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin", COG),
        push("9 10", "main", "c3", "Turn", "lld/Gear.cpp"),
        push(
            "9 11",
            "main",
            "d4",
            &format!("Undo it\n\nThis reverts commit {}.", sha("c3")),
            "lld/Gear.cpp",
        ),
        push("20 10", "main", "b2", &reverting("a1", ""), COG),
        pr.comment("22 10", "bo", "Later."),
    ]);
    let server = archive.serve();
    let first = |query: &str| {
        let feed = server.get(&format!("/feed.atom?limit=1&q={query}")).body;
        feed_rs::parser::parse(feed.as_bytes()).unwrap().entries.remove(0)
    };
    let reverted = first("is:reverted");
    assert_eq!(reverted.title.unwrap().content, "Spin");
    assert!(reverted.updated.unwrap().to_string().starts_with("2026-03-20"));

    let before = first("pr:9").id;
    archive.add(&[pr.comment("12 10", "bo", "Earlier.")]);
    let after = first("pr:9");
    assert!(after.id != before && after.content.unwrap().body.unwrap().contains("Earlier."));
}

#[test]
fn faulty_settings_stop_only_what_needs_them() {
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin", COG),
        mail::fork("2 11", "release/22.x", "a1"),
    ]);
    archive.file("archive/listlens.toml", "[branch_points]\n'22.x' = \n");
    archive.run(&["show", "a1a1a1a"]).ok();
    let audit = archive.run(&["audit", "--release", "22.x"]);
    assert!(audit.code == 2 && audit.stderr.contains("listlens.toml, line 2"), "{}", audit.stderr);
    archive.file("archive/listlens.toml", "[branch_points]\n'22.x'\u{a0}= 'a1a1a1a'\n");
    assert_eq!(archive.count("release:22.x Spin"), 1);
}

#[test]
fn other_tools_habits_get_an_answer_that_says_what_to_do() {
    let archive = Archive::of(&[note(1, "Hello")]);
    for (query, advice) in [
        ("/hel.o/", "re:"),
        (r"hello\|bye", "hello|bye"),
        ("hello|bye", "re:"),
        ("hello -pthread", "quotes"),
    ] {
        assert!(archive.run(&["search", "--", query]).stderr.contains(advice), "{query}");
    }
    let server = archive.serve();
    for (method, path, status) in [("GET", "/api/v1/changes", 404), ("PUT", "/api/v1/search", 405)]
    {
        let reply = server.request(method, path, &[], "");
        assert_eq!(reply.status, status);
        assert!(serde_json::from_str::<Value>(&reply.body).unwrap()["error"].is_string());
    }
}
