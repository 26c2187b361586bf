//! Odd but real mail is read whole, and read right. The values are model-labelled.

use serde_json::{Value, json};

use crate::support::mail::{self, Pr};
use crate::support::{Archive, cases};

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(cases().with_file_name("mail").join(name)).unwrap()
}

pub fn ingested(mail: &str) -> Archive {
    let archive = Archive::new();
    archive.feed(&["ingest", "-"], mail).ok();
    archive
}

pub fn parse(mail: &str) -> Vec<Value> {
    Archive::new().feed(&["parse", "-"], mail).ok().json_lines()
}

/// The value under `key` in each record of a fixture.
fn column(name: &str, key: &str) -> Value {
    parse(&fixture(name)).iter().map(|record| record[key].clone()).collect()
}

#[test]
fn words_are_found_wherever_they_stand() {
    for (name, query) in [
        ("attached-headers-only.eml", "samovar \"Headers only\""),
        ("attached-patch-message.eml", "samovar urn added:warmUp"),
        ("digest-attached.eml", "samovar"),
        ("flowed.eml", "computeKettleTemperature"),
        ("format-patch.eml", "added:warmUp -is:unrecognised"),
        ("multipart-no-opening-boundary.eml", "samovar"),
        ("piped-prose-from-line.eml", "title:broke samovar ideas"),
        ("text-after-diff.eml", "samovar -removed:Ines"),
    ] {
        assert_eq!(ingested(&fixture(name)).count(query), 1, "{name}");
    }
}

#[test]
fn each_odd_mail_gives_its_values() {
    for (name, key, expected) in [
        ("attached-headers-only.eml", "attachments", json!([["first.eml", "second.eml"]])),
        (
            "digest-attached.eml",
            "title",
            json!(["Two old mails about the kettle", "Member 1", "Member 2"]),
        ),
        (
            "flowed.eml",
            "text",
            json!(["It is slow in computeKettleTemperature again.\n\u{a0}>= 3 is the limit."]),
        ),
        ("flowed.eml", "quoted", json!([null])),
        ("github-other-repo.mbox", "change", json!(["acme/widget#7", "acme/widget#7"])),
        ("multipart-no-opening-boundary.eml", "text", json!(["The samovar leaks."])),
        ("pipermail-then-mbox.mbox", "text", json!(["First text.", "Second text.", "Third text."])),
        ("sender-via-group.mbox", "actor", json!(["Ada Moss", "Bo Lind"])),
        ("sender-via-group.mbox", "actor_address", json!([null, null])),
        (
            "text-after-diff.eml",
            "text",
            json!(["Try this:\n\n\nWith that the samovar test passes again.\n\n- Ines"]),
        ),
    ] {
        assert_eq!(column(name, key), expected, "{name}");
    }
}

#[test]
fn odd_dates_give_their_instants() {
    let zoned = ["10", "12", "11", "04", "11"].map(|hour| format!("2026-03-03T{hour}:00:00Z"));
    assert_eq!(column("date-named-zone.mbox", "date"), json!(zoned));
    let odd = [
        "2002-05-10T06:15:30Z",
        "2008-08-08T01:00:00Z",
        "2002-01-03T10:00:00Z",
        "2004-01-03T10:00:00Z",
    ];
    assert_eq!(column("date-odd-forms.mbox", "date"), json!(odd));
}

#[test]
fn an_attached_patch_shows_its_message() {
    let archive = ingested(&fixture("attached-patch-message.eml"));
    let shown = archive.run(&["show", "<attached-patch@example.org>"]).ok().stdout;
    assert!(
        shown.contains("Preheat the urn") && shown.contains("A cold samovar is slow."),
        "{shown}"
    );
}

#[test]
fn a_diff_below_a_quote_is_the_writers() {
    let mail = fixture("text-after-diff.eml").replace("Try this:", "> It is slow.\n\nTry this:");
    let path = &parse(&mail)[0]["paths"][0];
    assert_eq!((&path["added"], &path["removed"]), (&json!(1), &json!(1)));
}

/// Apple Mail cuts the HTML version into pieces around its attachments.
#[test]
fn an_html_version_is_attached_only_if_it_says_more() {
    let attachments = |html: &str| {
        let mail = format!(
            "From: ada@example.org\nContent-Type: multipart/alternative; boundary=b\n\n\
             --b\n\n{}Best wishes\n--b\nContent-Type: text/html\n\n{html}\n--b--\n",
            "It leaks. ".repeat(20)
        );
        parse(&mail)[0]["attachments"].clone()
    };
    assert_eq!(attachments("<p>Best wishes"), Value::Null);
    assert_eq!(attachments("<p>The samovar leaks"), json!(["HTML version"]));
}

#[test]
fn a_list_digests_table_of_contents_is_no_message() {
    for (persons, lists) in
        [("mara@", "cogs-request@"), ("Two old mails", "cogs Digest, Vol 3, Issue 1")]
    {
        assert_eq!(parse(&fixture("digest-attached.eml").replacen(persons, lists, 1)).len(), 2);
    }
}

