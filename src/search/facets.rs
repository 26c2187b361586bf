//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::groups::{Group, Groups};
use super::matches::Matches;
use super::searcher::WORTH_SHARING;
use crate::index::{Address, FacetColumn, Row, SamePeople, Snapshot, ValueNumber};
use crate::query::{Facet, Grouping};
use crate::words::fold;

#[derive(Clone, Debug, PartialEq, serde::Serialize, utoipa::ToSchema)]
pub struct FacetValue {
    pub value: String,
    pub count: usize,
}

pub struct Facets {
    /// How many results there are.
    pub total: usize,
    values: HashMap<Facet, Vec<FacetValue>>,
}

impl Facets {
    /// The most frequent first, but dates in their own order. Empty if it was not asked for.
    pub fn of(&self, facet: Facet) -> &[FacetValue] {
        self.values.get(&facet).map_or(&[], |values| values)
    }
}

impl Matches<'_> {
    /// At most `most` values of each of `wanted`, except dates. Of directories, those in `directory`.
    pub fn facets(&self, wanted: &[Facet], directory: &str, most: usize) -> Result<Facets> {
        let index = self.searcher.index;
        let column_of = |facet| match facet {
            Facet::Directory if !directory.is_empty() => FacetColumn::SUBDIRECTORIES,
            _ => FacetColumn::of(facet),
        };
        let (nobody, has_people) =
            (SamePeople::default(), wanted.iter().any(|it| it.is_of_people()));
        let counter = Counter {
            index,
            groups: self.groups()?,
            grouping: self.grouping,
            is_brief: wanted.iter().all(|&facet| column_of(facet).is_in_briefs()),
            reads_records: !wanted.iter().all(|facet| facet.is_of_change()),
            directories: column_of(Facet::Directory).range(),
            same: if has_people { index.same_people()? } else { &nobody },
        };
        let tally = self.tally(&counter)?;
        let of_facet = |&facet: &Facet| {
            let mut counted = Vec::new();
            index.values_in(column_of(facet)).for_each(|(value, address)| {
                let [count, _] = tally.counts[value.serial()];
                counted.extend((count > 0).then_some(Counted { value, address, count }));
            });
            (facet, counter.arrange(facet, counted, directory, most))
        };
        Ok(Facets { total: self.count()?, values: wanted.iter().map(of_facet).collect() })
    }

    fn tally(&self, counter: &Counter<'_>) -> Result<Tally> {
        let (all, values) = (&counter.groups.changes, counter.index.progress.value_numbers);
        let length = all.len().div_ceil(rayon::current_num_threads() * 2).max(WORTH_SHARING / 8);
        let of_part = |part: &[Group]| {
            let mut tally = Tally::new(values);
            for groups in part.chunks(WORTH_SHARING) {
                self.searcher.budget.go_on()?;
                counter.count(groups, &mut tally);
            }
            anyhow::Ok(tally)
        };
        let whole = all.par_chunks(length).map(of_part).try_reduce_with(|a, b| Ok(a.plus(&b)));
        whole.unwrap_or_else(|| Ok(Tally::new(values)))
    }
}

/// It counts every value of the rows that it reads, since that is quicker than choosing.
struct Counter<'a> {
    index: &'a Snapshot,
    groups: &'a Groups,
    grouping: Grouping,
    is_brief: bool,
    reads_records: bool,
    directories: Range<ValueNumber>,
    same: &'a SamePeople,
}

struct Counted {
    value: ValueNumber,
    address: Address,
    count: u32,
}

impl Counter<'_> {
    #[inline]
    fn row(&self, address: Address) -> Row<'_> {
        if self.is_brief { self.index.brief(address) } else { self.index.row(address) }
    }

    fn count(&self, groups: &[Group], tally: &mut Tally) {
        let (same, is_of_records) = (self.same, self.grouping == Grouping::Records);
        let weight = |records| if is_of_records { records } else { 1 };
        let of_records = FacetColumn::of(Facet::Kind).range().start;
        for group in groups {
            let change = self.row(group.address);
            tally.result += 1;
            if !is_of_records && (group.size == 0 || group.size as usize == change.size()) {
                tally.add(change.values(), 1, same);
                continue;
            }
            tally.add(change.values().take_while(|&it| it < of_records), weight(group.size), same);
            // A record with no paths of its own has those of its change.
            let mut pathless = 0;
            for record in self.groups.records(group).take_while(|_| self.reads_records) {
                let row = self.row(record.key);
                pathless += u32::from(row.size() == 0);
                tally.result += u32::from(is_of_records);
                tally.add(row.values(), 1, same);
            }
            if pathless > 0 {
                let Range { start, end } = self.directories;
                let last = change.values().rev().take_while(|&it| it >= start);
                tally.result += u32::from(is_of_records);
                tally.add(last.filter(|&it| it < end), weight(pathless), same);
            }
        }
    }

    fn arrange(
        &self,
        facet: Facet,
        mut counted: Vec<Counted>,
        directory: &str,
        most: usize,
    ) -> Vec<FacetValue> {
        let is_date = matches!(facet, Facet::Month | Facet::Day);
        // Only those that can make the list need their text.
        if !is_date && facet != Facet::Directory && counted.len() > most {
            let least = counted.select_nth_unstable_by_key(most, |it| Reverse(it.count)).1.count;
            counted.retain(|it| it.count >= least);
        }
        let directory = fold(directory);
        let is_listed = |(text, _): &(&str, u32)| {
            facet != Facet::Directory
                || fold(text.rsplit_once('/').map_or("", |(above, _)| above)) == directory
        };
        let named = counted.iter().map(|Counted { value, address, count }| {
            let login = self.same.logins.get(value);
            (login.map_or_else(|| self.index.text(*address), String::as_str), *count)
        });
        let mut listed = Vec::from_iter(named.filter(is_listed));
        listed.sort_unstable_by_key(|&(text, count)| {
            (Reverse(if is_date { 0 } else { count }), text)
        });
        listed.truncate(if is_date { usize::MAX } else { most });
        let owned = |(text, count): (&str, u32)| FacetValue {
            value: text.to_owned(),
            count: count as usize,
        };
        listed.into_iter().map(owned).collect()
    }
}

struct Tally {
    /// For each value's serial, its count and the last result that it was counted for.
    counts: Vec<[u32; 2]>,
    /// It goes up with each result, of which none counts twice for a value.
    result: u32,
}

impl Tally {
    fn new(values: u32) -> Self {
        Self { counts: vec![[0; 2]; values as usize], result: 0 }
    }

    #[inline]
    fn add(&mut self, values: impl Iterator<Item = ValueNumber>, weight: u32, same: &SamePeople) {
        let (counts, result) = (&mut self.counts[..], self.result);
        for value in values {
            let [count, last] = &mut counts[same.counted_as(value)];
            *count += weight * u32::from(*last != result);
            *last = result;
        }
    }

    fn plus(mut self, other: &Self) -> Self {
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, more)| own[0] += more[0]);
        self
    }
}
