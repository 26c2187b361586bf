//! Puts matches in order, and cuts them into pages.

use std::collections::{BTreeSet, BinaryHeap};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;

use super::groups::{Group, Groups};
use super::matches::Matches;
use super::searcher::Searcher;
use super::set::Scored;
use crate::change::Change;
use crate::index::{Address, ChangeNumber, record_id};
use crate::limits;
use crate::query::{Grouping, Sort};
use crate::record::Record;

/// A place in a result order. A page that starts after one is not shifted by new mail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The least comes first.
    rank: u64,
    /// From the public id.
    tie: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{:x}", self.rank, self.tie)
    }
}

impl FromStr for Position {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (rank, tie) = text.split_once('-').ok_or(())?;
        let hex = |digits| u64::from_str_radix(digits, 16).map_err(drop);
        Ok(Self { rank: hex(rank)?, tie: hex(tie)? })
    }
}

/// Undated records come last in every order.
#[inline]
fn rank(sort: Sort, score: u16, date: u64) -> u64 {
    const LATEST: u64 = (1 << 40) - 1;
    match sort {
        Sort::Newest => LATEST - date,
        Sort::Oldest if date == 0 => LATEST,
        Sort::Oldest => date,
        Sort::Relevance => u64::from(u16::MAX - score) << 40 | (LATEST - date),
    }
}

/// A result: a change and the record that matched best, or a record and its change.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The hits of one change share it.
    pub change: Arc<Change>,
    pub number: ChangeNumber,
    record: usize,
}

impl Hit {
    pub fn record(&self) -> &Record {
        &self.change.records[self.record]
    }

    /// All that the result stands for.
    pub fn records(&self, grouping: Grouping) -> &[Record] {
        match grouping {
            Grouping::Records => std::slice::from_ref(self.record()),
            Grouping::Changes => &self.change.records,
        }
    }
}

/// Results in order, not yet loaded.
pub struct Page<'a> {
    searcher: Searcher<'a>,
    /// The number of each change, and the ids of its records that rank best. With none, its latest.
    entries: Vec<(ChangeNumber, Vec<u64>)>,
    /// Where the next page starts, if there is one.
    pub next: Option<Position>,
}

impl<'a> Matches<'a> {
    pub fn page(&self, sort: Sort, after: Option<Position>, limit: usize) -> Result<Page<'a>> {
        let index = self.searcher.index;
        let rank_of = |it: Scored<Address>| rank(sort, it.score, index.date(it.key));
        let id = |address| index.row(address).id();
        let (entries, next);
        if self.grouping == Grouping::Records {
            let records = self.found.records()?;
            let places;
            (places, next) =
                self.best(records.iter().map(|&it| (rank_of(it), it.key)), sort, after, limit);
            let entry = |at: Address| (index.change_number(at), vec![id(at)]);
            entries = places.into_iter().map(|place| entry(records[place].key)).collect();
        } else {
            // A change's own row has only its latest date.
            let by_record = (sort == Sort::Oldest).then(|| self.groups_of_records()).transpose()?;
            let groups: &Groups = by_record.as_ref().map_or_else(|| self.groups(), Ok)?;
            let least = |group: &Group| {
                let whole = || rank_of(Scored { key: group.address, score: group.score });
                groups.records(group).map(rank_of).min().unwrap_or_else(whole)
            };
            let places;
            (places, next) = self.best(
                groups.changes.iter().map(|it| (least(it), it.address)),
                sort,
                after,
                limit,
            );
            let entry = |group: &Group| {
                let least = least(group);
                let tied = groups.records(group).filter(|&record| rank_of(record) == least);
                (index.change_number(group.address), tied.map(|record| id(record.key)).collect())
            };
            entries = places.into_iter().map(|place| entry(&groups.changes[place])).collect();
        }
        Ok(Page { searcher: self.searcher, entries, next })
    }

    /// Takes the rank and document of each result. Gives the places of those on one page, and where
    /// the next starts.
    fn best(
        &self,
        ranked: impl DoubleEndedIterator<Item = (u64, Address)> + ExactSizeIterator,
        sort: Sort,
        after: Option<Position>,
        limit: usize,
    ) -> (Vec<usize>, Option<Position>) {
        let mut best = BinaryHeap::<(Position, usize)>::new();
        // Later ones are mostly newer, and fill the heap with keepers early.
        for (place, (rank, address)) in ranked.enumerate().rev() {
            // One more than the page holds shows whether there is a next.
            let is_full = best.len() > limit;
            if after.is_some_and(|after| rank < after.rank)
                || is_full && best.peek().is_some_and(|(worst, _)| rank > worst.rank)
            {
                continue;
            }
            let id = self.searcher.index.row(address).id();
            let position = Position { rank, tie: if sort == Sort::Oldest { id } else { !id } };
            if after.is_none_or(|after| position > after) {
                best.push((position, place));
                if is_full {
                    best.pop();
                }
            }
        }
        let mut best = best.into_sorted_vec();
        let has_more = best.len() > limit;
        best.truncate(limit);
        let next = best.last().filter(|_| has_more).map(|&(position, _)| position);
        (best.into_iter().map(|(_, place)| place).collect(), next)
    }
}

impl Page<'_> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Loads the results some at a time, so that there may be millions.
    pub fn batches(&self) -> impl Iterator<Item = Result<Vec<Hit>>> {
        self.entries.chunks(limits::PAGE_SIZE).map(|entries| self.load(entries, |change| change))
    }

    /// Each change goes through `edit` once, which must keep its records in their places.
    pub fn hits(&self, edit: fn(Change) -> Change) -> Result<Vec<Hit>> {
        self.load(&self.entries, edit)
    }

    fn load(
        &self,
        entries: &[(ChangeNumber, Vec<u64>)],
        edit: fn(Change) -> Change,
    ) -> Result<Vec<Hit>> {
        let numbers = BTreeSet::from_iter(entries.iter().map(|&(number, _)| number));
        let load = |number| {
            self.searcher.budget.go_on()?;
            let change = self.searcher.index.change(number)?;
            let places: HashMap<u64, usize> =
                change.records.iter().map(record_id).zip(0..).collect();
            Ok((number, (Arc::new(edit(change)), places)))
        };
        let changes: HashMap<_, _> = numbers.into_par_iter().map(load).collect::<Result<_>>()?;
        let hit = |(number, ids): &(ChangeNumber, Vec<u64>)| {
            let (change, places) = &changes[number];
            let record = if ids.is_empty() {
                let latest = change.last_date();
                change.records.iter().position(|record| record.date == latest)
            } else {
                ids.iter().filter_map(|id| places.get(id).copied()).min()
            };
            let record = record.context("the index is damaged; run `listlens check`")?;
            Ok(Hit { change: Arc::clone(change), number: *number, record })
        };
        entries.iter().map(hit).collect()
    }
}
