//! Turns matching documents into matching records. A diff stands for the records that have it, and a
//! change for all of its own.

use anyhow::Result;

use super::candidates::{Among, Candidates};
use super::collector::{Collected, Collector};
use super::searcher::Searcher;
use super::set::{Changes, RECORDS_PER_CHANGE, Scored, Scores, Set};
use crate::index::{
    ChangeNumber, DenseId, DocAddress, DocKind, GROUP_SIZE, GroupRow, JoinTable, Segment, Slots,
};

/// The documents of one segment that match a term, by kind, each with its best score.
pub(super) struct MatchingDocs {
    /// By their slots. Some may have been deleted.
    records: Collector,
    changes: Changes,
    /// By their numbers.
    diffs: Option<Collected>,
}

impl MatchingDocs {
    /// `find` adds the documents to a collector. They may have been deleted.
    pub fn in_segment(
        segment: &Segment,
        find: impl FnOnce(&mut Collector) -> Result<()>,
    ) -> Result<Self> {
        let mut docs = Collector::new(0..segment.len());
        find(&mut docs)?;
        let slots = segment.pairs(JoinTable::Groups).len() * GROUP_SIZE;
        let (mut records, mut changes, mut diffs) =
            (Collector::new(0..slots as u32), Vec::new(), None);
        let (new_diffs, number) =
            (|| Collector::new(segment.pairs(JoinTable::Diffs).keys()), segment.numbers());
        docs.sorted().each(|doc, score| match segment.kind(doc) {
            DocKind::Record => records.add(number(doc), score),
            DocKind::Diff => diffs.get_or_insert_with(new_diffs).add(number(doc), score),
            _ if !segment.is_live(doc) => {}
            _ => changes.push(Scored { key: ChangeNumber::new(number(doc)), score: score.into() }),
        });
        changes.sort_unstable_by_key(|change| change.key);
        Ok(Self { records, changes, diffs: diffs.map(Collector::sorted) })
    }
}

impl Searcher<'_> {
    /// The records that the matching documents of each segment stand for. A record's score is the best
    /// of its own and its diffs', plus that of its change.
    pub(super) fn records_with(self, found: Vec<MatchingDocs>, among: Among<'_>) -> Result<Set> {
        let (mut records, mut changes, mut diffs, mut cost) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for found in found {
            cost += found.records.size() + found.diffs.as_ref().map_or(0, Collected::size);
            records.push(found.records);
            changes.extend(found.changes);
            diffs.extend(found.diffs);
        }
        changes.sort_by_key(|change| change.key);
        if cost == 0 {
            return self.records_of(&changes, among);
        }
        let cost = (cost + changes.len()) * RECORDS_PER_CHANGE;
        let sets = self.each_segment_with(records, cost, |mut records, segment| {
            for diffs in &diffs {
                diffs.join(segment.pairs(JoinTable::SlotsByDiff), |slots, score| {
                    let (row, mask) = Slots(slots).row_and_records();
                    records.add_run(row, mask, score);
                });
            }
            let groups = segment.groups();
            let raise = |nth: usize, row: GroupRow| {
                records.raise_run(row.index, row.records, changes[nth].score as u8);
            };
            groups.join_changes(&changes, |change| change.key, raise);

            let (records, mut set) = (records.sorted(), Set::default());
            let mut add = |row: GroupRow, cells: [u8; GROUP_SIZE]| {
                set.push(row.group, Scores(cells.map(u16::from)).only(row.records));
            };
            if let Some((among, runs)) = among.zip(records.array()) {
                groups.join_changes(
                    among.changes(),
                    |it| it.key,
                    |_, row| add(row, runs[row.index]),
                );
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
            let mut set = Set::default();
            let add = |nth: usize, row: GroupRow| {
                set.push(row.group, Scores::of(choose(row), changes[nth].score));
            };
            segment.groups().join_changes(changes, |change| change.key, add);
            Ok(set)
        };
        self.each_segment(changes.len() * RECORDS_PER_CHANGE, in_segment).map(Set::union)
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

impl<'a> Candidates<'a> {
    pub fn everything(searcher: Searcher<'a>) -> Result<Self> {
        let sets =
            searcher.each_segment(searcher.index.progress.messages as usize, |_, segment| {
                let mut set = Set::default();
                segment
                    .groups()
                    .all()
                    .for_each(|row| set.push(row.group, Scores::of(row.records, 0)));
                Ok(set)
            })?;
        Ok(Self::new(searcher, Set::union(sets)))
    }
}
