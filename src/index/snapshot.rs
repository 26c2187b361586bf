//! One commit of the index, open for reading.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;
use tantivy::schema::Field;
use tantivy::{DocId, Index};

use super::numbers::{Address, ChangeNumber, Dense, FacetColumn, ValueNumber};
use super::postings::each_block;
use super::progress::Progress;
use super::row::{COVERAGE_ID, Row, change_id};
use super::schema::FIELDS;
use super::segment::Segment;
use super::tables::{Inverse, day_of};
use crate::change::{Change, ChangeId, Key};
use crate::coverage::Coverage;
use crate::once::get_or_try;
use crate::sorted;

/// Segments start at multiples of this, so that an address gives its segment by one look-up.
const STRIDE: u32 = 4096;

const DAMAGED: &str = "the index is damaged; run `listlens check`";

pub struct Snapshot {
    pub progress: Progress,
    pub segments: Vec<Segment>,
    /// The place in `segments` of each stride of addresses.
    strides: Vec<u32>,
    pub(super) same_people: OnceLock<SamePeople>,
    coverage: OnceLock<Coverage>,
}

/// The values of the facets of people that are other names for a login.
#[derive(Default)]
pub struct SamePeople {
    /// For each serial, that of the value that it is counted as.
    pub(super) counted_as: Vec<u32>,
    /// For a login that is no value itself, the value that stands in for it.
    pub logins: HashMap<ValueNumber, String>,
}

impl SamePeople {
    /// The serial that `value` is counted under.
    #[inline]
    pub fn counted_as(&self, value: ValueNumber) -> usize {
        self.counted_as.get(value.serial()).map_or(value.serial(), |&serial| serial as usize)
    }
}

impl Snapshot {
    pub(super) fn open(index: &Index, previous: Option<&Self>) -> Result<Self> {
        let metas = index.load_metas()?;
        let progress = Progress::of(&metas)?;
        let (mut segments, mut strides) = (Vec::new(), Vec::new());
        for (nth, meta) in (0..).zip(&metas.segments) {
            let same = previous.and_then(|previous| {
                previous.segments.iter().find(|known| known.reader.segment_id() == meta.id())
            });
            segments.push(Segment::open(index, meta, strides.len() as u32 * STRIDE, same)?);
            strides.extend(std::iter::repeat_n(nth, meta.max_doc().div_ceil(STRIDE) as usize));
        }
        Ok(Self {
            progress,
            segments,
            strides,
            same_people: OnceLock::new(),
            coverage: OnceLock::new(),
        })
    }

    #[inline]
    pub fn locate(&self, address: Address) -> (&Segment, DocId) {
        let segment = &self.segments[self.strides[(address.get() / STRIDE) as usize] as usize];
        (segment, address.get() - segment.base)
    }

    /// The number of the change that is at `address`, or whose record is.
    #[inline]
    pub fn change_number(&self, address: Address) -> ChangeNumber {
        let (segment, doc) = self.locate(address);
        segment.number(doc)
    }

    /// Seconds since 1970, or 0 for no date. A change has that of its latest record.
    #[inline]
    pub fn date(&self, address: Address) -> u64 {
        let (segment, doc) = self.locate(address);
        segment.date(doc)
    }

