//! A directory's unanswered changes and review times, and the list of people.

use serde_json::json;

use crate::support::Archive;
use crate::support::mail::{Pr, diff};

fn archive() -> Archive {
    let open = |number, when, path| {
        Pr(number, "Spin").opened(when, "ada", "", &diff(path, "@@ -1 +1 @@\n-a\n+b"))
    };
    Archive::of(&[
        open(1, "2 09", "llvm/lib/Cog.cpp"),
        Pr(1, "Spin").comment("2 11", "bo", "This overflows."),
        open(2, "2 09", "llvm/lib/Cog.cpp"),
        Pr(2, "Spin").comment("2 15", "bo", "So does this."),
        open(3, "4 09", "llvm/lib/Cog.cpp"),
        Pr(3, "Spin").comment("4 10", "ada", "Ping."),
        open(4, "3 09", "llvm/lib/Cog.cpp"),
        Pr(4, "Spin").failed_test("3 10", "Linux", "LLVM.cog.ll", "boom"),
        open(5, "2 09", "lld/ELF/Keep.cpp"),
    ])
}

#[test]
fn neither_the_author_nor_a_bot_answers_a_change() {
    let mut found = archive().find("is:unreviewed");
    found.sort();
    assert_eq!(found, ["#3", "#4", "#5"]);
}

#[test]
fn a_directory_lists_the_longest_wait_first_and_its_median_review_time() {
    let archive = archive();
    let report = archive.run(&["unreviewed", "llvm/lib", "--format", "json"]).ok().json_lines();
    let waiting = report[0]["unreviewed"].as_array().unwrap();
    let waiting = Vec::from_iter(waiting.iter().map(|it| json!([it["change"], it["reviewers"]])));
    assert_eq!(
        json!(waiting),
        json!([["llvm/llvm-project#4", ["bo"]], ["llvm/llvm-project#3", ["bo"]]])
    );
    assert_eq!(
        report[0]["months"],
        json!([{"month": "2026-03", "opened": 4, "reviewed": 2, "median_hours": 4.0}])
    );

    let server = archive.serve();
    let page = server.get("/tree/llvm/lib").body;
    assert!(page.contains("Unreviewed") && page.contains("4 hours"), "{page}");
    let api = |query| server.get(&format!("/api/v1/unreviewed{query}")).body;
    assert_eq!(api("?path=./"), api(""));
    assert!(server.get("/people").body.contains("href=\"/people/bo\""));
}
