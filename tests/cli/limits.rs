//! Input past a limit is refused by name, and odd input below the limits is taken.
//!
//! The sizes suit an unoptimised build. They would still overflow a stack that recursed on them.

use crate::support::{Archive, mail};

fn note(number: usize, headers: &str, body: &str) -> String {
    format!(
        "From: Ada Moss <ada@example.org>\nMessage-ID: <{number}@example.org>\n{headers}\n{body}\n"
    )
}

#[track_caller]
fn assert_refused_alone(mail: &str, limit: &str) {
    let entry = |mail: &str| format!("From ada Mon Mar  2 09:00:00 2026\n{mail}\n");
    let mbox = [&note(1, "", "before"), mail, &note(3, "", "after")].map(entry).concat();
    let archive = Archive::new();
    let output = archive.feed(&["ingest", "-"], mbox);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains(limit), "{}", output.stderr);
    assert_eq!((archive.count(""), archive.count("before OR after")), (2, 2));
}

#[test]
fn a_message_over_the_size_limit_is_refused_alone() {
    assert_refused_alone(&note(2, "", &"x".repeat(129 << 20)), "size limit of 128 MiB");
}

#[test]
fn a_message_of_too_many_different_words_is_refused_alone() {
    let words: String = (0..=1_000_000).map(|number| format!("{number}\n")).collect();
    assert_refused_alone(&note(2, "", &words), "1,000,000 different words");
}

#[test]
fn deeply_nested_mime_is_refused_alone() {
    let part =
        |level| format!("Content-Type: multipart/mixed; boundary=b{level}x\n\n--b{level}x\n");
    let multiparts: String = (0..100_000).map(part).collect();
    assert_refused_alone(&note(2, &multiparts, ""), "MIME depth limit of 64");
    let messages = "Content-Type: message/rfc822\n\n".repeat(100_000);
    assert_refused_alone(&note(2, &messages, ""), "MIME depth limit of 64");
}

#[test]
fn a_digest_inside_a_digest_gives_its_members() {
    let digest = |rule: &str, member: &str| {
        let headers = format!("Content-Type: multipart/digest; boundary={rule}\n");
        note(0, &headers, &format!("--{rule}\n\n{member}\n--{rule}--"))
    };
    let archive = Archive::of(&[digest("outer", &digest("inner", &note(1, "", "kernel")))]);
    let export = archive.run(&["export"]).ok().stdout;
    assert!(export.contains("kernel") && !export.contains("multipart"), "{export}");
}

#[test]
fn deeply_nested_html_keeps_its_words() {
    for tags in ["<div><blockquote>", "<table><tr><td>", "<ul><li>"] {
        let html = format!("first {} last", tags.repeat(20_000));
        let archive = Archive::of(&[note(1, "Content-Type: text/html\n", &html)]);
        assert_eq!(archive.count("first last"), 1, "{tags}");
    }
}

#[test]
fn a_very_long_line_is_stored_whole() {
    let line = format!("{} needle", "x".repeat(5 << 20));
    let archive = Archive::of(&[note(1, "", &line)]);
    assert_eq!(archive.count("needle"), 1);
    assert!(archive.run(&["export"]).ok().stdout.contains(&line));
}

#[test]
fn a_commit_may_touch_very_many_paths() {
    let paths: Vec<String> = (0..20_000).map(|number| format!("llvm/{number}.c")).collect();
    let archive =
        Archive::of(&[mail::push("2 9", "main", "ab", "Format", &paths.join("\n    M "))]);
    assert_eq!(archive.count("path:llvm/19999.c"), 1);
}

#[test]
fn a_very_deep_thread_is_one_change() {
    let reply =
        |number| note(number, &format!("In-Reply-To: <{}@example.org>\n", number - 1), "Yes");
    let archive = Archive::of(&(1..=10_000).rev().map(reply).collect::<Vec<_>>());
    assert_eq!(archive.count(""), 1);
    assert_eq!(archive.run(&["count", "--records", ""]).ok().stdout, "10000\n");
}

#[test]
fn a_query_past_a_limit_is_refused_by_name() {
    let archive = Archive::of(&[note(1, "", "word")]);
    let nested = format!("{}word{}", "(".repeat(40), ")".repeat(40));
    for (query, limit) in
        [("x".repeat(5000), "4096 bytes"), ("x ".repeat(200), "128 terms"), (nested, "32")]
    {
        let output = archive.run(&["count", &query]);
        assert_eq!(output.code, 2);
        assert!(output.stderr.contains(limit), "{}", output.stderr);
    }
}
