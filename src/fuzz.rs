//! Assertions that must hold for any input. The fuzzers in `fuzz/` and the property tests both call
//! them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::change::locate::Candidates;
use crate::change::merge::{self, Reading};
use crate::change::{self, Change, Keys};
use crate::index::Text;
use crate::mail::{Message, mbox, split};
use crate::query::{Facet, Filter, NamePattern, Query, top_level_terms};
use crate::raw::RawItem;
use crate::record::{self, Parsed};
use crate::search::snippet::{Marked, Snippet, UNREDACTED};

/// Any bytes split without a panic, and what comes out survives being exported and read again.
pub fn split(bytes: &[u8]) {
    let mails: Vec<RawItem> = split::split(bytes, None).flatten().collect();
    assert!(mails.iter().all(|mail| mail.bytes.ends_with(b"\n")));
    let mut exported = Vec::new();
    mails.iter().for_each(|mail| mbox::write(mail, &mut exported).expect("memory can be written"));
    let again: Vec<RawItem> = split::split(&exported[..], None).flatten().collect();
    // Sets are compared, since a digest that was kept for a person's text gives its members again.
    let ids =
        |mails: &[RawItem]| BTreeSet::from_iter(mails.iter().map(|mail| Message::decode(mail).id));
    assert_eq!(ids(&again), ids(&mails), "an export changed the mail");
}

/// Any mail gives records that can be shown, and they join alike in either order.
pub fn records(bytes: &[u8]) {
    let mails: Vec<RawItem> = split::split(bytes, None).flatten().collect();
    let query = Query::parse("add* OR \"the test\"", &now()).expect("the query is valid");
    for mail in &mails {
        let parsed = record::Item::decode(mail).records();
        assert!(!parsed.is_empty(), "a mail gave no record");
        let candidates = Candidates::new(parsed.iter().flat_map(|parsed| parsed.body.files()));
        for Parsed { record, body } in &parsed {
            candidates.locate(&body.hunk);
            let (text, diffs) = (Text::of_record(record, body), body.files().cloned().map(Ok));
            Snippet::new(record, &text, diffs, &query, UNREDACTED).expect("nothing is read");
            Marked::title(&record.title, &query).pieces();
        }
    }
    let mut readings: Vec<Reading> = mails.iter().map(|mail| Reading::of(mail, 0)).collect();
    let forwards = join(readings.clone());
    readings.reverse();
    assert_eq!(forwards, join(readings), "the order of the mail mattered");
    let stored = postcard::to_stdvec(&forwards).expect("a change can be stored");
    assert_eq!(postcard::from_bytes(&stored), Ok(forwards), "the index would change a change");
}

/// Any text parses as a query or gives an error, and either can be shown. Used as a facet's value,
/// the text gives a term that parses back to that value.
pub fn query(text: &str) {
    top_level_terms(text);
    let value = crate::text::field(text);
    if !value.is_empty() && !value.starts_with("refs/heads/") {
        let term =
            Query::parse(&Facet::Failure.term(&value), &now()).expect("a facet's term is valid");
        let read = matches!(term.root.filter(), Some(Filter::Value(_, NamePattern::Exact(read))) if *read == value);
        assert!(read, "the term for {value:?} is read as {term}");
    }
    match Query::parse(text, &now()) {
        Ok(query) => {
            _ = query.to_string();
            let title = Marked::title(text, &query);
            let shown: String = title.pieces().into_iter().map(|(piece, _)| piece).collect();
            assert_eq!(shown, text, "marking changed a title");
        }
        Err(error) => {
            assert!(!error.to_string().is_empty());
            error.pieces();
            error.corrected();
        }
    }
}

fn join(readings: Vec<Reading>) -> Vec<Change> {
    let records: Vec<_> = merge::merge(readings).into_iter().map(|parsed| parsed.record).collect();
    let count = records.len();
    Keys::of(&records);
    let changes = change::join(records);
    let joined: usize = changes.iter().map(|change| change.records.len()).sum();
    assert_eq!(joined, count, "joining lost or repeated a record");
    changes
}

