//! Which copies are one message, which of them is read, and that its ids last.

use crate::reading::{fixture, ingested, parse};
use crate::support::Archive;

/// The ids are those that the first release gave. Never make them again.
#[test]
fn a_link_outlives_a_better_reading_of_its_mail() {
    let without_id = |name| fixture(name).replace("Message-ID:", "X-Was:");
    for (mail, id, subject) in [
        (fixture("date-named-zone.mbox"), "8079c37c6914edb1", "CET"),
        (without_id("flowed.eml"), "b230781d10599098", "Flowed text"),
        (without_id("attached-patch-message.eml"), "2adb173aacd9b795", "Please review"),
        (without_id("sender-via-group.mbox"), "bec6ccf9120e5ef5", "One"),
        (without_id("reply-by-subject.mbox"), "3d36d44a09329740", "The kettle is slow"),
    ] {
        let archive = ingested(&mail);
        assert!(
            archive.serve().get(&format!("/mail/{id}")).body.contains(&format!("<h1>{subject}<"))
        );
        assert_eq!(archive.show(id)["title"], subject);
        archive.run(&["forget", id]).ok();
        assert!(archive.feed(&["ingest", "-"], mail).ok().stderr.contains("1 forgotten"), "{id}");
    }
}

#[test]
fn a_named_zone_and_its_number_give_one_message() {
    let named = fixture("date-named-zone.mbox");
    let archive = ingested(&named);
    let said = archive.feed(&["ingest", "-"], named.replace("00 CET", "00 +0100")).ok().stderr;
    assert!(said.contains("0 new, 5 already known"), "{said}");
    assert_eq!(archive.show("8079c37c6914edb1")["title"], "CET");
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

/// The first release kept only the id, which holds the date as it read it.
#[test]
fn what_the_first_release_forgot_stays_out() {
    let zoned = fixture("date-named-zone.mbox");
    let archive = ingested(&fixture("flowed.eml"));
    let store = rusqlite::Connection::open(archive.dir().join("mail.sqlite")).unwrap();
    store.execute("INSERT INTO forgotten VALUES (x'8079c37c6914edb1', TRUE)", []).unwrap();
    for copy in [zoned.replace("00 CET", "00 +0100"), zoned] {
        assert!(archive.feed(&["ingest", "-"], copy).ok().stderr.contains("1 forgotten"));
    }
}

fn text_of(copies: [&str; 2]) -> String {
    let texts = [copies, [copies[1], copies[0]]].map(|order| {
        let archive = Archive::new();
        order.iter().for_each(|copy| _ = archive.feed(&["ingest", "-"], *copy).ok());
        archive.run(&["search", "--records", "--format", "json"]).json_lines()
    });
    assert!(texts[0].len() == 1 && texts[0] == texts[1]);
    texts[0][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn an_archives_copy_wins_only_over_one_that_was_cut_short() {
    let (intact, archived) =
        (fixture("pipermail-copy-wins.eml"), fixture("pipermail-copy-wins.txt"));
    let stub = "-------------- next part --------------\nA non-text attachment was scrubbed...\n";
    for archived in [archived.clone(), archived.clone() + stub] {
        assert_eq!(text_of([&intact, &archived]), "From here it calls lid@PLT twice.");
    }
    assert!(text_of([&intact, &(archived + "And more.\n")]).ends_with("And more."));
}

#[test]
fn mails_with_no_id_differ_by_their_attachments() {
    let mail = fixture("attached-headers-only.eml").replace("Message-ID:", "X-Was:");
    assert_ne!(parse(&mail)[0]["id"], parse(&mail.replace("samovar", "urn"))[0]["id"]);
}