    /// Of a record or a change.
    #[inline]
    pub fn row(&self, address: Address) -> Row<'_> {
        let (segment, doc) = self.locate(address);
        Row::new(segment.tables.row(doc))
    }

    /// What [`Row::brief`] keeps of it, which is much quicker to reach.
    #[inline]
    pub fn brief(&self, address: Address) -> Row<'_> {
        let (segment, doc) = self.locate(address);
        Row::new(segment.tables.brief(doc))
    }

    /// The live documents that have one of `keys` in a numeric field, each with that key.
    fn with_key(
        &self,
        field: Field,
        keys: impl Iterator<Item = u64>,
    ) -> Result<Vec<(u64, Address)>> {
        /// Fewer look-ups than this are done sooner than another thread wakes.
        const WORTH_SHARING: usize = 200;
        // In order, they walk each dictionary from one end to the other.
        let keys = sorted::in_order(keys.collect());
        let in_segment = |segment: &Segment| {
            let (field, mut found) = (segment.reader.inverted_index(field)?, Vec::new());
            for &key in &keys {
                if let Some(term) = field.terms().get(key.to_be_bytes())? {
                    each_block(&field, &term, |docs| {
                        let live = docs.iter().filter(|&&doc| segment.is_live(doc));
                        found.extend(live.map(|&doc| (key, segment.address(doc))));
                    })?;
                }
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

    /// The numbers of those that the index has, in no order.
    pub fn change_numbers<'a>(
        &self,
        ids: impl Iterator<Item = &'a ChangeId>,
    ) -> Result<Vec<ChangeNumber>> {
        Ok(self
            .with_ids(ids.map(change_id))?
            .map(|(_, segment, doc)| segment.number(doc))
            .collect())
    }

    /// The changes that go by any of `keys`.
    pub fn named(&self, keys: &[Key]) -> Result<Vec<Address>> {
        self.changes_with(FIELDS.names, keys)
    }

    /// The changes that mention any of `keys`.
    pub fn mentioning(&self, keys: &[Key]) -> Result<Vec<Address>> {
        self.changes_with(FIELDS.mentions, keys)
    }

    fn changes_with(&self, field: Field, keys: &[Key]) -> Result<Vec<Address>> {
        let found = self.with_key(field, keys.iter().map(|key| key.0))?;
        Ok(found.into_iter().map(|(_, address)| address).collect())
    }

    pub fn change_at(&self, address: Address) -> Result<Change> {
        let (segment, doc) = self.locate(address);
        Ok(postcard::from_bytes(&segment.stored(doc)?.context(DAMAGED)?)?)
    }

    pub fn change(&self, number: ChangeNumber) -> Result<Change> {
        self.change_at(self.find(Inverse::Changes, number.get()).context(DAMAGED)?)
    }

    pub fn coverage(&self) -> Result<&Coverage> {
        get_or_try(&self.coverage, || match self.with_ids([COVERAGE_ID].into_iter())?.next() {
            Some((_, segment, doc)) => {
                Ok(postcard::from_bytes(&segment.stored(doc)?.context(DAMAGED)?)?)
            }
            None => Ok(Coverage::default()),
        })
    }

    /// A live document that has `key` in a table.
    pub fn find(&self, inverse: Inverse, key: u32) -> Option<Address> {
        self.segments.iter().find_map(|segment| {
            let mut pairs = segment.pairs(inverse).within(key..key + 1).iter();
            pairs.find_map(|(_, doc)| segment.live_address(doc))
        })
    }

    /// The live documents of one table, each with its key.
    pub fn all(&self, inverse: Inverse) -> impl Iterator<Item = (u32, Address)> {
        self.segments.iter().flat_map(move |segment| {
            let live = segment.pairs(inverse).iter().filter(|&(_, doc)| segment.is_live(doc));
            live.map(|(key, doc)| (key, segment.address(doc)))
        })
    }

    pub fn changes(&self) -> impl Iterator<Item = Address> {
        self.all(Inverse::Changes).map(|(_, address)| address)
    }

    /// The seconds of the earliest record, and of the latest up to the day of the second `until`.
    pub fn period(&self, until: u64) -> Option<(u64, u64)> {
        let ends = self.segments.iter().flat_map(|segment| {
            let all = segment.pairs(Inverse::RecordsByDay).within(0..day_of(until) + 1);
            let mut live = all.iter().filter(|&(_, doc)| segment.is_live(doc));
            let days = [live.next(), live.next_back()].into_iter().flatten();
            let records = days.flat_map(move |(day, _)| all.within(day..day + 1).iter());
            records.filter(|&(_, doc)| segment.is_live(doc)).map(|(_, doc)| segment.date(doc))
        });
        ends.map(|date| (date, date)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Every value that a column has ever had.
    pub fn values_in(&self, column: FacetColumn) -> impl Iterator<Item = (ValueNumber, Address)> {
        let keys = column.range().start.get()..column.range().end.get();
        self.segments.iter().flat_map(move |segment| {
            let pairs = segment.pairs(Inverse::Values).within(keys.clone()).iter();
            let live = pairs.filter(|&(_, doc)| segment.is_live(doc));
            live.map(|(number, doc)| (ValueNumber::new(number), segment.address(doc)))
        })
    }

    /// Of a value.
    pub fn text(&self, address: Address) -> &str {
        let (segment, doc) = self.locate(address);
        segment.text(doc)
    }
}