fn now() -> jiff::ZonedDateTime {
    Timestamp::constant(1_772_409_600, 0).to_zoned_datetime(TimeZone::UTC)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    fn cases() -> Vec<String> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cases");
        let mut paths: Vec<_> =
            folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "eml"));
        paths.sort();
        paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
    }

    /// A mail of some known format, with pieces cut out or replaced by what parsers look for.
    fn damaged_mail() -> impl Strategy<Value = String> {
        const INSERTS: &[&str] = &[
            "",
            "\n",
            "\n\n",
            " ",
            "\r",
            "é",
            "…",
            "🐧",
            "\"",
            "#",
            "(#1)",
            "@@ -",
            "```\n",
            "> ",
            "<",
            "[",
            "]",
            "/",
            ":",
            "99999999999",
            "\ndiff --git ",
            "\nIndex: ",
            "Revert \"",
            "<details>",
        ];
        let edits = prop::collection::vec((any::<Index>(), 0..40_usize, select(INSERTS)), 0..12);
        (select(cases()), edits).prop_map(|(mut mail, edits)| {
            for (at, length, insert) in edits {
                let start = mail.floor_char_boundary(at.index(mail.len() + 1));
                mail.replace_range(start..mail.floor_char_boundary(start + length), insert);
            }
            mail
        })
    }

    /// Bodies with lines that could be mistaken for mbox separators.
    fn bodies() -> impl Strategy<Value = Vec<String>> {
        const LINES: &[&str] = &[
            "",
            "plain",
            "From here on",
            ">From here on",
            ">>From afar",
            "From ",
            "From: Bo",
            "From bo@example.org Mon Mar  2 09:00:00 2026",
            "From 1234abc Mon Sep 17 00:00:00 2001",
        ];
        let line = select(LINES);
        let body = prop::collection::vec(line, 0..8).prop_map(|lines| lines.join("\n") + "\nEnd\n");
        prop::collection::vec(body, 1..5)
    }

    fn mail_with_headers(number: usize, body: &str) -> String {
        format!("From: ada at example.org (Ada)\nMessage-ID: <{number}@example.org>\n\n{body}")
    }

    fn texts(bytes: &[u8]) -> Vec<String> {
        let mails = split::split(bytes, None);
        mails.map(|mail| String::from_utf8(mail.unwrap().bytes).unwrap()).collect()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn an_export_splits_into_the_same_mail(
            bodies in bodies(),
            top in select(&["", " a stray fold\n", "a stray line\n", "X-Odd: 1\n\n", "From bo Mon Mar  2 09:00:00 2026\n"][..]),
        ) {
            let mails: Vec<String> = (0..).zip(&bodies).map(|(number, body)| top.to_owned() + &mail_with_headers(number, body)).collect();
            let mut exported = Vec::new();
            for mail in &mails {
                mbox::write(&RawItem { bytes: mail.clone().into(), ..RawItem::default() }, &mut exported)?;
            }
            prop_assert_eq!(texts(&exported), mails);
        }

        #[test]
        fn a_volume_splits_only_at_its_separators(bodies in bodies(), gap in "\n?", ends in "\r?\n") {
            let mails: Vec<String> = (0..).zip(&bodies).map(|(number, body)| mail_with_headers(number, body)).collect();
            let entry = |mail| format!("From ada at example.org  Mon Mar  2 09:00:00 2026\n{mail}{gap}");
            let entries: Vec<String> = mails.iter().map(|mail| entry(mail).replace('\n', &ends)).collect();
            let volume = entries.concat();
            prop_assert_eq!(texts(volume.as_bytes()), mails);

            // `sync` resumes at these offsets.
            let mut reader = split::volume(volume.as_bytes())?;
            for read in 0..=entries.len() {
                prop_assert_eq!(reader.offset(), entries[..read].concat().len() as u64);
                reader.next();
            }
        }

        #[test]
        fn damaged_mail_splits_parses_and_joins(mails in prop::collection::vec(damaged_mail(), 1..5)) {
            let entry = |mail| format!("From ada Mon Mar  2 09:00:00 2026\n{mail}\n");
            let mbox: String = mails.iter().map(entry).collect();
            split(mbox.as_bytes());
            records(mbox.as_bytes());
        }

        #[test]
        fn any_text_is_a_query_or_an_error(text in r#"(-|\(|\)|"|“|”|:|\\|\*| |OR|date:|path:|is:|\.\.|\PC){0,12}"#) {
            query(&text);
        }
    }
}
