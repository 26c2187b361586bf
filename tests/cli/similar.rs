//! Open changes to the same code, and other attempts at the same thing.

use crate::history::lines;
use crate::support::Archive;
use crate::support::mail::{Pr, diff};

fn edit(function: &str, old: &str, new: &str) -> String {
    let hunk = format!(
        "@@ -10,3 +10,3 @@ void Cog::{function}() {{\n   start();\n-  {old};\n+  {new};\n   stop();"
    );
    diff("llvm/lib/Cog.cpp", &hunk)
}

/// Each as `kind number`.
fn similar(archive: &Archive, args: &[&str], stdin: &str) -> Vec<String> {
    let output = archive.feed(&[&["similar", "--format", "json"], args].concat(), stdin).ok();
    let line = |it: &serde_json::Value| {
        assert!(it["evidence"][0].is_string());
        format!("{} {}", it["kind"], it["change"]).replace('"', "").replace("llvm/llvm-project", "")
    };
    output.json_lines().iter().map(line).collect()
}

#[test]
fn the_same_lines_come_before_the_same_function_and_the_same_file_is_not_enough() {
    let own = edit("turn", "spinTheWheel(1)", "spinTheWheel(2)");
    let archive = Archive::of(&[
        Pr(1, "Faster").opened("2 09", "ada", "", &own),
        Pr(2, "Slower").opened("2 09", "bo", "", &edit("turn", "spinTheWheel(1)", "crawl()")),
        Pr(3, "Oil").opened("3 09", "cy", "", &edit("turn", "oilTheAxle(1)", "grease()")),
        Pr(4, "Halt").opened("3 09", "di", "", &edit("halt", "spinTheWheel(1)", "brake()")),
        Pr(5, "Moved on").opened("3 09", "eve", "", &own),
        Pr(5, "Moved on").updated("3 10", "eve", &edit("rest", "sitDownNow()", "lieDown()")),
    ]);
    assert_eq!(similar(&archive, &["1"], ""), ["open #2", "open #3"]);
    assert_eq!(similar(&archive, &["--patch", "-"], &own), ["open #1", "open #2", "open #3"]);
    let text = archive.run(&["similar", "1"]).stdout;
    assert!(
        text.contains("first llvm/lib/Cog.cpp:11\n    both change Cog::turn in Cog.cpp"),
        "{text}"
    );
    assert!(
        archive.serve().get("/api/v1/similar?ref=1").body.contains(r#""functions":["Cog::turn"]"#)
    );
}

#[test]
fn an_attempt_is_found_by_its_diff_or_its_title_and_its_end_is_told() {
    let closed = |pr: Pr, patch: &str| {
        [pr.opened("2 09", "bo", "", patch), pr.event("2 10", "https://github.com/bo closed {url}")]
    };
    let wheels = diff("llvm/lib/Cog.cpp", &lines('+', 1..9));
    let archive = Archive::of(
        &[
            closed(Pr(1, "Wheels"), &diff("llvm/lib/Cog.cpp", &lines('+', 2..12))),
            closed(Pr(2, "[Cog] Spin all the wheels at once"), &edit("turn", "one()", "all()")),
            closed(Pr(3, "[Cog] Rename the axle"), &edit("turn", "axel()", "axle()")),
        ]
        .concat(),
    );
    archive.add(&[Pr(4, "[Cog] Spin all wheels at once").opened("3 09", "ada", "", &wheels)]);
    assert_eq!(similar(&archive, &["4"], ""), ["attempt #1", "attempt #2"]);
    assert!(
        archive.run(&["similar", "4"]).stdout.contains("Closed, with no landing in this archive.")
    );
}
