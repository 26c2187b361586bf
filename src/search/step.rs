//! A planned query: a tree of steps whose terms have been looked up. `plan.rs` builds it, and
//! `evaluate.rs` runs it.

use std::ops::{Range, RangeInclusive};

use super::regex::RegexSearch;
use super::words::WordTerms;
use crate::index::{DocKind, RangeField, TermSet};

pub(super) struct Step<'q> {
    pub operation: Operation<'q>,
    /// About how many records it matches.
    pub estimate: usize,
}

pub(super) enum Operation<'q> {
    All(Vec<Step<'q>>),
    Any(Vec<Step<'q>>),
    /// The records that do not match.
    NotRecord(Box<Step<'q>>),
    /// The changes of which no record matches.
    NotChange(Box<Step<'q>>),
    /// The changes of which a record matches, each with this score.
    Boosted(Box<Step<'q>>, u16),
    Terms(DocKind, TermSet),
    /// The records that have a term, and those of their changes that inherit it.
    Inherited(TermSet, Inheritors),
    /// Seconds since 1970.
    Dates(Range<u64>),
    Range(DocKind, RangeField, RangeInclusive<u64>),
    Words(WordTerms),
    Regex(RegexSearch<'q>),
}

/// Which other records of a change match when one of its records has a term.
pub(super) enum Inheritors {
    /// The records that name no path, such as comments, which `path:` should find too.
    Pathless,
    /// The records that have none of these terms.
    Lacking(TermSet),
}

impl<'q> Step<'q> {
    /// The regexes in this step. They must read stored text, so such a step runs after all others.
    pub fn regexes(&self) -> Vec<&RegexSearch<'q>> {
        match &self.operation {
            Operation::All(steps) | Operation::Any(steps) => {
                steps.iter().flat_map(Self::regexes).collect()
            }
            Operation::NotRecord(step)
            | Operation::NotChange(step)
            | Operation::Boosted(step, _) => step.regexes(),
            Operation::Regex(regex) => vec![regex],
            _ => Vec::new(),
        }
    }

    /// The terms of the words that a match may have. None if it may have a regex too.
    pub fn into_words(self) -> Option<Vec<WordTerms>> {
        match self.operation {
            Operation::All(steps) | Operation::Any(steps) => {
                let each: Option<Vec<_>> = steps.into_iter().map(Self::into_words).collect();
                Some(each?.into_iter().flatten().collect())
            }
            Operation::Words(terms) => Some(vec![terms]),
            Operation::Regex(_) => None,
            _ => Some(Vec::new()),
        }
    }
}
