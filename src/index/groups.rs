//! Sorts a segment's records by change, in groups of eight, so that a search can treat a group as one
//! bit mask.
//!
//! The records of a change have the ordinals 0, 1, 2 and so on. Its group 0 has the first eight, and
//! bit 0 of a mask stands for the first of those. A segment has a row for each group of which it has
//! a record. Mail comes over days, so several segments may each have a part of one group.

use std::array;

use tantivy::DocId;

use super::column::Column;
use super::numbers::{ChangeNumber, DenseId, GROUP_SIZE, Group};
use super::pairs::Pairs;
use super::row::{DocKind, Entry};

/// Some records of one of a segment's rows: the row's index, above their mask. In the column of slots,
/// the top bit marks a diff's document.
#[derive(Clone, Copy, Default)]
pub struct Slots(pub u32);

impl Slots {
    const DIFF: u32 = 1 << 31;

    #[inline]
    pub fn new(row: usize, records: u8) -> Self {
        Self((row as u32) << GROUP_SIZE | u32::from(records))
    }

    pub(super) fn of_diff(self) -> Self {
        Self(self.0 | Self::DIFF)
    }

    #[inline]
    pub fn is_of_diff(self) -> bool {
        self.0 & Self::DIFF != 0
    }

    #[inline]
    pub fn row(self) -> usize {
        (self.0 & !Self::DIFF) as usize >> GROUP_SIZE
    }

    #[inline]
    pub fn records(self) -> u8 {
        self.0 as u8
    }
}

/// What one segment has of a group.
#[derive(Clone, Copy)]
pub struct GroupRow {
    /// Which of the segment's rows it is.
    pub index: usize,
    pub group: Group,
    pub records: u8,
    /// Those of `records` that name no path, and so have the paths of their change.
    pub pathless: u8,
}

/// The rows of one segment.
#[derive(Clone, Copy)]
pub struct Groups<'a> {
    pub(super) rows: Pairs<'a>,
    pub(super) docs: Column<'a, 32>,
    pub(super) dates: Column<'a, 32>,
    /// For each row, the records to leave out of it. It may be shorter than `rows`.
    pub(super) deleted: &'a [u8],
}

impl Groups<'_> {
    #[inline(always)]
    pub fn row(self, index: usize) -> GroupRow {
        self.decode(index, u64::from_le_bytes(self.rows.all.get(index)))
    }

    #[inline]
    fn decode(self, index: usize, pair: u64) -> GroupRow {
        let (live, [records, pathless, ..]) =
            (!self.deleted.get(index).unwrap_or(&0), pair.to_le_bytes());
        let group = Group::of_pair(pair);
        GroupRow { index, group, records: records & live, pathless: pathless & live }
    }

    pub fn all(self) -> impl Iterator<Item = GroupRow> {
        let pairs = self.rows.all.iter().map(u64::from_le_bytes);
        pairs.enumerate().map(move |(index, pair)| self.decode(index, pair))
    }

    /// Calls `visit` with the index of each of `items`, which are in order, and its group's row.
    #[inline]
    pub fn join<T>(
        self,
        items: &[T],
        group: impl Fn(&T) -> Group,
        mut visit: impl FnMut(usize, GroupRow),
    ) {
        let visit = |item, index, pair| visit(item, self.decode(index, pair));
        self.rows.join_groups(items, group, visit);
    }

    /// Like [`Self::join`], with every row of each item's change.
    #[inline]
    pub fn join_changes<T>(
        self,
        items: &[T],
        change: impl Fn(&T) -> ChangeNumber,
        mut visit: impl FnMut(usize, GroupRow),
    ) {
        let visit = |item, index, pair| visit(item, self.decode(index, pair));
        self.rows.merge(items, |it| change(it).get().into(), u32::BITS, visit);
    }

    /// The documents of those of a row's records that are in `mask`.
    pub fn docs(self, row: GroupRow, mask: u8) -> impl Iterator<Item = DocId> {
        let docs = from_bytes(self.docs.get(row.index)).into_iter().enumerate();
        docs.filter(move |(bit, _)| row.records & mask & 1 << bit != 0).map(|(_, doc)| doc)
    }

    pub fn doc(self, row: GroupRow, bit: usize) -> DocId {
        from_bytes(self.docs.get(row.index))[bit]
    }

    /// The dates of a row's records, by their bits. A date after 2106 is cut to that year.
    #[inline]
    pub fn dates(self, row: GroupRow) -> [u32; GROUP_SIZE] {
        from_bytes(self.dates.get(row.index))
    }
}

#[inline]
fn from_bytes(bytes: [u8; 32]) -> [u32; GROUP_SIZE] {
    array::from_fn(|bit| u32::from_le_bytes(bytes.as_chunks().0[bit]))
}

/// The records of a segment that is being written, in the order of their rows.
pub(super) struct NewGroups(Vec<Placed>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Placed {
    group: Group,
    bit: u8,
    is_pathless: bool,
    doc: DocId,
    date: u32,
}

impl NewGroups {
    pub fn of<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Self {
        let records = (0..).zip(entries).filter(|(_, entry)| entry.kind == DocKind::Record);
        let mut records = Vec::from_iter(records.map(|(doc, Entry { info, .. })| Placed {
            group: Group::new(info.number(), (info.ordinal as usize / GROUP_SIZE) as u16),
            bit: (info.ordinal as usize % GROUP_SIZE) as u8,
            is_pathless: info.is_pathless,
            doc,
            date: info.date.try_into().unwrap_or(u32::MAX),
        }));
        records.sort_unstable();
        Self(records)
    }

    fn each(&self) -> impl Iterator<Item = (usize, &[Placed])> {
        self.0.chunk_by(|a, b| a.group == b.group).enumerate()
    }

    /// Each record's document, with its slot.
    pub fn slots(&self) -> impl Iterator<Item = (DocId, Slots)> {
        self.each().flat_map(|(index, records)| {
            records.iter().map(move |it| (it.doc, Slots::new(index, 1 << it.bit)))
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = (u32, u32)> {
        self.each().map(|(_, all)| {
            let records = all.iter().map(|it| 1 << it.bit).sum();
            let pathless = all.iter().map(|it| u8::from(it.is_pathless) << it.bit).sum();
            all[0].group.pair(u16::from_le_bytes([records, pathless]))
        })
    }

    pub fn docs(&self) -> impl Iterator<Item = [u8; 32]> {
        self.column(|record| record.doc)
    }

    pub fn dates(&self) -> impl Iterator<Item = [u8; 32]> {
        self.column(|record| record.date)
    }

    fn column(&self, value: fn(&Placed) -> u32) -> impl Iterator<Item = [u8; 32]> {
        self.each().map(move |(_, records)| {
            let mut bytes = [0; 32];
            for record in records {
                bytes.as_chunks_mut().0[usize::from(record.bit)] = value(record).to_le_bytes();
            }
            bytes
        })
    }
}
