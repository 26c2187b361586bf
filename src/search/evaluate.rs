//! Runs a planned query, and gives the matching records or changes with their scores.
//!
//! The first step of an AND gives candidates, and each later step is passed those. A step's result
//! must be right for the candidates, and may have other records too. So a step can ignore the
//! candidates when reading its own postings is cheaper.

use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use rayon::prelude::*;

use super::candidates::{Candidates, Docs};
use super::collector::Collector;
use super::searcher::Searcher;
use super::set::{self, Records, Scored, Set};
use super::step::{Inheritors, Operation, Step};
use crate::index::{DocAddress, JoinTable, RangeField, TermSet, day_of, each_block_among};

/// Reading this many postings costs about as much as checking one candidate.
const POSTINGS_PER_CHECK: usize = 8;

type Among<'c> = Option<&'c Candidates<'c>>;

impl<'a> Searcher<'a> {
    pub(super) fn evaluate(self, step: &Step<'_>, among: Among<'_>) -> Result<Set> {
        self.budget.check()?;
        // Checking pays only if the step matches many more.
        let few = among.filter(|among| among.set.size() < step.estimate / POSTINGS_PER_CHECK);
        Ok(match &step.operation {
            _ if step.estimate == 0 => Set::EMPTY,
            Operation::All(steps) => self.all(steps, among)?,
            Operation::Any(steps) => self.any(steps, among)?,
            Operation::NotRecord(inner) => self.not(inner, &self.or_everything(among), false)?,
            Operation::NotChange(inner) => {
                self.not(inner, &self.or_everything(among).widened(), true)?
            }
            Operation::Boosted(inner, score) => {
                let found = self.evaluate(inner, few.map(Candidates::widened).as_ref())?;
                Set::Changes(self.changes_of(&found).into_owned()).scoring(*score)
            }
            Operation::Terms(docs, terms) => self.set_of(*docs, self.having(*docs, terms, few)?),
            Operation::Inherited(terms, inheritors) => {
                let widened = few.map(Candidates::widened);
                let own = self.having(Docs::Records, terms, widened.as_ref())?;
                self.with_inheritors(own, inheritors, among)?
            }
            Operation::Dates(range) => Set::Records(self.dated(range, step.estimate, among)?),
            Operation::Range(docs, field, range) => {
                self.set_of(*docs, self.in_range(*docs, *field, range, few)?)
            }
            Operation::Words(terms) => terms.find(self, among)?,
            Operation::Regex(regex) => regex.find(self, among)?,
        })
    }

