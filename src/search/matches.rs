//! What a query found.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use super::candidates::Candidates;
use super::plan::Planner;
use super::searcher::Searcher;
use super::set::{Gatherer, Lookup, Records, Scored, Set};
use super::words::WordTerms;
use crate::index::{Address, ChangeNumber, Dense, Inverse, record_id};
use crate::once::get_or_try;
use crate::query::{Filter, Grouping, Query, Scope};
use crate::record::Record;

pub struct Matches<'a> {
    pub(super) searcher: Searcher<'a>,
    pub(super) grouping: Grouping,
    pub(super) found: Candidates<'a>,
    groups: OnceLock<Groups>,
}

/// Matches by change, in the order of the changes' numbers.
pub(super) struct Groups {
    pub changes: Vec<Group>,
    records: Records,
}

pub(super) struct Group {
    /// Of the change.
    pub address: Address,
    /// Its records, among those of all groups. Empty if the whole change matched, with `score`.
    records: Range<u32>,
    pub score: u16,
}

impl Groups {
    #[inline]
    pub fn records(&self, group: &Group) -> &[Scored<Address>] {
        &self.records[group.records.start as usize..group.records.end as usize]
    }
}

impl<'a> Searcher<'a> {
    pub fn find(self, query: &Query, grouping: Grouping) -> Result<Matches<'a>> {
        if query.looks_costly() {
            self.budget.expect_long()?;
        }
        let plan = Planner::new(self, grouping).plan(&query.root)?;
        let mut found = Candidates::new(self, self.evaluate(&plan, None)?);
        if let Some(phrase) = query.as_phrase().filter(|_| !found.set.is_empty()) {
            let titles =
                WordTerms::look_up(self, &phrase, Scope::TITLE)?.find(self, Some(&found))?;
            found = Candidates::new(self, self.rewarding(found.set, &titles));
        }
        Ok(Matches { searcher: self, grouping, found, groups: OnceLock::new() })
    }

    /// Adds the scores that `changes` has to those of `set`.
    fn rewarding(self, mut set: Set, changes: &Set) -> Set {
        let changes = self.changes_of(changes);
        let changes = Lookup::new(&changes, set.size());
        let reward = |number| changes.get(number).unwrap_or(0);
        match &mut set {
            Set::Records(all) => all
                .iter_mut()
                .for_each(|it| *it = it.plus(reward(self.index.change_number(it.key)))),
            Set::Changes(all) => all.iter_mut().for_each(|it| *it = it.plus(reward(it.key))),
        }
        set
    }
}

impl<'a> Matches<'a> {
    /// Those that pass `filter` too. The query is not run again.
    pub fn and(&self, filter: &Filter) -> Result<Self> {
        let step = Planner::new(self.searcher, self.grouping).filter(filter)?;
        let passing = self.searcher.evaluate(&step, Some(&self.found))?;
        let found = Candidates::new(self.searcher, self.searcher.both(&passing, &self.found.set));
        Ok(Self { found, groups: OnceLock::new(), ..*self })
    }

    pub fn count(&self) -> Result<usize> {
        Ok(match (self.grouping, self.groups.get()) {
            (Grouping::Records, _) => self.found.records()?.len(),
            (Grouping::Changes, Some(groups)) => groups.changes.len(),
            (Grouping::Changes, None) => self.found.changes().len(),
        })
    }

    /// In order.
    pub fn change_numbers(&self) -> Vec<ChangeNumber> {
        self.found.changes().iter().map(|change| change.key).collect()
    }

    /// Does now what ranking and counting both need, so that they can then run side by side.
    pub fn group(&self) -> Result<()> {
        self.groups().map(drop)
    }

    pub(super) fn groups(&self) -> Result<&Groups> {
        get_or_try(&self.groups, || match &self.found.set {
            Set::Changes(changes) if self.grouping == Grouping::Changes => {
                let whole = |(it, address): (&Scored<_>, _)| Group {
                    address,
                    records: 0..0,
                    score: it.score,
                };
                let changes = changes.iter().zip(self.addresses_of(changes)).map(whole).collect();
                Ok(Groups { changes, records: Vec::new() })
            }
            _ => Ok(self.grouped(self.found.records()?)),
        })
    }

