//! What a digest lists, in what order, and in each format.

use serde_json::Value;

use crate::support::Archive;
use crate::support::mail::{Pr, commit, diff, push, sha};

const HUNK: &str = "@@ -1 +1 @@\n-old\n+new";

/// Something for every section, on 3 March 2026.
pub fn eventful_day() -> Vec<String> {
    let opened = |pr: Pr, path| pr.opened("3 8", "amoss", "Why not.", &diff(path, HUNK));
    let revert =
        "Revert \"[SLP] Sort loads (#11)\"\n\n  This reverts commit b1b1b1b1b1.\n\n  It asserts.";
    vec![
        push("2 9", "main", "b1", "[SLP] Sort loads (#11)", "llvm/lib/Transforms/SLP.cpp"),
        push("3 9", "main", "b2", revert, "llvm/lib/Transforms/SLP.cpp"),
        Pr(11, "[SLP] Sort loads").comment("3 7", "bfenwick", "> Sorted.\n\nThis crashes for us."),
        push("3 10", "main", "b3", "[IR] Add a flag (#12)", "llvm/docs/LangRef.rst"),
        push("3 11", "release/22.x", "b4", "Bump the version", "llvm/CMakeLists.txt"),
        push("3 12", "main", "b5", "[X86] Rename a pass. NFC", "llvm/lib/Target/X86/A.cpp"),
        push("3 13", "main", "b6", "[X86] Fold a load (#13)", "llvm/lib/Target/X86/B.cpp"),
        opened(Pr(14, "Hoist waits"), "llvm/lib/CodeGen/Wait.cpp"),
        opened(Pr(15, "Keep sections"), "lld/ELF/Keep.cpp"),
        Pr(14, "Hoist waits").failed_test("3 9", "Linux", "LLVM.MC/flaky.s", "error: late"),
        Pr(15, "Keep sections").failed_test("3 9", "Linux", "LLVM.MC/flaky.s", "error: late"),
        Pr(16, "Add nowrap").comment("3 23", "oyilmaz", "Is it cheaper? Ask bo@example.org."),
    ]
}

/// As many landings, openings and comments as a busy day has, with long titles.
pub fn busy_day() -> Vec<String> {
    let words = "größere <Vektoren> & längere Wörter ".repeat(8);
    let story = |number: u32| {
        let (title, path) =
            (format!("{number} {words}"), format!("llvm/lib/A{}/B.cpp", number % 30));
        let pr = Pr(number, &title);
        match number % 4 {
            0 => pr.opened("3 8", "amoss", "", &diff(&path, HUNK)),
            1 => pr.comment("3 9", "bfenwick", &words),
            _ => {
                push("3 10", "main", &format!("{number}a"), &format!("{title} (#{number})"), &path)
            }
        }
    };
    (1000..1400).map(story).collect()
}

fn digest(archive: &Archive, args: &[&str]) -> String {
    archive.run(&[&["digest"], args].concat()).ok().stdout
}

fn json(archive: &Archive, args: &[&str]) -> Value {
    serde_json::from_str(&digest(archive, &[args, &["--format", "json"]].concat())).unwrap()
}

/// How many changes it lists, and how many more it counts.
fn listed_and_counted(digest: &Value) -> (usize, usize) {
    let sections = digest["sections"].as_array().unwrap().iter();
    sections.fold((0, 0), |(listed, counted), section| {
        let more = section["more"].as_u64().unwrap() as usize;
        (listed + section["entries"].as_array().unwrap().len(), counted + more)
    })
}

#[test]
fn a_day_in_text_and_markdown() {
    let archive = Archive::of(&eventful_day());
    for format in ["text", "markdown"] {
        insta::assert_snapshot!(
            format,
            digest(&archive, &["--date", "2026-03-03", "--format", format])
        );
    }
}

/// The label of each entry of a section, and all its notes.
fn section(digest: &Value, topic: &str) -> Vec<(String, String)> {
    let sections = digest["sections"].as_array().unwrap().iter();
    let entries = sections.filter(|it| it["topic"] == topic).map(|it| &it["entries"]);
    let told =
        |entry: &Value| (entry["label"].as_str().unwrap().into(), entry["notes"].to_string());
    entries.flat_map(|entries| entries.as_array().unwrap()).map(told).collect()
}

