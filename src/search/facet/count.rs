//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments.

use std::cmp::Reverse;
use std::hint::select_unpredictable;

use anyhow::Result;
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;

use super::Facet;
use super::table::Column;
use crate::search::docs::each_in_block;
use crate::search::{Grouping, Matches, Snapshot};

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
            let counts = match facet {
                Facet::Directory => self.count_directories(directory)?,
                _ => self.count_facet(facet, &all)?,
            };
            Ok((facet, arrange(facet, counts, most)))
        };
        let values = wanted.par_iter().with_max_len(1).map(of_facet).collect::<Result<_>>()?;
        let results = if self.grouping == Grouping::Records { &self.records } else { &all.changes };
        Ok(Facets { total: results.count_ones(..), values })
    }

    fn shares(&self, records: &FixedBitSet) -> Result<Shares> {
        let change_docs = self.snapshot.change_docs()?;
        let mut counts = vec![0; change_docs.len()];
        let mut changes = FixedBitSet::with_capacity(self.snapshot.docs);
        self.snapshot.each_number(records, |_, number| {
            counts[number] += 1;
            changes.insert(change_docs[number] as usize);
        });
        Ok(Shares { changes, records: counts })
    }

    fn count_facet(&self, facet: Facet, shares: &Shares) -> Result<Vec<(&str, u32)>> {
        let (snapshot, column) = (self.snapshot, Column::Of(facet));
        let values = &snapshot.catalogue(column)?.values;
        let mut tally = Tally::new(values.len());
        match (facet.attribute().is_of_change(), self.grouping) {
            (true, Grouping::Changes) => tally.add_docs(snapshot, column, &shares.changes)?,
            (true, Grouping::Records) => tally.add_shares(snapshot, column, shares)?,
            (false, Grouping::Records) => tally.add_docs(snapshot, column, &self.records)?,
            (false, Grouping::Changes) => {
                tally.add_changes(snapshot, column, &self.records, |_| true)?
            }
        }
        Ok(values.iter().map(String::as_str).zip(tally.0).collect())
    }

    fn count_directories(&self, parent: &str) -> Result<Vec<(&str, u32)>> {
        let snapshot = self.snapshot;
        let column =
            if parent.is_empty() { Column::Of(Facet::Directory) } else { Column::Subdirectories };
        let values = &snapshot.catalogue(column)?.values;
        let is_child = |value: &String| {
            value.rsplit_once('/').map_or("", |(above, _)| above).eq_ignore_ascii_case(parent)
        };
        let are_children: Vec<bool> = values.iter().map(is_child).collect();
        // A record with no paths of its own has those of its change.
        let heirs = self.shares(&(&self.records & snapshot.pathless_records()?))?;
        let mut tally = Tally::new(values.len());
        if self.grouping == Grouping::Records {
            tally.add_docs(snapshot, column, &self.records)?;
            tally.add_shares(snapshot, column, &heirs)?;
        } else {
            let child = |value: usize| are_children[value];
            tally.add_changes(snapshot, column, &(&self.records | &heirs.changes), child)?;
        }
        let counts = values.iter().map(String::as_str).zip(tally.0).zip(are_children);
        Ok(counts.filter_map(|(count, is_child)| is_child.then_some(count)).collect())
    }
}

/// A count for each value of a column.
struct Tally(Vec<u32>);

impl Tally {
    fn new(values: usize) -> Self {
        Self(vec![0; values])
    }

    /// Each of `docs` counts once.
    fn add_docs(&mut self, snapshot: &Snapshot, column: Column, docs: &FixedBitSet) -> Result<()> {
        snapshot.each_value_among(column, docs, |value, _, docs| self.0[value] += docs.count_ones())
    }

    /// Each change counts as often as it has records.
    fn add_shares(&mut self, snapshot: &Snapshot, column: Column, shares: &Shares) -> Result<()> {
        snapshot.each_value_among(column, &shares.changes, |value, changes, docs| {
            each_in_block(0, docs, |doc| self.0[value] += shares.records[changes[doc] as usize]);
        })
    }

    /// Each change that `docs` belong to counts once. The counts of unwanted values mean nothing.
    fn add_changes(
        &mut self,
        snapshot: &Snapshot,
        column: Column,
        docs: &FixedBitSet,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<()> {
        // What each change has been counted for: where values are few, a bit for each.
        let mut counted = vec![0_u32; snapshot.progress.change_numbers as usize];
        if self.0.len() <= u32::BITS as usize {
            return snapshot.each_value_among(column, docs, |value, changes, docs| {
                let mut count = 0;
                each_in_block(0, docs, |doc| {
                    let counted = &mut counted[changes[doc] as usize];
                    count += !*counted >> value & 1;
                    *counted |= 1 << value;
                });
                self.0[value] += count;
            });
        }
        // Otherwise the first value, plus one. Few changes have another, and those are listed.
        let mut others = Vec::<u64>::new();
        snapshot.each_value_among(column, docs, |value, changes, docs| {
            let (mark, mut count) = (value as u32 + 1, 0);
            each_in_block(0, if is_wanted(value) { docs } else { 0 }, |doc| {
                let counted = &mut counted[changes[doc] as usize];
                count += u32::from(*counted == 0);
                *counted = select_unpredictable(*counted == 0, mark, *counted);
                let pair = u64::from(changes[doc]) << 32 | value as u64;
                if *counted != mark && others.last() != Some(&pair) {
                    others.push(pair);
                }
            });
            self.0[value] += count;
        })?;
        others.sort_unstable();
        others.dedup();
        others.into_iter().for_each(|pair| self.0[pair as u32 as usize] += 1);
        Ok(())
    }
}

fn arrange(facet: Facet, mut counts: Vec<(&str, u32)>, most: usize) -> Vec<FacetValue> {
    counts.retain(|&(_, count)| count > 0);
    if matches!(facet, Facet::Month | Facet::Day) {
        counts.sort_unstable();
    } else {
        if counts.len() > most {
            counts.select_nth_unstable_by_key(most, |&(value, count)| (Reverse(count), value));
            counts.truncate(most);
        }
        counts.sort_unstable_by_key(|&(value, count)| (Reverse(count), value));
    }
    let owned =
        |(value, count): (&str, u32)| FacetValue { value: value.to_owned(), count: count as usize };
    counts.into_iter().map(owned).collect()
}
