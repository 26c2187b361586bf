//! The page that pipermail makes of a message, as HTML or as text. The values are model-labelled.

use serde_json::json;

use crate::reading::{fixture, parse};
use crate::support::Archive;

const VOLUME: &str = "From llvm-commits at lists.llvm.org  Tue Mar  3 11:09:54 2026\n\
    From: llvm-commits at lists.llvm.org (Tobin Ashgrove via llvm-commits)\n\
    Date: Tue, 03 Mar 2026 19:09:54 +0000\nSubject: [llvm] Keep the mask (PR #900401)\n\
    Message-ID: <page0001@mx.example.org>\n\ntashgrove wrote:\n\n> Is the mask ever empty?\n\
    > I could not tell.\n\nOnly when Width < 8 && !Signed.\n\n\
    https://github.com/llvm/llvm-project/pull/900401\n\n";

#[test]
fn every_rendering_gives_the_comment() {
    for (name, date, text) in [
        ("html.html", "2026-03-03T19:09:54Z", "Only when Width < 8 && !Signed."),
        ("copied.txt", "2026-03-03T20:09:54Z", "Never after the first round."),
        ("text-split.txt", "2026-03-03T21:09:54Z", "Not on any target that we build."),
        ("text.txt", "2026-06-02T19:09:54Z", "It is, for vectors of one."),
    ] {
        let page = fixture(&format!("page-pipermail-{name}"));
        let records = parse(&page);
        let expected = json!({
            "kind": "comment", "lists": ["llvm-commits"], "date": date, "pr": 900401,
            "title": "[InstCombine] Keep the \"spare\" widget mask", "actor": "tashgrove",
            "actor_name": "Tobin Ashgrove", "new_text": text,
        });
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&records[0][key], value, "{name}: {key}");
        }
        assert_eq!(parse(&format!("Saved\n\n{}", page.replace('\n', " \r\n"))), records, "{name}");
    }
}

#[test]
fn a_page_and_its_volume_are_one_message() {
    let archive = Archive::new();
    archive.feed(&["ingest", "-"], fixture("page-pipermail-html.html")).ok();
    assert!(archive.feed(&["ingest", "-"], VOLUME).ok().stderr.contains("0 new, 1 already known"));
}

#[test]
fn a_mirror_gives_only_the_pages_that_its_volume_lacks() {
    let (archive, page) = (Archive::new(), fixture("page-pipermail-html.html"));
    let zoneless = VOLUME.replace("Tue, 03 Mar 2026 19:09:54 +0000", "Tue Mar  3 11:09:54 2026");
    archive.file("site/2026-March/000001.html", &page);
    archive.file("site/2026-March/000002.html", page.replace("page0001", "page0002"));
    let site = archive.file("site/2026-March.txt", zoneless).replace("/2026-March.txt", "");
    assert_eq!(
        archive.run(&["ingest", &site]).ok().stderr,
        "2 messages read: 2 new, 0 already known, 1 skipped (1 also in a volume)\n"
    );
}
