//! Who could review a change.

use crate::support::Archive;
use crate::support::mail::{Pr, diff, push};

const COG: &str = "llvm/lib/Cog/Cog.cpp";

fn patch(path: &str) -> String {
    diff(path, "@@ -1 +1 @@\n-a\n+b")
}

fn archive() -> Archive {
    Archive::of(&[
        push(
            "1 09",
            "main",
            "a1",
            "Oil\n\nReviewers: di, #cogs, llvm-commits\n\nReviewed By: eve",
            COG,
        ),
        Pr(1, "Spin").opened("2 09", "cy", "", &patch(COG)),
        Pr(1, "Spin").comment("2 10", "bo", "This overflows when the wheel is large."),
        Pr(1, "Spin").comment("2 11", "llvmbot", "Hello."),
        Pr(2, "Turn").opened("3 09", "cy", "", &patch(COG)),
        Pr(2, "Turn").comment("3 10", "bo", "So does this."),
        Pr(3, "Grind").opened("3 09", "fay", "", &patch("lld/Mill.cpp")),
        Pr(3, "Grind").comment("3 10", "gus", "Too fine."),
        Pr(4, "Stop").opened("4 09", "bo", "", &patch(COG)),
    ])
}

fn suggested(archive: &Archive, args: &[&str], stdin: &str) -> Vec<String> {
    let output = archive.feed(&[&["reviewers", "--format", "json"], args].concat(), stdin).ok();
    let person = |line: &serde_json::Value| {
        assert!(line["evidence"][0]["change"].is_string());
        line["person"].as_str().unwrap().to_owned()
    };
    output.json_lines().iter().map(person).collect()
}

#[test]
fn those_who_reviewed_the_code_come_before_those_who_were_asked_or_wrote_it() {
    let archive = archive();
    let all = ["bo", "eve", "di", "Ada Moss"];
    assert_eq!(suggested(&archive, &["--path", COG], ""), all);
    assert_eq!(suggested(&archive, &["--path", "Cog.cpp"], ""), all);
    let saved = format!("\u{feff}{}", patch(COG).replace('\n', "\r\n"));
    assert_eq!(suggested(&archive, &["--patch", "-"], &saved), all);
    assert_eq!(suggested(&archive, &["--path", COG, "--as-of", "2026-03-02T10:00Z"], ""), all[1..]);
    assert_eq!(archive.count("reviewer:eve"), 1);
}

#[test]
fn the_author_is_never_suggested_but_their_reviewers_are() {
    let archive = archive();
    assert_eq!(suggested(&archive, &["4"], ""), ["eve", "di", "Ada Moss"]);
    assert_eq!(
        suggested(&archive, &["--path", COG, "--author", "ada.moss"], ""),
        ["eve", "bo", "di"]
    );
    assert_eq!(suggested(&archive, &["--path", "new/File.cpp", "--author", "fay"], ""), ["gus"]);
}

#[test]
fn faults_are_named() {
    let archive = archive();
    assert!(
        archive.feed(&["reviewers", "--patch", "-"], "hello").stderr.contains("this is no patch")
    );
    assert_eq!(archive.run(&["reviewers", "77"]).code, 2);
    assert_eq!(archive.run(&["reviewers", "--path", "new/File.cpp"]).code, 1);
    let server = archive.serve();
    assert!(
        server
            .request("POST", "/api/v1/reviewers", &[], &patch(COG))
            .body
            .contains(r#""person":"bo""#)
    );
    assert_eq!(
        ["ref=77", "ref=1&path=x", ""]
            .map(|it| server.get(&format!("/api/v1/reviewers?{it}")).status),
        [404, 400, 400]
    );
}

#[test]
fn an_author_is_not_their_own_reviewer_in_any_letter_case() {
    let archive = Archive::of(&[
        Pr(1, "Oil").opened("1 08", "cy", "", &patch(COG)),
        push("1 09", "main", "a1", "Oil (#1)\n\nReviewed By: CY, eve", COG),
    ]);
    let change = archive.run(&["search", "--format", "json"]).ok().json_lines().remove(0);
    assert_eq!(change["reviewers"], serde_json::json!(["eve"]));
}
