//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::matches::{Group, Groups, Matches};
use super::searcher::WORTH_SHARING;
use crate::index::{FacetColumn, Row, SamePeople, Snapshot, ValueNumber};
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
        let columns = |is_meant: fn(Facet) -> bool| {
            let meant = wanted.iter().filter(|&&facet| is_meant(facet));
            meant.fold(0, |bits, &facet| bits | column_of(facet).bit())
        };
        let (nobody, people) = (SamePeople::default(), columns(Facet::is_of_people));
        let counter = Counter {
            index,
            groups: self.groups()?,
            grouping: self.grouping,
            of_change: columns(Facet::is_of_change),
            of_record: columns(|facet| !facet.is_of_change()),
            directories: columns(|facet| facet == Facet::Directory),
            people,
            same: if people == 0 { &nobody } else { index.same_people()? },
        };
        let mut counts = self.tally(&counter)?;
        counts.sort_unstable();
        let of_facet = |&facet: &Facet| {
            let range = column_of(facet).range();
            let place = |bound| counts.partition_point(|&(value, _)| value < bound);
            let counts = &counts[place(range.start)..place(range.end)];
            (facet, counter.arrange(facet, counts, directory, most))
        };
        Ok(Facets { total: self.count()?, values: wanted.iter().map(of_facet).collect() })
    }

    fn tally(&self, counter: &Counter<'_>) -> Result<Vec<(ValueNumber, u32)>> {
        let all = &counter.groups.changes;
        let length = all.len().div_ceil(rayon::current_num_threads()).max(WORTH_SHARING / 8);
        let of_part = |part: &[Group]| {
            let mut tally = Tally::new(counter.index.progress.value_numbers);
            for groups in part.chunks(WORTH_SHARING) {
                self.searcher.budget.go_on()?;
                groups.iter().for_each(|group| counter.count(group, &mut tally));
            }
            anyhow::Ok(tally)
        };
        let whole = all.par_chunks(length).map(of_part).try_reduce_with(|a, b| Ok(a.plus(&b)));
        Ok(whole.transpose()?.map_or(Vec::new(), |tally| tally.counts().collect()))
    }
}

/// Its sets of columns have a bit for each.
struct Counter<'a> {
    index: &'a Snapshot,
    groups: &'a Groups,
    grouping: Grouping,
    of_change: u32,
    of_record: u32,
    directories: u32,
    people: u32,
    same: &'a SamePeople,
}

impl Counter<'_> {
    #[inline]
    fn count(&self, group: &Group, tally: &mut Tally) {
        let (change, records) = (self.index.row(group.address), self.groups.records(group));
        let is_whole = records.is_empty() || records.len() == change.size();
        tally.result += 1;
        if self.grouping == Grouping::Changes && is_whole {
            return self.add(change, self.of_change | self.of_record, 1, tally);
        }
        let is_of_records = self.grouping == Grouping::Records;
        let weight = |records: usize| if is_of_records { records as u32 } else { 1 };
        self.add(change, self.of_change, weight(records.len()), tally);
        // A record with no paths of its own has those of its change.
        let mut pathless = 0;
        for record in records.iter().take_while(|_| self.of_record != 0) {
            let row = self.index.row(record.key);
            pathless += usize::from(row.size() == 0);
            tally.result += u32::from(is_of_records);
            self.add(row, self.of_record, 1, tally);
        }
        if pathless > 0 {
            tally.result += u32::from(is_of_records);
            self.add(change, self.directories, weight(pathless), tally);
        }
    }

    #[inline]
    fn add(&self, row: Row<'_>, columns: u32, weight: u32, tally: &mut Tally) {
        for mut value in row.values() {
            let column = value.column().bit();
            if column > columns {
                break;
            }
            if column & self.people != 0 {
                value = self.same.counted_as(value);
            }
            if column & columns != 0 {
                tally.add(value, weight);
            }
        }
    }

    /// `counts` are in the order of their numbers.
    fn arrange(
        &self,
        facet: Facet,
        counts: &[(ValueNumber, u32)],
        directory: &str,
        most: usize,
    ) -> Vec<FacetValue> {
        let is_date = matches!(facet, Facet::Month | Facet::Day);
        // Only those that can make the list need their text.
        let mut least = 0;
        if !is_date && facet != Facet::Directory && counts.len() > most {
            let mut all = Vec::from_iter(counts.iter().map(|&(_, count)| Reverse(count)));
            least = all.select_nth_unstable(most).1.0;
        }
        let counts =
            HashMap::from_iter(counts.iter().copied().filter(|&(_, count)| count >= least));
        let texts = self.index.texts_of(&crate::sorted::in_order(counts.keys().copied().collect()));
        let directory = fold(directory);
        let is_listed = |text: &str| {
            facet != Facet::Directory
                || fold(text.rsplit_once('/').map_or("", |(above, _)| above)) == directory
        };
        let listed = texts.into_iter().filter(|&(_, text)| is_listed(text)).map(|(value, text)| {
            (self.same.logins.get(&value).map_or(text, String::as_str), counts[&value])
        });
        let mut listed = Vec::from_iter(listed);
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
    /// For each value, its count and the last result that it was counted for.
    counts: Vec<[u32; 2]>,
    seen: Vec<ValueNumber>,
    /// It goes up with each result, of which none counts twice for a value.
    result: u32,
}

impl Tally {
    fn new(values: u32) -> Self {
        Self { counts: vec![[0; 2]; values as usize], seen: Vec::new(), result: 0 }
    }

    #[inline]
    fn add(&mut self, value: ValueNumber, weight: u32) {
        let [count, last] = &mut self.counts[value.serial()];
        if *last == 0 {
            self.seen.push(value);
        }
        *count += weight * u32::from(*last != self.result);
        *last = self.result;
    }

    fn counts(&self) -> impl Iterator<Item = (ValueNumber, u32)> {
        self.seen.iter().map(|&value| (value, self.counts[value.serial()][0]))
    }

    fn plus(mut self, other: &Self) -> Self {
        self.result += 1;
        other.counts().for_each(|(value, count)| self.add(value, count));
        self
    }
}
