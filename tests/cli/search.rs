//! What queries find, how it is ranked, and what a faulty one is told.

use crate::support::Archive;
use crate::support::mail::{self, Pr, diff, push, sha};

fn workshop() -> Archive {
    let (cog, lever) = (Pr(900001, "[Cog] Spin faster"), Pr(900002, "Oil the lever"));
    let spin = "@@ -1,2 +1,2 @@ void Cog::turn()\n-  oldGap(V);\n+  llvm::Value *V = computeKnownFPClass(foo(1));";
    let oil = "@@ -1,1 +1,3 @@\n+raw_ostream &operator<<(amdgpu_waves_per_eu);\n+call @llvm.memcpy.p0.p0.i64 ; lantern at PLT";
    Archive::of(&[
        cog.opened(
            "2 10",
            "amoss",
            "Link with --gc-sections.",
            &(diff("llvm/lib/Cog/Spin.cpp", spin) + &diff("mlir/test/basic.mlir", "")),
        ),
        cog.inline("2 11", "bo", spin, "Is the gap safe?"),
        cog.comment("2 12", "bo", "Thanks."),
        cog.failed_test(
            "2 13",
            "Windows",
            "LLVM.Cog/spin.ll",
            "C:\\w\\Cog.cpp:83:1: error: 'x' is odd [-Werror,-Wc++98-compat-extra-semi]",
        ),
        push("3 10", "main", "a1b", "[Cog] Spin faster (#900001)", "llvm/lib/Cog/Spin.cpp"),
        push("3 11", "users/bo/x", "a1b", "[Cog] Spin faster (#900001)", "llvm/lib/Cog/Spin.cpp"),
        lever.opened(
            "4 10",
            "bo",
            "Follows #900001. The operator is a known FP class.",
            &diff("mlir/test/emit-basic.mlir", oil),
        ),
        lever.failed_test("4 11", "Linux", "LLVM.Cog/spin.ll", "Exit Code: 1"),
        push(
            "5 10",
            "main",
            "c2d",
            "Revert \"[Cog] Spin faster\" (#900003)\n\nThis reverts commit a1ba1ba.",
            "lld/Cog.cpp",
        ),
        push(
            "6 10",
            "main",
            "e3f",
            "Reland \"[Cog] Spin faster (#900001)\" (#900004)",
            "lld/Cog.cpp",
        ),
    ])
}

#[test]
fn whatever_is_pasted_works() {
    let archive = workshop();
    let full = sha("a1b");
    for (pasted, expected) in [
        ("KnownFPClass", &["#900001"][..]),
        ("llvm::Value", &["#900001"]),
        ("foo(", &["#900001"]),
        ("operator<<", &["#900002"]),
        ("waves_per_eu", &["#900002"]),
        ("llvm.memcpy.p0", &["#900002"]),
        ("lantern@PLT", &["#900002"]),
        ("basic.mlir", &["#900001"]),
        ("path:basic.mlir", &["#900001"]),
        ("--gc-sections", &["#900001"]),
        ("-Wc++98-compat-extra-semi", &["#900001"]),
        ("Cog.cpp:83:1: error: 'x' is odd [-Werror,-Wc++98-compat-extra-semi]", &["#900001"]),
        ("/src/llvm-project/llvm/lib/Cog/Spin.cpp:12", &["#900001"]),
        ("path:Cog", &["#900001"]),
        ("path:mlir/**/*.mlir function:Cog::turn", &["#900001"]),
        ("tag:cog -is:revert -is:reland", &["#900001"]),
        ("#900002", &["#900002"]),
        ("https://github.com/llvm/llvm-project/pull/900002/files", &["#900002"]),
        ("a1ba1ba", &["#900001", "#900003"]),
        (&full[..9], &["#900001"]),
        (&format!("https://github.com/llvm/llvm-project/commit/{full}"), &["#900001"]),
        ("kind:pr -lever", &["#900001"]),
        ("V = computeKnownFPClass (foo(1)", &["#900001"]),
        ("i64* lantern", &["#900002"]),
        ("V* oldGap", &["#900001"]),
        ("PR900002", &["#900002"]),
        ("path:llvm/trunk/lib/Cog", &["#900001"]),
        ("test:Cog.spin.ll", &["#900002", "#900001"]),
        ("FAIL: LLVM :: Cog/spin.ll (12 of 345)", &["#900002", "#900001"]),
    ] {
        assert_eq!(archive.find(pasted), expected, "{pasted}");
    }
    assert_eq!(archive.find("#900001")[0], "#900001");
}

