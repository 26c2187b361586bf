//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments.

use std::cmp::Reverse;

use anyhow::Result;
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;

use super::Facet;
use super::table::{Value, Values};
use crate::search::attribute::Attribute;
use crate::search::{Grouping, Matches};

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

/// Some matching records, as their changes see them.
struct Shares {
    /// By address.
    changes: FixedBitSet,
    /// How many of the records each change has, by its number.
    records: Vec<u32>,
}

impl Matches<'_> {
    /// At most `most` values of each of `wanted`, except dates. Of directories, those in `directory`.
    pub fn facets(&self, wanted: &[Facet], directory: &str, most: usize) -> Result<Facets> {
        let all = self.shares(&self.records)?;
        let of_facet = |&facet: &Facet| {
            let values = Values::of(self.snapshot, facet)?;
            let counts = if facet == Facet::Directory {
                // A record with no paths of its own has those of its change.
                let heirs = &self.records & &self.snapshot.exactly(Attribute::Pathless, "")?;
                let is_inside = |value: &Value<'_>| {
                    let parent = value.text().rsplit_once('/').map_or("", |(parent, _)| parent);
                    parent.eq_ignore_ascii_case(directory)
                };
                self.count_each(values.iter().filter(is_inside), &self.shares(&heirs)?)
            } else {
                self.count_each(values.iter(), &all)
            };
            Ok((facet, self.arrange(facet, counts, most)?))
        };
        let values = wanted.par_iter().with_max_len(1).map(of_facet).collect::<Result<_>>()?;
        let results = if self.grouping == Grouping::Records { &self.records } else { &all.changes };
        Ok(Facets { total: results.count_ones(..), values })
    }

    fn shares(&self, records: &FixedBitSet) -> Result<Shares> {
        let change_docs = self.snapshot.change_docs()?;
        let mut counts = vec![0; change_docs.len()];
        self.snapshot.each_number(records, |_, number| counts[number] += 1);
        let mut changes = FixedBitSet::with_capacity(self.snapshot.docs);
        let matched = change_docs.iter().zip(&counts).filter(|&(_, &count)| count > 0);
        matched.for_each(|(&address, _)| changes.insert(address as usize));
        Ok(Shares { changes, records: counts })
    }

    /// How many results have each value. What a change has, the records in `shares` have.
    fn count_each<'a>(
        &self,
        values: impl Iterator<Item = Value<'a>>,
        shares: &Shares,
    ) -> Vec<(&'a str, usize)> {
        // For each result, the last value that it was counted for.
        let by_change = self.grouping == Grouping::Changes;
        let mut last =
            vec![0_u32; if by_change { shares.records.len() } else { self.snapshot.docs }];
        let count = |(value, nth): (Value<'a>, u32)| {
            let mut count = 0;
            let mut is_new =
                |result: usize| u32::from(std::mem::replace(&mut last[result], nth) != nth);
            for holders in value.holders() {
                let docs = if holders.are_changes { &shares.changes } else { &self.records };
                if by_change {
                    holders.each_among(docs, |_, number| count += is_new(number));
                } else if holders.are_changes {
                    holders.each_among(docs, |at, number| {
                        count += is_new(at) * shares.records[number]
                    });
                } else {
                    holders.each_among(docs, |at, _| count += is_new(at));
                }
            }
            (count > 0).then(|| (value.text(), count as usize))
        };
        values.zip(1..).filter_map(count).collect()
    }

    fn arrange<'a>(
        &'a self,
        facet: Facet,
        mut counts: Vec<(&'a str, usize)>,
        most: usize,
    ) -> Result<Vec<FacetValue>> {
        if facet == Facet::Author {
            // A change has one author, so the counts of a person's handles add up.
            let (people, mut joined) = (self.snapshot.people()?, HashMap::default());
            for (handle, count) in counts {
                *joined.entry(people.canonical(handle)).or_default() += count;
            }
            counts = joined.into_iter().collect();
        }
        if !matches!(facet, Facet::Month | Facet::Day) {
            let order = |&(value, count): &(&'a str, usize)| (Reverse(count), value);
            if counts.len() > most {
                counts.select_nth_unstable_by_key(most, order);
                counts.truncate(most);
            }
            counts.sort_unstable_by_key(order);
        }
        let owned = |(value, count): (&str, usize)| FacetValue { value: value.to_owned(), count };
        Ok(counts.into_iter().map(owned).collect())
    }
}
