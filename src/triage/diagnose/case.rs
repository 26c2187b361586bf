//! What the three kinds of answer share: the time asked about, and the changes as they stood then.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::archive::View;
use crate::change::{Change, ChangeId, Link};
use crate::index::ChangeNumber;
use crate::query::{Filter, Grouping, Node, Query};
use crate::record::Record;
use crate::search::Matches;

pub(super) struct Case<'a> {
    pub view: &'a View<'a>,
    /// Nothing later is used.
    pub as_of: Option<Timestamp>,
    /// The changes that the report names, or that it was made on.
    pub blamed: Vec<Loaded>,
}

#[derive(Clone)]
pub(super) struct Loaded {
    pub change: Arc<Change>,
    pub number: ChangeNumber,
}

/// A change that answers a report, before it is put into words.
pub(super) struct Answer {
    pub change: Arc<Change>,
    /// The one of its commits that is meant, where that matters.
    pub commit: Option<Record>,
    pub likely: bool,
    pub evidence: Vec<String>,
    /// Lines of a diff or a log that show it.
    pub lines: Vec<String>,
}

impl Answer {
    pub fn new(change: &Arc<Change>, evidence: Vec<String>) -> Self {
        Self {
            change: Arc::clone(change),
            commit: None,
            likely: false,
            evidence,
            lines: Vec::new(),
        }
    }
}

impl<'a> Case<'a> {
    /// The changes that existed at the time, in the order of `numbers`.
    pub fn load(&self, numbers: Vec<ChangeNumber>) -> Result<Vec<Loaded>> {
        let load = |number| {
            let change = self.view.change(number)?;
            let change = match self.as_of {
                Some(time) => self.view.as_it_stood(&change, time)?,
                None => Some(change),
            };
            Ok(change.map(|change| Loaded { change: Arc::new(change), number }))
        };
        let loaded = numbers.into_par_iter().map(load).collect::<Result<Vec<_>>>()?;
        Ok(loaded.into_iter().flatten().collect())
    }

    /// What had matched `node` by the time.
    pub fn find(&self, node: Node) -> Result<Matches<'a>> {
        let query = Query::from(node);
        let until =
            self.as_of.map(|time| query.and(Filter::Date(Timestamp::MIN..just_after(time))));
        self.view.find(&until.unwrap_or(query), Grouping::Changes)
    }

    pub fn is_blamed(&self, change: &Change) -> bool {
        self.has_blamed(&change.id)
    }

    pub fn blames(&self, link: &Link) -> bool {
        link.change.as_ref().is_some_and(|id| self.has_blamed(id))
    }

    fn has_blamed(&self, id: &ChangeId) -> bool {
        self.blamed.iter().any(|blamed| blamed.change.id == *id)
    }
}

pub(super) fn just_after(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() + 1).unwrap_or(Timestamp::MAX)
}
