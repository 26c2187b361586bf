//! Puts matches in order, and cuts them into pages.

use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::collector::Collector;
use super::matches::Matches;
use super::searcher::Searcher;
use super::set::{self, Records, Scored, Set};
use crate::change::Change;
use crate::index::{ChangeNumber, DenseId, DocAddress, JoinTable, ordinals};
use crate::query::{Grouping, Sort};
use crate::record::Record;
use crate::{limits, sorted};

/// A cursor into sorted results. New mail does not shift a page that starts after one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The sort key. The smallest comes first.
    rank: u64,
    /// Made from the result's id, so that it stays the same when the index is rebuilt.
    tie: u64,
}

impl Position {
    /// The date of the result that it follows, if the newest come first.
    pub fn date(self) -> Timestamp {
        Timestamp::from_second(LATEST.saturating_sub(self.rank) as i64).unwrap_or(Timestamp::MAX)
    }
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

const LATEST: u64 = (1 << 40) - 1;

/// Undated records come last in every order.
#[inline]
fn rank(sort: Sort, score: u16, date: u64) -> u64 {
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
    /// Where the record is, if the search came across it.
    pub(super) address: Option<DocAddress>,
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

/// A change, and its best matching records. If there are none, its latest record is shown.
type Entry = (DocAddress, Vec<DocAddress>);

/// Results in order, not yet loaded.
pub struct Page<'a> {
    searcher: Searcher<'a>,
    entries: Vec<Entry>,
    /// Where the next page starts, if there is one.
    pub next: Option<Position>,
}

impl<'a> Matches<'a> {
    pub fn page(&self, sort: Sort, after: Option<Position>, limit: usize) -> Result<Page<'a>> {
        let index = self.searcher.index;
        let date = self.searcher.plausible_dates();
        let rank_of = |it: &Scored<DocAddress>| rank(sort, it.score, date(it.key));
        let (entries, next);
        match (&self.found.set, self.grouping) {
            (_, Grouping::Records) => {
                let records = self.found.records()?;
                let ranked = records.iter().map(|it| (rank_of(it), it.key));
                let (addresses, after) = self.best(ranked, sort, after, limit);
                let numbers = set::unscored(addresses.iter().map(|&at| index.change_number(at)));
                let changes = self.searcher.look_up(JoinTable::Changes, &numbers)?;
                let changes = HashMap::from_iter(
                    changes.iter().map(|it| (index.change_number(it.key), it.key)),
                );
                let entry = |at| (changes[&index.change_number(at)], vec![at]);
                (entries, next) = (addresses.into_iter().map(entry).collect(), after);
            }
            // A change has the date of its latest record.
            (Set::Changes(changes), _) if sort != Sort::Oldest => {
                let changes = self.searcher.look_up(JoinTable::Changes, changes)?;
                let ranked = changes.iter().map(|it| (rank_of(it), it.key));
                let (addresses, after) = self.best(ranked, sort, after, limit);
                let entry = |at| (at, Vec::new());
                (entries, next) = (addresses.into_iter().map(entry).collect(), after);
            }
            _ => {
                let records = self.found.records()?;
                let ranks = self.best_ranks(records, sort, after, limit);
                let numbers = set::unscored(ranks.keys().copied());
                let changes = self.searcher.look_up(JoinTable::Changes, &numbers)?;
                let ranked = changes.iter().map(|it| (ranks[&index.change_number(it.key)], it.key));
                let (addresses, after) = self.best(ranked, sort, after, limit);
                let mut tied = HashMap::<_, Vec<_>>::default();
                let theirs = self.searcher.look_up(JoinTable::Records, &numbers)?;
                for record in set::intersection(records, &theirs) {
                    let number = index.change_number(record.key);
                    if rank_of(&record) == ranks[&number] {
                        tied.entry(number).or_default().push(record.key);
                    }
                }
                let entry = |at| Some((at, tied.remove(&index.change_number(at))?));
                (entries, next) = (addresses.into_iter().filter_map(entry).collect(), after);
            }
        }
        Ok(Page { searcher: self.searcher, entries, next })
    }

