//! Records, changes, diffs and facet values as documents.

use tantivy::TantivyDocument;

use super::attributes::{Attributes, Stay};
use super::numbers::{ChangeNumber, Dense, DiffNumber, ValueNumber};
use super::row::{COVERAGE_ID, DocKind, Entry, Row, change_id, record_id};
use super::schema::{FIELDS, Measure};
use super::text::{CarriedDiff, prose};
use super::{people, renames, term};
use crate::change::{Change, Key, Keys};
use crate::coverage::Coverage;
use crate::record::{Body, Record};
use crate::words::{LINE_BREAK, Place};

fn document(id: u64, entry: Entry<'_>, capacity: usize) -> TantivyDocument {
    let mut document = TantivyDocument::with_capacity(capacity + entry.row.len() + 64);
    document.add_u64(FIELDS.id, id);
    document.add_custom(FIELDS.entry, &entry.encode());
    document
}

fn add_attributes(document: &mut TantivyDocument, attributes: &Attributes<'_>) {
    for (attribute, value) in &attributes.0 {
        document.add_text(FIELDS.terms, term::of(*attribute, value));
    }
}

/// Seconds since 1970, or 0 for no date.
fn date_of(record: &Record) -> u64 {
    record.date.map_or(0, |date| date.as_second().unsigned_abs())
}

pub(super) fn of_record(
    (record, body, change): (&Record, &Body, ChangeNumber),
    values: &[ValueNumber],
    diffs: &[DiffNumber],
) -> TantivyDocument {
    let id = record_id(record);
    let row = &Row::encode(id, record.paths.len(), values, diffs);
    let entry = Entry { kind: DocKind::Record, number: change.get(), date: date_of(record), row };
    let mut document = document(id, entry, body.text.len() + 512);
    document.add_u64(FIELDS.measures[Measure::News as usize], record.news().max().unwrap_or(0));
    for (place, text) in prose(record, body) {
        document.add_text(FIELDS.words, place.labelled(&text));
    }
    add_attributes(&mut document, &Attributes::of_record(record).with_series(body));
    renames::terms(record, body).iter().for_each(|term| document.add_text(FIELDS.terms, term));
    document
}

pub(super) fn of_change(
    change: &Change,
    number: ChangeNumber,
    values: &[ValueNumber],
) -> postcard::Result<TantivyDocument> {
    let (id, facts) = (change_id(&change.id), postcard::to_stdvec(change)?);
    let date = change.records.iter().map(date_of).max().unwrap_or(0);
    let row = &Row::encode(id, change.records.len(), values, &[]);
    let entry = Entry { kind: DocKind::Change, number: number.get(), date, row };
    let mut document = document(id, entry, facts.len() + 1024);
    document.add_bytes(FIELDS.facts, &facts);
    document.add_text(FIELDS.words, Place::Title.labelled(&change.title));
    add_attributes(&mut document, &Attributes::of_change(change));
    people::alias_terms(change).iter().for_each(|term| document.add_text(FIELDS.terms, term));
    if let Some(stay) = Stay::all_of(change).find(|stay| stay.until.is_none()) {
        document.add_u64(FIELDS.measures[Measure::Landed as usize], stay.from.unsigned_abs());
    }
    for (measure, time) in
        [(Measure::Acted, change.idle_since()), (Measure::Amended, change.last_amended())]
    {
        if let Some(time) = time {
            document.add_u64(FIELDS.measures[measure as usize], time.as_second().unsigned_abs());
        }
    }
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

pub(super) fn of_diff(diff: &CarriedDiff<'_>, number: DiffNumber) -> TantivyDocument {
    const PLACES: [Place; 5] =
        [Place::Added, Place::Removed, Place::Context, Place::Function, Place::File];
    let mut texts = PLACES.map(|place| place.labelled(""));
    for (place, line) in diff.lines() {
        let text = &mut texts[place as usize - PLACES[0] as usize];
        text.push_str(line);
        text.push(LINE_BREAK);
    }
    let entry = Entry { kind: DocKind::Diff, number: number.get(), date: 0, row: &[] };
    let mut document = document(diff.id, entry, diff.size());
    texts.iter().for_each(|text| document.add_text(FIELDS.words, text));
    document
}

pub(super) fn of_value(id: u64, number: ValueNumber, text: &str) -> TantivyDocument {
    let entry = Entry { kind: DocKind::Value, number: number.get(), date: 0, row: text.as_bytes() };
    document(id, entry, 0)
}

pub(super) fn of_coverage(coverage: &Coverage) -> postcard::Result<TantivyDocument> {
    let facts = postcard::to_stdvec(coverage)?;
    let entry = Entry { kind: DocKind::Coverage, number: 0, date: 0, row: &[] };
    let mut document = document(COVERAGE_ID, entry, facts.len());
    document.add_bytes(FIELDS.facts, &facts);
    Ok(document)
}
