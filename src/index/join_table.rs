//! The tables of pairs by which a search joins changes, records and diffs, and how they are built.

use strum::{EnumCount, EnumIter};

use super::groups::{GROUP_SIZE, NewGroups};
use super::numbers::DenseId;
use super::row::{DocKind, Entry, Row};

#[derive(Clone, Copy, EnumCount, EnumIter)]
pub enum JoinTable {
    /// A change's number, and a row of `groups.rs`.
    Groups,
    /// A diff's number, and some [`Slots`] whose records have that diff.
    SlotsByDiff,
    /// A day of [`day_of`], and the document of a record of that day.
    RecordsByDay,
    /// The number of a change, a diff or a facet value, and its document.
    Changes,
    Diffs,
    Values,
}

pub fn day_of(date: u64) -> u32 {
    (date / (24 * 60 * 60)) as u32
}

/// Some of the records of one row of `groups.rs`.
pub struct Slots(pub u32);

impl Slots {
    fn only(slot: u32) -> Self {
        let (row, bit) = (slot / GROUP_SIZE as u32, slot % GROUP_SIZE as u32);
        Self(row << GROUP_SIZE | 1 << bit)
    }

    #[inline]
    pub fn row_and_records(self) -> (usize, u8) {
        (self.0 as usize >> GROUP_SIZE, self.0 as u8)
    }
}

impl JoinTable {
    /// Builds this table for a segment. Its documents have `entries`, each with its number or slot.
    pub(super) fn pairs_of<'a>(
        self,
        entries: impl Iterator<Item = (Entry<'a>, u32)>,
        groups: &NewGroups,
    ) -> Vec<u64> {
        if let Self::Groups = self {
            return groups.rows().collect();
        }
        let mut pairs = Vec::new();
        for (doc, (Entry { kind, info, row }, number)) in (0..).zip(entries) {
            let mut add =
                |key: u32, value: u32| pairs.push(u64::from(key) << 32 | u64::from(value));
            match (self, kind) {
                (Self::Changes, DocKind::Change)
                | (Self::Diffs, DocKind::Diff)
                | (Self::Values, DocKind::Value) => add(number, doc),
                (Self::RecordsByDay, DocKind::Record) if info.date != 0 => {
                    add(day_of(info.date), doc)
                }
                (Self::SlotsByDiff, DocKind::Record) => {
                    Row(row).diffs().for_each(|diff| add(diff.get(), Slots::only(number).0))
                }
                _ => {}
            }
        }
        pairs.sort_unstable();
        if let Self::SlotsByDiff = self {
            pairs.dedup_by(|next, kept| {
                let is_same_row = *next >> GROUP_SIZE == *kept >> GROUP_SIZE;
                *kept |= if is_same_row { *next } else { 0 };
                is_same_row
            });
        }
        pairs
    }
}
