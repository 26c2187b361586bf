//! One segment of the index: tantivy's reader for it, and the tables beside it.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tantivy::columnar::Column;
use tantivy::postings::TermInfo;
use tantivy::schema::Field;
use tantivy::{BitSet, DocId, InvertedIndexReader, SegmentReader};

use super::facet_rows::FacetRows;
use super::folder::Folder;
use super::groups::{Groups, Slots};
use super::join_table::{JoinTable, day_of, seconds_of};
use super::numbers::{DenseId, DiffNumber, DocAddress, Tier, ValueNumber};
use super::pairs::Pairs;
use super::postings::{Docs, Postings};
use super::row::{DocInfo, DocKind, Row};
use super::schema::{FIELDS, RangeField};
use super::tables::Tables;
use super::text_blocks::TextReader;

pub struct Segment {
    /// The address of its first document.
    pub(super) base: u32,
    pub(super) reader: SegmentReader,
    tables: Tables,
    /// The deleted records of each group's row.
    deleted: OnceLock<Vec<u8>>,
    shared_diffs: OnceLock<Vec<(DiffNumber, DocId)>>,
}

/// A value of a facet. Its text is read only when it is asked for.
#[derive(Clone, Copy)]
pub struct StoredValue<'a> {
    pub number: ValueNumber,
    tables: &'a Tables,
    place: usize,
}

impl<'a> StoredValue<'a> {
    pub fn text(self) -> &'a str {
        str::from_utf8(self.tables.value(self.place)).unwrap_or_default()
    }
}

impl Segment {
    pub(super) fn open(segment: &tantivy::Segment, folder: &Folder, base: u32) -> Result<Self> {
        let (reader, tables) = (SegmentReader::open(segment)?, Tables::open(folder, segment.id())?);
        let (deleted, shared_diffs) = Default::default();
        Ok(Self { base, reader, tables, deleted, shared_diffs })
    }

    /// The number of documents, including deleted ones.
    pub fn len(&self) -> u32 {
        self.reader.max_doc()
    }

    #[inline]
    pub fn is_live(&self, doc: DocId) -> bool {
        self.reader.alive_bitset().is_none_or(|alive| alive.is_alive(doc))
    }

    #[inline]
    pub fn address(&self, doc: DocId) -> DocAddress {
        DocAddress::new(self.base + doc)
    }

    #[inline]
    pub fn live_address(&self, doc: DocId) -> Option<DocAddress> {
        self.is_live(doc).then(|| self.address(doc))
    }

    /// Those of `addresses`, which are in order, that lie in it.
    pub fn docs_among(&self, addresses: &[DocAddress]) -> Docs {
        let place = |doc| addresses.partition_point(|&address| address < self.address(doc));
        let own = &addresses[place(0)..place(self.len())];
        Vec::from_iter(own.iter().map(|address| address.get() - self.base)).into()
    }

    #[inline(always)]
    pub fn kind(&self, doc: DocId) -> DocKind {
        self.tables.kind(doc)
    }

    pub fn info(&self, doc: DocId) -> DocInfo {
        self.tables.info(doc)
    }

    #[inline]
    pub fn date(&self, doc: DocId) -> u64 {
        self.tables.date(doc)
    }

    /// A record has the number of its change. Any other document has its own.
    #[inline]
    pub fn number<N: DenseId>(&self, doc: DocId) -> N {
        N::new(self.tables.number(doc))
    }

    /// A function that gives records that a document stands for. A diff may have more of them in
    /// [`JoinTable::MoreSlots`], and in other segments' [`JoinTable::SlotsByDiff`].
    #[inline]
    pub fn slots(&self) -> impl Fn(DocId) -> Slots {
        self.tables.slots()
    }

    /// The slots of `N` documents in a row. Those past the end have none.
    #[inline]
    pub fn slots_from<const N: usize>(&self, first: DocId) -> [Slots; N] {
        self.tables.slots_from(first)
    }

    /// How many groups it has records of.
    pub fn row_count(&self) -> usize {
        self.pairs(JoinTable::Groups).len()
    }

