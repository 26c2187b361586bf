//! One commit of the index, open for reading.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;
use tantivy::schema::Field;
use tantivy::{DocId, Index};

use super::folder::Folder;
use super::groups::Slots;
use super::join_table::{JoinTable, day_of};
use super::numbers::{ChangeNumber, DenseId, DiffNumber, DocAddress, FacetColumn, ValueNumber};
use super::postings::Postings;
use super::progress::Progress;
use super::row::{DocInfo, Row, change_id, record_id};
use super::schema::FIELDS;
use super::segment::{Segment, StoredValue};
use crate::change::{Change, ChangeId, Key};
use crate::coverage::Coverage;
use crate::once::get_or_try;
use crate::record::Record;
use crate::record::diff::FileDiff;
use crate::sorted;

/// Segments start at multiples of this, so that an address gives its segment by one look-up.
const STRIDE: u32 = 4096;

const DAMAGED: &str = "the index is damaged; run `listlens check`";

pub struct Snapshot {
    pub progress: Progress,
    pub segments: Vec<Segment>,
    /// For each stride of addresses, the index of its segment in `segments`.
    strides: Vec<u32>,
    /// These two are worked out when they are first wanted, and kept until the next commit.
    pub(super) same_people: Arc<OnceLock<SamePeople>>,
    coverage: Arc<OnceLock<Coverage>>,
}

/// Maps the names in the author and reviewer facets to logins, so that a person is counted once.
#[derive(Default)]
pub struct SamePeople {
    /// Each value that is counted under another, and that other.
    pub counted_as: Vec<(ValueNumber, ValueNumber)>,
    /// If a login is not a facet value itself, one of its names is shown as that login.
    pub logins: HashMap<ValueNumber, String>,
}

impl Snapshot {
    pub(super) fn open(index: &Index, folder: &Folder, previous: Option<&Self>) -> Result<Self> {
        let metas = index.load_metas()?;
        let progress = Progress::of(&metas)?;
        let (mut placed, mut strides) = (Vec::new(), Vec::new());
        for (nth, meta) in (0..).zip(metas.segments) {
            let base = strides.len() as u32 * STRIDE;
            strides.extend(std::iter::repeat_n(nth, meta.max_doc().div_ceil(STRIDE) as usize));
            placed.push((index.segment(meta), base));
        }
        let open = |(segment, base)| Segment::open(&segment, folder, base);
        // A server's requests wait while it moves to a new commit, so that must not wait for a shared pool.
        let has_own_pool = previous.is_none() && rayon::current_thread_index().is_some();
        let share = if has_own_pool { 1 } else { usize::MAX };
        let segments =
            placed.into_par_iter().with_min_len(share).map(open).collect::<Result<_>>()?;
        let (same_people, coverage) = previous
            .filter(|previous| previous.progress == progress)
            .map(|previous| (Arc::clone(&previous.same_people), Arc::clone(&previous.coverage)))
            .unwrap_or_default();
        Ok(Self { progress, segments, strides, same_people, coverage })
    }

    #[inline(always)]
    pub fn locate(&self, address: DocAddress) -> (&Segment, DocId) {
        let segment = &self.segments[self.strides[(address.get() / STRIDE) as usize] as usize];
        (segment, address.get() - segment.base)
    }

    pub fn info(&self, address: DocAddress) -> DocInfo {
        let (segment, doc) = self.locate(address);
        segment.info(doc)
    }

    /// The number of the change that is at `address`, or whose record is.
    pub fn change_number(&self, address: DocAddress) -> ChangeNumber {
        let (segment, doc) = self.locate(address);
        segment.number(doc)
    }