#[test]
fn the_recipes_of_the_manual_work() {
    let archive = workshop();
    let manual = include_str!("../../docs/queries.md");
    let recipes = manual
        .split("## Examples")
        .nth(1)
        .unwrap()
        .lines()
        .filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next());
    // What each prints, as a line that it has and the number of results.
    let expected = [
        ("#900001", 1),
        ("#900001", 1),
        ("relanded by #900004", 0),
        ("Landed as a1ba1ba1b", 0),
        ("llvm/lib/Cog/Spin.cpp:1:+  llvm::Value *V", 0),
        ("#900001", 1),
        ("#900001", 1),
        ("#900003", 1),
        ("Is the gap safe?", 1),
        ("1\tLinux\n1\tWindows", 0),
        ("2 changes", 0),
        ("#900001", 1),
        ("#900001", 3),
        ("Thanks.", 2),
        ("3\tamoss", 0),
        ("#900003", 1),
    ];
    assert_eq!(recipes.clone().count(), expected.len());
    for (recipe, (line, results)) in recipes.zip(expected) {
        let stand_ins = [
            ("llvm/lib/Analysis", "llvm/lib"),
            ("ValueTracking.cpp", "Spin.cpp"),
            ("900203", "900001"),
            ("SHA", "a1ba1ba1b"),
            ("KnownBits", "KnownFP"),
            ("-Wunused-variable", "-Wc++98-compat"),
            ("kind:commit added:NAME OR removed:NAME", "added:oldGap OR removed:oldGap"),
            ("NAME", "computeKnownFPClass"),
            ("LOGIN", "bo"),
            ("FILE", "Spin.cpp"),
            ("TestAttachRace.py", "spin.ll"),
        ];
        let command = stand_ins
            .iter()
            .fold(recipe.to_owned(), |command, (from, to)| command.replace(from, to));
        let line = if recipe.contains("removed:") { "oldGap(V)" } else { line };
        let printed = archive.run(&command.split(' ').collect::<Vec<_>>()).ok().stdout;
        assert!(printed.contains(line), "{command}: {printed}");
        assert_eq!(
            printed.lines().filter(|line| results > 0 && line.starts_with('#')).count(),
            results,
            "{command}"
        );
    }
}

#[test]
fn yesterday_is_the_day_before_today() {
    let dated = |days: i64, subject| {
        let date = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
        format!("From: ada@example.org\nDate: {date:.0}\nSubject: {subject}\n\nHello.\n")
    };
    let archive = Archive::of(&[dated(1, "recent"), dated(9, "older")]);
    // Midnight may pass while this runs.
    assert_eq!(archive.count("date:yesterday OR date:2d"), 1);
    assert_eq!(
        (archive.count("date:today"), archive.count("date:2w"), archive.count("date:<7d older")),
        (0, 2, 1)
    );
}

#[test]
fn people_outrank_diffs_and_diffs_outrank_logs() {
    let archive = Archive::of(&[
        Pr(1, "Fix the sprocket").opened("2 10", "amoss", "", ""),
        Pr(2, "Fix getSprocketSize").opened("2 11", "amoss", "", ""),
        Pr(3, "Three").comment("2 12", "bo", "Mind the sprocket."),
        Pr(4, "Four").opened("2 13", "amoss", "", &diff("a.cpp", "@@ -0,0 +1 @@\n+sprocket();")),
        Pr(5, "Five").comment("2 14", "bo", "> Mind the sprocket.\n\nYes."),
        Pr(6, "Six").failed_test("2 15", "Linux", "a/b.ll", &"sprocket ".repeat(500)),
    ]);
    assert_eq!(archive.find("sprocket"), ["#1", "#2", "#3", "#4", "#6", "#5"]);
    assert_eq!(archive.find("is:open"), ["#6", "#5", "#4", "#3", "#2", "#1"]);
    let printed = archive.run(&["search", "sprocket"]).stdout;
    for snippet in [
        "bo, comment: Mind the sprocket.",
        "amoss, diff, a.cpp: +sprocket();",
        "bo, quote: >",
        "[bot], log: ",
    ] {
        assert!(printed.contains(snippet), "{printed}");
    }
}

#[test]
fn a_match_that_the_site_masks_does_not_hide_one_in_a_later_file() {
    let file = |path, context| diff(path, &format!("@@ -1,1 +1,2 @@\n {context}\n+oil();"));
    let diffs = file("a.cpp", "// Ask <ada@example.org>.") + &file("b.cpp", "// An example.");
    let archive = Archive::of(&[Pr(1, "Oil").opened("2 10", "amoss", "", &diffs)]);
    assert!(archive.run(&["search", "example"]).ok().stdout.contains("diff, a.cpp: "));
    let answer = archive.serve().get("/api/v1/search?q=example").body;
    assert!(answer.contains("// An example.") && !answer.contains("ada@"), "{answer}");
}

