//! The tables beside a segment. They are read where they are mapped, so opening costs nothing.
//!
//! | Section | Holds |
//! |---|---|
//! | Kinds, numbers, dates, rows | An [`Entry`] for each document |
//! | Each [`Inverse`] | Pairs of a key and a document, in order |
//! | Vocabulary | Each whole word on a line of its own, for a regex to look through |

use std::io::{self, Write};

use strum::{EnumCount, EnumIter, IntoEnumIterator};
use tantivy::directory::{CompositeFile, CompositeWrite, OwnedBytes, WritePtr};
use tantivy::index::SegmentComponent;
use tantivy::schema::Field;
use tantivy::termdict::TermDictionary;
use tantivy::{DocId, SegmentReader};

use super::numbers::Dense;
use super::row::{DocKind, Entry, Row};
use crate::words::{self, TermKey};

pub(super) const EXTENSION: &str = "tables";

/// From a key to documents.
#[derive(Clone, Copy, EnumCount, EnumIter)]
pub enum Inverse {
    /// By the number of their change.
    Records,
    /// The dated ones, by [`day_of`].
    RecordsByDay,
    /// Records, by the number of each diff that they carry.
    Carriers,
    /// These three are by their own numbers.
    Changes,
    Diffs,
    Values,
}

#[derive(Clone, Copy)]
enum Section {
    Kinds,
    Numbers,
    Dates,
    RowStarts,
    Rows,
    Vocabulary,
    /// The others follow it.
    FirstInverse,
}

pub fn day_of(date: u64) -> u32 {
    (date / (24 * 60 * 60)) as u32
}

impl Inverse {
    fn section(self) -> u32 {
        Section::FirstInverse as u32 + self as u32
    }

    fn each_key(self, entry: Entry<'_>, mut visit: impl FnMut(u32)) {
        match (self, entry.kind) {
            (Self::Records, DocKind::Record)
            | (Self::Changes, DocKind::Change)
            | (Self::Diffs, DocKind::Diff)
            | (Self::Values, DocKind::Value) => visit(entry.number),
            (Self::RecordsByDay, DocKind::Record) if entry.date != 0 => visit(day_of(entry.date)),
            (Self::Carriers, DocKind::Record) => {
                Row::new(entry.row).diffs().for_each(|diff| visit(diff.get()));
            }
            _ => {}
        }
    }
}

/// A key in the high half, and a document in the low.
#[derive(Clone, Copy)]
pub struct Pairs<'a>(&'a [[u8; 8]]);

impl<'a> Pairs<'a> {
    fn key(pair: &[u8; 8]) -> u32 {
        (u64::from_le_bytes(*pair) >> 32) as u32
    }

    pub fn len(self) -> usize {
        self.0.len()
    }

    pub fn first(self) -> Option<(u32, DocId)> {
        self.iter().next()
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = (u32, DocId)> + use<'a> {
        self.0.iter().map(|pair| (Self::key(pair), u64::from_le_bytes(*pair) as u32))
    }

    pub fn skip_one(self) -> Self {
        Self(&self.0[1..])
    }

    /// Those whose key is at least `least`.
    pub fn from(self, least: u32) -> Self {
        Self(crate::sorted::skip_while(self.0, |pair| Self::key(pair) < least))
    }

    pub fn within(self, keys: std::ops::Range<u32>) -> Self {
        let rest = self.from(keys.start).0;
        Self(&rest[..rest.partition_point(|pair| Self::key(pair) < keys.end)])
    }
}

#[derive(Clone)]
pub(super) struct Tables {
    kinds: OwnedBytes,
    numbers: OwnedBytes,
    dates: OwnedBytes,
    row_starts: OwnedBytes,
    rows: OwnedBytes,
    pub vocabulary: OwnedBytes,
    inverses: Vec<OwnedBytes>,
}