/// A commit that adds `lines` lines to `path`, with a test.
fn landing(number: u32, author: &str, title: &str, path: &str, lines: usize) -> [String; 2] {
    let hunk = format!("@@ -0,0 +1,{lines} @@{}", format!("\n+line {number}").repeat(lines));
    let files = diff(path, &hunk) + "\n" + &diff("llvm/test/a.ll", HUNK);
    commit("3 9", "main", &format!("{number}a"), &format!("{title} (#{number})"), &files)
        .map(|mail| mail.replace("Ada Moss", author).replace("ada@", &format!("{author}@")))
}

#[test]
fn highlights_are_features_and_say_why() {
    let mails = [
        landing(1, "Ada", "[Cog] Fix a crash in the spinner", "llvm/lib/A.cpp", 40),
        landing(2, "Bo", "[Cog] Add support for -fspin", "llvm/lib/B.cpp", 40),
        landing(3, "Cy", "[Cog] Split the spinner. NFC", "llvm/lib/C.cpp", 900),
        landing(4, "Di", "Explain spinning", "llvm/docs/Spin.rst", 40),
        landing(5, "Ed", "Add a comma", "llvm/lib/D.cpp", 1),
    ];
    let picks = section(&json(&Archive::of(mails.as_flattened()), &[]), "highlights");
    assert_eq!(Vec::from_iter(picks.iter().map(|(label, _)| label)), ["#2", "#4"]);
    let why = r#"says \"Add\"; names -fspin; comes with tests""#;
    assert!(picks[0].1.contains(why) && picks[1].1.contains("mostly documentation"), "{picks:?}");
}

#[test]
fn a_landing_that_was_reverted_and_is_back_can_be_a_highlight() {
    let mut mails =
        Vec::from(landing(2, "Bo", "[Cog] Add support for -fspin", "llvm/lib/B.cpp", 40));
    for (when, seed, verb) in [("3 10", "c1", "Revert"), ("3 11", "c2", "Reapply")] {
        let reverted = sha(if verb == "Revert" { "2a" } else { "c1" });
        let log = format!(
            "{verb} \"[Cog] Add support for -fspin (#2)\"\n\n  This reverts commit {reverted}."
        );
        mails.push(push(when, "main", seed, &log, "llvm/lib/B.cpp"));
    }
    let picks = section(&json(&Archive::of(&mails), &[]), "highlights");
    assert!(picks.iter().any(|(label, _)| label == "#2"), "{picks:?}");
}

#[test]
fn one_series_does_not_take_every_highlight() {
    let part = |number| landing(number, "Ada", "Add a cog", &format!("llvm/lib/{number}.cpp"), 99);
    let mut mails = Vec::from_iter((1..10).flat_map(part));
    mails.extend(landing(10, "Bo", "Add a wheel", "llvm/lib/B.cpp", 50));
    let picks = section(&json(&Archive::of(&mails), &[]), "highlights");
    assert_eq!((picks.len(), &*picks[1].0), (8, "#10"));
}

#[test]
fn a_report_of_a_miscompile_is_quoted_whatever_is_said_after_it() {
    let (faulty, lively) = (Pr(1, "Fold selects"), Pr(2, "Fix a crash"));
    let mut mails = vec![
        faulty.opened("3 8", "amoss", "", &diff("llvm/lib/A.cpp", HUNK)),
        faulty.comment("3 9", "bfenwick", "Nice. This miscompiles:\n```\nret i1 0\n```"),
        faulty.comment("3 10", "amoss", "Rebased."),
        lively.opened("3 8", "amoss", "", &diff("llvm/lib/B.cpp", HUNK)),
    ];
    let talk = [("amoss", "It crashes on main."), ("oyilmaz", "Did it crash?"), ("amoss", "Yes.")];
    mails.extend(talk.map(|(who, words)| lively.comment("3 9", who, words)));
    let digest = json(&Archive::of(&mails), &[]);
    let (attention, discussed) = (section(&digest, "attention"), section(&digest, "discussed"));
    let report = r#""miscompile report, from bfenwick","quote":"This miscompiles: "#;
    assert!(
        attention[0].1.contains(report) && attention[0].1.contains("Rebased."),
        "{attention:?}"
    );
    assert!(!discussed[0].1.contains("report"), "{discussed:?}");
}

