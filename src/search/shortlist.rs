//! Cuts a set of matches down to the few that can be on a page, without reading their documents.
//!
//! It starts at the end of the set that is likely to be best. Once it has a page, it reads no dates from a
//! segment whose best date could not get a record onto it.

use std::collections::BinaryHeap;

use anyhow::Result;
use jiff::Timestamp;

use super::candidates::Candidates;
use super::scores::Scores;
use super::set::Member;
use crate::index::{ChangeNumber, DocAddress, GROUP_SIZE, GroupRow, Segment};
use crate::query::Grouping;

/// The rank of a record that is not to be listed. The smallest rank comes first.
pub(super) const UNRANKED: u64 = u64::MAX;
/// 0 stands for no date.
pub(super) const EARLIEST_DATE: u64 = 1;
/// How many members are ranked, or skipped, at a time.
const PART: usize = 128;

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
    /// The date that ranks best. On either side of it, a nearer date must not rank worse.
    pub best_date: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Ranked<'a> {
    pub rank: u64,
    segment: &'a Segment,
    row: GroupRow,
    bit: usize,
}

impl Ranked<'_> {
    pub fn change(&self) -> ChangeNumber {
        self.row.group.change()
    }

    pub fn ordinal(&self) -> usize {
        self.row.group.nth() * GROUP_SIZE + self.bit
    }

    pub fn address(&self) -> DocAddress {
        self.segment.address(self.segment.groups().doc(self.row, self.bit))
    }
}

impl<'a> Candidates<'a> {
    /// Ranks each record by its score and its date, which is 0 if it has none or lies in the future. A
    /// better score must not rank worse. A change has the rank of its best record, and keeps only the
    /// records of that rank, which are listed together.
    pub fn shortlist(
        &self,
        wanted: Wanted,
        rank: impl Fn(u16, u64) -> u64,
    ) -> Result<Vec<Ranked<'a>>> {
        let latest = latest_plausible_date();
        let rank = |score, date| rank(score, if date <= latest { date } else { 0 });
        let segments = self.searcher.index.segments.iter();
        let segments = Vec::from_iter(segments.map(|segment| {
            (segment, segment.groups(), segment.dates_around(wanted.best_date.min(latest)))
        }));
        let mut parts = self.set.parts(PART.min(self.searcher.budget.parallel_threshold() / 8));
        // Later changes are mostly newer.
        if wanted.best_date > EARLIEST_DATE {
            parts.reverse();
        }
        let (mut page, mut kept) = (PageRanks::new(wanted), Vec::<Ranked<'a>>::new());
        for members in parts {
            let best = members.iter().fold(Scores::default(), |best, it| best.max(it.scores));
            let (best_score, mut records) = (best.best().unwrap_or(0), Vec::new());
            for &(segment, groups, [before, after]) in &segments {
                if [0, before, after].iter().all(|&date| rank(best_score, date) > page.last) {
                    continue;
                }
                self.searcher.budget.check()?;
                let add = |nth: usize, row: GroupRow| {
                    let (scores, dates) =
                        (members[nth].scores.only(row.records), groups.dates(row));
                    records.extend((0..GROUP_SIZE).filter_map(|bit| {
                        let rank = rank(scores.get(bit)?, dates[bit].into());
                        (rank <= page.last).then_some(Ranked { rank, segment, row, bit })
                    }));
                };
                groups.join(members, |member: &Member| member.group, add);
            }
            records.sort_by_key(|record| (record.change(), record.rank));
            let by_change = wanted.grouping == Grouping::Changes;
            for result in records.chunk_by(|a, b| by_change && a.change() == b.change()) {
                let rank = result[0].rank;
                page.add(rank);
                kept.extend(result.iter().filter(|it| it.rank == rank && page.has(rank)));
            }
        }
        kept.retain(|record| page.has(record.rank));
        Ok(kept)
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
