//! Counts facet values in one pass over the matching changes.
//!
//! The records of a change are numbered, so a set of them is a mask of bits. The change's row lists
//! each value with the mask of the records that have it. For a pull request, a comment on it, and its
//! landing, that is:
//!
//! ```text
//! status:landed 111    kind:pr 001    kind:comment 010    kind:commit 100    list:llvm-commits 111
//! ```
//!
//! A word that is only in the comment and the landing has the mask 110. A value counts if the two masks
//! share a bit, so `kind:pr` does not. Where records are listed, it counts once for each shared bit.

use anyhow::Result;
use rayon::prelude::*;

use super::candidates::Docs;
use super::masks::Masks;
use super::matches::Matches;
use super::set::{RECORDS_PER_CHANGE, Set};
use crate::index::{DocAddress, FacetColumn, SamePeople, ValueNumber};
use crate::query::Grouping;

/// How many results have each value.
pub(super) struct Tally {
    /// By the value's serial.
    counts: Vec<Count>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    results: u32,
    /// The last result that was counted, so that none counts twice under two names of one person.
    last: u32,
}

impl Tally {
    pub fn of(&self, value: ValueNumber) -> u32 {
        self.counts[value.serial()].results
    }

    fn plus(mut self, other: Self) -> Self {
        self.counts
            .iter_mut()
            .zip(other.counts)
            .for_each(|(own, more)| own.results += more.results);
        self
    }
}

impl Matches<'_> {
    /// Counts the values of the columns up to `last`.
    pub(super) fn tally(&self, last: FacetColumn, same: &SamePeople) -> Result<Tally> {
        let is_whole =
            matches!((&self.found.set, self.grouping), (Set::Changes(_), Grouping::Changes));
        let masks = (!is_whole).then(|| self.found.masks()).transpose()?;
        let changes = self.found.addresses(Docs::Changes)?;
        let share = changes.len().div_ceil(rayon::current_num_threads());
        let least = self.searcher.budget.parallel_threshold() / RECORDS_PER_CHANGE;
        let parts = changes.par_chunks(share.max(least));
        let tallies = parts.map(|part| self.tally_part(part, masks, last, same));
        let whole = tallies.try_reduce_with(|a, b| Ok(a.plus(b)));
        whole.unwrap_or_else(|| self.tally_part(&[], masks, last, same))
    }

    /// Without `masks`, every record of `changes` matches.
    fn tally_part(
        &self,
        changes: &[DocAddress],
        masks: Option<&Masks>,
        last: FacetColumn,
        same: &SamePeople,
    ) -> Result<Tally> {
        let (index, by_record) = (self.searcher.index, self.grouping == Grouping::Records);
        let mut counts = vec![Count::default(); index.progress.value_numbers as usize];
        let mut latest = 0;
        for some in changes.chunks(self.searcher.budget.parallel_threshold()) {
            self.searcher.budget.check()?;
            for &address in some {
                let (change, first) = (index.change_number(address), latest + 1);
                let entries = index.row(address).facet_entries();
                let mask = |group| masks.map_or(u16::MAX, |masks| masks.get(change, group));
                // Most changes have one group of records, so its mask is fetched once.
                let first_mask = mask(0);
                for entry in entries.take_while(|entry| entry.value.column() <= last) {
                    let matching = if entry.group == 0 { first_mask } else { mask(entry.group) };
                    let records = (entry.records & matching).count_ones();
                    // Where records are listed, each group of them is a result of its own here.
                    let (result, weight) = if by_record {
                        (first + u32::from(entry.group), records)
                    } else {
                        (first, 1)
                    };
                    let count = &mut counts[same.counted_as(entry.value)];
                    let is_new = records > 0 && count.last != result;
                    count.results += weight * u32::from(is_new);
                    count.last = if is_new { result } else { count.last };
                    latest = latest.max(result);
                }
            }
        }
        Ok(Tally { counts })
    }
}
