//! The file of tables beside each segment. It is read where it is mapped, a block at a time.
//!
//! | Table | Holds |
//! |---|---|
//! | Text, text ends | Each document's text, compressed: see `text_blocks.rs` |
//! | Kinds, numbers, dates, row starts, rows | An [`Entry`] for each document. A change's row holds all its facts |
//! | Slots | For each document, records that it stands for: see `join_table.rs` |
//! | Group docs, group dates | The document and the date of each record of each row: see `groups.rs` |
//! | Value starts, values | The text of each facet value again, in the order of their numbers, since many are read together |
//! | Vocabulary | Each whole word on a line of its own, for a regex to look through |
//! | Key filters | Which terms the segment may have: see `key_filter.rs` |
//! | Lanes and facet rows of each [`Tier`] | The facet values of its changes: see `facet_rows.rs` |
//! | Each [`JoinTable`], and the groups of each tier's rows | Pairs of a key and a value, in order |
//! | Block ends of each of those | The last pair of each block |
//!
//! Each table starts at a multiple of 64 bytes. The file ends with the offsets at which they end.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use strum::{EnumCount, IntoEnumIterator};
use tantivy::directory::footer::Footer;
use tantivy::directory::{FileSlice, TerminatingWrite, WritePtr};
use tantivy::index::SegmentId;
use tantivy::schema::Field;
use tantivy::termdict::TermDictionary;
use tantivy::{DocId, HasLen};

use super::checksum::CheckedFile;
use super::column::Column;
use super::facet_rows::{FacetList, FacetRows, NewFacetRows};
use super::folder::Folder;
use super::groups::{Groups, NewGroups, Slots};
use super::join_table::{JoinTable, NewJoins};
use super::key_filter::KeyFilter;
use super::numbers::{GROUP_SIZE, Tier};
use super::pairs::{self, BLOCK_PAIRS, Pairs};
use super::row::{DocInfo, DocKind, Entry};
use super::schema::FIELDS;
use super::text_blocks::{BlockEnd, TextBlocks};
use crate::words::{self, TermKey};

pub(super) const EXTENSION: &str = "tables";
/// A cache line.
const ALIGNMENT: usize = 64;

/// In the order of the file. Those of which there are several follow.
#[derive(Clone, Copy, EnumCount)]
enum Table {
    Text,
    TextEnds,
    Kinds,
    Numbers,
    Dates,
    RowStarts,
    Rows,
    Slots,
    GroupDocs,
    GroupDates,
    ValueStarts,
    Values,
    Vocabulary,
    PartFilter,
    KeyFilter,
}

const FIRST_PAIRS: usize = Table::COUNT + 2 * Tier::COUNT;
const PAIR_TABLES: usize = JoinTable::COUNT + Tier::COUNT;
const TABLES: usize = FIRST_PAIRS + 2 * PAIR_TABLES;

pub(super) struct Tables {
    file: Arc<CheckedFile>,
    ranges: [Range<usize>; TABLES],
}

impl Tables {
    pub fn open(folder: &Folder, segment: SegmentId) -> tantivy::Result<Self> {
        let name = Path::new(&segment.uuid_string()).with_extension(EXTENSION);
        let file = folder.open_checked(&name)?;
        let (_, content) = Footer::extract_footer(FileSlice::new(file.clone()))?;
        let (ends, mut end) = (content.slice_from_end(TABLES * 8).read_bytes()?, 0_usize);
        let ranges = std::array::from_fn(|nth| {
            let start = end.next_multiple_of(ALIGNMENT);
            end = u64::from_le_bytes(ends.as_chunks().0[nth]) as usize;
            start..end
        });
        Ok(Self { file, ranges })
    }

    pub fn verify_whole(&self) -> io::Result<()> {
        self.file.verify(0..self.file.len()).map_err(io::Error::other)
    }

