//! Puts matches in order, and cuts them into pages.

use std::collections::{BTreeSet, BinaryHeap};
use std::fmt;
use std::hint::select_unpredictable;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::index::record_id;
use super::{Grouping, Matches, docs};
use crate::change::Change;
use crate::limits;
use crate::record::Record;

#[derive(
    Clone, Copy, Debug, PartialEq, clap::ValueEnum, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Sort {
    Newest,
    Oldest,
    Relevance,
}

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

impl Sort {
    /// Undated records come last in every order.
    fn rank(self, score: u16, date: u64) -> u64 {
        const LATEST: u64 = (1 << 40) - 1;
        match self {
            Self::Newest => LATEST - date,
            Self::Oldest if date == 0 => LATEST,
            Self::Oldest => date,
            Self::Relevance => u64::from(u16::MAX - score) << 40 | (LATEST - date),
        }
    }
}

/// A result: a change and the record that matched best, or a record and its change.
#[derive(Clone, Debug)]
pub struct Hit {
    pub change: Arc<Change>,
    record: usize,
}

impl Hit {
    pub fn record(&self) -> &Record {
        &self.change.records[self.record]
    }

    /// `edit` must keep the records in their places.
    pub fn map_change(self, edit: impl FnOnce(Change) -> Change) -> Self {
        Self { change: Arc::new(edit(Arc::unwrap_or_clone(self.change))), ..self }
    }
}

/// Results in order, not yet loaded.
pub struct Page<'a> {
    matches: &'a Matches<'a>,
    /// The number of each change, and the address of its best record.
    entries: Vec<(u32, usize)>,
    /// Where the next page starts, if there is one.
    pub next: Option<Position>,
}

impl Matches<'_> {
    /// Calls `visit` with the address, change number and date of each matching record.
    fn each(&self, mut visit: impl FnMut(usize, usize, u64)) {
        for (segment, blocks) in self.snapshot.segments_with(&self.records) {
            let (numbers, dates) = (segment.numbers(), segment.dates());
            docs::each_in(blocks, |doc| {
                visit(segment.base + doc, numbers[doc] as usize, dates[doc])
            });
        }
    }

    pub fn page(&self, sort: Sort, after: Option<Position>, limit: usize) -> Result<Page<'_>> {
        let snapshot = self.snapshot;
        let mut best = BinaryHeap::<(Position, u32, usize)>::new();
        // One more than the page holds shows whether there is a next.
        let mut offer = |rank: u64, number: usize, identified_by: usize, record: usize| {
            let is_full = best.len() > limit;
            if after.is_some_and(|after| rank < after.rank)
                || is_full && best.peek().is_some_and(|(worst, ..)| rank > worst.rank)
            {
                return;
            }
            let id = snapshot.id_at(identified_by);
            let position = Position { rank, tie: if sort == Sort::Oldest { id } else { !id } };
            if after.is_none_or(|after| position > after) {
                best.push((position, number as u32, record));
                if is_full {
                    best.pop();
                }
            }
        };

        if self.grouping == Grouping::Records {
            self.each(|address, number, date| {
                offer(sort.rank(self.scores.get(address, number), date), number, address, address)
            });
        } else {
            let change_docs = snapshot.change_docs()?;
            let mut ranks = vec![(u64::MAX, 0); change_docs.len()];
            self.each(|address, number, date| {
                let rank = sort.rank(self.scores.get(address, number), date);
                let least = &mut ranks[number];
                *least = select_unpredictable(rank < least.0, (rank, address), *least);
            });
            // Later numbers are mostly later changes, which fill the heap with keepers early.
            for (number, &(rank, record)) in
                ranks.iter().enumerate().rev().filter(|(_, (rank, _))| *rank != u64::MAX)
            {
                offer(rank, number, change_docs[number] as usize, record);
            }
        }

        let mut best = best.into_sorted_vec();
        let has_more = best.len() > limit;
        best.truncate(limit);
        let next = best.last().filter(|_| has_more).map(|(position, ..)| *position);
        Ok(Page {
            matches: self,
            entries: best.into_iter().map(|(_, number, record)| (number, record)).collect(),
            next,
        })
    }

    /// The dates of the earliest and the latest matching record.
    pub fn period(&self) -> Option<(Timestamp, Timestamp)> {
        let (mut first, mut last) = (u64::MAX, 0);
        self.each(|_, _, date| {
            first = first.min(date.wrapping_sub(1));
            last = last.max(date);
        });
        let timestamp = |second: u64| Timestamp::from_second(i64::try_from(second).ok()?).ok();
        timestamp(first.checked_add(1)?).zip(timestamp(last))
    }

    /// The numbers of at most `most` matching changes: those that match nearest in time to `when`,
    /// or else the latest.
    pub fn nearest(&self, when: Option<Timestamp>, most: usize) -> Vec<u32> {
        let when = when.unwrap_or(Timestamp::MAX).as_second().unsigned_abs();
        let mut found = Vec::new();
        self.each(|address, number, date| {
            found.push((when.abs_diff(date), address, number as u32))
        });
        found.sort_unstable();
        // Ids are slow to read, so only the ties that are reached are broken.
        let in_order = found.chunk_by_mut(|a, b| a.0 == b.0).flat_map(|tied| {
            tied.sort_by_cached_key(|&(_, address, _)| self.snapshot.id_at(address));
            tied.iter().map(|&(.., number)| number)
        });
        let mut seen = HashSet::default();
        in_order.filter(|&number| seen.insert(number)).take(most).collect()
    }

    /// The number of each matching change, with a way to tell which of its records matched.
    pub fn by_change(&self) -> Vec<(u32, Matched)> {
        let mut matched = HashMap::<u32, Matched>::default();
        self.each(|address, number, _| {
            matched.entry(number as u32).or_default().0.insert(self.snapshot.id_at(address));
        });
        let mut matched: Vec<_> = matched.into_iter().collect();
        matched.sort_unstable_by_key(|&(number, _)| number);
        matched
    }
}

/// Some records of one change.
#[derive(Default)]
pub struct Matched(HashSet<u64>);

impl Matched {
    pub fn contains(&self, record: &Record) -> bool {
        self.0.contains(&record_id(record))
    }
}

impl Page<'_> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Loads the results some at a time, so that there may be millions.
    pub fn batches(&self) -> impl Iterator<Item = Result<Vec<Hit>>> {
        self.entries.chunks(limits::PAGE_SIZE).map(|entries| self.load(entries))
    }

    pub fn hits(&self) -> Result<Vec<Hit>> {
        self.load(&self.entries)
    }

    fn load(&self, entries: &[(u32, usize)]) -> Result<Vec<Hit>> {
        let snapshot = self.matches.snapshot;
        let numbers = BTreeSet::from_iter(entries.iter().map(|&(number, _)| number));
        let change = |number| {
            let change = snapshot.change(number)?;
            let places: HashMap<u64, usize> =
                change.records.iter().map(record_id).zip(0..).collect();
            Ok((number, (Arc::new(change), places)))
        };
        let changes: HashMap<_, _> = numbers.into_par_iter().map(change).collect::<Result<_>>()?;
        let hit = |&(number, address): &(u32, usize)| {
            let (change, places) = &changes[&number];
            let record = places
                .get(&snapshot.id_at(address))
                .context("the index is damaged; run `listlens check`")?;
            Ok(Hit { change: Arc::clone(change), record: *record })
        };
        entries.iter().map(hit).collect()
    }
}