    /// A diff and a value have none.
    #[inline]
    pub fn row(&self, address: DocAddress) -> Row<'_> {
        let (segment, doc) = self.locate(address);
        segment.row(doc)
    }

    /// The live documents that have one of `keys` in a numeric field, each with that key.
    fn with_key(
        &self,
        field: Field,
        keys: impl Iterator<Item = u64>,
    ) -> Result<Vec<(u64, DocAddress)>> {
        /// Fewer look-ups than this are not worth waking another thread for.
        const WORTH_SHARING: usize = 1000;
        // In order, they walk each dictionary from one end to the other.
        let keys = sorted::in_order(keys.collect());
        let in_segment = |segment: &Segment| {
            let mut found = Vec::new();
            for &key in keys.iter().filter(|key| segment.may_have(field, &key.to_be_bytes())) {
                let field = segment.reader.inverted_index(field)?;
                let Some(term) = field.terms().get(key.to_be_bytes())? else { continue };
                Postings::new(&field).each_block(&term, None, |docs| {
                    let live = docs.iter().filter(|&&doc| segment.is_live(doc));
                    found.extend(live.map(|&doc| (key, segment.address(doc))));
                })?;
            }
            Ok(found)
        };
        let segments = self.segments.par_iter().with_min_len(WORTH_SHARING / keys.len().max(1));
        Ok(segments.map(in_segment).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The documents with these ids, where there are such.
    pub(super) fn with_ids(
        &self,
        ids: impl Iterator<Item = u64>,
    ) -> Result<impl Iterator<Item = (u64, &Segment, DocId)>> {
        Ok(self.with_key(FIELDS.id, ids)?.into_iter().map(|(id, address)| {
            let (segment, doc) = self.locate(address);
            (id, segment, doc)
        }))
    }

    /// The numbers of the changes with these ids, in no order. Unknown ids are skipped.
    pub fn change_numbers<'a>(
        &self,
        ids: impl Iterator<Item = &'a ChangeId>,
    ) -> Result<Vec<ChangeNumber>> {
        let found = self.with_ids(ids.map(change_id))?;
        Ok(found.map(|(_, segment, doc)| segment.number(doc)).collect())
    }

    /// The changes that go by any of `keys`.
    pub fn named(&self, keys: &[Key]) -> Result<Vec<DocAddress>> {
        self.changes_with(FIELDS.names, keys)
    }

    /// The changes that mention any of `keys`.
    pub fn mentioning(&self, keys: &[Key]) -> Result<Vec<DocAddress>> {
        self.changes_with(FIELDS.mentions, keys)
    }

    fn changes_with(&self, field: Field, keys: &[Key]) -> Result<Vec<DocAddress>> {
        let found = self.with_key(field, keys.iter().map(|key| key.0))?;
        Ok(found.into_iter().map(|(_, address)| address).collect())
    }

    pub fn change_at(&self, address: DocAddress) -> Result<Change> {
        self.row(address).facts()
    }

    pub fn change(&self, number: ChangeNumber) -> Result<Change> {
        self.change_at(self.change_address(number)?)
    }

    pub fn change_address(&self, number: ChangeNumber) -> Result<DocAddress> {
        self.find(JoinTable::Changes, number.get())
    }

    pub fn coverage(&self) -> Result<&Coverage> {
        get_or_try(&self.coverage, || {
            let address = self.within(JoinTable::Coverage, 0..1).next();
            address.map_or_else(|| Ok(Coverage::default()), |it| self.row(it).facts())
        })
    }

    /// The live documents that have one of `keys` in a table of documents.
    fn within(&self, table: JoinTable, keys: Range<u32>) -> impl Iterator<Item = DocAddress> {
        self.segments.iter().flat_map(move |segment| {
            segment.live_within(table, keys.clone()).map(|(_, doc)| segment.address(doc))
        })
    }

    fn find(&self, table: JoinTable, number: u32) -> Result<DocAddress> {
        self.within(table, number..number + 1).next().context(DAMAGED)
    }

    /// The diffs of the record at `address`, in the order of its mail. A file of which the mail
    /// gave only the path has no hunks.
    pub fn diffs_of(&self, address: DocAddress) -> impl Iterator<Item = Result<FileDiff>> {
        self.diffs_at(self.diff_addresses(address))
    }

    pub fn diff_addresses(&self, record: DocAddress) -> impl Iterator<Item = Result<DocAddress>> {
        self.row(record).diffs().map(|number| self.find(JoinTable::Diffs, number.get()))
    }

    pub fn diffs_at(
        &self,
        addresses: impl Iterator<Item = Result<DocAddress>>,
    ) -> impl Iterator<Item = Result<FileDiff>> {
        let mut readers = HashMap::default();
        addresses.map(move |address| {
            let (segment, doc) = self.locate(address?);
            let reader = readers.entry(segment.base).or_insert_with(|| segment.text_reader());
            Ok(reader.text(doc)?.to_diff())
        })
    }

    pub fn record_address(&self, record: &Record) -> Result<DocAddress> {
        Ok(self.with_key(FIELDS.id, [record_id(record)].into_iter())?.first().context(DAMAGED)?.1)
    }

    /// The records that have the diff at `address`.
    pub fn records_with_diff(&self, address: DocAddress) -> Vec<DocAddress> {
        let (own, doc) = self.locate(address);
        let (number, mut all) = (own.number::<DiffNumber>(doc).get(), Vec::new());
        let mut add = |segment: &Segment, slots: Slots| {
            let docs = segment.groups().docs(segment.groups().row(slots.row()), slots.records());
            all.extend(docs.map(|doc| segment.address(doc)));
        };
        let first = Some(own.slots()(doc)).filter(|it| it.records() != 0);
        let more = own.pairs(JoinTable::MoreSlots).within(doc..doc + 1).map(|(_, it)| Slots(it));
        first.into_iter().chain(more).for_each(|slots| add(own, slots));
        for other in &self.segments {
            let uses = other.pairs(JoinTable::SlotsByDiff).within(number..number + 1);
            uses.for_each(|(_, slots)| add(other, Slots(slots)));
        }
        all
    }

    pub fn record_count(&self) -> usize {
        let rows = self.segments.iter().flat_map(|segment| segment.groups().all());
        rows.map(|row| row.records.count_ones() as usize).sum()
    }

    pub fn changes(&self) -> impl Iterator<Item = DocAddress> {
        self.within(JoinTable::Changes, 0..u32::MAX)
    }

    /// The dates of the earliest and the latest record. Days after `until` are ignored.
    pub fn period(&self, until: u64) -> Option<(u64, u64)> {
        let ends = self.segments.iter().flat_map(|segment| {
            let within = |days| segment.live_within(JoinTable::RecordsByDay, days);
            let mut live = within(0..day_of(until) + 1);
            let days = [live.next(), live.next_back()].into_iter().flatten();
            days.flat_map(move |(day, _)| within(day..day + 1)).map(|(_, doc)| segment.date(doc))
        });
        ends.map(|date| (date, date)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Every value that a column has ever had.
    pub fn values_in(&self, column: FacetColumn) -> impl Iterator<Item = StoredValue<'_>> {
        let numbers = column.range().start.get()..column.range().end.get();
        self.segments.iter().flat_map(move |segment| segment.values(numbers.clone()))
    }
}
