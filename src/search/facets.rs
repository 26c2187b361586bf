//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments.
//! `tally.rs` does the counting; this file chooses the values that are shown.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;

use super::matches::Matches;
use crate::index::{Address, FacetColumn, SamePeople, ValueNumber};
use crate::query::{Attribute, Facet};
use crate::words::fold;

#[derive(Clone, Debug, PartialEq, serde::Serialize, utoipa::ToSchema)]
pub struct FacetValue {
    pub value: String,
    pub count: usize,
}

pub struct Facets {
    /// How many results there are.
    pub total: usize,
    /// The one whose children are counted. Empty for the root.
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
    pub fn variety(&self, facet: Facet) -> usize {
        self.values.get(&facet).map_or(0, |&(_, variety)| variety)
    }
}

struct Counted {
    value: ValueNumber,
    address: Address,
    count: u32,
}

impl Matches<'_> {
    /// Goes down from the directory that `facets` were counted in, for as long as there is one way.
    /// A directory that every result touches would narrow nothing, so its own stand in its place.
    pub fn descend(&self, mut facets: Facets, most: usize) -> Result<Facets> {
        while let [only] = facets.of(Facet::Directory) {
            let below = self.facets(&[Facet::Directory], &only.value, most)?;
            if below.directory.is_empty() || below.of(Facet::Directory).is_empty() {
                break;
            }
            facets.directory = below.directory;
            facets.values.extend(below.values);
        }
        let Some((listed, variety)) = facets.values.get_mut(&Facet::Directory) else {
            return Ok(facets);
        };
        if let [first, second, ..] = &listed[..]
            && first.count == facets.total
            && second.count < facets.total
        {
            let below = self.facets(&[Facet::Directory], &first.value, most)?;
            if !below.directory.is_empty() && below.variety(Facet::Directory) > 0 {
                let below = self.descend(below, most)?;
                *variety += below.variety(Facet::Directory) - 1;
                listed.splice(..1, below.of(Facet::Directory).iter().cloned());
                listed.sort_by_key(|it| Reverse(it.count));
                listed.truncate(most);
            }
        }
        Ok(facets)
    }

    /// At most `most` values of each of `wanted`, except dates. Of directories, those in `within`,
    /// or at the root if that is only the end of a path.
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
        let last = wanted.iter().map(|&facet| column_of(facet)).max();
        let (total, tally) =
            (self.count()?, self.tally(last.unwrap_or(FacetColumn::of(Facet::Status)), same)?);
        let of_facet = |&facet: &Facet| {
            let mut counted = Vec::new();
            index.values_in(column_of(facet)).for_each(|(value, address)| {
                let count = tally.of(value);
                if count > 0 && (facet != Facet::Directory || is_listed(index.value(address))) {
                    counted.push(Counted { value, address, count });
                }
            });
            let text = |it: &Counted| {
                same.logins.get(&it.value).map_or_else(|| index.value(it.address), String::as_str)
            };
            let variety = counted.len();
            (facet, (arrange(facet, counted, text, most), variety))
        };
        Ok(Facets {
            total,
            directory: within.to_owned(),
            values: wanted.iter().map(of_facet).collect(),
        })
    }
}

fn arrange<'a>(
    facet: Facet,
    mut counted: Vec<Counted>,
    text: impl Fn(&Counted) -> &'a str,
    most: usize,
) -> Vec<FacetValue> {
    let is_date = matches!(facet, Facet::Month | Facet::Day);
    // Only those that can make the list need their text.
    if !is_date && counted.len() > most {
        let least = counted.select_nth_unstable_by_key(most, |it| Reverse(it.count)).1.count;
        counted.retain(|it| it.count >= least);
    }
    let mut listed = Vec::from_iter(counted.iter().map(|it| (text(it), it.count)));
    listed.sort_unstable_by_key(|&(text, count)| (Reverse(if is_date { 0 } else { count }), text));
    listed.truncate(if is_date { usize::MAX } else { most });
    let owned =
        |(text, count): (&str, u32)| FacetValue { value: text.to_owned(), count: count as usize };
    listed.into_iter().map(owned).collect()
}