#[test]
fn a_title_with_the_words_as_typed_outranks_a_newer_one() {
    let archive = Archive::of(&[
        Pr(900001, "Oil the brass lever").opened("2 10", "amoss", "", ""),
        Pr(900002, "A lever of brass").opened("3 10", "amoss", "", ""),
    ]);
    assert_eq!(archive.find("brass lever"), ["#900001", "#900002"]);
    assert_eq!(archive.find("lever brass"), ["#900002", "#900001"]);
}

#[test]
fn a_word_that_matches_across_an_underscore_is_shown() {
    let diff = diff("lib/Cog.cpp", "@@ -1 +1 @@\n+  get_value_type();");
    let archive = Archive::of(&[Pr(900001, "Spin").opened("2 10", "amoss", "Faster.", &diff)]);
    assert!(archive.run(&["search", "getvalue"]).ok().stdout.contains("+ get_value_type();"));
}

#[test]
fn negation_drops_a_change_or_a_record_as_documented() {
    let archive = workshop();
    assert_eq!(archive.find("pr:900001 -safe"), [""; 0]);
    assert_eq!(archive.find("pr:900001 -kind:inline -by:bo"), ["#900001"]);
    assert_eq!(archive.run(&["count", "--records", "--", "pr:900001", "-safe"]).stdout, "4\n");
}

#[test]
fn a_faulty_query_is_pointed_at_and_corrected() {
    let archive = Archive::new();
    for (query, pointer, meant) in [
        ("cog auther:amoss", "      ^^^^^^^ ", "author:"),
        ("kind:comit", "  ^^^^^^^^^^ ", "kind:commit"),
        ("is:merged", "  ^^^^^^^^^ ", "is:landed"),
        ("since:2026-02", "  ^^^^^^ ", "date:>="),
        ("date:2026-02-30", "  ^^^^^^^^^^^^^^^ ", "date:2026-02-28"),
        ("a \"phi node", "    ^^^^^^^^^ ", "\"phi node\""),
    ] {
        let output = archive.run(&["search", query]);
        assert_eq!(output.code, 2);
        assert!(
            output.stderr.contains(&format!("\n{pointer}did you mean {meant}")),
            "{}",
            output.stderr
        );
    }
    for (query, cause) in [
        ("date:01/02/2026", "day first or month first"),
        ("::", "punctuation"),
        ("sha:abc", "7 to 40"),
    ] {
        assert!(archive.run(&["search", query]).stderr.contains(cause), "{query}");
    }
}

#[test]
fn an_empty_result_says_why() {
    let output = workshop().run(&["search", "author:amos"]);
    assert_eq!(output.code, 1);
    assert_eq!(output.stdout, workshop().run(&["search", "author:amoss"]).ok().stdout);
    assert!(output.stderr.starts_with("No matches. The archive covers 2026-03-02 to 2026-03-06."));
    assert!(output.stderr.contains("finds something: author:amoss"), "{}", output.stderr);
    assert_eq!(workshop().run(&["search", "--format", "json", "author:amos"]).stdout, "");
    let archive = Archive::of(&[Pr(1, "Spin").opened("2 9", "ada", "", "")]);
    let said = archive.run(&["search", "reviewer:ada"]).stderr;
    assert!(said.contains("Did you mean by:ada?"), "{said}");
}

#[test]
fn explain_shows_the_reading_and_needs_no_archive() {
    let explained = Archive::new()
        .run(&["search", "--explain", "--", "-Wall", "author:Ada Moss", "-kind:bot"])
        .ok()
        .stdout;
    let expected = "all of:\n  \"wall\" in the title, text, diff or log\n  the change was written by Ada Moss\n  not:\n    \
        the record's kind is bot\nsorted by: relevance\n";
    assert_eq!(explained, expected);
}

#[test]
fn directories_are_counted_one_level_at_a_time() {
    let archive = workshop();
    assert_eq!(archive.run(&["count", "--by", "directory"]).stdout, "2\tlld\n2\tmlir\n1\tllvm\n");
    assert_eq!(archive.run(&["count", "path:llvm", "--by", "directory"]).stdout, "1\tllvm/lib\n");
}

#[test]
fn mail_cannot_command_the_terminal() {
    let archive = Archive::of(&[mail::plain(
        "llvm-commits",
        "Ada\x1b[1m",
        "2 10",
        "Cog \x1b]0;x\x07",
        "Cog \x1b[2J\u{9b}",
    )]);
    for command in [
        &["search", "--records", "cog"][..],
        &["show", &archive.find("")[0]],
        &["count", "--by", "author"],
    ] {
        let printed = archive.run(command).ok().stdout;
        assert!(
            printed.contains('\u{fffd}') && !printed.contains(['\x1b', '\x07', '\u{9b}']),
            "{printed:?}"
        );
    }
}
