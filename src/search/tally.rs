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
use std::hint::select_unpredictable;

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

/// As `last`, it marks a person's other name. Then `results` is the serial to count it under.
const ALIAS: u32 = u32::MAX;

impl Tally {
    fn new(values: u32, same: &SamePeople) -> Self {
        let mut counts = vec![Count::default(); values as usize];
        for (name, person) in &same.counted_as {
            counts[name.serial()] = Count { results: person.serial() as u32, last: ALIAS };
        }
        Self(counts)
    }

    /// Adds `weight` to a value's count, unless `result` was the last to do so.
    #[inline]
    fn add(counts: &mut [Count], mut serial: usize, result: u32, weight: u32) {
        // A rare branch is far quicker here than looking every serial up in a table.
        if counts[serial].last == ALIAS {
            std::hint::cold_path();
            serial = counts[serial].results as usize;
        }
        let old = counts[serial];
        let new = Count { results: old.results + weight, last: result };
        counts[serial] = select_unpredictable((weight != 0) & (old.last != result), new, old);
    }

    pub fn of(&self, value: ValueNumber) -> u32 {
        let Count { results, last } = self.0[value.serial()];
        if last == ALIAS { 0 } else { results }
    }

    fn plus(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| own.results += more.results);
        self
    }
}

impl Matches<'_> {
    pub(super) fn tally(&self, tiers: &[Tier], same: &SamePeople) -> Result<Tally> {
        /// The rows of this many members stay in the processor's cache.
        const PART: usize = 256;
        let (index, budget) = (self.searcher.index, self.searcher.budget);
        let empty = || Tally::new(index.progress.value_numbers, same);
        let parts = self.found.set.parts(PART.min(budget.parallel_threshold()));
        let share = parts.len().div_ceil(2 * rayon::current_num_threads());
        let shares = parts.par_chunks(share.max(budget.parallel_threshold() / PART / 8).max(1));
        let tallies = shares.map(|parts| {
            let (mut tally, mut result) = (empty(), 0);
            for members in parts {
                budget.check()?;
                self.count_values(members, tiers, &mut tally, &mut result);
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
        Tally(counts): &mut Tally,
        result: &mut u32,
    ) {
        // Much of the time is spent waiting for memory. So each step is a short loop of its own,
        // in which the processor can wait for many reads at once.
        let mut docs = Vec::with_capacity(members.len());
        for segment in &self.searcher.index.segments {
            let add = |first, doc| docs.push((first, segment, doc));
            segment.pairs(JoinTable::Changes).join(members, |it| it.group.change().get(), add);
        }
        docs.retain(|&(_, segment, doc)| segment.is_live(doc));
        let rows = Vec::from_iter(docs.iter().map(|&(first, it, doc)| (first, it.row(doc))));
        rows.iter().for_each(|(_, row)| row.prefetch());

        let (by_record, mut entries) = (self.grouping == Grouping::Records, Vec::new());
        for (first, row) in rows {
            let change = members[first].group.change();
            *result += 1;
            for member in members[first..].iter().take_while(|it| it.group.change() == change) {
                *result += u32::from(by_record);
                let (result, matching) = (*result, member.scores.records());
                for &tier in tiers {
                    let list = row.facet_entries().of(tier, member.group);
                    entries.extend(list.map(|entry| (entry.within(matching), result)));
                }
            }
        }
        let most = if by_record { u32::MAX } else { 1 };
        let weights: [u32; 256] = array::from_fn(|mask| mask.count_ones().min(most));
        for (entry, result) in entries {
            Tally::add(counts, entry.serial(), result, weights[usize::from(entry.records())]);
        }
    }
}
