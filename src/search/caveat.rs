//! Warnings that go with an answer, where the archive's limits could make it misleading.

use std::ops::Range;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::searcher::Searcher;
use crate::query::{self, Filter, Grouping, NamePattern, Node, Query};
use crate::record::Reference;
use crate::words;

/// The lists are never silent for this long, so an archive that is has not been kept up to date.
pub const STALE: SignedDuration = SignedDuration::from_hours(48);

impl Searcher<'_> {
    /// What a reader must know to trust any answer to `query`.
    pub fn caveats(self, query: &Query) -> Result<Vec<String>> {
        self.caveats_within(query, query.period())
    }

    /// Like [`Self::caveats`], for an answer that is only about the mail of `period`.
    pub fn caveats_within(self, query: &Query, period: Range<Timestamp>) -> Result<Vec<String>> {
        let mut caveats = self.lacks(query, period)?;
        caveats.extend(self.absent_references(query)?);
        for filter in query.filters() {
            let caveat = match filter {
                Filter::Release(name, branches) => {
                    self.releases.doubt_about(self.index, name, branches)?
                }
                Filter::Path(NamePattern::Exact(path)) if words::is_file_name(path) => {
                    self.renaming(path)?
                }
                Filter::Idle { as_of, .. } => self.silence(*as_of),
                _ => None,
            };
            let caveat = caveat.filter(|caveat| !caveats.contains(caveat));
            caveats.extend(caveat);
        }
        Ok(caveats)
    }

    /// Says which of the changes that `query` names outright are not in the archive.
    fn absent_references(self, query: &Query) -> Result<Vec<String>> {
        let mut caveats = Vec::new();
        for (span, node) in &query.terms {
            let Node::Any(readings) = node else { continue };
            let is_naming =
                |node: &&Node| node.leaves().iter().any(|it| matches!(it, Node::Named(_)));
            let written = &query.text[span.clone()];
            if let Some(named) = readings.iter().find(is_naming)
                && Reference::parse(written).is_some()
                && self.find(&named.clone().into(), Grouping::Changes)?.count()? == 0
            {
                caveats.push(format!(
                    "{written} is not in this archive. What is found only mentions it."
                ));
            }
        }
        Ok(caveats)
    }

    fn renaming(self, path: &str) -> Result<Option<String>> {
        Ok(self.other_names(path)?.first().map(|name| {
            let (verb, since) = if name.is_earlier { ("was", "until") } else { ("became", "on") };
            let (day, term) = (name.date.strftime("%F"), query::term("follow", path));
            format!("{path} {verb} {} {since} {day}. {term} finds all its names.", name.path)
        }))
    }

    /// Says so if the archive ends well before `now`.
    pub fn silence(self, now: Timestamp) -> Option<String> {
        let (_, last) = self.period().filter(|&(_, last)| now.duration_since(last) > STALE)?;
        Some(format!(
            "This archive ends on {}, and what happened since is not known.",
            last.strftime("%F")
        ))
    }
}
