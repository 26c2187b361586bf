//! Puts matches in order, and cuts them into pages.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::candidates::Candidates;
use super::matches::Matches;
use super::searcher::Searcher;
use super::shortlist::{EARLIEST_DATE, Ranked, Wanted};
use super::weight::{self, Fit};
use super::words::WordTerms;
use crate::change::Change;
use crate::index::{ChangeNumber, DocAddress, ordinals};
use crate::query::{Grouping, Scope, Sort};
use crate::record::Record;
use crate::words::TextField;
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

/// A rank has a date in its low bits, and above those a score.
const DATE_BITS: u32 = 40;
const LATEST: u64 = (1 << DATE_BITS) - 1;

/// Undated records come last in every order.
#[inline]
fn rank(sort: Sort, score: u16, date: u64) -> u64 {
    match sort {
        Sort::Newest => LATEST - date,
        Sort::Oldest if date == 0 => LATEST,
        Sort::Oldest => date,
        Sort::Relevance => u64::from(!score) << DATE_BITS | (LATEST - date),
    }
}

/// A result: a change and the record that matched best, or a record and its change.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The hits of one change share it.
    pub change: Arc<Change>,
    pub number: ChangeNumber,
    record: usize,
    /// Where the record is.
    pub(super) address: DocAddress,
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

/// The best matching records of one result. It is never empty.
type Entry<'a> = Vec<Ranked<'a>>;

/// Results in order, not yet loaded.
pub struct Page<'a> {
    searcher: Searcher<'a>,
    entries: Vec<Entry<'a>>,
    /// Where the next page starts, if there is one.
    pub next: Option<Position>,
}

impl<'a> Matches<'a> {
    pub fn page(&self, sort: Sort, after: Option<Position>, limit: usize) -> Result<Page<'a>> {
        let (index, grouping) = (self.searcher.index, self.grouping);
        let best_date = if sort == Sort::Oldest { EARLIEST_DATE } else { LATEST };
        let wanted = Wanted { grouping, after: after.map(|it| it.rank), limit, best_date };
        let relevant = if sort == Sort::Relevance { self.with_phrase_bonus()? } else { None };
        let found = relevant.as_ref().unwrap_or(&self.found);
        let shortlist = found.shortlist(wanted, |score, date| rank(sort, score, date))?;

        let by_change = grouping == Grouping::Changes;
        let results = shortlist.chunk_by(|a, b| by_change && a.change() == b.change());
        let mut results = Vec::from_iter(results);
        results.sort_by_key(|records| records[0].rank);

        let position = |record: &Ranked<'_>| {
            let address =
                if by_change { index.change_address(record.change())? } else { record.address() };
            let id = index.row(address).id();
            anyhow::Ok(Position {
                rank: record.rank,
                tie: if sort == Sort::Oldest { id } else { !id },
            })
        };
        let mut entries = Vec::new();
        for tied in results.chunk_by(|a, b| a[0].rank == b[0].rank) {
            // Reading an id may cost a page fault, so it is read only for a tie or a cursor.
            if tied.len() == 1 && Some(tied[0][0].rank) > wanted.after {
                entries.push(tied[0].to_vec());
                continue;
            }
            let placed = tied.iter().map(|records| Ok((position(&records[0])?, records.to_vec())));
            let mut placed = placed.collect::<Result<Vec<_>>>()?;
            placed.sort_by_key(|&(position, _)| position);
            entries.extend(placed.into_iter().filter(|it| Some(it.0) > after).map(|it| it.1));
        }
        let has_more = entries.len() > limit;
        entries.truncate(limit);
        let next = entries.last().filter(|_| has_more).map(|last| position(&last[0]));
        Ok(Page { searcher: self.searcher, next: next.transpose()?, entries })
    }

    /// The matches, with a higher score where the title has the query's words as a phrase. None if no
    /// title does.
    fn with_phrase_bonus(&self) -> Result<Option<Candidates<'a>>> {
        let (Some(phrase), searcher) = (&self.phrase, self.searcher) else { return Ok(None) };
        // Such a title has at least two of the words.
        let likely =
            self.found.set.scoring_at_least(2 * u16::from(weight::of(TextField::Title, Fit::Part)));
        if likely.is_empty() {
            return Ok(None);
        }
        let likely = Candidates::new(searcher, likely);
        let titles =
            WordTerms::look_up(searcher, phrase, Scope::TITLE)?.find(searcher, Some(&likely))?;
        Ok((!titles.is_empty())
            .then(|| Candidates::new(searcher, self.found.set.with_bonus(&titles))))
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

    fn load(&self, entries: &[Entry<'_>], edit: fn(Change) -> Change) -> Result<Vec<Hit>> {
        let load = |number| {
            let change = self.searcher.change(number)?;
            let places = sorted::in_order(ordinals(&change).into_iter().zip(0..).collect());
            Ok((number, (Arc::new(edit(change)), places)))
        };
        let numbers = sorted::in_order(entries.iter().map(|it| it[0].change()).collect());
        let changes: HashMap<_, _> = numbers.into_par_iter().map(load).collect::<Result<_>>()?;
        let hit = |records: &Entry<'_>| {
            let number = records[0].change();
            let (change, places) = &changes[&number];
            let places = records.iter().map(|it| (places[it.ordinal()].1, it));
            let (record, first) = places.min_by_key(|&(place, _)| place)?;
            Some(Hit { change: Arc::clone(change), number, record, address: first.address() })
        };
        Ok(entries.iter().filter_map(hit).collect())
    }
}
