//! Turns matching documents into matching records. A diff stands for the records that have it, and a
//! change for all of its own.
//!
//! Say that a word is in a pull request's title, and in a diff that its first and third records have:
//!
//! | Document | Gives | Scores of the three records |
//! |---|---|---|
//! | the diff | its slots: a row of its segment, and the mask 101 | 16, none, 16 |
//! | the change | its number, which each segment joins to its rows | 176, 160, 176 |

use anyhow::Result;

use super::candidates::Among;
use super::collector::{Collected, Collector};
use super::searcher::Searcher;
use super::set::{Changes, RECORDS_PER_CHANGE, Scored, Scores, Set};
use crate::index::{
    DenseId, DiffNumber, DocAddress, DocKind, GROUP_SIZE, GroupRow, JoinTable, Segment, Slots,
};

/// What matches a term in one segment, each with its best score.
pub(super) struct MatchingDocs {
    /// By their rows and bits. Some may have been deleted.
    records: Collector,
    changes: Changes,
    /// The sorted numbers of diffs that records of other segments may have.
    diffs: Vec<(DiffNumber, u8)>,
}

impl MatchingDocs {
    /// `docs` are records and changes, and may have been deleted.
    pub fn new(segment: &Segment, docs: &Collected) -> Self {
        let bits = segment.row_count() * GROUP_SIZE;
        let (mut records, mut others) = (Collector::new(bits as u32), Vec::new());
        docs.each(|docs| {
            let slots = segment.slots_within(docs[0].0..docs[docs.len() - 1].0 + 1);
            for &(doc, score) in docs {
                match slots(doc) {
                    Slots::NONE => others.push((doc, score)),
                    slots => records.add_slots(slots, score),
                }
            }
        });
        others.retain(|&(doc, _)| segment.kind(doc) == DocKind::Change && segment.is_live(doc));
        let scored = |(doc, score)| Scored { key: segment.number(doc), score: u16::from(score) };
        let mut changes = Vec::from_iter(others.into_iter().map(scored));
        changes.sort_by_key(Scored::key);
        Self { records, changes, diffs: Vec::new() }
    }

    /// Like [`Self::new`], where `docs` may be diffs too. `all` are the snapshot's segments.
    pub fn with_diffs(all: &[Segment], segment: &Segment, docs: &Collected) -> Self {
        let Self { mut records, changes, mut diffs } = Self::new(segment, docs);
        let more = segment.pairs(JoinTable::MoreSlots);
        docs.join(more, |slots, score| records.add_slots(Slots(slots), score));
        if let Some(cells) = docs.array().map(<[_]>::as_flattened) {
            // Of many diffs, only the few that other segments use are worth listing.
            for &(number, doc) in segment.shared_diffs(all) {
                diffs.extend(cells[doc as usize].checked_sub(1).map(|score| (number, score)));
            }
        } else {
            docs.each(|docs| {
                let own = docs.iter().filter(|&&(doc, _)| segment.kind(doc) == DocKind::Diff);
                diffs.extend(own.map(|&(doc, score)| (segment.number(doc), score)));
            });
            diffs.sort_unstable();
        }
        Self { records, changes, diffs }
    }
}

impl Searcher<'_> {
    /// The records that the matching documents of each segment stand for. A record's score is the best
    /// of its own and its diffs', plus that of its change.
    pub(super) fn records_with(self, found: Vec<MatchingDocs>, among: Among<'_>) -> Result<Set> {
        let (mut records, mut changes, mut diffs) = (Vec::new(), Vec::new(), Vec::new());
        for found in found {
            records.push(found.records);
            changes.extend(found.changes);
            diffs.extend(found.diffs);
        }
        changes.sort_by_key(Scored::key);
        diffs.sort();
        let cost = records.iter().map(Collector::size).sum::<usize>() + diffs.len();
        if cost == 0 {
            return self.records_of(&changes, among);
        }
        let cost = (cost + changes.len()) * RECORDS_PER_CHANGE;
        let sets = self.each_segment_with(records, cost, |mut records, segment| {
            let add = |nth: usize, slots| records.add_slots(Slots(slots), diffs[nth].1);
            segment.pairs(JoinTable::SlotsByDiff).join(&diffs, |(number, _)| number.get(), add);
            let groups = segment.groups();
            let raise = |nth: usize, row: GroupRow| {
                records.raise(row.index, row.records, changes[nth].score as u8);
            };
            groups.join_changes(&changes, Scored::key, raise);

            let mut set = Set(Vec::with_capacity(records.size()));
            let records = records.sorted();
            let mut add = |row: GroupRow, cells: [u8; GROUP_SIZE]| {
                set.push(row.group, Scores(cells.map(u16::from)).only(row.records));
            };
            if let Some((among, runs)) = among.zip(records.array()) {
                groups.join_changes(among.changes(), Scored::key, |_, it| add(it, runs[it.index]));
            } else {
                records.each_run(|index, cells| add(groups.row(index), cells));
            }
            Ok(set)
        })?;
        Ok(Set::union(sets))
    }

    /// All records of `changes`, each with its change's score.
    pub(super) fn records_of(self, changes: &Changes, among: Among<'_>) -> Result<Set> {
        match among {
            Some(among) => Ok(among.set.of_changes(changes)),
            None => self.some_records_of(changes, |row| row.records),
        }
    }

    /// The records of `changes` that `choose` takes from their rows.
    pub(super) fn some_records_of(
        self,
        changes: &Changes,
        choose: impl Fn(GroupRow) -> u8 + Sync,
    ) -> Result<Set> {
        let in_segment = |_, segment: &Segment| {
            let mut set = Set(Vec::with_capacity(segment.row_count().min(changes.len())));
            let add = |nth: usize, row: GroupRow| {
                set.push(row.group, Scores::of(choose(row), changes[nth].score));
            };
            segment.groups().join_changes(changes, Scored::key, add);
            Ok(set)
        };
        self.each_segment(changes.len() * RECORDS_PER_CHANGE, in_segment).map(Set::union)
    }

    pub(super) fn everything(self) -> Result<Set> {
        let sets = self.each_segment(self.index.progress.messages as usize, |_, segment| {
            let mut set = Set(Vec::with_capacity(segment.row_count()));
            segment.groups().all().for_each(|row| set.push(row.group, Scores::of(row.records, 0)));
            Ok(set)
        });
        sets.map(Set::union)
    }

    /// The live documents that have one of `keys` in a table of documents, sorted.
    pub(super) fn look_up<K: DenseId>(
        self,
        table: JoinTable,
        keys: &[Scored<K>],
    ) -> Result<Vec<DocAddress>> {
        let found = self.each_segment(keys.len() * RECORDS_PER_CHANGE, |_, segment| {
            let mut found = Vec::new();
            let add = |_, doc| found.extend(segment.live_address(doc));
            segment.pairs(table).join(keys, |it| it.key.get(), add);
            found.sort_unstable();
            Ok(found)
        })?;
        Ok(found.concat())
    }
}
