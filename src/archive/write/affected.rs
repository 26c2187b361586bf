//! Finds the indexed changes that a batch of new mail can affect. The parent module has an example.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::change::merge::Reading;
use crate::change::{Change, Key, Keys};
use crate::index::{ChangeNumber, DocAddress, Snapshot};
use crate::record::Record;

/// Each change comes with its number in the index.
#[derive(Default)]
pub struct Affected {
    /// The changes that the new records touch, directly or through other changes. They are joined
    /// again.
    pub old: Vec<(Change, ChangeNumber)>,
    /// The changes that only cite one of `old`, or are cited by one. Only their links can change.
    pub neighbours: Vec<(Change, ChangeNumber)>,
}

impl Affected {
    pub fn of(readings: &[Reading], index: &Snapshot) -> Result<Self> {
        let mut affected = Self::default();
        if index.progress.messages == 0 {
            return Ok(affected);
        }
        let mut search = Search::new(index);
        let new = readings.iter().flat_map(|reading| &reading.records).map(|parsed| &parsed.record);
        let messages = readings.iter().map(|reading| Key::from(reading.message)).collect();
        let mut found = search.load_touched(&Vec::from_iter(new), messages)?;
        while !found.is_empty() {
            let records = Vec::from_iter(found.iter().flat_map(|(change, _)| &change.records));
            let next = search.load_touched(&records, Vec::new())?;
            affected.old.extend(std::mem::replace(&mut found, next));
        }
        let citing = Vec::from_iter(search.homes.iter().map(|home| home.cited()));
        let near = [index.named(&search.cited)?, index.mentioning(&citing)?].concat();
        affected.neighbours = search.load(near, |_| true)?;
        Ok(affected)
    }
}

struct Search<'a> {
    index: &'a Snapshot,
    loaded: HashSet<DocAddress>,
    /// The keys that were already looked up.
    asked_names: HashSet<Key>,
    asked_mentions: HashSet<Key>,
    /// The names by which a neighbour could cite one of the loaded changes.
    homes: Vec<Key>,
    /// The names that the loaded changes cite.
    cited: Vec<Key>,
}

impl<'a> Search<'a> {
    fn new(index: &'a Snapshot) -> Self {
        let (loaded, asked_names, asked_mentions, homes, cited) = Default::default();
        Self { index, loaded, asked_names, asked_mentions, homes, cited }
    }

    /// Loads the further changes that `records` touch, or that have one of `also` as a name.
    fn load_touched(
        &mut self,
        records: &[&Record],
        also: Vec<Key>,
    ) -> Result<Vec<(Change, ChangeNumber)>> {
        let Keys { mut names, mut mentions, homes, cited } = Keys::of(records.iter().copied());
        self.homes.extend(homes);
        self.cited.extend(cited);
        mentions.extend(also);
        names.retain(|&key| self.asked_names.insert(key));
        mentions.retain(|&key| self.asked_mentions.insert(key));
        let touched = [self.index.named(&mentions)?, self.index.mentioning(&names)?].concat();
        let mut found = self.load(touched, |_| true)?;
        found.extend(self.load_similar(records)?);
        Ok(found)
    }

    /// Loads the further changes that have a diff like that of one of `records`.
    fn load_similar(&mut self, records: &[&Record]) -> Result<Vec<(Change, ChangeNumber)>> {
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
        self.load(sharing, |change| change.records.iter().any(is_alike))
    }

    fn load(
        &mut self,
        mut addresses: Vec<DocAddress>,
        is_wanted: impl Fn(&Change) -> bool,
    ) -> Result<Vec<(Change, ChangeNumber)>> {
        addresses.retain(|address| !self.loaded.contains(address));
        addresses.sort_unstable();
        addresses.dedup();
        let mut changes = Vec::new();
        for address in addresses {
            let change = self.index.change_at(address)?;
            if is_wanted(&change) {
                self.loaded.insert(address);
                changes.push((change, self.index.change_number(address)));
            }
        }
        Ok(changes)
    }
}
