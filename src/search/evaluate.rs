//! Runs a planned query, and gives the matching records with their scores.
//!
//! The first step of an AND gives candidates, and each later step is passed those. A step's result
//! must be right for the candidates, and may have other records too. So a step can ignore the
//! candidates when reading its own postings is cheaper.

use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use tantivy::DocId;
use tantivy::postings::TermInfo;

use super::candidates::{Among, Candidates};
use super::join::{self, Visit};
use super::searcher::Searcher;
use super::set::{Scored, Set};
use super::step::{Inheritors, Operation, Step};
use crate::index::{
    DocKind, Docs, JoinTable, Postings, RangeField, Segment, TermSet, day_of, seconds_of,
};

/// Reading this many postings costs about as much as checking one candidate.
const POSTINGS_PER_CHECK: usize = 24;

/// How a filter may save work.
#[derive(Clone, Copy)]
struct Narrowing<'c> {
    /// Records of other changes may be left out of the result.
    among: Among<'c>,
    /// The only records that need be tried, if they are few.
    few: Among<'c>,
}

impl Searcher<'_> {
    pub(super) fn evaluate(self, step: &Step<'_>, among: Among<'_>) -> Result<Set> {
        self.budget.check()?;
        // Checking pays only if the step matches many more.
        let few = among.filter(|among| among.set.size() < step.estimate / POSTINGS_PER_CHECK);
        let widened = || few.map(Candidates::widened).transpose();
        let narrowing = Narrowing { among, few };
        Ok(match (&step.operation, among) {
            _ if step.estimate == 0 => Set::default(),
            (Operation::All(steps), _) => self.all(steps, among)?,
            (Operation::Any(steps), _) => self.any(steps, among)?,
            (Operation::NotRecord(_) | Operation::NotChange(_), None) => {
                self.evaluate(step, Some(&Candidates::new(self, self.everything()?)))?
            }
            (Operation::NotRecord(inner), Some(among)) => {
                among.set.clone().without(&self.evaluate(inner, Some(among))?)
            }
            (Operation::NotChange(inner), Some(among)) => {
                let found = self.evaluate(inner, Some(&among.widened()?))?;
                among.set.clone().without(&among.set.of_changes(&found.changes(0)))
            }
            (Operation::Boosted(inner, score), _) => {
                let found = self.evaluate(inner, widened()?.as_ref())?;
                self.records_of(&found.changes(*score), among)?
            }
            (Operation::Terms(kind, terms), _) => self.having(*kind, terms, narrowing)?,
            (Operation::Inherited(terms, Inheritors::Pathless), Some(among))
                if few.is_none() && among.set.0.len() < terms.frequency() =>
            {
                self.having_or_pathless(terms, &among.set)?
            }
            (Operation::Inherited(terms, inheritors), _) => {
                let widened = widened()?;
                let own = self.having(
                    DocKind::Record,
                    terms,
                    Narrowing { few: widened.as_ref(), among },
                )?;
                self.with_inheritors(own, inheritors)?
            }
            (Operation::Dates(range), _) => self.dated(range, step.estimate, narrowing)?,
            (Operation::Range(kind, field, range), _) => {
                self.in_range(*kind, *field, range, narrowing)?
            }
            (Operation::Words(terms), _) => terms.find(self, among)?,
            (Operation::Regex(regex), _) => regex.find(self, among)?,
        })
    }

    fn all(self, steps: &[Step<'_>], among: Among<'_>) -> Result<Set> {
        let mut set = match (steps.first(), among) {
            (Some(first), Some(among)) => self.evaluate(first, Some(among))?.within(&among.set),
            (Some(first), None) => self.evaluate(first, None)?,
            (None, Some(among)) => among.set.clone().scoring(0),
            (None, None) => self.everything()?,
        };
        for step in steps.iter().skip(1) {
            if set.is_empty() {
                break;
            }
            let left = Candidates::new(self, set);
            set = self.evaluate(step, Some(&left))?.and(&left.set);
        }
        Ok(set)
    }

    /// Unites the two halves recursively, so that few sets are in memory at once.
    fn any(self, steps: &[Step<'_>], among: Among<'_>) -> Result<Set> {
        match steps {
            [] => Ok(Set::default()),
            [only] => self.evaluate(only, among),
            _ => {
                let (first, second) = steps.split_at(steps.len() / 2);
                Ok(self.any(first, among)?.or(self.any(second, among)?))
            }
        }
    }

    /// Runs `find` on each segment, with those of its documents of `kind` that need be tried. A change
    /// that is found stands for all its records.
    fn matching(
        self,
        kind: DocKind,
        Narrowing { among, few }: Narrowing<'_>,
        cost: usize,
        find: impl Fn(usize, &Segment, Option<Docs>, Visit<'_>) -> Result<()> + Sync,
    ) -> Result<Set> {
        let addresses = few.map(|few| few.addresses(kind)).transpose()?;
        let cost = addresses.map_or(cost, <[_]>::len);
        let find = |nth, segment: &Segment, found: Visit<'_>| {
            let docs = addresses.map(|addresses| segment.docs_among(addresses));
            match docs {
                Some(docs) if docs.is_empty() => Ok(()),
                docs => find(nth, segment, docs, found),
            }
        };
        if kind == DocKind::Record {
            let sets = self.each_segment(cost, |nth, segment| {
                join::records_found(segment, among, |found| find(nth, segment, found))
            });
            return sets.map(Set::union);
        }
        let changes = self.each_segment(cost, |nth, segment| {
            join::changes_found(segment, |found| find(nth, segment, found))
        });
        let mut changes = changes?.concat();
        changes.sort_by_key(Scored::key);
        self.records_of(&changes, among)
    }

    fn having(self, kind: DocKind, terms: &TermSet, narrowing: Narrowing<'_>) -> Result<Set> {
        self.matching(kind, narrowing, terms.frequency(), |nth, segment, docs, found| {
            visit_terms(terms.in_segment(nth), segment, docs.as_ref(), found)
        })
    }

    /// Like [`Self::having`] and then [`Self::with_inheritors`], but it reads the rows of `among` once.
    fn having_or_pathless(self, terms: &TermSet, among: &Set) -> Result<Set> {
        let sets = self.each_segment(terms.frequency(), |nth, segment| {
            let find = |found: Visit<'_>| visit_terms(terms.in_segment(nth), segment, None, found);
            join::records_found_or_pathless(segment, among, find)
        })?;
        Ok(Set::union(sets).of_scoring_changes())
    }

    fn with_inheritors(self, own: Set, inheritors: &Inheritors) -> Result<Set> {
        let inheriting = match inheritors {
            Inheritors::Pathless => self.some_records_of(&own.changes(0), |row| row.pathless)?,
            Inheritors::Lacking(terms) => {
                let all = Candidates::new(self, self.records_of(&own.changes(0), None)?);
                let narrowing = Narrowing { among: None, few: Some(&all) };
                let having = self.having(DocKind::Record, terms, narrowing)?;
                all.set.without(&having)
            }
        };
        Ok(own.or(inheriting))
    }

    fn dated(self, range: &Range<u64>, cost: usize, narrowing: Narrowing<'_>) -> Result<Set> {
        let days = day_of(range.start)..day_of(range.end - 1) + 1;
        self.matching(DocKind::Record, narrowing, cost, |_, segment, docs, found| {
            let is_inside = |&doc: &DocId| range.contains(&segment.date(doc));
            let is_whole = |day| {
                [seconds_of(day).start(), seconds_of(day).end()].iter().all(|it| range.contains(it))
            };
            found(&match docs {
                Some(docs) => Vec::from_iter(docs.iter().copied().filter(is_inside)),
                None => {
                    let of_days = segment.pairs(JoinTable::RecordsByDay).within(days.clone());
                    of_days
                        .filter(|(day, doc)| is_whole(*day) || is_inside(doc))
                        .map(|(_, doc)| doc)
                        .collect()
                }
            });
            Ok(())
        })
    }

    fn in_range(
        self,
        kind: DocKind,
        field: RangeField,
        range: &RangeInclusive<u64>,
        narrowing: Narrowing<'_>,
    ) -> Result<Set> {
        self.matching(kind, narrowing, 0, |_, segment, docs, found| {
            // tantivy takes a range that ends below a column's least value to hold that value.
            let Some(column) = segment.range_field(field)?.filter(|column| {
                column.max_value() >= *range.start() && column.min_value() <= *range.end()
            }) else {
                return Ok(());
            };
            let mut inside = Vec::new();
            let is_inside = |&&doc: &&_| column.first(doc).is_some_and(|it| range.contains(&it));
            match docs {
                Some(docs) => inside.extend(docs.iter().filter(is_inside)),
                None => {
                    column.get_docids_for_value_range(range.clone(), 0..segment.len(), &mut inside)
                }
            }
            found(&inside);
            Ok(())
        })
    }
}

/// Visits the documents that have one of `terms`, or only those of them that are in `docs`.
fn visit_terms(
    terms: &[TermInfo],
    segment: &Segment,
    docs: Option<&Docs>,
    found: Visit<'_>,
) -> Result<()> {
    if terms.is_empty() {
        return Ok(());
    }
    let field = segment.terms()?;
    let mut postings = Postings::new(&field);
    Ok(terms.iter().try_for_each(|term| postings.each_block(term, docs, &mut *found))?)
}
