//! Records, changes and diffs as documents.

use std::borrow::Cow;

use foldhash::HashSet;
use tantivy::TantivyDocument;

use super::schema::FIELDS;
use crate::change::{Change, ChangeId, Key, Keys};
use crate::mail::MessageId;
use crate::record::diff::{self, Line};
use crate::record::{Body, Kind, Record, quote};
use crate::search::attribute::{Attribute, Terms};
use crate::search::words::{LINE_BREAK, Text};

pub fn record_id(record: &Record) -> u64 {
    MessageId::of(&["record", &record.id]).0
}

/// It also breaks ties in sorting, so pull requests keep their natural order.
pub fn change_id(id: &ChangeId) -> u64 {
    match id {
        ChangeId::Pr { repo, number } if repo == crate::record::LLVM => u64::from(*number),
        _ => MessageId::of(&["change", &id.to_string()]).0,
    }
}

/// One file of a record, with its hunks if the record carries them.
pub struct CarriedDiff<'a> {
    pub id: u64,
    path: &'a str,
    hunks: &'a str,
}

pub fn carried<'a>(record: &'a Record, body: &'a Body) -> Vec<CarriedDiff<'a>> {
    // A summary mostly repeats the start of the diff, and an inline comment changes nothing.
    if record.is_generated() && !record.has_diff || record.kind == Kind::Inline {
        return Vec::new();
    }
    let with_hunks: HashSet<&str> = body.files().map(|file| &*file.change.path).collect();
    let bare = record.touched().filter(|path| !with_hunks.contains(path)).map(|path| (path, ""));
    let all = body.files().map(|file| (&*file.change.path, &*file.hunks)).chain(bare);
    // The long part goes first, so that it is hashed in whole aligned chunks.
    all.map(|(path, hunks)| CarriedDiff {
        id: MessageId::of(&[hunks, path, "diff"]).0,
        path,
        hunks,
    })
    .collect()
}

/// A record's own text, by the place that it is indexed in.
pub fn prose<'a>(record: &'a Record, body: &'a Body) -> Vec<(Text, Cow<'a, str>)> {
    let mut texts: Vec<(Text, Cow<'a, str>)> = Vec::new();
    if matches!(record.kind, Kind::Commit | Kind::Message) {
        texts.push((Text::Prose, record.title.as_str().into()));
    }
    if record.is_generated() || record.kind == Kind::Run {
        texts.push((Text::Log, body.text.as_str().into()));
    } else if record.is_talk() {
        let (new, quoted) = quote::separate(&body.text);
        texts.extend([(Text::Prose, new.into()), (Text::Quoted, quoted.into())]);
    } else {
        texts.push((Text::Prose, body.text.as_str().into()));
    }
    let messages = body.patches.iter().flat_map(|patch| [&patch.title, &patch.message]);
    texts.extend(
        messages
            .filter(|message| **message != body.text)
            .map(|message| (Text::Prose, message.into())),
    );
    let attached =
        body.attachments.iter().flat_map(|attachment| [&attachment.name, &attachment.text]);
    texts.extend([&body.hunk].into_iter().chain(attached).map(|code| (Text::Hunk, code.into())));
    texts.retain(|(_, text)| !text.is_empty());
    texts
}

fn document(id: u64, number: u32, date: u64, news: u64, capacity: usize) -> TantivyDocument {
    let mut document = TantivyDocument::with_capacity(capacity + 64);
    // Every document has these, since a column without gaps is the fastest to read.
    for (field, value) in
        [(FIELDS.id, id), (FIELDS.number, number.into()), (FIELDS.date, date), (FIELDS.news, news)]
    {
        document.add_u64(field, value);
    }
    document
}

pub fn of_record(
    record: &Record,
    body: &Body,
    change: u32,
    diffs: impl Iterator<Item = u32>,
) -> TantivyDocument {
    let date = record.date.map_or(0, |date| date.as_second().unsigned_abs());
    let mut document = document(
        record_id(record),
        change,
        date,
        record.news().max().unwrap_or(0),
        body.text.len() + 512,
    );
    for (place, text) in prose(record, body) {
        document.add_text(FIELDS.words, place.labelled(&text));
    }
    Terms::of_record(record, body).0.iter().for_each(|term| document.add_text(FIELDS.terms, term));
    diffs.for_each(|number| document.add_u64(FIELDS.diffs, number.into()));
    document
}

pub fn of_change(change: &Change, number: u32) -> postcard::Result<TantivyDocument> {
    let facts = postcard::to_stdvec(change)?;
    let mut document = document(change_id(&change.id), number, 0, 0, facts.len() + 1024);
    document.add_bytes(FIELDS.facts, &facts);
    document.add_text(FIELDS.words, Text::Title.labelled(&change.title));
    Terms::of_change(change).0.iter().for_each(|term| document.add_text(FIELDS.terms, term));
    let keys = Keys::of(&change.records);
    let messages = change
        .records
        .iter()
        .flat_map(|record| &record.sources)
        .flat_map(|source| source.ids().map(Key::from));
    let samples = change.records.iter().flat_map(Keys::samples);
    let names = keys.names.into_iter().chain(messages).chain(samples);
    names.for_each(|key| document.add_u64(FIELDS.names, key.0));
    let mentions = keys.mentions.into_iter().chain(keys.cited.into_iter().map(Key::cited));
    mentions.for_each(|key| document.add_u64(FIELDS.mentions, key.0));
    Ok(document)
}

pub fn of_diff(diff: &CarriedDiff<'_>, number: u32) -> TantivyDocument {
    let mut texts =
        [Text::Added, Text::Removed, Text::Context, Text::Function].map(|place| place.labelled(""));
    for line in diff::lines(diff.hunks) {
        let (index, text) = match line {
            Line::Added(text) => (0, text),
            Line::Removed(text) => (1, text),
            Line::Context(text) => (2, text),
            Line::Header(header) => (3, header.function),
        };
        texts[index].push_str(text);
        texts[index].push(LINE_BREAK);
    }
    let mut document = document(diff.id, number, 0, 0, diff.hunks.len() + diff.path.len());
    document.add_text(FIELDS.terms, Attribute::Diff.exact(""));
    document.add_text(FIELDS.words, Text::File.labelled(diff.path));
    texts.iter().for_each(|text| document.add_text(FIELDS.words, text));
    document
}
