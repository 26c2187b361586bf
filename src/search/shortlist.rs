//! Cuts a set of matches down to the few that can be on a page, without reading their documents.

use std::collections::BinaryHeap;
use std::{array, iter};

use anyhow::Result;

use super::candidates::Candidates;
use super::matches::latest_plausible_date;
use super::set::{Member, Set};
use crate::index::GROUP_SIZE;
use crate::query::Grouping;

/// The rank of a record that is not to be listed. The smallest rank comes first.
pub(super) const UNRANKED: u64 = u64::MAX;

/// Which results are wanted: the first `limit` whose rank is above `after`, and one more to show
/// whether there is a next page. Those that tie with either end are kept too.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub grouping: Grouping,
    pub after: Option<u64>,
    pub limit: usize,
}

impl Candidates<'_> {
    /// Ranks each record by its score and its date, which is 0 if it has none or lies in the future.
    pub fn shortlist(&self, wanted: Wanted, rank: impl Fn(u16, u64) -> u64) -> Result<Self> {
        let (dates, latest) = (self.dates()?, latest_plausible_date());
        let plausible = |date: u32| Some(date.into()).filter(|&date| date <= latest).unwrap_or(0);
        Ok(self.best(wanted, |nth, bit, score| rank(score, plausible(dates[nth][bit]))))
    }

    /// Ranks each record by its score alone, which saves reading the dates of most.
    pub fn best_scoring(&self, wanted: Wanted, rank: impl Fn(u16) -> u64) -> Self {
        self.best(wanted, |_, _, score| rank(score))
    }

    /// A change has the rank of its best record, and keeps only the records of that rank. `rank` is
    /// given the index of a member, a record's bit there, and its score.
    #[inline]
    fn best(&self, wanted: Wanted, rank: impl Fn(usize, usize, u16) -> u64) -> Self {
        let (members, by_record) = (&self.set.0, wanted.grouping == Grouping::Records);
        let ranks = |nth: usize| -> [u64; GROUP_SIZE] {
            let scores = members[nth].scores;
            array::from_fn(|bit| scores.get(bit).map_or(UNRANKED, |score| rank(nth, bit, score)))
        };
        let (mut page, mut kept, mut end) = (PageRanks::new(wanted), Vec::new(), members.len());
        // Later changes are mostly newer, so going backwards meets the best ones early.
        for change in members.chunk_by(|a, b| a.group.change() == b.group.change()).rev() {
            let own = end - change.len()..end;
            end = own.start;
            let best = own.clone().flat_map(ranks).fold(UNRANKED, u64::min);
            if best <= page.last {
                match by_record {
                    true => own.clone().flat_map(ranks).for_each(|rank| page.add(rank)),
                    false => page.add(best),
                }
                kept.push((own, best));
            }
        }
        let mut set = Set::default();
        for (own, best) in kept.into_iter().rev().filter(|&(_, best)| best <= page.last) {
            for (nth, &Member { group, scores }) in iter::zip(own.clone(), &members[own]) {
                let is_kept = |rank| page.has(rank) && (by_record || rank == best);
                let mask =
                    ranks(nth).into_iter().rfold(0, |mask, it| mask << 1 | u8::from(is_kept(it)));
                set.push(group, scores.only(mask));
            }
        }
        Self::new(self.searcher, set)
    }
}

/// The best ranks that were seen so far.
struct PageRanks {
    wanted: Wanted,
    best: BinaryHeap<u64>,
    /// No result with a rank above this can be wanted.
    last: u64,
}

impl PageRanks {
    fn new(wanted: Wanted) -> Self {
        Self { wanted, best: BinaryHeap::new(), last: UNRANKED - 1 }
    }

    fn add(&mut self, rank: u64) {
        if rank < self.last && Some(rank) > self.wanted.after {
            self.best.push(rank);
            if self.best.len() > self.wanted.limit {
                self.last = self.best.pop().unwrap_or(rank);
            }
        }
    }

    fn has(&self, rank: u64) -> bool {
        rank <= self.last && Some(rank) >= self.wanted.after
    }
}
