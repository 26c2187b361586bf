//! Counts the values among the matches, exactly: each count is what adding its term would find.
//!
//! tantivy's aggregations count documents, not changes, and are approximate across segments. Here
//! each segment's postings are turned once into a table from document to values.

use std::sync::{PoisonError, RwLock};

use anyhow::Result;
use foldhash::HashMap;
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::attribute::Attribute;
use super::index::{Segment, each_doc, each_term};
use super::{Grouping, Matches, query};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Facet {
    Status,
    Project,
    #[value(alias = "dir", alias = "path")]
    Directory,
    Tag,
    Author,
    Reviewer,
    Kind,
    List,
    Branch,
    Bot,
    Result,
    Platform,
    Builder,
    Test,
    Repo,
    Month,
    Day,
}

impl Facet {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn qualifier(self) -> &'static str {
        match self {
            Self::Directory => "path",
            Self::Month | Self::Day => "date",
            _ => self.name(),
        }
    }

    /// The query term that narrows to `value`.
    pub fn term(self, value: &str) -> String {
        query::term(self.qualifier(), value)
    }

    /// Someone who gave no name is known by their address, which pages do not show.
    pub fn is_public(self, value: &str) -> bool {
        !(matches!(self, Self::Author | Self::Reviewer) && value.contains('@'))
    }

    pub(super) fn attribute(self) -> Attribute {
        match self {
            Self::Status => Attribute::Status,
            Self::Project => Attribute::Project,
            Self::Directory => Attribute::Directory,
            Self::Tag => Attribute::Tag,
            Self::Author => Attribute::Author,
            Self::Reviewer => Attribute::Reviewer,
            Self::Kind => Attribute::Kind,
            Self::List => Attribute::List,
            Self::Branch => Attribute::Branch,
            Self::Bot => Attribute::Bot,
            Self::Result => Attribute::Result,
            Self::Platform => Attribute::Platform,
            Self::Builder => Attribute::Builder,
            Self::Test => Attribute::Test,
            Self::Repo => Attribute::Repo,
            Self::Month => Attribute::Month,
            Self::Day => Attribute::Day,
        }
    }
}

/// Numbers the facet values of all segments. It only grows.
#[derive(Default)]
pub struct Vocabulary(RwLock<Values>);

#[derive(Default)]
struct Values {
    numbers: HashMap<(Facet, String), u32>,
    values: Vec<(Facet, String)>,
}

impl Vocabulary {
    /// Spellings that differ only in case share a number, and the least of them is shown.
    fn number(&self, facet: Facet, value: &str) -> u32 {
        let Values { numbers, values } =
            &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        let number = *numbers.entry((facet, value.to_lowercase())).or_insert(values.len() as u32);
        match values.get_mut(number as usize) {
            Some((_, shown)) if value < shown.as_str() => value.clone_into(shown),
            Some(_) => {}
            None => values.push((facet, value.to_owned())),
        }
        number
    }
}

/// Marks a value that a change's record has only if it has no paths of its own.
const INHERITED: u32 = 1 << 31;
/// The value of a record that has no paths of its own.
const PATHLESS: u32 = u32::MAX;

/// The facet values of each document of a segment.
pub struct FacetTable {
    starts: Vec<u32>,
    values: Vec<u32>,
}

impl FacetTable {
    pub(super) fn build(segment: &Segment, vocabulary: &Vocabulary) -> Result<Self> {
        let field = segment.terms()?;
        let mut terms = Vec::new();
        let own = Facet::iter().map(|facet| (facet, facet.attribute(), 0));
        for (facet, attribute, mark) in
            own.chain([(Facet::Directory, Attribute::ChangeDirectory, INHERITED)])
        {
            each_term(&field, attribute.starting("").as_bytes(), |term, info| {
                terms.push((info.clone(), vocabulary.number(facet, Attribute::value(term)) | mark));
                Ok(())
            })?;
        }
        terms
            .extend(field.terms().get(Attribute::Pathless.exact(""))?.map(|info| (info, PATHLESS)));

        let mut starts = vec![0; segment.len() + 1];
        for (term, _) in &terms {
            each_doc(&field, term, |doc| starts[doc as usize] += 1)?;
        }
        let mut values = vec![0; accumulate(&mut starts)];
        for (term, value) in &terms {
            each_doc(&field, term, |doc| {
                starts[doc as usize] -= 1;
                values[starts[doc as usize] as usize] = *value;
            })?;
        }
        Ok(Self { starts, values })
    }

