//! Builds the tantivy document for a record, a change, a file's diff or a facet value. `schema.rs`
//! lists the fields of each.

use anyhow::Result;
use tantivy::TantivyDocument;

use super::attributes::{Attributes, TimeOnBranch};
use super::numbers::{ChangeNumber, DenseId, DiffNumber, ValueNumber};
use super::row::{COVERAGE_ID, DocInfo, DocKind, Entry, Row, change_id, record_id};
use super::schema::{FIELDS, RangeField};
use super::text::{RecordFile, Text, field_of_line};
use super::values::FacetLists;
use super::{people, renames, term};
use crate::change::{Change, Key, Keys};
use crate::coverage::Coverage;
use crate::record::{Body, Record, diff};
use crate::words::{LINE_BREAK, TextField};

/// A record that is to be indexed.
pub struct NewRecord<'a> {
    pub record: &'a Record,
    pub body: Body,
    pub change: ChangeNumber,
    /// See [`super::ordinals`].
    pub ordinal: u32,
}

impl NewRecord<'_> {
    pub(super) fn files(&self) -> Vec<RecordFile<'_>> {
        RecordFile::all_of(self.record, &self.body)
    }
}

/// `more` estimates the bytes that the caller will add, so that the document is allocated once.
fn document(id: u64, entry: Entry<'_>, text: &Text<'_>, more: usize) -> Result<TantivyDocument> {
    let length = text.passages.iter().map(|it| it.text.len() + 8).sum::<usize>() + text.hunks.len();
    let mut document = TantivyDocument::with_capacity(2 * length + entry.row.len() + more + 64);
    document.add_u64(FIELDS.id, id);
    document.add_custom(FIELDS.entry, &entry.encode()?);
    document.add_custom(FIELDS.text, &postcard::to_extend(text, Vec::with_capacity(length + 8))?);
    Ok(document)
}

fn numbered(kind: DocKind, number: u32, row: &[u8]) -> Entry<'_> {
    Entry { kind, info: DocInfo { number, ..DocInfo::default() }, row }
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

pub(super) fn of_record(new: &NewRecord<'_>, diffs: &[DiffNumber]) -> Result<TantivyDocument> {
    let NewRecord { record, ref body, change, ordinal } = *new;
    let (id, text) = (record_id(record), Text::of_record(record, body));
    let (date, is_pathless) = (date_of(record), record.paths.is_empty());
    let info = DocInfo { number: change.get(), ordinal, is_pathless, date };
    let entry = Entry { kind: DocKind::Record, info, row: &Row::of_diffs(id, diffs) };
    let mut document = document(id, entry, &text, 512)?;
    document
        .add_u64(FIELDS.range_fields[RangeField::News as usize], record.news().max().unwrap_or(0));
    for passage in &text.passages {
        document.add_text(FIELDS.words, passage.text_field.labelled(&passage.text));
    }
    add_attributes(&mut document, &Attributes::of_record(record).with_series(body));
    renames::terms(record, body).iter().for_each(|term| document.add_text(FIELDS.terms, term));
    Ok(document)
}

pub(super) fn of_change(
    change: &Change,
    number: ChangeNumber,
    facets: &FacetLists,
) -> Result<TantivyDocument> {
    let id = change_id(&change.id);
    let date = change.records.iter().map(date_of).max().unwrap_or(0);
    let info = DocInfo { number: number.get(), date, ..DocInfo::default() };
    let entry = Entry { kind: DocKind::Change, info, row: &Row::of_facts(id, change)? };
    let mut document = document(id, entry, &Text::of_title(&change.title), 1024)?;
    document.add_custom(FIELDS.facets, &postcard::to_stdvec(facets)?);
    document.add_text(FIELDS.words, TextField::Title.labelled(&change.title));
    add_attributes(&mut document, &Attributes::of_change(change));
    people::alias_terms(change).iter().for_each(|term| document.add_text(FIELDS.terms, term));
    let on_main = TimeOnBranch::all_of(change).find(|it| it.until.is_none());
    for (range_field, second) in [
        (RangeField::Landed, on_main.map(|it| it.from)),
        (RangeField::Acted, change.idle_since().map(|time| time.as_second())),
        (RangeField::Amended, change.last_amended().map(|time| time.as_second())),
    ] {
        if let Some(second) = second {
            document.add_u64(FIELDS.range_fields[range_field as usize], second.unsigned_abs());
        }
    }
    let keys = Keys::of(&change.records);
    let sources = change.records.iter().flat_map(|record| &record.sources);
    let messages = sources.flat_map(|source| source.ids().map(Key::from));
    let samples = change.records.iter().flat_map(Keys::samples);
    let names = keys.names.into_iter().chain(messages).chain(samples);
    names.for_each(|key| document.add_u64(FIELDS.names, key.0));
    let mentions = keys.mentions.into_iter().chain(keys.cited.into_iter().map(Key::cited));
    mentions.for_each(|key| document.add_u64(FIELDS.mentions, key.0));
    Ok(document)
}

pub(super) fn of_diff(
    id: u64,
    file: &RecordFile<'_>,
    number: DiffNumber,
) -> Result<TantivyDocument> {
    const DIFF_FIELDS: [TextField; 5] = [
        TextField::Added,
        TextField::Removed,
        TextField::Context,
        TextField::Function,
        TextField::File,
    ];
    let (text, mut by_field) = (file.text(), DIFF_FIELDS.map(|text_field| text_field.labelled("")));
    let passages = text.passages.iter().map(|passage| (passage.text_field, &*passage.text));
    for (text_field, line) in passages.chain(diff::lines(text.hunks).map(field_of_line)) {
        let lines = &mut by_field[text_field as usize - DIFF_FIELDS[0] as usize];
        lines.push_str(line);
        lines.push(LINE_BREAK);
    }
    let mut document = document(id, numbered(DocKind::Diff, number.get(), &[]), &text, 0)?;
    by_field.iter().for_each(|lines| document.add_text(FIELDS.words, lines));
    Ok(document)
}

pub(super) fn of_value(id: u64, number: ValueNumber, value: &str) -> Result<TantivyDocument> {
    document(id, numbered(DocKind::Value, number.get(), value.as_bytes()), &Text::default(), 0)
}

pub(super) fn of_coverage(coverage: &Coverage) -> Result<TantivyDocument> {
    let row = Row::of_facts(COVERAGE_ID, coverage)?;
    document(COVERAGE_ID, numbered(DocKind::Coverage, 0, &row), &Text::default(), 0)
}