#[test]
fn a_backport_has_the_title_of_its_original() {
    let picked = |title| format!("{title}\n\n  (cherry picked from commit {})", sha("b1"));
    let archive = Archive::of(&[
        push("2 9", "main", "b1", "Spin the cog (#11)", "llvm/lib/A.cpp"),
        push("3 9", "release/22.x", "b2", &picked("Merge a fix:"), "llvm/lib/A.cpp"),
        push("4 9", "release/21.x", "b3", &picked("Spin the cog"), "llvm/lib/A.cpp"),
    ]);
    let title =
        |day| json(&archive, &["--date", day])["sections"][0]["entries"][0]["title"].clone();
    assert_eq!(title("2026-03-03"), "Merge a fix: Spin the cog");
    assert_eq!(title("2026-03-04"), "Spin the cog");
}

#[test]
fn every_active_change_is_listed_or_counted() {
    let archive = Archive::of(&busy_day());
    let (listed, counted) = listed_and_counted(&json(&archive, &[]));
    assert!(listed < 100, "{listed} entries");
    assert_eq!(listed + counted, archive.count("date:2026-03-03"));
    assert_eq!(listed_and_counted(&json(&archive, &["--all"])), (400, 0));
}

#[test]
fn the_zone_the_week_and_the_query_choose_the_mail() {
    let archive = Archive::of(&eventful_day());
    let records = |args: &[&str]| json(&archive, args)["totals"]["records"].clone();
    assert_eq!(json(&archive, &[])["title"], "Tue 3 Mar 2026");
    assert_eq!(json(&archive, &["--tz", "Asia/Tokyo"])["title"], "Wed 4 Mar 2026");
    assert_eq!(records(&[]), 11);
    assert_eq!(records(&["--tz", "Asia/Tokyo"]), 1);
    assert_eq!(records(&["--week"]), 12);
    assert_eq!(records(&["--query", "path:lld"]), 2);
    for faulty in [["--tz", "Mars/Base"], ["--date", "2026-02-30"], ["--date", "9999-12-31"]] {
        assert_eq!(archive.run(&[&["digest"], &faulty[..]].concat()).code, 2, "{faulty:?}");
    }
}

#[test]
fn a_stale_feed_is_named() {
    let archive = Archive::of(&eventful_day());
    let warnings = |day| json(&archive, &["--date", day])["warnings"].to_string();
    assert_eq!(warnings("2026-03-03"), "[]");
    assert!(warnings("2026-03-09").contains("The archive has had no mail since Tue 3 Mar"));
    archive.add(&[Pr(16, "Add nowrap").comment("9 12", "amoss", "Ping.")]);
    assert!(warnings("2026-03-09").contains("all-commits has had no mail since Tue 3 Mar"));
}

#[test]
fn mail_cannot_add_markup() {
    let hostile = "<img src=x> [a](https://example.org) \x1b[2J";
    let archive = Archive::of(&[Pr(1, hostile).comment("3 9", "amoss", hostile)]);
    let mut rendered = digest(&archive, &["--format", "html"]);
    let markdown = digest(&archive, &["--format", "markdown"]);
    pulldown_cmark::html::push_html(&mut rendered, pulldown_cmark::Parser::new(&markdown));
    assert_eq!(rendered.matches("img src=x").count(), 4);
    for markup in ["<img", "href=\"https://example.org", "\x1b"] {
        assert!(!rendered.contains(markup), "{markup}");
    }
}

#[test]
fn the_site_has_a_page_for_each_day() {
    let archive = Archive::of(&eventful_day());
    let server = archive.serve();
    let latest = server.get("/digest").body;
    assert!(latest.contains(r#"rel="prev" href="/digest/2026-03-02""#));
    assert!(latest.contains("It asserts.") && latest.contains(r#"href="/pr/14""#));
    for absent in ["rel=\"next\"", "bo@example.org", "style="] {
        assert!(!latest.contains(absent), "{absent}");
    }
    let first = server.get("/digest/2026-03-02?q=SLP").body;
    assert!(first.contains(r#"rel="next" href="/digest/2026-03-03?q=SLP""#));
    for faulty in ["/digest/soon", "/digest?tz=Mars", "/digest?from=9&to=0&through=9"] {
        assert_eq!(server.get(faulty).status, 400, "{faulty}");
    }
}
