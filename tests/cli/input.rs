//! Tests which kinds of file `ingest` and `parse` read, and how they report the others.

use std::io::Write;

use crate::support::mail::{self, Pr};
use crate::support::{Archive, case, cases, mbox};

fn volume() -> String {
    std::fs::read_to_string(cases().join("Week-of-Mon-20260302.txt")).unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

const PAGE: &str = "[llvm-branch-commits] [llvm] Spin the cog (PR #900111)\n\n[Ada Moss via llvm-branch-commits]\n\n\
    amoss wrote:\n\nWhy twice, Zoë?\n\nhttps://github.com/llvm/llvm-project/pull/900111\n";

#[test]
fn files_as_people_save_them_read_the_same() {
    let archive = Archive::new();
    for clean in [
        case("commit-git"),
        case("pr-updated-base64-series"),
        volume(),
        PAGE.to_owned(),
        mbox(&[case("pr-opened")]),
    ] {
        let parse = |bytes: Vec<u8>| archive.feed(&["parse", "-"], bytes).ok().stdout;
        let expected = parse(clean.clone().into());
        let utf16 =
            [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        for (how, saved) in [
            ("CRLF", clean.replace('\n', "\r\n").into()),
            ("BOM", format!("\u{feff}{clean}").into()),
            ("blank lines", format!("\n \n{clean}\n\n").into()),
            ("title", format!("Saved from the list\n\n{clean}").into()),
            ("gzip", gzip(&clean)),
            ("UTF-16", utf16),
        ] {
            assert_eq!(parse(saved), expected, "{how}");
        }
    }
}

#[test]
fn every_mbox_dialect_splits_alike() {
    let mails = [case("pr-comment"), case("pr-closed"), case("pr-edited")];
    for separator in
        ["From - Tue Mar 03 09:07:13 2026", "From 17@xxx Tue Mar 03 17:07:13 +0000 2026", "From "]
    {
        let file: String = mails.iter().map(|mail| format!("{separator}\n{mail}\n")).collect();
        assert_eq!(
            Archive::new().feed(&["parse", "-"], file).ok().json_lines().len(),
            3,
            "{separator}"
        );
    }
}

#[test]
fn a_saved_page_stays_undated() {
    let archive = Archive::new();
    archive.feed(&["ingest", "-"], PAGE).ok();
    let record = &archive.show("900111")["records"][0];
    assert_eq!(
        (&record["actor"], &record["lists"][0]),
        (&"amoss".into(), &"llvm-branch-commits".into())
    );
    assert!(record["date"].is_null());
    assert_eq!(archive.count("date:>=1970"), 0);
    let padded = PAGE.replace('\n', "  \n");
    assert!(archive.feed(&["ingest", "-"], padded).ok().stderr.contains("0 new, 1 already known"));
}

#[test]
fn saved_github_pages_are_read() {
    let archive = Archive::new();
    let conversation = "Spin\n\n[amoss]\n\nAs #900001 asked.\n\n[amoss]\n\n• Top\u{a0}#900113\n• Spin\u{a0}#900112 👈 (View in Graphite)\n• main\n\n\
        This stack of pull requests is managed by Graphite.\n\n[github-actions]\n\n🐧 Linux x64 Test Results\n\n• 7 tests passed\n\n\
        All executed tests passed, but another part of the build failed.\n\nlib/Cog.cpp.o\n\nFAILED: lib/Cog.cpp.o\n\
        lib/Cog.cpp:3:1: error: odd [-Werror,-Wodd]\n";
    let records = archive.feed(&["parse", "-"], conversation).ok().json_lines();
    assert_eq!(records[1]["stack"], serde_json::json!([900113, 900112]));
    let bot = &records[2]["bot"];
    assert_eq!(
        (&records[2]["pr"], &bot["outcome"], &bot["failures"][0]["flag"]),
        (&900112.into(), &"failed".into(), &"-Wodd".into())
    );

    let rows = [
        "name: Checks",
        "on:",
        "push:",
        "jobs:",
        "spin:",
        "runs-on: cogs",
        "steps:",
        "continue-on-error: true",
    ];
    let workflow = format!(
        "Spin (#900112) #7\nA notice\n{}",
        rows.map(|row| format!("| {row} | |\n")).concat()
    );
    let expected = serde_json::json!({
        "number": 7, "workflow": "Checks", "triggers": ["push"], "jobs": [{"name": "spin", "runner": "cogs", "advisory": true}],
    });
    assert_eq!(archive.feed(&["parse", "-"], workflow).ok().json_lines()[0]["run"], expected);
}

#[test]
fn a_mime_digest_gives_its_members_and_its_list() {
    let member = |id| {
        format!(
            "--cut\n\nFrom: ada@example.org\nMessage-ID: <{id}@example.org>\nSubject: Cog {id}\n\nHello.\n"
        )
    };
    let digest = format!(
        "From: cogs-request@example.org\nList-Id: <cogs.example.org>\nContent-Type: multipart/digest; boundary=cut\n\n{}{}--cut--\n",
        member(1),
        member(2)
    );
    let archive = Archive::of(&[digest]);
    assert_eq!((archive.count("list:cogs"), archive.count("")), (2, 2));
}

#[test]
fn folders_are_walked_and_name_their_list() {
    let archive = Archive::new();
    let bare = |id| {
        format!("From: ada@example.org\nMessage-ID: <{id}@example.org>\nSubject: Cog\n\nHello.\n")
    };
    archive.file("mail/.lldb-commits/cur/1:2,S", bare(1));
    archive.file("mail/.lldb-commits/tmp/2", "From: half");
    archive.file("mail/other/3.eml", bare(3));
    let folder = archive.file("mail/LICENSE", "Do as you like.\n").replace("/LICENSE", "");
    let said = archive.run(&["ingest", &folder]).ok().stderr;
    assert_eq!(said, "2 messages read: 2 new, 0 already known, 1 skipped (1 not mail)\n");
    assert_eq!(archive.count("list:lldb-commits"), 1);
    assert!(archive.run(&["ingest", &folder]).ok().stderr.contains("0 new, 2 already known"));
    archive.feed(&["ingest", "--list", "cogs", "-"], bare(3)).ok();
    assert_eq!((archive.count("list:cogs"), archive.count("")), (1, 2));
}

#[test]
fn a_bad_file_is_named_and_the_rest_is_read() {
    let archive = Archive::new();
    let packed = gzip(&volume());
    let files = [
        archive.file("notes.txt", "Buy oil.\n"),
        archive.file("cut.txt.gz", &packed[..packed.len() - 40]),
        archive.file("cut.eml", &case("pr-comment")[..120]),
        archive.file("mac.eml", case("pr-comment").replace('\n', "\r")),
        "no-such-file".to_owned(),
        archive.file("good.eml", case("phab-created")),
    ];
    let output = archive.run(&[&["ingest"][..], &files.each_ref().map(String::as_str)].concat());
    assert_eq!(output.code, 2);
    for reason in [
        "notes.txt: not mail",
        "cut.txt.gz: truncated",
        "cut.eml: truncated",
        "mac.eml: not mail: its lines end in CR alone",
        "no-such-file: No such file",
    ] {
        assert!(output.stderr.contains(reason), "{}", output.stderr);
    }
    assert_eq!(archive.find("pr:D900302,900101"), ["#900101", "D900302"]);
}

#[test]
fn the_longest_copy_is_parsed_whichever_comes_first() {
    let whole = Pr(1, "Spin").comment("3 10", "amoss", "It wobbles.\n\nAnd then it falls over.");
    let cut = whole[..whole.find("And then").unwrap()].to_owned();
    let results = [[&whole, &cut], [&cut, &whole]].map(|order| {
        let archive = Archive::of(&order[..1]);
        assert!(archive.add(&order[1..]).stderr.contains("0 new, 1 already known"));
        assert_eq!((archive.count("kind:comment falls"), archive.count("kind:message")), (1, 0));
        archive.everything()
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn mail_that_reuses_an_id_is_kept() {
    let first = mail::plain("llvm-commits", "Ada Moss", "3 10", "Cog", "One");
    assert!(Archive::new().add(&[first.replace("3 Mar", "4 Mar"), first]).stderr.contains("2 new"));
}

#[test]
fn an_export_and_a_reindex_give_the_same_archive() {
    let (archive, copy) = (Archive::new(), Archive::new());
    let unlisted = archive
        .file("plain.eml", "From: ada@example.org\nSubject: Cog\n\nFrom here\n>From there\n");
    archive.run(&["ingest", "--list", "cogs", &unlisted]).ok();
    archive.run(&["ingest", cases().to_str().unwrap(), &archive.file("page.txt", PAGE)]).ok();
    let before = archive.everything();
    copy.feed(&["ingest", "-"], archive.run(&["export"]).ok().stdout).ok();
    assert_eq!(copy.everything(), before);
    archive.run(&["reindex"]).ok();
    assert_eq!(archive.everything(), before);
}
