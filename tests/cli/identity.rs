//! Tests which copies count as one message, and which of them is parsed.

use crate::reading::{fixture, ingested, parse};
use crate::support::Archive;

#[test]
fn a_named_zone_and_its_number_give_one_message() {
    let named = fixture("date-named-zone.mbox");
    let archive = ingested(&named);
    let said = archive.feed(&["ingest", "-"], named.replace("00 CET", "00 +0100")).ok().stderr;
    assert!(said.contains("0 new, 5 already known"), "{said}");
}

#[test]
fn forgotten_mail_stays_out_however_it_is_dated() {
    let mail = fixture("forget-other-date.eml");
    let archive = ingested(&mail);
    archive.run(&["forget", "<private-note@example.org>"]).ok();
    for date in
        ["Date: Tue Mar  3 10:00:00 2026", "Date: 3 Mar 2026 10:00:00 +0900", "X-Date: none"]
    {
        let copy = mail.replace("Date: Tue, 03 Mar 2026 10:00:00 -0800", date);
        assert!(archive.feed(&["ingest", "-"], copy).ok().stderr.contains("1 forgotten"), "{date}");
    }
    assert_eq!(archive.count("marzipan"), 0);
}

fn text_in_either_order(copies: [&str; 2]) -> String {
    let texts = [copies, [copies[1], copies[0]]].map(|order| {
        let archive = Archive::new();
        order.iter().for_each(|copy| _ = archive.feed(&["ingest", "-"], *copy).ok());
        archive.run(&["search", "--records", "--format", "json"]).json_lines()
    });
    assert!(texts[0].len() == 1 && texts[0] == texts[1]);
    texts[0][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_pipermail_copy_wins_only_over_one_that_was_cut_short() {
    let (intact, archived) =
        (fixture("pipermail-copy-wins.eml"), fixture("pipermail-copy-wins.txt"));
    let stub = "-------------- next part --------------\nA non-text attachment was scrubbed...\n";
    for archived in [archived.clone(), archived.clone() + stub] {
        assert_eq!(text_in_either_order([&intact, &archived]), "From here it calls lid@PLT twice.");
    }
    assert!(text_in_either_order([&intact, &(archived + "And more.\n")]).ends_with("And more."));
}

#[test]
fn mails_with_no_id_differ_by_their_attachments() {
    let mail = fixture("attached-headers-only.eml").replace("Message-ID:", "X-Was:");
    assert_ne!(parse(&mail)[0]["id"], parse(&mail.replace("samovar", "urn"))[0]["id"]);
}
