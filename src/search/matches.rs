//! Runs a query, and holds its matches for counting, paging and faceting.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::candidates::Candidates;
use super::plan::Planner;
use super::searcher::Searcher;
use super::set;
use super::shortlist::{EARLIEST_DATE, Ranked, UNRANKED, Wanted, latest_plausible_date};
use super::step::Step;
use super::words::WordTerms;
use crate::index::{ChangeNumber, DocKind, record_id};
use crate::query::{Filter, Grouping, Query};
use crate::record::Record;
use crate::words::Pattern;

pub struct Matches<'a> {
    pub(super) searcher: Searcher<'a>,
    pub(super) grouping: Grouping,
    pub(super) found: Candidates<'a>,
    /// The query's words as one phrase. A title that has it is more relevant.
    pub(super) phrase: Option<Pattern>,
    /// The terms of all that the query looks for in text, unless some of that is a regex.
    pub(super) words: Option<Vec<WordTerms>>,
}

impl<'a> Searcher<'a> {
    pub fn find(self, query: &Query, grouping: Grouping) -> Result<Matches<'a>> {
        if query.looks_costly() {
            self.budget.expect_long()?;
        }
        self.run(Planner::new(self, grouping).plan(&query.root)?, query, grouping)
    }

    pub(super) fn run(
        self,
        plan: Step<'_>,
        query: &Query,
        grouping: Grouping,
    ) -> Result<Matches<'a>> {
        let found = Candidates::new(self, self.evaluate(&plan, None)?);
        let (phrase, words) = (query.as_phrase(), plan.into_words());
        Ok(Matches { phrase, words, ..Matches::new(grouping, found) })
    }

    /// The records that themselves touch one of `paths`, which for a file is under any of its names.
    pub fn touching(self, paths: &[&str]) -> Result<Matches<'a>> {
        let step = Planner::new(self, Grouping::Changes).touching(paths)?;
        let found = Candidates::new(self, self.evaluate(&step, None)?);
        Ok(Matches::new(Grouping::Changes, found))
    }
}

impl<'a> Matches<'a> {
    pub(super) fn new(grouping: Grouping, found: Candidates<'a>) -> Self {
        Self { searcher: found.searcher, grouping, found, phrase: None, words: None }
    }

    /// Those that pass `filter` too. The query is not run again.
    pub fn and(&self, filter: &Filter) -> Result<Self> {
        let step = Planner::new(self.searcher, self.grouping).filter(filter)?;
        let passing = self.searcher.evaluate(&step, Some(&self.found))?;
        let found = Candidates::new(self.searcher, passing.and(&self.found.set));
        Ok(Self { phrase: self.phrase.clone(), ..Self::new(self.grouping, found) })
    }

    pub fn count(&self) -> Result<usize> {
        Ok(match self.grouping {
            Grouping::Records => {
                self.found.set.0.iter().map(|it| it.scores.records().count_ones() as usize).sum()
            }
            Grouping::Changes => self.found.set.change_count(),
        })
    }

    /// Whether it has as many groups as a quarter of all changes, or more.
    pub fn is_broad(&self) -> bool {
        self.found.set.0.len() >= self.searcher.index.progress.change_numbers as usize / 4
    }

    /// The matching changes, sorted by number.
    pub fn change_numbers(&self) -> Vec<ChangeNumber> {
        self.found.changes().iter().map(|change| change.key).collect()
    }

    /// The dates of the earliest and the latest matching record.
    pub fn period(&self) -> Result<Option<(Timestamp, Timestamp)>> {
        let nearest = |best_date: u64| {
            let rank = |_, date: u64| if date == 0 { UNRANKED } else { best_date.abs_diff(date) };
            let wanted = Wanted { grouping: Grouping::Records, after: None, limit: 0, best_date };
            let first = self.found.shortlist(wanted, rank)?.into_iter().next();
            anyhow::Ok(first.map(|record| self.searcher.index.info(record.address()).date))
        };
        Ok(nearest(EARLIEST_DATE)?.zip(nearest(latest_plausible_date())?).and_then(timestamps))
    }

    /// The numbers of at most `most` matching changes: those that match nearest in time to `when`,
    /// or else the latest.
    pub fn nearest(&self, when: Option<Timestamp>, most: usize) -> Result<Vec<ChangeNumber>> {
        let when = when.unwrap_or(Timestamp::MAX).as_second().unsigned_abs();
        self.first_changes(most, when, |date| when.abs_diff(date))
    }

    /// The numbers of the `most` changes that match latest `before` a time, the latest first.
    pub fn latest(&self, before: Timestamp, most: usize) -> Result<Vec<ChangeNumber>> {
        let before = before.as_second().max(0).unsigned_abs();
        let rank = |date| if date < before { before - date } else { UNRANKED };
        self.first_changes(most, before.saturating_sub(1), rank)
    }

    /// The `most` changes with the matching records whose dates have the smallest `rank`.
    fn first_changes(
        &self,
        most: usize,
        best_date: u64,
        rank: impl Fn(u64) -> u64,
    ) -> Result<Vec<ChangeNumber>> {
        let wanted = Wanted { grouping: Grouping::Changes, after: None, limit: most, best_date };
        let mut records = self.found.shortlist(wanted, |_, date| rank(date))?;
        records.sort_by_cached_key(|it| (it.rank, self.searcher.index.row(it.address()).id()));
        let (numbers, mut seen) = (records.iter().map(Ranked::change), HashSet::default());
        Ok(numbers.filter(|&number| seen.insert(number)).take(most).collect())
    }

    /// As [`Self::by_change`], for only some changes.
    pub fn of_changes(
        &self,
        numbers: impl Iterator<Item = ChangeNumber>,
    ) -> Result<HashMap<ChangeNumber, Matched>> {
        let found = self.found.set.of_changes(&set::unscored(numbers));
        let some = Self::new(self.grouping, Candidates::new(self.searcher, found));
        Ok(some.by_change()?.into_iter().collect())
    }

    /// The number of each matching change, with a way to tell which of its records matched.
    pub fn by_change(&self) -> Result<Vec<(ChangeNumber, Matched)>> {
        let (index, mut all) = (self.searcher.index, BTreeMap::<_, Matched>::new());
        for &record in self.found.addresses(DocKind::Record)? {
            let matched = all.entry(index.change_number(record)).or_default();
            matched.0.insert(index.row(record).id());
        }
        Ok(all.into_iter().collect())
    }
}

impl Searcher<'_> {
    pub fn release_names(self) -> Result<Vec<String>> {
        self.releases.names(self.index)
    }

    /// In which repository and when the release with one of `branches` left main, if that is known.
    pub fn cut(self, branches: &[String]) -> Result<Option<(String, Timestamp)>> {
        Ok(self.releases.cut(self.index, branches)?.map(|(repo, cut)| (repo.to_owned(), cut)))
    }

    /// The dates of the earliest and the latest record of all.
    pub fn period(self) -> Option<(Timestamp, Timestamp)> {
        self.index.period(latest_plausible_date()).and_then(timestamps)
    }
}

fn timestamps((first, last): (u64, u64)) -> Option<(Timestamp, Timestamp)> {
    let timestamp = |second: u64| Timestamp::from_second(i64::try_from(second).ok()?).ok();
    timestamp(first).zip(timestamp(last))
}

/// The records of one change that matched.
#[derive(Default)]
pub struct Matched(HashSet<u64>);

impl Matched {
    pub fn contains(&self, record: &Record) -> bool {
        self.0.contains(&record_id(record))
    }
}