    fn or_everything(self, among: Among<'_>) -> Candidates<'a> {
        let set = among.map_or_else(|| Set::Changes(self.everything()), |it| it.set.clone());
        Candidates::new(self, set)
    }

    fn all(self, steps: &[Step<'_>], among: Among<'_>) -> Result<Set> {
        let Some((first, others)) = steps.split_first() else {
            return Ok(self.or_everything(among).set.scoring(0));
        };
        let mut set = self.evaluate(first, among)?;
        if let Some(among) = among {
            set = self.both(&set, &among.set.clone().scoring(0));
        }
        for step in others {
            if set.is_empty() {
                break;
            }
            let left = Candidates::new(self, set);
            set = self.both(&self.evaluate(step, Some(&left))?, &left.set);
        }
        Ok(set)
    }

    /// Unites the two halves recursively, so that a match is not copied once for every step.
    fn any(self, steps: &[Step<'_>], among: Among<'_>) -> Result<Set> {
        match steps {
            [] => Ok(Set::EMPTY),
            [only] => self.evaluate(only, among),
            _ => {
                let (first, second) = steps.split_at(steps.len() / 2);
                self.either(self.any(first, among)?, self.any(second, among)?)
            }
        }
    }

    fn not(self, inner: &Step<'_>, among: &Candidates<'_>, is_of_change: bool) -> Result<Set> {
        let found = self.evaluate(inner, Some(among))?;
        Ok(match (&among.set, &found) {
            (Set::Changes(all), _) if is_of_change || matches!(found, Set::Changes(_)) => {
                Set::Changes(set::difference(all, &self.changes_of(&found)))
            }
            _ => {
                let found = self.both(&found, &among.set);
                Set::Records(set::difference(among.records()?, &self.records_of(&found)?))
            }
        })
    }

    fn set_of(self, docs: Docs, found: Records) -> Set {
        match docs {
            Docs::Changes => Set::Changes(self.changes_at(&found)),
            _ => Set::Records(found),
        }
    }

    fn having(self, docs: Docs, terms: &TermSet, among: Among<'_>) -> Result<Records> {
        let among = among.map(|among| among.addresses(docs)).transpose()?;
        let cost = among.map_or(terms.frequency(), <[_]>::len);
        let found = self.each_segment(cost, |nth, segment| {
            let among = among.map(|addresses| segment.docs_among(addresses));
            let (field, mut found) = (segment.terms()?, Collector::new(segment.len()));
            for term in terms.in_segment(nth) {
                each_block_among(&field, term, among.as_deref(), |docs| {
                    docs.iter().for_each(|&doc| found.add(doc, 0));
                })?;
            }
            Ok(found.finish_some(|doc| segment.live_address(doc)))
        })?;
        Ok(found.concat())
    }

    fn with_inheritors(
        self,
        own: Records,
        inheritors: &Inheritors,
        among: Among<'_>,
    ) -> Result<Set> {
        let narrowed = |set| match among {
            Some(among) => self.both(&set, &among.set).scoring(0),
            None => set,
        };
        let same_changes = Candidates::new(self, narrowed(Set::Changes(self.changes_at(&own))));
        let inheriting = match inheritors {
            Inheritors::Pathless => {
                let is_pathless = |it: &&Scored<DocAddress>| self.index.info(it.key).is_pathless;
                same_changes
                    .records()?
                    .par_iter()
                    .with_min_len(self.budget.parallel_threshold())
                    .filter(is_pathless)
                    .copied()
                    .collect()
            }
            Inheritors::Lacking(terms) => set::difference(
                same_changes.records()?,
                &self.having(Docs::Records, terms, Some(&same_changes))?,
            ),
        };
        self.either(narrowed(Set::Records(own)), Set::Records(inheriting))
    }

    fn dated(self, range: &Range<u64>, estimate: usize, among: Among<'_>) -> Result<Records> {
        if let Some(among) = among.filter(|among| among.set.size() < estimate) {
            let inside =
                among.records()?.iter().filter(|it| range.contains(&self.index.info(it.key).date));
            return Ok(inside.map(|it| Scored { key: it.key, score: 0 }).collect());
        }
        let days = day_of(range.start)..day_of(range.end - 1) + 1;
        let found = self.each_segment(estimate, |_, segment| {
            let mut found = Collector::new(segment.len());
            for (_, doc) in segment.pairs(JoinTable::RecordsByDay).within(days.clone()).iter() {
                if segment.is_live(doc) && range.contains(&segment.info(doc).date) {
                    found.add(doc, 0);
                }
            }
            Ok(found.finish(|doc| segment.address(doc)))
        })?;
        Ok(found.concat())
    }

    fn in_range(
        self,
        docs: Docs,
        field: RangeField,
        range: &RangeInclusive<u64>,
        among: Among<'_>,
    ) -> Result<Records> {
        let among = among.map(|among| among.addresses(docs)).transpose()?;
        let found = self.each_segment(0, |_, segment| {
            let mut docs = among.map(|addresses| segment.docs_among(addresses));
            let column = if docs.as_ref().is_some_and(Vec::is_empty) {
                None
            } else {
                segment.range_field(field)?
            };
            // tantivy takes a range that ends below a column's least value to hold that value.
            let Some(column) = column.filter(|column| {
                column.max_value() >= *range.start() && column.min_value() <= *range.end()
            }) else {
                return Ok(Vec::new());
            };
            match &mut docs {
                Some(docs) => {
                    docs.retain(|&doc| column.first(doc).is_some_and(|it| range.contains(&it)))
                }
                None => column.get_docids_for_value_range(
                    range.clone(),
                    0..segment.len(),
                    docs.insert(Vec::new()),
                ),
            }
            let live = docs.into_iter().flatten().filter(|&doc| segment.is_live(doc));
            Ok(live.map(|doc| Scored { key: segment.address(doc), score: 0 }).collect())
        })?;
        Ok(found.concat())
    }
}
