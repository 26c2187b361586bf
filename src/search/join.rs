//! Joins changes, records and diffs: from a set of one kind to the set of another that goes with
//! it.

use std::borrow::Cow;

use anyhow::Result;
use rayon::prelude::*;

use super::collector::{Collector, ScoreMap};
use super::searcher::Searcher;
use super::set::{self, Changes, Records, Scored, Set};
use crate::index::{ChangeNumber, DenseId, DiffNumber, DocAddress, DocKind, JoinTable, Segment};

impl Searcher<'_> {
    /// The live documents that have one of `keys` in a table, each with the best of their scores.
    pub(super) fn look_up<K: DenseId>(
        self,
        table: JoinTable,
        keys: &[Scored<K>],
    ) -> Result<Records> {
        let keys = ScoreMap::new(keys, keys.len() / 2);
        let found = self.each_segment(cost_of_join(&keys), |_, segment| {
            let mut docs = Collector::new(segment.len());
            join(segment, table, &keys, &mut docs);
            Ok(docs.finish_some(|doc| segment.live_address(doc)))
        })?;
        Ok(found.concat())
    }

    /// The changes of the records, or the changes themselves, at `addresses`.
    pub(super) fn changes_at(self, addresses: &[Scored<DocAddress>]) -> Changes {
        let mut changes = Collector::new(self.index.progress.change_numbers);
        addresses
            .iter()
            .for_each(|it| changes.add(self.index.change_number(it.key).get(), it.score));
        changes.finish(ChangeNumber::new)
    }

    pub(super) fn everything(self) -> Changes {
        let mut changes = Collector::new(self.index.progress.change_numbers);
        self.index.all(JoinTable::Changes).for_each(|(number, _)| changes.add(number, 0));
        changes.finish(ChangeNumber::new)
    }

    pub(super) fn records_of(self, set: &Set) -> Result<Cow<'_, Records>> {
        Ok(match set {
            Set::Records(records) => Cow::Borrowed(records),
            Set::Changes(changes) => Cow::Owned(self.look_up(JoinTable::Records, changes)?),
        })
    }

    pub(super) fn changes_of(self, set: &Set) -> Cow<'_, Changes> {
        match set {
            Set::Records(records) => Cow::Owned(self.changes_at(records)),
            Set::Changes(changes) => Cow::Borrowed(changes),
        }
    }

    pub(super) fn both(self, a: &Set, b: &Set) -> Set {
        match (a, b) {
            (Set::Records(a), Set::Records(b)) => Set::Records(set::intersection(a, b)),
            (Set::Changes(a), Set::Changes(b)) => Set::Changes(set::intersection(a, b)),
            (Set::Records(records), Set::Changes(changes))
            | (Set::Changes(changes), Set::Records(records)) => {
                let changes = ScoreMap::new(changes, records.len());
                let kept = records
                    .par_iter()
                    .with_min_len(self.budget.parallel_threshold())
                    .filter_map(|record| {
                        Some(record.plus(changes.get(self.index.change_number(record.key))?))
                    });
                Set::Records(kept.collect())
            }
        }
    }

    pub(super) fn either(self, a: Set, b: Set) -> Result<Set> {
        Ok(match (a, b) {
            (empty, other) | (other, empty) if empty.is_empty() => other,
            (Set::Records(a), Set::Records(b)) => Set::Records(set::union(a, b)),
            (Set::Changes(a), Set::Changes(b)) => Set::Changes(set::union(a, b)),
            (Set::Records(records), Set::Changes(changes))
            | (Set::Changes(changes), Set::Records(records)) => {
                Set::Records(set::union(records, self.look_up(JoinTable::Records, &changes)?))
            }
        })
    }
}

/// Adds to `docs` each document that has one of `keys` in a table. It includes deleted ones.
fn join<K: DenseId>(
    segment: &Segment,
    table: JoinTable,
    keys: &ScoreMap<'_, K>,
    docs: &mut Collector,
) {
    match keys {
        ScoreMap::Few(keys) => {
            segment.join(table, keys, |it| it.key.get(), |it, doc| docs.add(doc, it.score));
        }
        ScoreMap::Many(slots) => {
            let pairs = segment.pairs(table).within(0..slots.len() as u32);
            pairs.iter().for_each(|(key, doc)| docs.add_slot(doc, slots[key as usize]));
        }
    }
}

/// About how many documents a join visits.
fn cost_of_join<K: DenseId>(keys: &ScoreMap<'_, K>) -> usize {
    keys.len() * set::RECORDS_PER_CHANGE
}

/// The documents of one segment whose own text has a match.
pub(super) struct TextMatches {
    docs: Collector,
    records: usize,
    titles: Changes,
    pub diffs: Vec<Scored<DiffNumber>>,
}

impl TextMatches {
    pub fn in_segment(segment: &Segment, mut docs: Collector) -> Self {
        let (mut records, mut titles, mut diffs) = (0, Vec::new(), Vec::new());
        docs.each(|doc, score| match segment.kind(doc) {
            DocKind::Record => records += 1,
            DocKind::Diff => diffs.push(Scored { key: segment.info(doc).number(), score }),
            DocKind::Change if segment.is_live(doc) => {
                titles.push(Scored { key: segment.info(doc).number(), score });
            }
            DocKind::Change | DocKind::Value | DocKind::Coverage => {}
        });
        Self { docs, records, titles, diffs }
    }
}

impl Searcher<'_> {
    /// Turns the matching documents of each segment into matching records. A record's score is the
    /// best of its own text and its diffs, plus that of its change's title.
    pub(super) fn records_with(self, found: Vec<TextMatches>) -> Result<Set> {
        let mut diffs = Collector::new(self.index.progress.diff_numbers);
        let mut titles = Collector::new(self.index.progress.change_numbers);
        for found in &found {
            found.diffs.iter().for_each(|it| diffs.add(it.key.get(), it.score));
            found.titles.iter().for_each(|it| titles.add(it.key.get(), it.score));
        }
        let own: usize = found.iter().map(|it| it.records + it.diffs.len()).sum();
        if own == 0 {
            return Ok(Set::Changes(titles.finish(ChangeNumber::new)));
        }
        let diffs = diffs.into_score_map::<DiffNumber>();
        let titles = titles.into_score_map::<ChangeNumber>();
        let cost = own + cost_of_join(&diffs) + cost_of_join(&titles);
        let records = self.each_segment_with(found, cost, |found, segment| {
            let (mut best, mut titled) = (found.docs, Collector::new(segment.len()));
            join(segment, JoinTable::RecordsByDiff, &diffs, &mut best);
            join(segment, JoinTable::Records, &titles, &mut titled);
            let address =
                |doc| segment.live_address(doc).filter(|_| segment.kind(doc) == DocKind::Record);
            Ok(best.plus(titled).finish_some(address))
        })?;
        Ok(Set::Records(records.concat()))
    }
}
