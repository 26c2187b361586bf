//! A query whose terms have been looked up.

use std::ops::{Range, RangeInclusive};

use super::candidates::Docs;
use super::regex::RegexSearch;
use super::words::WordTerms;
use crate::index::{Measure, TermSet};

pub(super) struct Step<'q> {
    pub what: What<'q>,
    /// About how many records it matches.
    pub estimate: usize,
}

pub(super) enum What<'q> {
    All(Vec<Step<'q>>),
    Any(Vec<Step<'q>>),
    /// The records that do not match.
    NotRecord(Box<Step<'q>>),
    /// The changes of which no record matches.
    NotChange(Box<Step<'q>>),
    /// The changes of which a record matches, each with this score.
    Boosted(Box<Step<'q>>, u16),
    Terms(Docs, TermSet),
    /// The records that have a term, and those of their changes that inherit it.
    Inherited(TermSet, Inheritors),
    /// Seconds since 1970.
    Dates(Range<u64>),
    Measured(Docs, Measure, RangeInclusive<u64>),
    Words(WordTerms),
    Regex(RegexSearch<'q>),
}

pub(super) enum Inheritors {
    Pathless,
    /// Those without one of these terms.
    Lacking(TermSet),
}

impl<'q> Step<'q> {
    /// A regex has to read text, so a step that has one goes after all that can spare it some.
    pub fn regexes(&self) -> Vec<&RegexSearch<'q>> {
        match &self.what {
            What::All(steps) | What::Any(steps) => steps.iter().flat_map(Self::regexes).collect(),
            What::NotRecord(step) | What::NotChange(step) | What::Boosted(step, _) => {
                step.regexes()
            }
            What::Regex(regex) => vec![regex],
            _ => Vec::new(),
        }
    }
}