    /// The best rank of each change that may be on the page or just after it.
    fn best_ranks(
        &self,
        records: &Records,
        sort: Sort,
        after: Option<Position>,
        limit: usize,
    ) -> HashMap<ChangeNumber, u64> {
        /// A change that ties with the end of the page before may or may not have been on it.
        const TIES: u16 = 0;
        const PASSED: u16 = 1;
        let index = self.searcher.index;
        let date = self.searcher.plausible_dates();
        let rank_of = |it: &Scored<DocAddress>| rank(sort, it.score, date(it.key));
        let mut earlier = Collector::new(index.progress.change_numbers);
        if let Some(after) = after {
            for record in records.iter().filter(|it| rank_of(it) <= after.rank) {
                let verdict = if rank_of(record) == after.rank { TIES } else { PASSED };
                earlier.add(index.change_number(record.key).get(), verdict);
            }
        }
        let earlier = earlier.into_score_map::<ChangeNumber>();
        let (mut ranks, mut worst, mut room) = (HashMap::default(), u64::MAX, limit);
        for record in records.iter().rev() {
            // Most are ruled out by their score, with no need to fetch their date.
            if sort == Sort::Relevance && rank(sort, record.score, LATEST) > worst {
                continue;
            }
            let (rank, number) = (rank_of(record), index.change_number(record.key));
            if rank > worst || earlier.get(number) == Some(PASSED) {
                continue;
            }
            ranks.entry(number).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
            if ranks.len() > room {
                let sure = ranks.iter().filter(|&(&number, _)| earlier.get(number).is_none());
                let mut sure = Vec::from_iter(sure.map(|(_, &rank)| rank));
                if sure.len() > limit {
                    worst = *sure.select_nth_unstable(limit).1;
                    ranks.retain(|_, rank| *rank <= worst);
                }
                room = ranks.len() * 2;
            }
        }
        ranks
    }

    /// Picks one page from results with their ranks. Also gives where the next page starts.
    fn best(
        &self,
        ranked: impl DoubleEndedIterator<Item = (u64, DocAddress)>,
        sort: Sort,
        after: Option<Position>,
        limit: usize,
    ) -> (Vec<DocAddress>, Option<Position>) {
        let mut best = BinaryHeap::<(Position, DocAddress)>::new();
        // Later documents are mostly newer, so going backwards fills the heap with good ones early.
        for (rank, address) in ranked.rev() {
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
                best.push((position, address));
                if is_full {
                    best.pop();
                }
            }
        }
        let mut best = best.into_sorted_vec();
        let has_more = best.len() > limit;
        best.truncate(limit);
        let next = best.last().filter(|_| has_more).map(|&(position, _)| position);
        (best.into_iter().map(|(_, address)| address).collect(), next)
    }
}

impl Page<'_> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn without_first(mut self, count: usize) -> Self {
        self.entries.drain(..count.min(self.len()));
        self
    }

    /// Loads the results some at a time, so that there may be millions.
    pub fn batches(&self) -> impl Iterator<Item = Result<Vec<Hit>>> {
        self.entries.chunks(limits::PAGE_SIZE).map(|entries| self.load(entries, |change| change))
    }

    /// Each change goes through `edit` once, which must keep its records in their places.
    pub fn hits(&self, edit: fn(Change) -> Change) -> Result<Vec<Hit>> {
        self.load(&self.entries, edit)
    }

    fn load(&self, entries: &[Entry], edit: fn(Change) -> Change) -> Result<Vec<Hit>> {
        let index = self.searcher.index;
        let load = |address| {
            let change = self.searcher.change_at(address)?;
            let places = sorted::in_order(ordinals(&change).into_iter().zip(0..).collect());
            Ok((address, (Arc::new(edit(change)), places)))
        };
        let addresses = sorted::in_order(entries.iter().map(|&(address, _)| address).collect());
        let changes: HashMap<_, _> = addresses.into_par_iter().map(load).collect::<Result<_>>()?;
        let hit = |(at, records): &Entry| {
            let (change, places) = &changes[at];
            let place = |&address| (places[index.info(address).ordinal as usize].1, Some(address));
            let (record, address) = records.iter().map(place).min().unwrap_or_else(|| {
                let latest = change.last_date();
                (change.records.iter().position(|it| it.date == latest).unwrap_or(0), None)
            });
            Hit { change: Arc::clone(change), number: index.change_number(*at), record, address }
        };
        Ok(entries.iter().map(hit).collect())
    }
}
