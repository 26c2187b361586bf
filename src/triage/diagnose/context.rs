//! What the three kinds of answer share: the archive as it was at the time asked about, and the
//! form of an answer.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::archive::View;
use crate::change::{Change, ChangeId};
use crate::index::ChangeNumber;
use crate::query::{Filter, Grouping, Node, Query};
use crate::record::Record;
use crate::search::Matches;
use crate::time::second_after;

pub(super) struct Context<'a> {
    pub view: &'a View<'a>,
    /// Mail from after this time is ignored.
    pub as_of: Option<Timestamp>,
    /// When a bot reported the failure. A pasted report has no date.
    pub reported_at: Option<Timestamp>,
    /// The changes that the report names, and the change that a bot reported it on.
    pub blamed: Vec<Candidate>,
}

/// A fault in the request, as opposed to one in the archive.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswerable(pub(super) String);

/// A change that may be an answer, with the number by which the index finds its text.
#[derive(Clone)]
pub(super) struct Candidate {
    pub change: Arc<Change>,
    pub number: ChangeNumber,
}

/// A change that answers a report. [`super::Finding`] is the form in which it is shown.
pub(super) struct Answer {
    pub change: Arc<Change>,
    /// The commit that is meant, for a suspect whose change has several.
    pub commit: Option<Record>,
    pub likely: bool,
    pub evidence: Vec<String>,
    /// Lines of a diff or a log that back up the evidence.
    pub lines: Vec<String>,
}

impl Candidate {
    pub fn commits_on_main(&self) -> impl Iterator<Item = &Record> {
        self.change.commits().filter(|commit| commit.is_on_main())
    }

    /// An answer that names this change, and is not marked as likely.
    pub fn guess(&self, evidence: Vec<String>) -> Answer {
        let change = Arc::clone(&self.change);
        Answer { change, commit: None, likely: false, evidence, lines: Vec::new() }
    }
}

impl<'a> Context<'a> {
    /// Loads changes as they stood at `as_of`, and leaves out those that did not exist yet.
    pub fn load(&self, numbers: Vec<ChangeNumber>) -> Result<Vec<Candidate>> {
        let load = |number| {
            let change = self.view.change(number)?;
            let change = match self.as_of {
                Some(time) => self.view.as_it_stood(&change, time)?,
                None => Some(change),
            };
            Ok(change.map(|change| Candidate { change: Arc::new(change), number }))
        };
        let loaded = numbers.into_par_iter().map(load).collect::<Result<Vec<_>>>()?;
        Ok(loaded.into_iter().flatten().collect())
    }

    /// Finds the changes that match `node` in a record no later than `as_of`.
    pub fn search(&self, node: Node) -> Result<Matches<'a>> {
        let mut query = Query::from(node);
        if let Some(time) = self.as_of {
            query = query.and(Filter::Date(Timestamp::MIN..second_after(time)));
        }
        self.view.find(&query, Grouping::Changes)
    }

    pub fn is_blamed(&self, id: &ChangeId) -> bool {
        self.blamed.iter().any(|blamed| blamed.change.id == *id)
    }
}
