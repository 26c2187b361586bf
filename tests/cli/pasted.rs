//! Regexes, names, other forms of a word, and lines pasted from logs.

use crate::support::Archive;
use crate::support::mail::{self, Pr, commit, diff};

const COG: Pr = Pr(900001, "[Cog] Fix crashes in the spinner");
const LEVER: Pr = Pr(900002, "Oil the lever, or it will crash");
const SPIN: &str = "@@ -7,3 +7,3 @@ void Cog::turn()\n   Offset = -MOffset;\n-  oldGap(V);\n\
                    +  computeKnownFPClass(m_c_Add(V), crashed);";

fn workshop() -> Archive {
    let abort = "opt: /build/llvm-project/llvm/lib/Cog.cpp:8: void spin(int): \
                 Assertion `Teeth > 0 && \"bare\"' failed.";
    let unused = "/build/llvm/Lever.cpp:3:1: error: unused value [-Werror,-Wunused-value]";
    let mut mails = vec![
        COG.opened(
            "2 10",
            "amoss",
            "Górny's idea. Fixes #900777.",
            &diff("llvm/lib/Cog/Spin.cpp", SPIN),
        ),
        COG.failed_test("2 11", "Linux", "LLVM.Cog/spin.ll", abort),
        LEVER.opened("3 10", "bo", "Use M_C_ADD.", &diff("lld/Lever.cpp", "@@ -1 +1 @@\n+oil();")),
        LEVER.failed_test("3 11", "Windows", "LLVM.Cog/spin.ll", unused),
        LEVER.inline("3 12", "amoss", "@@ -1 +1 @@\n+oil();", "Which oil?"),
    ];
    // The merge shows that amoss is Ada Moss.
    let log = format!("{} (#900001)", COG.1);
    mails.extend(commit("4 10", "main", "a1b", &log, &diff("llvm/lib/Cog/Spin.cpp", SPIN)));
    Archive::of(&mails)
}

#[test]
fn each_query_finds_what_its_writer_means() {
    let archive = workshop();
    let (cog, lever) = ("#900001", "#900002");
    for (query, expected) in [
        (r#"re:"compute.*FPClass""#, &[cog][..]),
        (r#"re:"m_c_\w+""#, &[cog]),
        (r#"re:"M_C_\w+""#, &[lever]),
        (r#"added:re:"(?i)m_c_add\(""#, &[cog]),
        (r#"removed:re:"m_c_""#, &[]),
        (r#"title:re:"crash$""#, &[lever]),
        (r#"re:"= -M" is:landed"#, &[cog]),
        (r#"-re:"oil\(\);""#, &[cog]),
        ("crash", &[lever, cog]),
        ("crashes", &[cog, lever]),
        ("\"crash\"", &[lever]),
        ("added:crash", &[]),
        ("gorny", &[cog]),
        ("Go\u{301}rny", &[cog]),
        ("amoss", &[cog]),
        ("Ada Moss", &[cog]),
        ("ada moss spinner", &[cog]),
        ("author:\"Adá Moss\"", &[cog]),
        ("Offset = -MOffset;", &[cog]),
        ("[-Werror,-Wunused-value]", &[lever]),
        ("https://github.com/llvm/llvm-project/issues/900777", &[cog]),
        ("https://github.com/llvm/llvm-project/tree/main/llvm/lib/Cog", &[cog]),
        ("FAIL: LLVM :: Cog/spin.ll (3 of 9) platform:windows", &[lever]),
        (r"C:\w\Lever.cpp(40): error C4552: unused value", &[lever]),
        (
            "2026-03-09T10:00:00.1Z llc: /home/bo/src/Cog.cpp:91: void spin(int): \
             Assertion `Teeth > 0 && \"bare\"' failed.",
            &[cog],
        ),
        (
            r#"Assertion failed: (Teeth > 0 && "bare"), function spin, file Cog.cpp, line 9."#,
            &[cog],
        ),
    ] {
        assert_eq!(archive.find(query), expected, "{query}");
    }
}

#[test]
fn a_slip_leads_to_the_right_spelling() {
    let archive = workshop();
    for (query, advice) in [
        ("compute.*FPClass", r#"Did you mean re:"compute.*FPClass"?"#),
        ("/Known.*Class/", r#"Did you mean re:"Known.*Class"?"#),
        ("author: amoss", "author:amoss"),
        ("auth:amoss", "author:amoss"),
        ("user:amoss", "author:amoss"),
        ("author=amoss", "author:amoss"),
        ("reviewed-by:amoss", "reviewer:amoss"),
        ("spinner zeppelin", "Nothing in the archive matches zeppelin."),
        (r#"re:"(oil""#, "this regex is faulty: unclosed group"),
    ] {
        let said = archive.run(&["search", query]).stderr;
        assert!(said.contains(advice) && !said.contains("matches spinner"), "{query}: {said}");
    }
    let page = archive.serve().get("/?q=oil+author:amos").body;
    assert!(page.contains(r#"Did you mean <a href="/?q=oil+author%3Aamoss">"#), "{page}");
}

#[test]
fn a_reviewer_under_two_handles_is_counted_once() {
    let archive = workshop();
    let reply = |name, subject: &str| mail::plain("llvm-commits", name, "5 10", subject, "Nice.");
    archive.add(&[reply("Ada Moss", &format!("Re: [llvm] {} (PR #900002)", LEVER.1))]);
    assert_eq!(archive.show("900002")["reviewers"], serde_json::json!(["Ada Moss", "amoss"]));
    assert_eq!(archive.run(&["count", "--by", "reviewer"]).stdout, "1\tamoss\n");
}

#[test]
fn namesakes_stay_apart() {
    let mut mails = Vec::new();
    for (number, login, seed) in [(900001, "moss1", "a1b"), (900002, "moss2", "c2d")] {
        let patch = diff(login, "@@ -1 +1 @@\n+oil();");
        mails.push(Pr(number, "Oil").opened("2 10", login, "", &patch));
        mails.extend(commit("3 10", "main", seed, &format!("Oil (#{number})"), &patch));
    }
    let archive = Archive::of(&mails);
    assert_eq!(archive.find("author:moss1"), ["#900001"]);
    assert_eq!(archive.count("author:\"ada moss\""), 2);
    assert_eq!(archive.run(&["count", "--by", "author"]).stdout, "1\tmoss1\n1\tmoss2\n");
}

#[test]
fn diffs_reach_editors_and_scripts() {
    let archive = workshop();
    let lines = |args: &[&str]| archive.run(&[&["search", "--format", "vimgrep"], args].concat());
    assert_eq!(
        lines(&["oldGap OR MOffset"]).stdout,
        "llvm/lib/Cog/Spin.cpp:7:   Offset = -MOffset;\nllvm/lib/Cog/Spin.cpp:8:-  oldGap(V);\n"
    );
    // The shell has taken the quotes off.
    assert_eq!(lines(&["is:open", r"re:(oil|tar)\("]).stdout, "lld/Lever.cpp:1:+oil();\n");
    assert!(lines(&["spinner"]).stderr.contains("1 result with no match in a diff"));
    let shown = archive.run(&["show", "900001", "--diff", "--format", "json"]).json_lines();
    assert_eq!(shown[0]["diff"][0]["hunks"], SPIN);
    assert!(archive.show("900001").get("diff").is_none());
}
