//! Finds the indexed changes that new mail can affect.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::change::merge::Reading;
use crate::change::{Change, Key, Keys};
use crate::index::{Address, ChangeNumber, Snapshot};
use crate::record::Record;

/// Changes with their dense numbers.
#[derive(Default)]
pub(super) struct Reach {
    /// Those that the new records touch, and those that they touch in turn.
    pub old: Vec<(Change, ChangeNumber)>,
    /// Those that only cite one of these, or are cited by one.
    pub neighbours: Vec<(Change, ChangeNumber)>,
}

impl Reach {
    pub fn of(readings: &[Reading], index: &Snapshot) -> Result<Self> {
        let mut reach = Self::default();
        if index.progress.messages == 0 {
            return Ok(reach);
        }
        let mut search = Search::new(index);
        let new = readings.iter().flat_map(|reading| &reading.records).map(|parsed| &parsed.record);
        let messages = readings.iter().map(|reading| Key::from(reading.message)).collect();
        let mut found = search.step(&Vec::from_iter(new), messages)?;
        while !found.is_empty() {
            let records = Vec::from_iter(found.iter().flat_map(|(change, _)| &change.records));
            let next = search.step(&records, Vec::new())?;
            reach.old.extend(std::mem::replace(&mut found, next));
        }
        let citing = Vec::from_iter(search.homes.iter().map(|home| home.cited()));
        let near = [index.named(&search.cited)?, index.mentioning(&citing)?].concat();
        reach.neighbours = search.take(near, |_| true)?;
        Ok(reach)
    }
}

struct Search<'a> {
    index: &'a Snapshot,
    /// The addresses of the changes that were taken.
    taken: HashSet<Address>,
    asked_names: HashSet<Key>,
    asked_mentions: HashSet<Key>,
    homes: Vec<Key>,
    cited: Vec<Key>,
}

impl<'a> Search<'a> {
    fn new(index: &'a Snapshot) -> Self {
        let (taken, asked_names, asked_mentions, homes, cited) = Default::default();
        Self { index, taken, asked_names, asked_mentions, homes, cited }
    }

    /// The changes not yet taken that `records` touch, or that go by one of `also`.
    fn step(&mut self, records: &[&Record], also: Vec<Key>) -> Result<Vec<(Change, ChangeNumber)>> {
        let Keys { mut names, mut mentions, homes, cited } = Keys::of(records.iter().copied());
        self.homes.extend(homes);
        self.cited.extend(cited);
        mentions.extend(also);
        names.retain(|&key| self.asked_names.insert(key));
        mentions.retain(|&key| self.asked_mentions.insert(key));
        let touched = [self.index.named(&mentions)?, self.index.mentioning(&names)?].concat();
        let mut found = self.take(touched, |_| true)?;
        found.extend(self.lookalikes(records)?);
        Ok(found)
    }

    /// The changes not yet taken that have a diff like that of one of `records`.
    fn lookalikes(&mut self, records: &[&Record]) -> Result<Vec<(Change, ChangeNumber)>> {
        let mut by_sample = HashMap::<Key, Vec<&Record>>::default();
        for &record in records {
            for &sample in record.fingerprint.samples() {
                by_sample.entry(Key(sample)).or_default().push(record);
            }
        }
        let is_alike = |theirs: &Record| {
            let mut ours = Keys::samples(theirs).filter_map(|key| by_sample.get(&key)).flatten();
            ours.any(|ours| ours.fingerprint.resembles(&theirs.fingerprint))
        };
        let sharing = self.index.named(&Vec::from_iter(by_sample.keys().copied()))?;
        self.take(sharing, |change| change.records.iter().any(is_alike))
    }

    fn take(
        &mut self,
        mut addresses: Vec<Address>,
        is_wanted: impl Fn(&Change) -> bool,
    ) -> Result<Vec<(Change, ChangeNumber)>> {
        addresses.retain(|address| !self.taken.contains(address));
        addresses.sort_unstable();
        addresses.dedup();
        let mut changes = Vec::new();
        for address in addresses {
            let change = self.index.change_at(address)?;
            if is_wanted(&change) {
                self.taken.insert(address);
                changes.push((change, self.index.change_number(address)));
            }
        }
        Ok(changes)
    }
}
