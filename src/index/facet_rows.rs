//! Stores the facet values of a segment's changes, in the order in which a count reads them.
//!
//! Each group of a change (see `groups.rs`) has a row of one cache line in each tier that it has values in. A few values are
//! on most changes, so the segment's commonest each get a *lane*: a byte of every row, which is the mask
//! of the records that have the value. The others are *entries*, and those that do not fit in the row
//! go in further rows of the same group.
//!
//! ```text
//! 32 lanes, the change's document, 7 entries
//! ```

use std::array;
use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tantivy::DocId;

use super::column::Column;
use super::numbers::{GROUP_SIZE, Group, ValueNumber};
use super::pairs::Pairs;

pub const LANES: usize = 32;
pub const ENTRIES_PER_ROW: usize = 7;
pub(super) const ROW_BYTES: usize = LANES + 4 * (1 + ENTRIES_PER_ROW);

/// A value's serial, above the mask of the records that have it. The top bit marks a person.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FacetEntry(u32);

impl FacetEntry {
    const PERSON: u32 = 1 << 31;

    pub(super) fn new(value: ValueNumber, records: u8) -> Self {
        let person = if value.column().is_of_people() { Self::PERSON } else { 0 };
        Self(Self::of_serial(value.serial(), records).0 | person)
    }

    fn of_serial(serial: usize, records: u8) -> Self {
        Self((serial as u32) << GROUP_SIZE | u32::from(records))
    }

    #[inline]
    pub fn serial(self) -> usize {
        (self.0 & !Self::PERSON) as usize >> GROUP_SIZE
    }

    #[inline]
    pub fn records(self) -> u8 {
        self.0 as u8
    }

    /// Keeps only those of its records that are in `mask`.
    #[inline]
    pub fn within(self, mask: u8) -> Self {
        Self(self.0 & !u32::from(!mask))
    }

    /// Two names may turn out to be one person, who must count once. Lanes are counted each on its own.
    fn may_have_lane(self) -> bool {
        self.0 & Self::PERSON == 0
    }
}

#[derive(Clone, Copy)]
pub struct FacetRow<'a>(&'a [u8; ROW_BYTES]);

impl FacetRow<'_> {
    #[inline]
    pub fn lanes(self) -> [u8; LANES] {
        array::from_fn(|lane| self.0[lane])
    }

    #[inline]
    pub fn doc(self) -> DocId {
        self.word(0)
    }

    /// An unused one has no records.
    #[inline]
    pub fn entries(self) -> [FacetEntry; ENTRIES_PER_ROW] {
        array::from_fn(|nth| FacetEntry(self.word(1 + nth)))
    }

    #[inline]
    fn word(self, nth: usize) -> u32 {
        u32::from_le_bytes(self.0[LANES..].as_chunks().0[nth])
    }
}

/// The rows of one tier of one segment. Those of deleted changes are included.
#[derive(Clone, Copy)]
pub struct FacetRows<'a> {
    /// The group of each row.
    pub(super) groups: Pairs<'a>,
    pub(super) rows: Column<'a, ROW_BYTES>,
    pub(super) lanes: Column<'a, 4>,
}

impl<'a> FacetRows<'a> {
    /// Calls `visit` with the index of each of `items`, which are in order, and each row of its group.
    #[inline]
    pub fn join<T>(
        self,
        items: &[T],
        group: impl Fn(&T) -> Group,
        mut visit: impl FnMut(usize, FacetRow<'a>),
    ) {
        self.groups.join_groups(items, group, |item, place, _| visit(item, self.row(place)));
    }

    #[inline(always)]
    fn row(self, place: usize) -> FacetRow<'a> {
        FacetRow(&self.rows.part(place..place + 1).bytes().as_chunks().0[0])
    }

    /// The serial of each lane's value.
    pub fn lane_serials(self) -> impl Iterator<Item = usize> {
        self.lanes.iter().map(|serial| u32::from_le_bytes(serial) as usize)
    }

    /// What was written, so that a merge can write it again.
    pub(super) fn lists(self) -> impl Iterator<Item = FacetList> {
        let serials = Vec::from_iter(self.lane_serials());
        self.groups.all.iter().enumerate().map(move |(place, pair)| {
            let row = self.row(place);
            let lanes = serials.iter().zip(row.lanes());
            let lanes = lanes.map(|(&serial, records)| FacetEntry::of_serial(serial, records));
            let entries = lanes.chain(row.entries()).filter(|it| it.records() != 0).collect();
            FacetList { group: Group::of_pair(u64::from_le_bytes(pair)), doc: row.doc(), entries }
        })
    }
}

/// Some or all of the values that one group has in one tier.
#[derive(Clone, Debug)]
pub(super) struct FacetList {
    pub group: Group,
    pub doc: DocId,
    pub entries: Vec<FacetEntry>,
}

