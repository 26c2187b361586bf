//! Crosses between records, changes and diffs.

use std::borrow::Cow;

use anyhow::Result;

use super::searcher::Searcher;
use super::set::{self, Changes, Gatherer, Lookup, Records, Scored, Set};
use crate::index::{Address, ChangeNumber, Dense, DiffNumber, DocKind, Inverse, Segment};

impl Searcher<'_> {
    /// The live documents that have one of `keys` in a table, each with the best of their scores.
    pub(super) fn look_up<K: Dense>(self, table: Inverse, keys: &[Scored<K>]) -> Result<Records> {
        let found = self.each_segment(keys.len(), |_, segment| {
            let mut docs = Gatherer::new(segment.len());
            segment.join(table, keys, |it| it.key.get(), |it, doc| docs.add(doc, it.score));
            Ok(docs.finish(|doc| segment.address(doc)))
        })?;
        Ok(found.concat())
    }

    /// The numbers at some `addresses`, which must be those of records or changes.
    pub(super) fn changes_at(self, addresses: &[Scored<Address>]) -> Changes {
        let mut changes = Gatherer::new(self.index.progress.change_numbers);
        addresses
            .iter()
            .for_each(|it| changes.add(self.index.change_number(it.key).get(), it.score));
        changes.finish(ChangeNumber::new)
    }

    pub(super) fn everything(self) -> Changes {
        let mut changes = Gatherer::new(self.index.progress.change_numbers);
        self.index.all(Inverse::Changes).for_each(|(number, _)| changes.add(number, 0));
        changes.finish(ChangeNumber::new)
    }

    pub(super) fn records_of(self, set: &Set) -> Result<Cow<'_, Records>> {
        Ok(match set {
            Set::Records(records) => Cow::Borrowed(records),
            Set::Changes(changes) => Cow::Owned(self.look_up(Inverse::Records, changes)?),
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
                let changes = Lookup::new(changes, records.len());
                let kept = records.iter().filter_map(|record| {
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
                Set::Records(set::union(records, self.look_up(Inverse::Records, &changes)?))
            }
        })
    }
}

/// The live documents whose own text has a match, by kind.
#[derive(Default)]
pub(super) struct TextMatches {
    pub records: Records,
    /// By the addresses of the changes.
    pub titles: Records,
    pub diffs: Vec<Scored<DiffNumber>>,
}

impl TextMatches {
    pub fn in_segment(segment: &Segment, docs: Gatherer) -> Self {
        let (mut titles, mut diffs) = (Vec::new(), Vec::new());
        let mut records = docs.finish(Address::new);
        records.retain_mut(|found| {
            let (doc, score) = (found.key.get(), found.score);
            found.key = segment.address(doc);
            match segment.kind(doc) {
                DocKind::Diff => diffs.push(Scored { key: segment.number(doc), score }),
                DocKind::Change => titles.extend(segment.is_live(doc).then_some(*found)),
                DocKind::Record => return segment.is_live(doc),
                DocKind::Value => {}
            }
            false
        });
        Self { records, titles, diffs }
    }
}

impl Searcher<'_> {
    /// A record has the better of its own match and those of its diffs, and that of its title too.
    /// There is one of `found` for each segment.
    pub(super) fn records_with(self, found: &[TextMatches]) -> Result<Set> {
        let mut diffs = Gatherer::new(self.index.progress.diff_numbers);
        found.iter().flat_map(|it| &it.diffs).for_each(|it| diffs.add(it.key.get(), it.score));
        let diffs = diffs.finish(DiffNumber::new);
        let titles =
            self.changes_at(&Vec::from_iter(found.iter().flat_map(|it| it.titles.clone())));
        let own: usize = found.iter().map(|it| it.records.len()).sum();
        if own + diffs.len() == 0 {
            return Ok(Set::Changes(titles));
        }
        let records = self.each_segment(own + diffs.len() + titles.len(), |nth, segment| {
            let [mut best, mut titled] = [(); 2].map(|()| Gatherer::new(segment.len()));
            let first = segment.address(0).get();
            found[nth].records.iter().for_each(|it| best.add(it.key.get() - first, it.score));
            segment.join(
                Inverse::Carriers,
                &diffs,
                |it| it.key.get(),
                |it, doc| best.add(doc, it.score),
            );
            segment.join(
                Inverse::Records,
                &titles,
                |it| it.key.get(),
                |it, doc| titled.add(doc, it.score),
            );
            let [best, titled] = [best, titled].map(|docs| docs.finish(|doc| segment.address(doc)));
            Ok(set::union(best, titled))
        })?;
        Ok(Set::Records(records.concat()))
    }
}