    #[inline]
    fn column<const WIDTH: usize>(&self, table: Table) -> Column<'_, WIDTH> {
        self.nth_column(table as usize)
    }

    #[inline]
    fn nth_column<const WIDTH: usize>(&self, nth: usize) -> Column<'_, WIDTH> {
        Column::new(&self.file, &self.ranges[nth])
    }

    #[inline(always)]
    pub fn kind(&self, doc: DocId) -> DocKind {
        let [kind] = self.column(Table::Kinds).get(doc as usize);
        DocKind::from_repr(kind).unwrap_or(DocKind::Value)
    }

    #[inline]
    pub fn number(&self, doc: DocId) -> u32 {
        u32::from_le_bytes(self.column(Table::Numbers).get(doc as usize))
    }

    /// A function that gives the slots of a document.
    #[inline]
    pub fn slots(&self) -> impl Fn(DocId) -> Slots {
        let column = self.column(Table::Slots);
        #[inline(always)]
        move |doc| Slots(u32::from_le_bytes(column.get(doc as usize)))
    }

    #[inline]
    pub fn slots_from<const N: usize>(&self, first: DocId) -> [Slots; N] {
        let (column, first) = (self.column::<4>(Table::Slots), first as usize);
        let words = column.part(first..column.len.min(first + N)).bytes().as_chunks().0;
        let slots = |word| Slots(u32::from_le_bytes(word));
        match words.first_chunk() {
            Some(words) => words.map(slots),
            None => {
                std::array::from_fn(|nth| words.get(nth).copied().map(slots).unwrap_or_default())
            }
        }
    }

    #[inline]
    pub fn date(&self, doc: DocId) -> u64 {
        u64::from_le_bytes(self.column(Table::Dates).get(doc as usize))
    }

    pub fn info(&self, doc: DocId) -> DocInfo {
        let (number, date) = (self.number(doc), self.date(doc));
        if self.kind(doc) != DocKind::Record {
            return DocInfo { number, date, ..DocInfo::default() };
        }
        let slot = self.slots()(doc);
        let row = self.groups(&[]).row(slot.row());
        let ordinal = (row.group.nth() * GROUP_SIZE) as u32 + slot.records().trailing_zeros();
        DocInfo { number, ordinal, is_pathless: row.pathless & slot.records() != 0, date }
    }

    pub fn groups<'a>(&'a self, deleted: &'a [u8]) -> Groups<'a> {
        let (docs, dates) = (self.column(Table::GroupDocs), self.column(Table::GroupDates));
        Groups { rows: self.pairs(JoinTable::Groups), docs, dates, deleted }
    }

    #[inline(always)]
    pub fn row(&self, doc: DocId) -> &[u8] {
        self.nth_slice(Table::RowStarts, Table::Rows, doc as usize)
    }

    /// The text of the value that has the place `nth` in [`JoinTable::Values`].
    pub fn value(&self, nth: usize) -> &[u8] {
        self.nth_slice(Table::ValueStarts, Table::Values, nth)
    }

    #[inline(always)]
    fn nth_slice(&self, starts: Table, bytes: Table, nth: usize) -> &[u8] {
        let starts = self.column(starts);
        let start = |nth| u32::from_le_bytes(starts.get(nth)) as usize;
        self.column::<1>(bytes).part(start(nth)..start(nth + 1)).bytes()
    }

    pub fn entry(&self, doc: DocId) -> Entry<'_> {
        Entry { kind: self.kind(doc), info: self.info(doc), row: self.row(doc) }
    }

    pub fn pairs(&self, table: JoinTable) -> Pairs<'_> {
        self.nth_pairs(table as usize)
    }

    fn nth_pairs(&self, nth: usize) -> Pairs<'_> {
        let column = |first| self.nth_column(first + nth);
        Pairs { all: column(FIRST_PAIRS), block_ends: column(FIRST_PAIRS + PAIR_TABLES) }
    }

    pub fn facet_rows(&self, tier: Tier) -> FacetRows<'_> {
        let first = Table::COUNT + 2 * tier as usize;
        let (lanes, rows) = (self.nth_column(first), self.nth_column(first + 1));
        FacetRows { groups: self.nth_pairs(JoinTable::COUNT + tier as usize), rows, lanes }
    }

    pub fn vocabulary(&self) -> &[u8] {
        self.column::<1>(Table::Vocabulary).bytes()
    }

    pub fn key_filter(&self) -> KeyFilter<'_> {
        KeyFilter { parts: self.column(Table::PartFilter), others: self.column(Table::KeyFilter) }
    }

    pub fn text_blocks(&self) -> TextBlocks<'_> {
        TextBlocks { packed: self.column(Table::Text), ends: self.column(Table::TextEnds) }
    }
}