    fn of(&self, doc: usize) -> &[u32] {
        &self.values[self.starts[doc] as usize..self.starts[doc + 1] as usize]
    }
}

/// Turns the sizes of buckets into their ends, and returns the total. Filling each from its end
/// then leaves their starts.
fn accumulate(sizes: &mut [u32]) -> usize {
    let mut total = 0;
    for size in sizes {
        total += *size;
        *size = total;
    }
    total as usize
}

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
    /// The most frequent first, but dates in their own order.
    pub fn of(&self, facet: Facet) -> &[FacetValue] {
        self.values.get(&facet).map_or(&[], |values| values)
    }
}

impl Matches<'_> {
    /// At most `most` values of each facet, except dates. Of directories, those in `directory`.
    pub fn facets(&self, directory: &str, most: usize) -> Result<Facets> {
        let (total, counts) = self.count_values()?;
        let people = self.snapshot.people()?;
        let vocabulary = self.snapshot.vocabulary.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut found = HashMap::<Facet, Vec<(&str, usize)>>::default();
        for ((facet, value), &(count, _)) in
            vocabulary.values.iter().zip(&counts).filter(|(_, (count, _))| *count > 0)
        {
            let parent = || value.rsplit_once('/').map_or("", |(parent, _)| parent);
            if *facet != Facet::Directory || parent().eq_ignore_ascii_case(directory) {
                found.entry(*facet).or_default().push((value, count as usize));
            }
        }
        // A change has one author, so the counts of a person's handles add up.
        if let Some(authors) = found.get_mut(&Facet::Author) {
            let mut joined = HashMap::<&str, usize>::default();
            authors.iter().for_each(|(handle, count)| {
                *joined.entry(people.canonical(handle)).or_default() += count
            });
            *authors = joined.into_iter().collect();
        }
        let finish = |(facet, mut values): (Facet, Vec<(&str, usize)>)| {
            if matches!(facet, Facet::Month | Facet::Day) {
                values.sort_unstable();
            } else {
                values.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
                values.truncate(most);
            }
            (
                facet,
                values
                    .into_iter()
                    .map(|(value, count)| FacetValue { value: value.to_owned(), count })
                    .collect(),
            )
        };
        Ok(Facets { total, values: found.into_iter().map(finish).collect() })
    }

    /// The number of results, and for each value how many have it and the last that did.
    fn count_values(&self) -> Result<(usize, Vec<(u32, u32)>)> {
        let snapshot = self.snapshot;
        let tables = snapshot
            .segments
            .iter()
            .map(|segment| segment.facets(&snapshot.vocabulary))
            .collect::<Result<Vec<_>>>()?;
        let values_at = |address: u32| {
            let nth =
                snapshot.segments.partition_point(|segment| segment.base <= address as usize) - 1;
            tables[nth].of(address as usize - snapshot.segments[nth].base)
        };

        // A counting sort brings each change's records together.
        let change_docs = snapshot.change_docs()?;
        let mut starts = vec![0; change_docs.len() + 1];
        snapshot.each_number(&self.records, |_, number| starts[number] += 1);
        let mut grouped = vec![0; accumulate(&mut starts)];
        snapshot.each_number(&self.records, |address, number| {
            starts[number] -= 1;
            grouped[starts[number] as usize] = address as u32;
        });

        let known =
            snapshot.vocabulary.0.read().unwrap_or_else(PoisonError::into_inner).values.len();
        let (mut counts, mut result) = (vec![(0, 0); known], 0);
        let per_result = if self.grouping == Grouping::Records { 1 } else { usize::MAX };
        for (bounds, &change) in starts.windows(2).zip(change_docs) {
            for records in grouped[bounds[0] as usize..bounds[1] as usize].chunks(per_result) {
                result += 1;
                let mut count = |value: u32| {
                    let (count, last) = &mut counts[value as usize];
                    *count += u32::from(*last != result);
                    *last = result;
                };
                let mut inherits = false;
                for &value in records.iter().flat_map(|&record| values_at(record)) {
                    if value == PATHLESS { inherits = true } else { count(value) }
                }
                let of_change =
                    values_at(change).iter().filter(|&&value| inherits || value & INHERITED == 0);
                of_change.for_each(|value| count(value & !INHERITED));
            }
        }
        Ok((result as usize, counts))
    }
}
