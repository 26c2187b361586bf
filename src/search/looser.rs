//! Where a query finds nothing, looks for a looser one that finds something.
//!
//! It knows no special cases. It tries what the parser and the hints suggest, then only the changes
//! that the query names, and last any one of its words.

use anyhow::Result;
use jiff::ZonedDateTime;

use super::searcher::Searcher;
use crate::query::{Grouping, Node, Note, Query};

impl Searcher<'_> {
    /// The first looser reading of `query` that finds something. `hints` are those for `query`.
    pub fn looser(
        self,
        query: &Query,
        hints: &[Note],
        now: &ZonedDateTime,
    ) -> Result<Option<Query>> {
        let suggested =
            query.notes.iter().chain(hints).filter_map(|note| Some(note.instead.clone()?.1));
        let is_name = |node: &Node| node.leaves().iter().any(|leaf| matches!(leaf, Node::Named(_)));
        let readings = (query.with_requoted_regexes().into_iter().chain(suggested))
            .chain(query.with_any_term(is_name))
            .chain(query.with_any_term(|_| true));
        for looser in readings.filter_map(|text| Query::parse(&text, now).ok()) {
            if self.find(&looser, Grouping::Changes)?.count()? > 0 {
                return Ok(Some(looser));
            }
        }
        Ok(None)
    }
}
