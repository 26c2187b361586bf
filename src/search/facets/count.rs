//! Reads the rows of the matches. Values that were not asked for may be counted too, wrongly,
//! where that is quicker than choosing.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::tally::Tally;
use super::union::{Keep, Union, Unions};
use crate::index::{
    Address, ChangeNumber, Dense, FacetColumn, Inverse, Row, SamePeople, ValueNumber,
};
use crate::query::{Facet, Grouping};
use crate::search::gather::Gatherer;
use crate::search::searcher::{Searcher, WORTH_SHARING};
use crate::search::set::{Changes, Records, Scored, Set};

/// These have too many values for each to get a bit.
const VARIED: [Facet; 5] = [Facet::Test, Facet::Month, Facet::Day, Facet::Builder, Facet::Failure];

pub(super) struct Counter<'a> {
    pub searcher: Searcher<'a>,
    pub columns: Vec<FacetColumn>,
    pub directories: Range<ValueNumber>,
    /// Whether a directory is wanted.
    pub is_listed: &'a (dyn Fn(&str) -> bool + Sync),
    pub same: &'a SamePeople,
}

/// The matching records of one change.
#[derive(Clone, Copy, Default)]
struct Group {
    records: u32,
    /// Those with no paths of their own, which have those of their change.
    pathless: u32,
    values: Union,
}

struct Groups {
    changes: Changes,
    /// For each change number, its place in `groups`, from 1.
    places: Vec<u32>,
    groups: Vec<Group>,
}

impl Groups {
    #[inline]
    fn of(&self, change: ChangeNumber) -> Group {
        self.groups[self.places[change.index()] as usize - 1]
    }
}

impl<'a> Counter<'a> {
    /// Also how many results there are.
    pub fn count(&self, found: &Set, grouping: Grouping) -> Result<(usize, Tally<'a>)> {
        let parts = (found.size() / WORTH_SHARING).min(rayon::current_num_threads());
        if parts < 2 {
            return self.count_part(found, grouping);
        }
        let parts = self.split(found, parts).into_par_iter();
        let counted = parts.map(|part| self.count_part(&part, grouping));
        let whole = counted.try_reduce_with(|a, b| Ok((a.0 + b.0, a.1.plus(&b.1))));
        whole.unwrap_or_else(|| Ok((0, self.tally())))
    }

    /// Into so many `parts`, of which no two have the same change.
    fn split(&self, found: &Set, parts: usize) -> Vec<Set> {
        /// Changes with near numbers have their records near each other.
        const RUN: usize = WORTH_SHARING / 4;
        match found {
            Set::Changes(changes) => {
                let parts = changes.chunks(changes.len().div_ceil(parts));
                parts.map(|part| Set::Changes(part.to_vec())).collect()
            }
            Set::Records(records) => {
                let part_of = |it: &Scored<Address>| {
                    (self.searcher.index.change_number(it.key).index() / RUN) as u32 % parts as u32
                };
                let homes: Vec<u32> = records.par_iter().map(part_of).collect();
                let part = |nth| {
                    let own = records.iter().zip(&homes).filter(|&(_, &home)| home == nth);
                    Set::Records(own.map(|(&record, _)| record).collect())
                };
                (0..parts as u32).into_par_iter().map(part).collect()
            }
        }
    }

    fn count_part(&self, found: &Set, grouping: Grouping) -> Result<(usize, Tally<'a>)> {
        match (found, grouping) {
            (Set::Changes(changes), Grouping::Changes) => {
                let tally =
                    self.each_change(changes, |_, row, tally| tally.add(row.values(), 1))?;
                Ok((changes.len(), tally))
            }
            (Set::Records(records), Grouping::Changes) => self.by_change(records),
            (_, Grouping::Records) => self.by_record(&*self.searcher.records_of(found)?),
        }
    }

    fn by_record(&self, records: &Records) -> Result<(usize, Tally<'a>)> {
        let mut own = self.tally();
        let groups = self.group(records, |row, _, _| {
            own.start_result();
            own.add(row.values(), 1);
        })?;
        let of_changes = self.each_change(&groups.changes, |number, row, tally| {
            let Group { records, pathless, .. } = groups.of(number);
            tally.add(own_values(row), records);
            tally.add(self.directories_of(row), pathless);
        })?;
        Ok((records.len(), own.plus(&of_changes)))
    }

