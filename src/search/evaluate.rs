//! Runs the steps of a plan: which records match, and how well.
//!
//! The first step of an AND gives candidates, and each later one is asked only about those. What it
//! says of other records means nothing, so it is free to ignore the candidates when they are many.

use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use rayon::prelude::*;

use super::candidates::{Candidates, Docs};
use super::gather::Gatherer;
use super::searcher::{Searcher, WORTH_SHARING};
use super::set::{self, Records, Scored, Set};
use super::step::{Inheritors, Step, What};
use crate::index::{Address, Inverse, Measure, TermSet, day_of, each_block_among};

/// Reading this many postings costs about as much as checking one candidate.
const POSTINGS_PER_CHECK: usize = 8;

type Among<'c> = Option<&'c Candidates<'c>>;

impl<'a> Searcher<'a> {
    pub(super) fn evaluate(self, step: &Step<'_>, among: Among<'_>) -> Result<Set> {
        self.budget.go_on()?;
        // Checking pays only if the step matches many more.
        let few = among.filter(|among| among.set.size() < step.estimate / POSTINGS_PER_CHECK);
        Ok(match &step.what {
            _ if step.estimate == 0 => Set::EMPTY,
            What::All(steps) => self.all(steps, among)?,
            What::Any(steps) => self.any(steps, among)?,
            What::NotRecord(inner) => self.not(inner, &self.or_everything(among), false)?,
            What::NotChange(inner) => {
                self.not(inner, &self.or_everything(among).widened(), true)?
            }
            What::Boosted(inner, score) => {
                let found = self.evaluate(inner, few.map(Candidates::widened).as_ref())?;
                Set::Changes(self.changes_of(&found).into_owned()).scoring(*score)
            }
            What::Terms(docs, terms) => self.set_of(*docs, self.having(*docs, terms, few)?),
            What::Inherited(terms, inheritors) => {
                let widened = few.map(Candidates::widened);
                let own = self.having(Docs::Records, terms, widened.as_ref())?;
                self.with_inheritors(own, inheritors, among)?
            }
            What::Dates(range) => Set::Records(self.dated(range, step.estimate, among)?),
            What::Measured(docs, measure, range) => {
                self.set_of(*docs, self.measured(*docs, *measure, range, few)?)
            }
            What::Words(terms) => terms.find(self, among)?,
            What::Regex(regex) => regex.find(self, among)?,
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

    /// By halves, so that no member is copied once for each of many steps.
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
            let (field, mut found) = (segment.terms()?, Gatherer::new(segment.len()));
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
        let kin = Candidates::new(self, narrowed(Set::Changes(self.changes_at(&own))));
        let inheriting = match inheritors {
            Inheritors::Pathless => {
                let is_pathless = |it: &&Scored<Address>| self.index.head(it.key).is_pathless;
                kin.records()?
                    .par_iter()
                    .with_min_len(WORTH_SHARING)
                    .filter(is_pathless)
                    .copied()
                    .collect()
            }
            Inheritors::Lacking(terms) => {
                set::difference(kin.records()?, &self.having(Docs::Records, terms, Some(&kin))?)
            }
        };
        self.either(narrowed(Set::Records(own)), Set::Records(inheriting))
    }

    fn dated(self, range: &Range<u64>, estimate: usize, among: Among<'_>) -> Result<Records> {
        if let Some(among) = among.filter(|among| among.set.size() < estimate) {
            let inside =
                among.records()?.iter().filter(|it| range.contains(&self.index.head(it.key).date));
            return Ok(inside.map(|it| Scored { key: it.key, score: 0 }).collect());
        }
        let days = day_of(range.start)..day_of(range.end - 1) + 1;
        let found = self.each_segment(estimate, |_, segment| {
            let mut found = Gatherer::new(segment.len());
            for (_, doc) in segment.pairs(Inverse::RecordsByDay).within(days.clone()).iter() {
                if segment.is_live(doc) && range.contains(&segment.head(doc).date) {
                    found.add(doc, 0);
                }
            }
            Ok(found.finish(|doc| segment.address(doc)))
        })?;
        Ok(found.concat())
    }

    fn measured(
        self,
        docs: Docs,
        measure: Measure,
        range: &RangeInclusive<u64>,
        among: Among<'_>,
    ) -> Result<Records> {
        let among = among.map(|among| among.addresses(docs)).transpose()?;
        let found = self.each_segment(0, |_, segment| {
            let mut docs = among.map(|addresses| segment.docs_among(addresses));
            let column = if docs.as_ref().is_some_and(Vec::is_empty) {
                None
            } else {
                segment.measure(measure)?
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
