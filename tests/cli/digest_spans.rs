//! Digests of several days and of commit ranges, and the release notes that long ones become.

use serde_json::Value;

use crate::support::Archive;
use crate::support::mail::{Pr, push, sha};

/// In March, #1 stays, #2 is reverted for good, #3 is reverted and relanded, and #7 follows up #1.
fn month() -> Archive {
    let land = |when, seed, log: &str| push(when, "main", seed, log, "llvm/lib/Cog/Spin.cpp");
    let revert = |title, number, seed| {
        format!("Revert \"{title}\" (#{number})\n\n  This reverts commit {}.", sha(seed))
    };
    Archive::of(&[
        land("1 9", "a0", "Start (#100)"),
        land("2 9", "a1", "Spin left (#1)"),
        land("3 9", "a2", "Spin right (#2)"),
        land("4 9", "a3", "Spin back (#3)"),
        land("5 9", "a4", &revert("Spin right", 4, "a2")),
        land("6 9", "a5", &revert("Spin back", 5, "a3")),
        land("20 9", "a6", &format!("Reland \"Spin back\" (#6)\n\n  This relands {}.", sha("a3"))),
        land("21 9", "a7", "Fix a warning (#7)\n\n  Follow-up to #1."),
    ])
}

/// The sorted labels of a digest's entries.
fn labels(archive: &Archive, args: &[&str]) -> String {
    let digest = archive.run(&[&["digest", "--format", "json"], args].concat()).ok().json_lines();
    let sections = digest[0]["sections"].as_array().unwrap().iter();
    let entries = sections.flat_map(|section| section["entries"].as_array().unwrap());
    let mut labels = Vec::from_iter(entries.map(|entry| &entry["label"]).filter_map(Value::as_str));
    labels.sort();
    labels.join(" ")
}

#[test]
fn a_span_of_days_has_both_its_ends() {
    assert_eq!(labels(&month(), &["--date", "2026-03-02..2026-03-04"]), "#1 #2 #3");
}

#[test]
fn a_long_span_leaves_out_what_was_reverted_and_folds_relands_and_follow_ups() {
    let archive = month();
    assert_eq!(labels(&archive, &["--date", "2026-03-02..2026-03-31"]), "#1 #3");
    let text = archive.run(&["digest", "--date", "2026-03-02..2026-03-31"]).ok().stdout;
    assert!(text.contains("#6") && text.contains("#7"), "{text}");
}

#[test]
fn a_range_leaves_out_its_old_end_as_git_does() {
    let archive = month();
    assert_eq!(labels(&archive, &["--range", "a1a1a1a1..a3a3a3a3"]), "#2 #3");
    assert_eq!(labels(&archive, &["--range", "a0a0a0a0..main"]), "#1 #3");
    assert_eq!(archive.run(&["digest", "--range", "a3a3a3a3..a1a1a1a1"]).code, 2);
}

#[test]
fn landed_pull_requests_count_as_landings_whichever_records_the_query_matches() {
    let archive = Archive::of(&[
        Pr(1, "Spin").opened("2 08", "ada", "", ""),
        push("2 9", "main", "a1", "Spin (#1)", "llvm/lib/Cog.cpp"),
    ]);
    let text = archive.run(&["digest", "--query", "kind:pr is:landed"]).ok().stdout;
    assert!(text.contains("1 landed") && !text.contains("Newly opened"), "{text}");
}