    pub(super) fn grouped(&self, all: &Records) -> Groups {
        let index = self.searcher.index;
        let numbers = Vec::from_iter(all.iter().map(|it| index.change_number(it.key)));
        let mut changes = Gatherer::new(index.progress.change_numbers);
        numbers.iter().for_each(|number| changes.add(number.get(), 0));
        let changes = changes.finish(ChangeNumber::new);
        let places = places_in(&changes, numbers);
        let group = |address| Group { address, records: 0..0, score: 0 };
        let mut groups = Vec::from_iter(self.addresses_of(&changes).into_iter().map(group));
        places.iter().for_each(|&place| groups[place as usize].records.end += 1);
        let mut start = 0;
        for Group { records, .. } in &mut groups {
            (*records, start) = (start..start, start + records.end);
        }
        let mut records = all.clone();
        for (&record, place) in all.iter().zip(places) {
            let own = &mut groups[place as usize].records;
            records[own.end as usize] = record;
            own.end += 1;
        }
        Groups { changes: groups, records }
    }

    /// Where each of `changes` is.
    fn addresses_of(&self, changes: &[Scored<ChangeNumber>]) -> Vec<Address> {
        let mut addresses = vec![Address::default(); changes.len()];
        let places = Vec::from_iter(changes.iter().map(|change| change.key.get()).zip(0_u32..));
        for segment in &self.searcher.index.segments {
            segment.join(
                Inverse::Changes,
                &places,
                |&(number, _)| number,
                |&(_, place), doc| {
                    addresses[place as usize] = segment.address(doc);
                },
            );
        }
        addresses
    }

    fn dates(&self) -> Result<impl Iterator<Item = (u64, Address)>> {
        Ok(self.found.records()?.iter().map(|it| (self.searcher.index.date(it.key), it.key)))
    }

    /// The dates of the earliest and the latest matching record.
    pub fn period(&self) -> Result<Option<(Timestamp, Timestamp)>> {
        let dates = self.dates()?.filter(|&(date, _)| date != 0).map(|(date, _)| (date, date));
        Ok(dates.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).and_then(timestamps))
    }

    /// The numbers of at most `most` matching changes: those that match nearest in time to `when`,
    /// or else the latest.
    pub fn nearest(&self, when: Option<Timestamp>, most: usize) -> Result<Vec<ChangeNumber>> {
        let (index, when) = (self.searcher.index, when.unwrap_or(Timestamp::MAX).as_second());
        let distance = |(date, at)| (when.unsigned_abs().abs_diff(date), index.row(at).id(), at);
        let mut found = Vec::from_iter(self.dates()?.map(distance));
        found.sort_unstable();
        let mut seen = HashSet::default();
        let numbers = found.into_iter().map(|(.., address)| index.change_number(address));
        Ok(numbers.filter(|&number| seen.insert(number)).take(most).collect())
    }

    /// The number of each matching change, with a way to tell which of its records matched.
    pub fn by_change(&self) -> Result<Vec<(ChangeNumber, Matched)>> {
        let (index, groups) = (self.searcher.index, self.grouped(self.found.records()?));
        let matched = |group: &Group| {
            let ids = groups.records(group).iter().map(|record| index.row(record.key).id());
            (index.change_number(group.address), Matched(ids.collect()))
        };
        Ok(groups.changes.iter().map(matched).collect())
    }
}

/// The place that each of `numbers` has in `changes`.
fn places_in(changes: &[Scored<ChangeNumber>], numbers: Vec<ChangeNumber>) -> Vec<u32> {
    let bound = changes.last().map_or(0, |last| last.key.index() + 1);
    if numbers.len() < bound / 64 {
        let place = |number| changes.partition_point(|it| it.key < number) as u32;
        return numbers.into_iter().map(place).collect();
    }
    let mut places = vec![0; bound];
    changes.iter().zip(0..).for_each(|(change, place)| places[change.key.index()] = place);
    numbers.into_iter().map(|number| places[number.index()]).collect()
}

impl Searcher<'_> {
    /// The dates of the earliest and the latest record of all.
    pub fn period(self) -> Option<(Timestamp, Timestamp)> {
        self.index.period().and_then(timestamps)
    }
}

fn timestamps((first, last): (u64, u64)) -> Option<(Timestamp, Timestamp)> {
    let timestamp = |second: u64| Timestamp::from_second(i64::try_from(second).ok()?).ok();
    timestamp(first).zip(timestamp(last))
}

/// Some records of one change.
pub struct Matched(HashSet<u64>);

impl Matched {
    pub fn contains(&self, record: &Record) -> bool {
        self.0.contains(&record_id(record))
    }
}