#[test]
fn a_subject_is_all_the_cover_that_a_digest_needs() {
    let mail = fixture("digest-attached.eml").replace("My own remark: the samovar leaks.", "");
    assert_eq!(ingested(&mail).count("\"Two old mails\""), 1);
}

#[test]
fn a_line_of_a_log_is_no_header() {
    let mail = fixture("piped-prose-from-line.eml");
    let like_a_separator =
        mail.replace("the log of Mon 2 Mar 2026 09:15:", "log Mon Mar  2 09:15:00 2026");
    for records in [parse(&mail), parse(&like_a_separator)] {
        assert!(records.len() == 1 && records[0]["text"].as_str().unwrap().contains("error: the"));
    }
}

#[test]
fn a_pasted_mail_stays_in_a_delivery_and_in_a_volume() {
    let (archive, text) = (Archive::new(), fixture("pipermail-then-mbox.mbox"));
    let volume = archive.file("2026-March.txt", &text);
    assert_eq!(archive.run(&["parse", &volume]).ok().json_lines().len(), 1);

    let delivery = fixture("piped-prose-from-line.eml") + "\n>From afar\n" + &text;
    let records = archive.feed(&["parse", "--single", "-"], delivery).ok().json_lines();
    let text = records[0]["text"].as_str().unwrap();
    assert!(records.len() == 1 && text.contains(">From afar") && text.ends_with("Third text."));
}

#[test]
fn every_two_kinds_of_mbox_can_follow_each_other() {
    let entries = [
        "From ada at example.org  Mon Mar  2 09:00:00 2026\nFrom: ada at example.org (Ada)",
        "From ada@example.org Mon Mar  2 09:00:00 2026\nFrom: ada@example.org",
        "From Ada Moss Mon 2 Mar 2026 09:00:00\nFrom: ada@example.org",
        "From \nFrom: ada@example.org",
    ];
    let pairs = entries.iter().flat_map(|first| entries.iter().flat_map(move |next| [first, next]));
    let entry = |(id, top)| format!("{top}\nMessage-ID: <{id}@example.org>\n\nText.\n\n");
    let records = parse(&pairs.enumerate().map(entry).collect::<String>());
    assert_eq!(records.len(), 32);
    assert!(records.iter().all(|record| record["text"] == "Text."));
}

#[test]
fn replies_find_their_threads() {
    let threads = |mbox: &str| ingested(mbox).count("");
    let phrased = ingested(&fixture("in-reply-to-phrase.mbox"));
    assert_eq!((phrased.count(""), phrased.find("Mine")), (2, phrased.find("hour")));

    let unlinked = fixture("reply-by-subject.mbox");
    assert_eq!(threads(&unlinked), 1);
    assert_eq!(threads(&unlinked.replace("AW: ", "")), 2, "a namesake is no reply");
    assert_eq!(threads(&unlinked.replace("Mar 2026 10:00", "Jan 2026 10:00")), 2, "it is too late");

    let piecemeal = Archive::new();
    for mail in unlinked.split("From list@example.org Tue Mar  3 10:00:00 2026\n").skip(1) {
        piecemeal.feed(&["ingest", "-"], mail).ok();
    }
    assert_eq!(piecemeal.everything(), ingested(&unlinked).everything());
}

#[test]
fn spaces_at_the_end_of_every_line_change_nothing() {
    let pad = |text: &str| text.replace('\n', " \n");
    let inline = Pr(1, "Spin").inline("3 10", "amoss", "@@ -1 +1 @@\n-a \n+a", "Why?");
    let push = mail::push("2 9", "main", "ab", "Spin", "llvm/a.c");
    for mail in [inline, push, crate::support::case("commit-git")] {
        let ((head, body), expected) = (mail.split_once("\n\n").unwrap(), parse(&mail));
        assert_eq!(parse(&format!("{head}\n\n{}", pad(body))), expected);
        assert_eq!(parse(&pad(&mail)), expected);
    }
}

#[test]
fn commit_mail_may_have_one_space_after_diff() {
    let mail = crate::support::case("commit-git");
    assert_eq!(parse(&mail.replace("diff  --git", "diff --git")), parse(&mail));
}

#[test]
fn a_charset_is_taken_at_its_word_and_is_utf8_by_default() {
    for (label, bytes, text) in [
        ("; charset=iso-8859-1", &b"Zo\xeb"[..], "Zoë"),
        ("", "Zoë".as_bytes(), "Zoë"),
        ("; charset=unheard-of", b"Zo\xeb", "Zo\u{fffd}"),
        ("; charset=us-ascii", "Zoë".as_bytes(), "ZoÃ«"),
    ] {
        let head = format!("From: ada@example.org\nContent-Type: text/plain{label}\n\n");
        let output = Archive::new().feed(&["parse", "-"], [head.as_bytes(), bytes].concat());
        assert_eq!(output.ok().json_lines()[0]["text"], text);
    }
}
