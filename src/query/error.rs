//! What is wrong with a query, and where.

use std::fmt;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct QueryError {
    pub message: String,
    query: String,
    span: Range<usize>,
    /// What should stand in the span.
    pub suggestion: Option<String>,
}

impl QueryError {
    pub(super) fn new(query: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), query: query.to_owned(), span, suggestion: None }
    }

    pub(super) fn suggesting(self, suggestion: Option<String>) -> Self {
        Self { suggestion, ..self }
    }

    /// The query before, in and after the faulty span.
    pub fn pieces(&self) -> [&str; 3] {
        [
            &self.query[..self.span.start],
            &self.query[self.span.clone()],
            &self.query[self.span.end..],
        ]
    }

    /// The whole query with the suggestion in place.
    pub fn corrected(&self) -> Option<String> {
        let [before, _, after] = self.pieces();
        Some(format!("{before}{}{after}", self.suggestion.as_ref()?))
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if !self.query.is_empty() {
            let [before, fault, after] =
                self.pieces().map(|piece| text::inert(piece).replace(['\n', '\t'], " "));
            write!(
                f,
                "\n  {before}{fault}{after}\n  {}{}",
                " ".repeat(before.width()),
                "^".repeat(fault.width().max(1))
            )?;
        }
        self.suggestion
            .as_ref()
            .map_or(Ok(()), |suggestion| write!(f, " did you mean {suggestion} ?"))
    }
}

impl std::error::Error for QueryError {}

/// The candidate that `typed` is most likely a typo for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = if typed.len() <= 5 { 1 } else { 2 };
    let similar = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= tolerance);
    let distances = similar
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate));
    distances
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
