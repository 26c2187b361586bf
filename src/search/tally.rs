//! Counts facet values in one pass over the matching changes.
//!
//! The records of a change are numbered, so a set of them is a mask of bits. The change's row (see
//! `index/facet_rows.rs`) has each value with the mask of the records that have it. For a pull request, a
//! comment on it, and its landing, that is:
//!
//! ```text
//! status:landed 111    kind:pr 001    kind:comment 010    kind:commit 100    list:llvm-commits 111
//! ```
//!
//! A word that is only in the comment and the landing has the mask 110. A value counts if the two masks
//! share a bit, so `kind:pr` does not. Where records are listed, it counts once for each shared bit.

use std::hint::select_unpredictable;
use std::iter::zip;

use anyhow::Result;
use rayon::prelude::*;
use wide::u8x32;

use super::matches::Matches;
use super::set::Member;
use crate::index::{
    ENTRIES_PER_ROW, FacetEntry, FacetRow, GROUP_SIZE, LANES, SamePeople, Segment, Tier,
    ValueNumber,
};
use crate::query::Grouping;

/// How many results have each value.
pub(super) struct Tally {
    grouping: Grouping,
    /// By the value's serial.
    counts: Vec<Count>,
    /// Numbers the changes, or the groups of records, as they are counted.
    result: u32,
}

#[derive(Clone, Copy, Default)]
struct Count {
    results: u32,
    /// The last result that was counted, so that none counts twice: once for each of its groups, or
    /// for two names of one person.
    last: u32,
}

/// As `last`, it marks a person's other name. Then `results` is the serial to count it under.
const ALIAS: u32 = u32::MAX;

struct Matching<'a> {
    row: FacetRow<'a>,
    /// The mask of those that match.
    records: u8,
    result: u32,
}

impl Tally {
    fn new(grouping: Grouping, values: u32, same: &SamePeople) -> Self {
        let mut counts = vec![Count::default(); values as usize];
        for (name, person) in &same.counted_as {
            counts[name.serial()] = Count { results: person.serial() as u32, last: ALIAS };
        }
        Self { grouping, counts, result: 0 }
    }

    pub fn of(&self, value: ValueNumber) -> u32 {
        let Count { results, last } = self.counts[value.serial()];
        if last == ALIAS { 0 } else { results }
    }

    fn plus(mut self, other: Self) -> Self {
        self.counts.iter_mut().zip(other.counts).for_each(|(own, it)| own.results += it.results);
        self
    }

    /// Counts those of `members` whose change is in `segment`. Each step is a short loop of its own, in
    /// which the processor can wait for many reads of memory at once.
    fn count(&mut self, segment: &Segment, tier: Tier, members: &[Member]) {
        let (table, mut rows) = (segment.facet_rows(tier), Vec::new());
        let (by_record, result) = (self.grouping == Grouping::Records, &mut self.result);
        let mut last = None;
        let add = |nth: usize, row| {
            let Member { group, scores } = members[nth];
            let key = Some((group.change(), by_record.then(|| group.nth())));
            *result += u32::from(key != std::mem::replace(&mut last, key));
            rows.push(Matching { row, records: scores.records(), result: *result });
        };
        table.join(members, |member| member.group, add);
        if rows.is_empty() {
            return;
        }
        for Matching { row, records, .. } in &mut rows {
            *records = select_unpredictable(segment.is_live(row.doc()), *records, 0);
        }
        let lanes = match self.grouping {
            Grouping::Changes => changes_by_lane(&rows),
            Grouping::Records => records_by_lane(&rows),
        };
        table.lane_serials().zip(lanes).for_each(|(it, count)| self.counts[it].results += count);
        self.count_entries(&rows);
    }

    #[inline(never)]
    fn count_entries(&mut self, rows: &[Matching<'_>]) {
        // Every entry is written, and only some are kept, since a branch would be mispredicted.
        let mut entries = vec![(FacetEntry::default(), 0); rows.len() * ENTRIES_PER_ROW];
        let mut kept = 0;
        for &Matching { row, records, result } in rows {
            for entry in row.entries().map(|entry| entry.within(records)) {
                entries[kept] = (entry, result);
                kept += usize::from(entry.records() != 0);
            }
        }
        let (counts, by_record) = (&mut self.counts[..], self.grouping == Grouping::Records);
        for &(entry, result) in &entries[..kept] {
            let mut serial = entry.serial();
            // A rare branch is far quicker here than looking every serial up in a table.
            if counts[serial].last == ALIAS {
                std::hint::cold_path();
                serial = counts[serial].results as usize;
            }
            let weight = if by_record { entry.records().count_ones() } else { 1 };
            let Count { results, last } = counts[serial];
            let results = results + select_unpredictable(last == result, 0, weight);
            counts[serial] = Count { results, last: result };
        }
    }
}

fn changes_by_lane(rows: &[Matching<'_>]) -> [u32; LANES] {
    // `seen` has 1 in the lanes that the result `last` has been counted in.
    let (mut seen, mut last) = (u8x32::ZERO, 0);
    sum_lanes(rows, 1, |&Matching { row, records, result }| {
        let before = seen & u8x32::splat(u8::from(result == std::mem::replace(&mut last, result)));
        seen = before | (u8x32::from_array(row.lanes()) & u8x32::splat(records)).min(u8x32::ONE);
        seen - before
    })
}

fn records_by_lane(rows: &[Matching<'_>]) -> [u32; LANES] {
    sum_lanes(rows, GROUP_SIZE, |&Matching { row, records, .. }| {
        u8x32::from_array(row.lanes().map(|lane| (lane & records).count_ones() as u8))
    })
}

/// Adds up what each row gives, which is at most `most` in a lane. It adds bytes for as long as they
/// cannot overflow, since one instruction adds many of those.
fn sum_lanes<T>(rows: &[T], most: usize, mut lanes: impl FnMut(&T) -> u8x32) -> [u32; LANES] {
    let mut sums = [0; LANES];
    for rows in rows.chunks(usize::from(u8::MAX) / most) {
        let bytes = rows.iter().fold(u8x32::ZERO, |sum, row| sum + lanes(row));
        zip(&mut sums, bytes.to_array()).for_each(|(sum, it)| *sum += u32::from(it));
    }
    sums
}

impl Matches<'_> {
    pub(super) fn tally(&self, tiers: &[Tier], same: &SamePeople) -> Result<Tally> {
        /// The rows of this many members stay in the processor's cache.
        const PART: usize = 256;
        let (index, budget) = (self.searcher.index, self.searcher.budget);
        let empty = || Tally::new(self.grouping, index.progress.value_numbers, same);
        let parts = self.found.set.parts(PART.min(budget.parallel_threshold()));
        // A tally is large, so each thread makes only one, and none if it takes no share.
        let shares = parts.chunks((budget.parallel_threshold() / PART / 8).max(1)).par_bridge();
        let count = |tally: Option<Tally>, parts: &[&[Member]]| {
            let mut tally = tally.unwrap_or_else(empty);
            for members in parts {
                budget.check()?;
                for segment in &index.segments {
                    tiers.iter().for_each(|&tier| tally.count(segment, tier, members));
                }
            }
            Ok(Some(tally))
        };
        let tallies = shares.try_fold(|| None, count).filter_map(Result::transpose);
        tallies.try_reduce_with(|a, b| Ok(a.plus(b))).unwrap_or_else(|| Ok(empty()))
    }
}
