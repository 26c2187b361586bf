//! Builds the tables by which a search joins changes, records and diffs.

use std::ops::RangeInclusive;

use strum::EnumCount;

use super::groups::{NewGroups, Slots};
use super::numbers::{DenseId, GROUP_SIZE};
use super::row::{DocKind, Entry, Row};

#[derive(Clone, Copy, EnumCount)]
pub enum JoinTable {
    /// A change's number, and a row of `groups.rs`.
    Groups,
    /// A diff's document, and [`Slots`] that have it, besides those in the column of slots.
    MoreSlots,
    /// The number of a diff that is in another segment, and [`Slots`] here that have it.
    SlotsByDiff,
    /// A day of [`day_of`], and the document of a record of that day.
    RecordsByDay,
    /// The number of a change, a diff or a facet value, and its document.
    Changes,
    Diffs,
    Values,
    /// The coverage's document, under the key 0.
    Coverage,
}

const DAY: u64 = 24 * 60 * 60;

pub fn day_of(date: u64) -> u32 {
    (date / DAY) as u32
}

pub fn seconds_of(day: u32) -> RangeInclusive<u64> {
    u64::from(day) * DAY..=u64::from(day) * DAY + DAY - 1
}

/// The joins of a segment that is being written.
pub(super) struct NewJoins {
    /// For each document, records that it stands for: a record itself, or some that have a diff.
    pub slots: Vec<Slots>,
    pub tables: [Vec<(u32, u32)>; JoinTable::COUNT],
}

impl NewJoins {
    pub fn of<'a>(entries: impl Iterator<Item = Entry<'a>> + Clone, groups: &NewGroups) -> Self {
        let slots = vec![Slots::default(); entries.clone().count()];
        let mut joins = Self { slots, tables: Default::default() };
        groups.slots().for_each(|(doc, slots)| joins.slots[doc as usize] = slots);
        joins.tables[JoinTable::Groups as usize].extend(groups.rows());
        let mut uses = Vec::new();
        for (doc, Entry { kind, info, row }) in (0..).zip(entries) {
            match kind {
                DocKind::Change => joins.add(JoinTable::Changes, info.number, doc),
                DocKind::Diff => {
                    joins.add(JoinTable::Diffs, info.number, doc);
                    joins.slots[doc as usize] = Slots::default().of_diff();
                }
                DocKind::Value => joins.add(JoinTable::Values, info.number, doc),
                DocKind::Coverage => joins.add(JoinTable::Coverage, 0, doc),
                DocKind::Record => {
                    uses.extend(Row(row).diffs().map(|it| (it.get(), joins.slots[doc as usize].0)));
                    if info.date != 0 {
                        joins.add(JoinTable::RecordsByDay, day_of(info.date), doc);
                    }
                }
            }
        }
        joins.add_uses(uses);
        joins.tables.iter_mut().for_each(|table| table.sort_unstable());
        joins
    }

    fn add(&mut self, table: JoinTable, key: u32, value: u32) {
        self.tables[table as usize].push((key, value));
    }

    /// Each of `uses` is the number of a diff, and the slot of a record that has it.
    fn add_uses(&mut self, mut uses: Vec<(u32, u32)>) {
        uses.sort_unstable();
        self.tables[JoinTable::Diffs as usize].sort_unstable();
        for uses in uses.chunk_by(|a, b| (a.0, a.1 >> GROUP_SIZE) == (b.0, b.1 >> GROUP_SIZE)) {
            let (diff, slots) = (uses[0].0, uses.iter().fold(0, |all, (_, slot)| all | slot));
            let own = &self.tables[JoinTable::Diffs as usize];
            match own.binary_search_by_key(&diff, |&(number, _)| number).map(|at| own[at].1) {
                Ok(doc) if self.slots[doc as usize].records() == 0 => {
                    self.slots[doc as usize] = Slots(slots).of_diff();
                }
                Ok(doc) => self.add(JoinTable::MoreSlots, doc, slots),
                Err(_) => self.add(JoinTable::SlotsByDiff, diff, slots),
            }
        }
    }
}
