//! Cuts a set of matches down to the few that can be on a page, without reading their documents.

use std::array;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use anyhow::Result;
use jiff::Timestamp;

use super::candidates::Candidates;
use super::set::{Member, Set};
use crate::index::GROUP_SIZE;
use crate::query::Grouping;

/// The rank of a record that is not to be listed. The smallest rank comes first.
pub(super) const UNRANKED: u64 = u64::MAX;

/// The latest date that mail can really have, allowing for senders' clocks and time zones.
pub(super) fn latest_plausible_date() -> u64 {
    Timestamp::now().as_second().unsigned_abs() + 24 * 3600
}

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
        let ranks =
            |nth: usize| self.ranks(nth, |bit, score| rank(score, plausible(dates[nth][bit])));
        Ok(self.best(wanted, ranks, |nth| ranks(nth).into_iter().fold(UNRANKED, u64::min)))
    }

    /// Ranks each record by its score alone, which saves reading the dates of most. A better score
    /// must have a smaller rank.
    pub fn best_scoring(&self, wanted: Wanted, rank: impl Fn(u16) -> u64) -> Self {
        let ranks = |nth| self.ranks(nth, |_, score| rank(score));
        self.best(wanted, ranks, |nth| rank(self.set.0[nth].scores.best()))
    }

    /// Ranks each record of one member by its bit and its score.
    #[inline]
    fn ranks(&self, nth: usize, rank: impl Fn(usize, u16) -> u64) -> [u64; GROUP_SIZE] {
        let scores = self.set.0[nth].scores;
        let rank = |bit| rank(bit, scores.get(bit).unwrap_or(0));
        array::from_fn(|bit| select_unpredictable(scores.get(bit).is_some(), rank(bit), UNRANKED))
    }

    /// A change has the rank of its best record, and keeps only the records of that rank. `ranks` and
    /// `best_rank` are given the index of a member.
    #[inline]
    fn best(
        &self,
        wanted: Wanted,
        ranks: impl Fn(usize) -> [u64; GROUP_SIZE],
        best_rank: impl Fn(usize) -> u64,
    ) -> Self {
        let (members, by_record) = (&self.set.0, wanted.grouping == Grouping::Records);
        let (mut page, mut kept, mut end) = (PageRanks::new(wanted), Vec::new(), members.len());
        // Later changes are mostly newer, so going backwards meets the best ones early.
        while let Some(last) = (0..end).rfind(|&nth| best_rank(nth) <= page.last) {
            let is_own = |it: &&Member| it.group.change() == members[last].group.change();
            end = last - members[..last].iter().rev().take_while(is_own).count();
            let best = (end..=last).map(&best_rank).fold(UNRANKED, u64::min);
            match by_record {
                true => (end..=last).flat_map(&ranks).for_each(|rank| page.add(rank)),
                false => page.add(best),
            }
            kept.push((end..=last, best));
        }
        let mut set = Set::default();
        for (own, best) in kept.into_iter().rev().filter(|&(_, best)| best <= page.last) {
            let is_kept = |rank| u8::from(page.has(rank) && (by_record || rank == best));
            for nth in own {
                let mask = ranks(nth).into_iter().rfold(0, |mask, rank| mask << 1 | is_kept(rank));
                set.push(members[nth].group, members[nth].scores.only(mask));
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
