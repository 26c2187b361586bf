//! A set of records as bit masks, one for each group of 16 records of a change. `tally.rs` uses
//! them to count facets.

use foldhash::HashMap;

use super::set::Records;
use crate::index::{ChangeNumber, DenseId, GROUP_SIZE, Snapshot};

pub(super) struct Masks {
    /// The first groups of each change, by its number. Few changes have more than these.
    first: Vec<[u16; Self::FIRST]>,
    later: HashMap<ChangeNumber, Vec<u16>>,
}

impl Masks {
    const FIRST: usize = 4;

    pub fn of(records: &Records, index: &Snapshot) -> Self {
        let first = vec![[0; Self::FIRST]; index.progress.change_numbers as usize];
        let mut masks = Self { first, later: HashMap::default() };
        let infos = records.iter().map(|record| index.info(record.key));
        infos.for_each(|info| masks.insert(info.number(), info.ordinal));
        masks
    }

    #[inline]
    fn insert(&mut self, change: ChangeNumber, ordinal: u32) {
        let (group, bit) = ((ordinal / GROUP_SIZE) as usize, 1 << (ordinal % GROUP_SIZE));
        match group.checked_sub(Self::FIRST) {
            None => self.first[change.index()][group] |= bit,
            Some(group) => {
                let later = self.later.entry(change).or_default();
                later.resize(later.len().max(group + 1), 0);
                later[group] |= bit;
            }
        }
    }

    #[inline]
    pub fn get(&self, change: ChangeNumber, group: u16) -> u16 {
        let group = usize::from(group);
        let later = || self.later.get(&change)?.get(group - Self::FIRST);
        self.first[change.index()].get(group).or_else(later).copied().unwrap_or(0)
    }
}