    /// Its live records, by change.
    pub fn groups(&self) -> Groups<'_> {
        self.tables.groups(self.deleted.get_or_init(|| {
            let records = self.deleted_docs().filter(|&doc| self.kind(doc) == DocKind::Record);
            let mut deleted = Vec::new();
            for slot in records.map(self.slots()) {
                deleted.resize(deleted.len().max(slot.row() + 1), 0);
                deleted[slot.row()] |= slot.records();
            }
            deleted
        }))
    }

    fn deleted_docs(&self) -> impl Iterator<Item = DocId> {
        // Only this type gives 64 documents at a time, and few are deleted.
        let alive = self.reader.alive_bitset().map(|alive| {
            let mut copy = BitSet::with_max_value_and_full(self.len());
            copy.intersect_update(alive.bitset());
            let words = (0..self.len().div_ceil(64)).filter(move |&it| copy.tinyset(it).len() < 64);
            words.flat_map(|word| word * 64..self.len().min(word * 64 + 64))
        });
        alive.into_iter().flatten().filter(|&doc| !self.is_live(doc))
    }

    pub fn facet_rows(&self, tier: Tier) -> FacetRows<'_> {
        self.tables.facet_rows(tier)
    }

    /// Two dates, so that none of its records lies between `date` and the one on that side of it. A side
    /// that has no records gets 0.
    pub fn dates_around(&self, date: u64) -> [u64; 2] {
        let (days, day) = (self.pairs(JoinTable::RecordsByDay), day_of(date));
        let before =
            days.within(0..day + 1).next_back().map(|(it, _)| date.min(*seconds_of(it).end()));
        let after =
            days.within(day..u32::MAX).next().map(|(it, _)| date.max(*seconds_of(it).start()));
        [before, after].map(|date| date.unwrap_or(0))
    }

    /// The number and document of each of its diffs that records of other segments have. `all` are the
    /// segments of its snapshot.
    pub fn shared_diffs(&self, all: &[Self]) -> &[(DiffNumber, DocId)] {
        self.shared_diffs.get_or_init(|| {
            let (own, mut used, mut shared) =
                (self.pairs(JoinTable::Diffs), Vec::new(), Vec::new());
            for uses in all.iter().map(|other| other.pairs(JoinTable::SlotsByDiff)) {
                uses.within(own.keys()).for_each(|(it, _)| used.push(DiffNumber::new(it)));
            }
            used.sort();
            own.join(&used, |number| number.get(), |nth, doc| shared.push((used[nth], doc)));
            shared
        })
    }

    /// A diff and a value have none.
    #[inline(always)]
    pub fn row(&self, doc: DocId) -> Row<'_> {
        Row(self.tables.row(doc))
    }

    /// The text of the facet value whose document is `doc`.
    pub(super) fn value_of_doc(&self, doc: DocId) -> &str {
        str::from_utf8(self.tables.row(doc)).unwrap_or_default()
    }

    /// Its live facet values that have one of `numbers`.
    pub(super) fn values(&self, numbers: Range<u32>) -> impl Iterator<Item = StoredValue<'_>> {
        let table = self.pairs(JoinTable::Values);
        let all = table.places(numbers.clone()).zip(table.within(numbers));
        all.filter(|&(_, (_, doc))| self.is_live(doc)).map(|(place, (number, _))| StoredValue {
            number: ValueNumber::new(number),
            tables: &self.tables,
            place,
        })
    }

    pub fn text_reader(&self) -> TextReader<'_> {
        TextReader::new(self.tables.text_blocks())
    }

    pub fn pairs(&self, table: JoinTable) -> Pairs<'_> {
        self.tables.pairs(table)
    }

    /// The live documents that have one of `keys` in a table of documents, each with its key.
    pub fn live_within(
        &self,
        table: JoinTable,
        keys: Range<u32>,
    ) -> impl DoubleEndedIterator<Item = (u32, DocId)> {
        self.pairs(table).within(keys).filter(|&(_, doc)| self.is_live(doc))
    }

    /// Its whole words, each between two line feeds.
    pub fn vocabulary(&self) -> &[u8] {
        self.tables.vocabulary()
    }

    /// False only if no term of `field` starts with `prefix`. It is much quicker than a look-up.
    pub(super) fn may_have(&self, field: Field, prefix: &[u8]) -> bool {
        self.tables.key_filter().may_have(field, prefix)
    }

    /// The same for the field that has all text.
    pub fn may_have_word(&self, prefix: &[u8]) -> bool {
        self.may_have(FIELDS.words, prefix)
    }

    pub fn terms(&self) -> Result<Arc<InvertedIndexReader>> {
        Ok(self.reader.inverted_index(FIELDS.terms)?)
    }

    pub fn words(&self) -> Result<Arc<InvertedIndexReader>> {
        Ok(self.reader.inverted_index(FIELDS.words)?)
    }

    /// None if no document has it.
    pub fn range_field(&self, range_field: RangeField) -> Result<Option<Column<u64>>> {
        Ok(self.reader.fast_fields().column_opt(range_field.into())?)
    }

    /// How many live documents have `term`.
    pub(super) fn count(&self, postings: &mut Postings<'_>, term: &TermInfo) -> io::Result<usize> {
        let mut count = term.doc_freq as usize;
        if term.doc_freq > self.reader.num_deleted_docs() {
            let deleted = Vec::from_iter(self.deleted_docs()).into();
            postings.each_block(term, Some(&deleted), |docs| count -= docs.len())?;
        } else {
            let deleted = |docs: &[DocId]| docs.iter().filter(|&&it| !self.is_live(it)).count();
            postings.each_block(term, None, |docs| count -= deleted(docs))?;
        }
        Ok(count)
    }

    /// Whether a live document has `term`.
    pub(super) fn has(&self, postings: &mut Postings<'_>, term: &TermInfo) -> io::Result<bool> {
        Ok(term.doc_freq > self.reader.num_deleted_docs() || self.count(postings, term)? > 0)
    }
}