/// The rows of one tier of a segment that is being written.
pub(super) struct NewFacetRows {
    pub groups: Vec<(u32, u32)>,
    pub rows: Vec<[u8; ROW_BYTES]>,
    pub lanes: Vec<u32>,
}

impl NewFacetRows {
    pub fn of(mut lists: Vec<FacetList>) -> Self {
        lists.sort_by_key(|list| (list.group, list.doc));
        let lanes = commonest(&lists);
        let lane_of = HashMap::from_iter(lanes.iter().map(|&it| it as usize).zip(0..LANES));
        let mut new = Self { groups: Vec::new(), rows: Vec::new(), lanes };
        for lists in lists.chunk_by(|a, b| (a.group, a.doc) == (b.group, b.doc)) {
            let (mut masks, mut others) = ([0; LANES], Vec::new());
            for entry in lists.iter().flat_map(|list| &list.entries) {
                match lane_of.get(&entry.serial()) {
                    Some(&lane) => masks[lane] = entry.records(),
                    None => others.push(entry.0),
                }
            }
            let mut others = others.chunks(ENTRIES_PER_ROW);
            new.add(&lists[0], masks, others.next().unwrap_or_default());
            others.for_each(|entries| new.add(&lists[0], [0; LANES], entries));
        }
        new
    }

    fn add(&mut self, list: &FacetList, lanes: [u8; LANES], entries: &[u32]) {
        let words = [&list.doc].into_iter().chain(entries).flat_map(|word| word.to_le_bytes());
        let mut bytes = lanes.into_iter().chain(words);
        self.rows.push(array::from_fn(|_| bytes.next().unwrap_or(0)));
        self.groups.push(list.group.pair(0));
    }
}

/// The serials of the values that get lanes.
fn commonest(lists: &[FacetList]) -> Vec<u32> {
    let mut counts = HashMap::<u32, u32>::default();
    for entry in lists.iter().flat_map(|list| &list.entries).filter(|it| it.may_have_lane()) {
        *counts.entry(entry.serial() as u32).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by_key(|&(serial, count)| (Reverse(count), serial));
    counts.into_iter().take(LANES).map(|(serial, _)| serial).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;
    use crate::index::checksum::CheckedFile;
    use crate::index::numbers::{ChangeNumber, DenseId, FacetColumn};
    use crate::index::pairs::{self, BLOCK_PAIRS};
    use crate::query::Facet;

    /// Every third value is a person.
    fn entry(serial: u32, records: u8) -> FacetEntry {
        let facet = if serial.is_multiple_of(3) { Facet::Reviewer } else { Facet::Tag };
        FacetEntry::new(ValueNumber::of(FacetColumn::of(facet), serial), records)
    }

    fn contents(lists: impl Iterator<Item = FacetList>) -> BTreeSet<(Group, DocId, u32)> {
        lists
            .flat_map(|it| it.entries.into_iter().map(move |entry| (it.group, it.doc, entry.0)))
            .collect()
    }

    fn lists() -> impl Strategy<Value = Vec<FacetList>> {
        let entries = prop::collection::btree_map(0..100_u32, 1..=u8::MAX, 1..60);
        let list = |((change, nth), entries): (_, BTreeMap<_, _>)| FacetList {
            group: Group::new(ChangeNumber::new(change), nth),
            doc: 100 - change,
            entries: entries.into_iter().map(|(serial, records)| entry(serial, records)).collect(),
        };
        let groups = prop::collection::btree_map((0..20_u32, 0..3_u16), entries, 0..30);
        groups.prop_map(move |groups| groups.into_iter().rev().map(list).collect())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn rows_read_as_they_were_written_and_no_person_has_a_lane(lists in lists()) {
            let new = NewFacetRows::of(lists.clone());
            let ends = new.groups.chunks(BLOCK_PAIRS).flat_map(<[_]>::last);
            let [all, block_ends, rows, lanes] = [
                Vec::from_iter(new.groups.iter().flat_map(pairs::encode)),
                Vec::from_iter(ends.flat_map(pairs::encode)),
                new.rows.concat(),
                Vec::from_iter(new.lanes.iter().flat_map(|it| it.to_le_bytes())),
            ].map(|bytes| CheckedFile::of(&bytes));
            let groups = Pairs { all: Column::whole(&all), block_ends: Column::whole(&block_ends) };
            let table = FacetRows { groups, rows: Column::whole(&rows), lanes: Column::whole(&lanes) };
            prop_assert!(table.lane_serials().all(|serial| !serial.is_multiple_of(3)));
            prop_assert_eq!(contents(table.lists()), contents(lists.into_iter()));
        }
    }
}
