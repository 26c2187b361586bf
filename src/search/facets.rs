//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments.
//! `tally.rs` does the counting; this file chooses the values that are shown.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;

use super::matches::Matches;
use crate::index::{FacetColumn, SamePeople, StoredValue};
use crate::query::{Attribute, Facet};
use crate::sorted;
use crate::words::fold;

#[derive(Clone, Debug, PartialEq, serde::Serialize, utoipa::ToSchema)]
pub struct FacetValue {
    pub value: String,
    pub count: usize,
}

#[derive(Clone)]
pub struct Facets {
    /// How many results there are.
    pub total: usize,
    /// The directory whose subdirectories are counted. Empty for the root.
    pub directory: String,
    values: HashMap<Facet, Listed>,
}

/// The commonest values, and how many there are in all.
type Listed = (Vec<FacetValue>, usize);

impl Facets {
    /// The most frequent first, but dates in their own order. Empty if it was not asked for.
    pub fn of(&self, facet: Facet) -> &[FacetValue] {
        self.values.get(&facet).map_or(&[], |(values, _)| values)
    }

    /// How many values there are, listed or not.
    pub fn distinct_values(&self, facet: Facet) -> usize {
        self.values.get(&facet).map_or(0, |&(_, distinct_values)| distinct_values)
    }
}

struct Counted<'a> {
    value: StoredValue<'a>,
    count: u32,
}

impl Matches<'_> {
    /// Replaces a directory that all results are in by its subdirectories, since choosing it would
    /// narrow nothing. If every result is in `llvm/lib`, the facet lists `llvm/lib/*`.
    pub fn descend(&self, mut facets: Facets, most: usize) -> Result<Facets> {
        while let [only] = facets.of(Facet::Directory) {
            let below = self.facets(&[Facet::Directory], &only.value, most)?;
            if below.directory.is_empty() || below.of(Facet::Directory).is_empty() {
                break;
            }
            facets.directory = below.directory;
            facets.values.extend(below.values);
        }
        let Some((listed, distinct_values)) = facets.values.get_mut(&Facet::Directory) else {
            return Ok(facets);
        };
        if let [first, second, ..] = &listed[..]
            && first.count == facets.total
            && second.count < facets.total
        {
            let below = self.facets(&[Facet::Directory], &first.value, most)?;
            if !below.directory.is_empty() && below.distinct_values(Facet::Directory) > 0 {
                let below = self.descend(below, most)?;
                *distinct_values += below.distinct_values(Facet::Directory) - 1;
                listed.splice(..1, below.of(Facet::Directory).iter().cloned());
                listed.sort_by_key(|it| Reverse(it.count));
                listed.truncate(most);
            }
        }
        Ok(facets)
    }

    /// Counts each of `wanted`, and keeps its `most` commonest values, or all dates. The directory
    /// facet lists the subdirectories of `within`, or the top ones if `within` is not a path from
    /// the root.
    pub fn facets(&self, wanted: &[Facet], within: &str, most: usize) -> Result<Facets> {
        let index = self.searcher.index;
        let is_it = |found: &str| fold(found) == fold(within);
        let is_rooted = !within.is_empty()
            && index.has_any(&index.keyed_like(Attribute::Directory, within, is_it)?)?;
        let within = if is_rooted { within } else { "" };
        let directory = fold(within);
        let column_of = |facet| match facet {
            Facet::Directory if !directory.is_empty() => FacetColumn::SUBDIRECTORIES,
            _ => FacetColumn::of(facet),
        };
        let is_listed =
            |path: &str| fold(path.rsplit_once('/').map_or("", |(above, _)| above)) == directory;
        let nobody = SamePeople::default();
        let same =
            if wanted.iter().any(|it| it.is_of_people()) { index.same_people()? } else { &nobody };
        let tiers = sorted::in_order(wanted.iter().map(|&facet| column_of(facet).tier()).collect());
        let (total, tally) = (self.count()?, self.tally(&tiers, same)?);
        let of_facet = |&facet: &Facet| {
            let mut counted = Vec::new();
            index.values_in(column_of(facet)).for_each(|value| {
                let count = tally.of(value.number);
                if count > 0 && (facet != Facet::Directory || is_listed(value.text())) {
                    counted.push(Counted { value, count });
                }
            });
            let distinct_values = counted.len();
            (facet, (commonest(facet, counted, same, most), distinct_values))
        };
        let values = wanted.iter().map(of_facet).collect();
        Ok(Facets { total, directory: within.to_owned(), values })
    }
}

fn commonest(
    facet: Facet,
    mut counted: Vec<Counted<'_>>,
    same: &SamePeople,
    most: usize,
) -> Vec<FacetValue> {
    let is_date = matches!(facet, Facet::Month | Facet::Day);
    // Only those that can make the list need their text.
    if !is_date && counted.len() > most {
        let least = counted.select_nth_unstable_by_key(most, |it| Reverse(it.count)).1.count;
        counted.retain(|it| it.count >= least);
    }
    let mut listed = Vec::from_iter(counted.iter().map(|&Counted { value, count }| {
        (same.logins.get(&value.number).map_or_else(|| value.text(), String::as_str), count)
    }));
    listed.sort_unstable_by_key(|&(text, count)| (Reverse(if is_date { 0 } else { count }), text));
    listed.truncate(if is_date { usize::MAX } else { most });
    let owned =
        |(text, count): (&str, u32)| FacetValue { value: text.to_owned(), count: count as usize };
    listed.into_iter().map(owned).collect()
}