    fn by_change(&self, records: &Records) -> Result<(usize, Tally<'a>)> {
        let values = self.searcher.index.progress.value_numbers;
        let mut unions = Unions::new(values, |value| self.keep(value));
        let groups = self.group(records, |row, number, group| {
            unions.add(row, number, &mut group.values, group.records == 0);
        })?;
        let mut tally = self.each_change(&groups.changes, |number, row, tally| {
            let group = groups.of(number);
            tally.add(own_values(row), 1);
            tally.add(unions.values(group.values), 1);
            if group.pathless > 0 {
                tally.add(self.directories_of(row), 1);
            }
        })?;
        for &(number, value) in &unions.rest {
            let was_counted = self.directories.contains(&value) && groups.of(number).pathless > 0;
            tally.start_result();
            tally.add([value], u32::from(!was_counted));
        }
        Ok((groups.changes.len(), tally))
    }

    fn keep(&self, value: ValueNumber) -> Keep {
        let (index, column) = (self.searcher.index, value.column());
        let is_listed = || {
            let address = index.find(Inverse::Values, value.get());
            address.is_some_and(|address| (self.is_listed)(index.text(address)))
        };
        if !self.columns.contains(&column) || self.directories.contains(&value) && !is_listed() {
            Keep::Not
        } else if VARIED.map(FacetColumn::of).contains(&column) {
            Keep::Apart
        } else {
            Keep::AsBit
        }
    }

    /// Calls `visit` with the row of each record, its change, and the group that it is about to join.
    #[inline]
    fn group(
        &self,
        records: &Records,
        mut visit: impl FnMut(Row<'_>, ChangeNumber, &mut Group),
    ) -> Result<Groups> {
        let bound = self.searcher.index.progress.change_numbers;
        let (mut changes, mut places) = (Gatherer::new(bound), vec![0; bound as usize]);
        let mut groups = Vec::with_capacity(records.len().min(places.len()));
        self.each_row(records, |number, row| {
            let place = &mut places[number.index()];
            if *place == 0 {
                changes.add(number.get(), 0);
                groups.push(Group::default());
                *place = groups.len() as u32;
            }
            let group = &mut groups[*place as usize - 1];
            visit(row, number, group);
            group.records += 1;
            group.pathless += u32::from(row.size() == 0);
        })?;
        Ok(Groups { changes: changes.finish(ChangeNumber::new), places, groups })
    }

    /// Has `count` add each of `changes` as one result.
    fn each_change(
        &self,
        changes: &Changes,
        count: impl Fn(ChangeNumber, Row<'_>, &mut Tally<'a>),
    ) -> Result<Tally<'a>> {
        let mut tally = self.tally();
        self.each_row(&self.searcher.look_up(Inverse::Changes, changes)?, |number, row| {
            tally.start_result();
            count(number, row, &mut tally);
        })?;
        Ok(tally)
    }

    /// Rows are fetched some at a time, so that the waits for memory overlap.
    #[inline]
    fn each_row(
        &self,
        docs: &[Scored<Address>],
        mut visit: impl FnMut(ChangeNumber, Row<'a>),
    ) -> Result<()> {
        const AT_A_TIME: usize = 512;
        let (index, mut rows) = (self.searcher.index, Vec::with_capacity(AT_A_TIME));
        let is_brief = self.columns.iter().all(|column| column.is_in_briefs());
        for some in docs.chunks(AT_A_TIME) {
            self.searcher.budget.go_on()?;
            rows.extend(some.iter().map(|&Scored { key, .. }| {
                (index.change_number(key), if is_brief { index.brief(key) } else { index.row(key) })
            }));
            rows.iter().for_each(|(_, row)| _ = std::hint::black_box(row.size()));
            rows.drain(..).for_each(|(number, row)| visit(number, row));
        }
        Ok(())
    }

    fn tally(&self) -> Tally<'a> {
        Tally::new(self.searcher.index.progress.value_numbers, self.same)
    }

    #[inline]
    fn directories_of<'r>(&self, change: Row<'r>) -> impl Iterator<Item = ValueNumber> + use<'r> {
        let Range { start, end } = self.directories;
        change.values().rev().take_while(move |&it| it >= start).filter(move |&it| it < end)
    }
}

/// Those that are not its records'.
#[inline]
fn own_values(change: Row<'_>) -> impl Iterator<Item = ValueNumber> {
    change.values().take_while(|it| it.column() < FacetColumn::of(Facet::Kind))
}
