//! Stops a broad regex once it has filled a page.
//!
//! The query is run on the archive's last days, and then on four times as many records, and so on.
//! What it has found when it stops is exactly the answer for that period.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::candidates::Candidates;
use super::matches::Matches;
use super::plan::Planner;
use super::rank::Position;
use super::searcher::Searcher;
use super::shortlist::latest_plausible_date;
use crate::query::{Grouping, Query, Sort};

/// A query that leaves no more texts than this to a regex is run whole. It is also how many records
/// the first period has.
const QUICK_READS: usize = 10_000;
/// After this long no further period is begun, even if the page is not full.
const PATIENCE: Duration = Duration::from_millis(1500);
const DAY: i64 = 24 * 60 * 60;

/// The page that is to be filled.
#[derive(Clone, Copy)]
pub struct PageRequest {
    pub sort: Sort,
    pub after: Option<Position>,
    pub limit: usize,
}

impl PageRequest {
    /// The same page by date, since the best matches of a period may not be the best of all.
    pub fn by_date(self) -> Self {
        match self.sort {
            Sort::Relevance => Self { sort: Sort::Newest, after: None, ..self },
            Sort::Newest | Sort::Oldest => self,
        }
    }
}

impl<'a> Searcher<'a> {
    /// As [`Self::find`], but it may search only some whole days, which it then gives too. Those
    /// matches are for [`PageRequest::by_date`].
    pub fn find_page(
        self,
        query: &Query,
        grouping: Grouping,
        page: PageRequest,
    ) -> Result<(Matches<'a>, Option<Range<Timestamp>>)> {
        if query.looks_costly() {
            self.budget.expect_long()?;
        }
        let (planner, started) = (Planner::new(self, grouping), Instant::now());
        let (plan, PageRequest { sort, after, limit }) =
            (planner.plan(&query.root)?, page.by_date());
        let regexes = if plan.estimate > QUICK_READS { plan.regexes() } else { Vec::new() };
        let reads = regexes.iter().map(|regex| regex.reads(self)).sum::<Result<usize>>()?;
        let mut records = QUICK_READS;
        for period in (reads > QUICK_READS).then(|| self.periods(sort)).into_iter().flatten() {
            let dates = planner.dates(&period);
            if dates.estimate < records {
                continue;
            }
            records = 4 * dates.estimate;
            let within = Candidates::new(self, self.evaluate(&dates, None)?);
            let found = self.evaluate(&plan, Some(&within))?.and(&within.set);
            let matches = Matches::new(grouping, Candidates::new(self, found));
            if matches.page(sort, after, limit)?.next.is_some() || started.elapsed() > PATIENCE {
                return Ok((matches, Some(period)));
            }
        }
        Ok((self.run(plan, query, grouping)?, None))
    }

    /// Ever longer periods from the end of the archive at which `sort` begins, up to half of it.
    fn periods(self, sort: Sort) -> Vec<Range<Timestamp>> {
        let Some((first, last)) = self.period() else { return Vec::new() };
        let midnight = |time: Timestamp, days: i64| {
            Timestamp::from_second((time.as_second() / DAY + days) * DAY).ok()
        };
        let end =
            Timestamp::UNIX_EPOCH + SignedDuration::from_secs(latest_plausible_date() as i64 + 1);
        let lengths = std::iter::successors(Some(1), |days| Some(days + 1 + days / 4));
        let period = |days| match sort {
            Sort::Oldest => Some(Timestamp::UNIX_EPOCH..midnight(first, days)?),
            _ => Some(midnight(last, 1 - days)?..end),
        };
        let span = last.duration_since(first).as_secs();
        lengths.take_while(|days| 2 * days * DAY < span).filter_map(period).collect()
    }
}
