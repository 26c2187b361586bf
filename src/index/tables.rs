//! The tables beside a segment. They are read where they are mapped, so opening costs nothing.
//!
//! | Section | Holds |
//! |---|---|
//! | Kinds, heads, rows | An [`Entry`] for each document |
//! | Briefs | [`Row::brief`] of each record and change. Records that are alike share one |
//! | Each [`Inverse`] | Pairs of a key and a document, in order |
//! | Vocabulary | Each whole word on a line of its own, for a regex to look through |

use std::io::{self, Write};

use foldhash::HashMap;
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
    Heads,
    RowStarts,
    Rows,
    Briefs,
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
        let rest = &self.0[self.0.partition_point(|pair| Self::key(pair) < keys.start)..];
        Self(&rest[..rest.len() - Self(rest).from(keys.end).len()])
    }
}

/// What every search reads of a match, side by side, since the time goes to fetching memory.
#[derive(Clone, Copy)]
struct Head(u128);

impl Head {
    fn new(Entry { number, date, .. }: Entry<'_>, brief_start: u32) -> Self {
        Self(u128::from(date) << 64 | u128::from(brief_start) << 32 | u128::from(number))
    }

    fn number(self) -> u32 {
        self.0 as u32
    }

    fn brief_start(self) -> usize {
        (self.0 >> 32) as u32 as usize
    }

    fn date(self) -> u64 {
        (self.0 >> 64) as u64
    }
}

#[derive(Clone)]
pub(super) struct Tables {
    kinds: OwnedBytes,
    heads: OwnedBytes,
    briefs: OwnedBytes,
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
            heads: read(Section::Heads as u32)?,
            briefs: read(Section::Briefs as u32)?,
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
    fn head(&self, doc: DocId) -> Head {
        Head(u128::from_le_bytes(self.heads.as_chunks().0[doc as usize]))
    }

    #[inline]
    pub fn number(&self, doc: DocId) -> u32 {
        self.head(doc).number()
    }

    #[inline]
    pub fn date(&self, doc: DocId) -> u64 {
        self.head(doc).date()
    }

    /// Others follow it.
    #[inline]
    pub fn brief(&self, doc: DocId) -> &[u8] {
        &self.briefs[self.head(doc).brief_start()..]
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
    let starts = write_briefs(entries.clone(), file.for_field(field(Section::Briefs)))?;
    let out = file.for_field(field(Section::Heads));
    let mut heads = entries.clone().zip(starts).map(|(entry, start)| Head::new(entry, start));
    heads.try_for_each(|head| out.write_all(&head.0.to_le_bytes()))?;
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

/// Returns where each document's starts. The few of the records lie together, so they stay cached.
fn write_briefs<'a>(
    entries: impl Iterator<Item = Entry<'a>> + Clone,
    out: &mut impl Write,
) -> io::Result<Vec<u32>> {
    let (mut starts, mut written) = (vec![0; entries.clone().count()], 0);
    let mut known = HashMap::default();
    for kind in [DocKind::Record, DocKind::Change] {
        for (entry, start) in entries.clone().zip(&mut starts).filter(|(it, _)| it.kind == kind) {
            let (brief, next) = (Row::new(entry.row).brief(kind), u32::try_from(written));
            let next = next.map_err(io::Error::other)?;
            *start = known.get(&brief).copied().unwrap_or(next);
            if *start == next {
                out.write_all(&brief)?;
                written += brief.len();
                known.extend((kind == DocKind::Record).then_some((brief, next)));
            }
        }
    }
    Ok(starts)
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