/// Writes the tables one after another, so that only one is in memory at a time.
pub(super) struct TablesWriter {
    out: WritePtr,
    written: usize,
    ends: Vec<u64>,
}

impl TablesWriter {
    /// The compressed text is to be written to it first.
    pub fn new(out: WritePtr) -> Self {
        Self { out, written: 0, ends: Vec::new() }
    }

    pub fn finish<'a>(
        mut self,
        text_ends: &[BlockEnd],
        entries: impl Iterator<Item = Entry<'a>> + Clone,
        mut facets: impl FnMut(Tier) -> Vec<FacetList>,
        dictionaries: &[(Field, TermDictionary)],
    ) -> io::Result<()> {
        self.end_table()?;
        self.write_table(text_ends.iter().map(|end| end.encode()))?;
        self.write_table(entries.clone().map(|entry| [entry.kind as u8]))?;
        self.write_table(entries.clone().map(|entry| entry.info.number.to_le_bytes()))?;
        self.write_table(entries.clone().map(|entry| entry.info.date.to_le_bytes()))?;
        self.write_slices(entries.clone().map(|entry| entry.row))?;
        let groups = NewGroups::of(entries.clone());
        let joins = NewJoins::of(entries.clone(), &groups);
        self.write_table(joins.slots.iter().map(|slots| slots.0.to_le_bytes()))?;
        self.write_table(groups.docs())?;
        self.write_table(groups.dates())?;
        drop((groups, joins.slots));
        let mut values = Vec::from_iter(entries.filter(|entry| entry.kind == DocKind::Value));
        values.sort_by_key(|value| value.info.number);
        self.write_slices(values.iter().map(|value| value.row))?;
        let words = dictionaries.iter().find(|(field, _)| *field == FIELDS.words);
        self.write_vocabulary(words.map_or(&TermDictionary::empty(), |(_, words)| words))?;
        for filter in KeyFilter::build(dictionaries)? {
            self.write_table(filter.into_iter().map(u64::to_le_bytes))?;
        }
        let mut pair_tables = Vec::from(joins.tables);
        for tier in Tier::iter() {
            let NewFacetRows { groups, rows, lanes } = NewFacetRows::of(facets(tier));
            self.write_table(lanes.into_iter().map(u32::to_le_bytes))?;
            self.write_table(rows.into_iter())?;
            pair_tables.push(groups);
        }
        for pairs in &pair_tables {
            self.write_table(pairs.iter().map(pairs::encode))?;
        }
        for pairs in &pair_tables {
            self.write_table(pairs.chunks(BLOCK_PAIRS).flat_map(<[_]>::last).map(pairs::encode))?;
        }
        self.ends.iter().try_for_each(|end| self.out.write_all(&end.to_le_bytes()))?;
        self.out.terminate()
    }

    fn write_table(&mut self, mut items: impl Iterator<Item: AsRef<[u8]>>) -> io::Result<()> {
        items.try_for_each(|item| self.write_all(item.as_ref()))?;
        self.end_table()
    }

    /// Writes a table of where each of `slices` starts and the last ends, and then a table of their bytes.
    fn write_slices<'a>(
        &mut self,
        slices: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> io::Result<()> {
        let mut start = 0;
        for length in [0].into_iter().chain(slices.clone().map(<[u8]>::len)) {
            start += length;
            self.write_all(&u32::try_from(start).map_err(io::Error::other)?.to_le_bytes())?;
        }
        self.end_table()?;
        self.write_table(slices)
    }

    fn write_vocabulary(&mut self, words: &TermDictionary) -> io::Result<()> {
        let mut terms = words.range().ge(words::Section::Wholes.key("", true)).into_stream()?;
        let mut last = Vec::new();
        self.write_all(b"\n")?;
        while terms.advance() {
            if let Some(term) = TermKey::parse(terms.key()).filter(|term| term.text != last) {
                term.text.clone_into(&mut last);
                self.write_all(term.text)?;
                self.write_all(b"\n")?;
            }
        }
        self.end_table()
    }

    fn end_table(&mut self) -> io::Result<()> {
        self.ends.push(self.written as u64);
        self.write_all(&[0; ALIGNMENT][..self.written.next_multiple_of(ALIGNMENT) - self.written])
    }
}

impl Write for TablesWriter {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes)?;
        self.written += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
