//! The pages of people, releases and paths, and the demo's tour of the commands behind them.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::mail::{Pr, diff};
use crate::support::{Archive, Server};

fn demo() -> Server {
    Server::start(Archive::new().command(&["demo", "--listen", "127.0.0.1:0"]))
}

#[track_caller]
fn has_in_order(page: &str, parts: &[&str]) {
    parts.iter().fold(page, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part} in {rest}")).1
    });
}

#[test]
fn each_page_has_its_parts_and_a_feed() {
    let site = demo();
    for (path, parts) in [
        (
            "/people/Hanna%20Lindqvist",
            &[
                "To review",
                "dirty flag",
                "msoriano asked hlindqvist",
                "After landing",
                "Changes",
                "Reviews",
                "/tree/llvm/lib/Target/X86",
            ][..],
        ),
        (
            "/release/22.x",
            &[
                "1 commit missing",
                "Fix a crash in the RMW",
                "Proposed",
                "thunk range",
                "Backported",
                "volatile store",
            ],
        ),
        (
            "/tree/llvm/lib/Transforms",
            &[
                "<svg",
                "Open",
                "noalias",
                "Reverts",
                "[SLP]",
                "Failures",
                "Who writes",
                "Who reviews",
                "/people/hlindqvist",
                "Scalar",
            ],
        ),
        (
            "/tree/llvm/test/DebugInfo/X86/dwo-name-relative.ll",
            &["Was", "split-dwarf-comp-dir.ll", "Make DW_AT_dwo_name relative"],
        ),
    ] {
        let page = site.get(path).body;
        has_in_order(&page, &[&["/subscribe?q="], parts].concat());
        let feed = page.split('"').find(|part| part.starts_with("/feed.atom")).unwrap();
        let feed = feed_rs::parser::parse(site.get(feed).body.as_bytes()).unwrap();
        assert!(!feed.entries.is_empty(), "{path}");
    }
    let has_directories = |path| site.get(path).body.contains("<h2>Directories");
    assert!(has_directories("/tree/llvm/lib") && !has_directories("/tree/lld/ELF/Relocations.cpp"));
    assert_eq!(site.get("/release").header("location"), "/release/22.x");
    assert_eq!(site.get("/release/22.X").status, 200);
    assert!(site.get("/tree").body.contains("/tree/llvm"));
    for absent in [
        "/people/nobody",
        "/people/hlindqvist@example.org",
        "/release/3.x",
        "/release/x",
        "/tree/no/such",
    ] {
        assert_eq!(site.get(absent).status, 404, "{absent}");
    }
}

#[test]
fn a_pasted_list_is_audited_and_stays_text() {
    let site = demo();
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let list =
        format!("commits=%23900220%0D%0A%3C%2Ftextarea%3E%0D%0A{}", "f0f0f0f0%0D%0A".repeat(5000));
    let page = site.request("POST", "/release/22.x", &form, &list).body;
    has_in_order(
        &page,
        &["5,002 refs: 1 commit missing; 5,001 not checked", "Revert", "Not checked"],
    );
    assert_eq!(page.matches("</textarea>").count(), 1);
}

#[test]
fn names_and_paths_stay_text() {
    let patch = diff("a<i>/b c.cpp", "@@ -1 +1 @@\n-a\n+b");
    let archive = Archive::of(&[Pr(1, "<i> by ada@example.org").opened("2 09", "<i>", "", &patch)]);
    let site = archive.serve();
    for path in ["/people/%3Ci%3E", "/tree/a%3Ci%3E/b%20c.cpp", "/tree/a%3Ci%3E"] {
        let page = site.get(path);
        assert!(page.status == 200 && page.body.contains("/pr/1"), "{path}");
        assert!(!page.body.contains("<i>") && !page.body.contains("ada@example"), "{path}");
    }
}

#[test]
fn each_command_of_the_demos_tour_shows_something() {
    let mut command = Archive::new().command(&["demo", "--listen", "127.0.0.1:0"]);
    let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
    let _demo = Server { url: String::new(), process };
    let tour = lines.filter_map(|line| Some(line.strip_prefix("  listlens ")?.to_owned()));
    let shown = [
        "relanded",
        "To review",
        "hlindqvist",
        "data race",
        "repairs",
        "dyn_cast",
        "+  int64_t distance",
    ];
    for (expected, line) in shown.into_iter().zip(tour) {
        let output =
            Command::new(env!("CARGO_BIN_EXE_listlens")).args(line.split(' ')).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{line}: {output:?}");
    }
}