impl Tables {
    pub fn open(reader: &SegmentReader) -> tantivy::Result<Self> {
        let file = CompositeFile::open(&reader.open_read(component())?)?;
        let read = |section: u32| {
            let slice = file.open_read(Field::from_field_id(section));
            slice.ok_or_else(|| io::Error::other("a table is missing"))?.read_bytes()
        };
        Ok(Self {
            kinds: read(Section::Kinds as u32)?,
            numbers: read(Section::Numbers as u32)?,
            dates: read(Section::Dates as u32)?,
            row_starts: read(Section::RowStarts as u32)?,
            rows: read(Section::Rows as u32)?,
            vocabulary: read(Section::Vocabulary as u32)?,
            inverses: Inverse::iter().map(|it| read(it.section())).collect::<io::Result<_>>()?,
        })
    }

    #[inline]
    pub fn kind(&self, doc: DocId) -> DocKind {
        DocKind::from_repr(self.kinds[doc as usize]).unwrap_or(DocKind::Value)
    }

    #[inline]
    pub fn number(&self, doc: DocId) -> u32 {
        u32::from_le_bytes(self.numbers.as_chunks().0[doc as usize])
    }

    #[inline]
    pub fn date(&self, doc: DocId) -> u64 {
        u64::from_le_bytes(self.dates.as_chunks().0[doc as usize])
    }

    #[inline]
    pub fn row(&self, doc: DocId) -> &[u8] {
        let start = |doc: DocId| u32::from_le_bytes(self.row_starts.as_chunks().0[doc as usize]);
        &self.rows[start(doc) as usize..start(doc + 1) as usize]
    }

    pub fn entry(&self, doc: DocId) -> Entry<'_> {
        let (kind, number) = (self.kind(doc), self.number(doc));
        Entry { kind, number, date: self.date(doc), row: self.row(doc) }
    }

    pub fn pairs(&self, inverse: Inverse) -> Pairs<'_> {
        Pairs(self.inverses[inverse as usize].as_chunks().0)
    }
}

pub(super) fn component() -> SegmentComponent {
    SegmentComponent::Custom(EXTENSION.to_owned())
}

/// Goes through `entries` once for each section, so that only one is in memory at a time.
pub(super) fn write<'a>(
    entries: impl Iterator<Item = Entry<'a>> + Clone,
    words: &TermDictionary,
    out: WritePtr,
) -> io::Result<()> {
    let mut file = CompositeWrite::wrap(out);
    let field = |section: Section| Field::from_field_id(section as u32);
    let out = file.for_field(field(Section::Kinds));
    entries.clone().try_for_each(|entry| out.write_all(&[entry.kind as u8]))?;
    let out = file.for_field(field(Section::Numbers));
    entries.clone().try_for_each(|entry| out.write_all(&entry.number.to_le_bytes()))?;
    let out = file.for_field(field(Section::Dates));
    entries.clone().try_for_each(|entry| out.write_all(&entry.date.to_le_bytes()))?;
    let (out, mut start) = (file.for_field(field(Section::RowStarts)), 0);
    for length in [0].into_iter().chain(entries.clone().map(|entry| entry.row.len())) {
        start += length;
        out.write_all(&u32::try_from(start).map_err(io::Error::other)?.to_le_bytes())?;
    }
    let out = file.for_field(field(Section::Rows));
    entries.clone().try_for_each(|entry| out.write_all(entry.row))?;
    write_vocabulary(words, file.for_field(field(Section::Vocabulary)))?;
    for inverse in Inverse::iter() {
        let mut pairs = Vec::new();
        for (doc, entry) in (0..).zip(entries.clone()) {
            inverse.each_key(entry, |key| pairs.push(u64::from(key) << 32 | doc));
        }
        pairs.sort_unstable();
        let out = file.for_field(Field::from_field_id(inverse.section()));
        pairs.into_iter().try_for_each(|pair| out.write_all(&pair.to_le_bytes()))?;
    }
    file.close()
}

fn write_vocabulary(words: &TermDictionary, out: &mut impl Write) -> io::Result<()> {
    let mut terms = words.range().ge(words::Section::Wholes.key("", true)).into_stream()?;
    let mut last = Vec::new();
    out.write_all(b"\n")?;
    while terms.advance() {
        if let Some(TermKey { text, .. }) = TermKey::parse(terms.key()).filter(|it| it.text != last)
        {
            text.clone_into(&mut last);
            out.write_all(text)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}
