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

use std::array;

use anyhow::Result;
use rayon::prelude::*;

use super::matches::Matches;
use super::set::Member;
use crate::index::{DenseId, JoinTable, SamePeople, Tier, ValueNumber};
use crate::query::Grouping;

/// How many results have each value, by the value's serial.
pub(super) struct Tally(Vec<Count>);

#[derive(Clone, Copy, Default)]
struct Count {
    results: u32,
    /// The last result that was counted, so that none counts twice: once for each of its groups, or
    /// for two names of one person.
    last: u32,
}

impl Tally {
    pub fn of(&self, value: ValueNumber) -> u32 {
        self.0[value.serial()].results
    }

    fn plus(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| own.results += more.results);
        self
    }
}

impl Matches<'_> {
    pub(super) fn tally(&self, tiers: &[Tier], same: &SamePeople) -> Result<Tally> {
        /// The rows of this many members stay in the processor's cache.
        const PART: usize = 512;
        let (index, budget) = (self.searcher.index, self.searcher.budget);
        let empty = || Tally(vec![Count::default(); index.progress.value_numbers as usize]);
        let parts = self.found.set.parts(PART.min(budget.parallel_threshold()));
        let share = parts.len().div_ceil(2 * rayon::current_num_threads());
        let shares = parts.par_chunks(share.max(budget.parallel_threshold() / PART / 2).max(1));
        let tallies = shares.map(|parts| {
            let (mut tally, mut result) = (empty(), 0);
            for members in parts {
                budget.check()?;
                self.count_values(members, tiers, same, &mut tally, &mut result);
            }
            Ok(tally)
        });
        tallies.try_reduce_with(|a, b| Ok(a.plus(b))).unwrap_or_else(|| Ok(empty()))
    }

    /// `result` numbers the results that `tally` has counted.
    fn count_values(
        &self,
        members: &[Member],
        tiers: &[Tier],
        same: &SamePeople,
        Tally(counts): &mut Tally,
        result: &mut u32,
    ) {
        // Each step is a short loop of its own, so that the processor waits for many rows at once.
        let mut docs = Vec::with_capacity(members.len());
        for segment in &self.searcher.index.segments {
            let add =
                |first, doc| docs.extend(segment.is_live(doc).then_some((first, segment, doc)));
            segment.pairs(JoinTable::Changes).join(members, |it| it.group.change().get(), add);
        }
        let rows = docs.into_iter().map(|(first, segment, doc)| (first, segment.row(doc)));
        let by_record = self.grouping == Grouping::Records;
        let mut lists = Vec::with_capacity(members.len() * tiers.len());
        for (first, row) in Vec::from_iter(rows) {
            let change = members[first].group.change();
            *result += 1;
            for member in members[first..].iter().take_while(|it| it.group.change() == change) {
                *result += u32::from(by_record);
                let list = |&tier| row.facet_entries().of(tier, member.group);
                lists.extend(
                    tiers.iter().map(|tier| (*result, member.scores.records(), list(tier))),
                );
            }
        }
        let most = if by_record { u32::MAX } else { 1 };
        let weights: [u32; 256] = array::from_fn(|mask| mask.count_ones().min(most));
        for (result, matching, entries) in lists {
            for (serial, records) in entries {
                let (count, shared) = (&mut counts[same.counted_as(serial)], records & matching);
                let weight = weights[usize::from(shared)] * u32::from(count.last != result);
                count.results += weight;
                count.last = std::hint::select_unpredictable(shared != 0, result, count.last);
            }
        }
    }
}
