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
        let Range { start, end } = self.span;
        [&self.query[..start], &self.query[start..end], &self.query[end..]]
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
            let (indent, marks) = (" ".repeat(before.width()), "^".repeat(fault.width().max(1)));
            write!(f, "\n  {before}{fault}{after}\n  {indent}{marks}")?;
        }
        self.suggestion.iter().try_for_each(|meant| write!(f, " did you mean {meant} ?"))
    }
}

impl std::error::Error for QueryError {}

/// The candidate that `typed` is most likely a typo for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = if typed.len() <= 5 { 1 } else { 2 };
    let is_near_in_length = |word: &&str| word.len().abs_diff(typed.len()) <= tolerance;
    let similar = candidates.into_iter().filter(is_near_in_length);
    let scored = similar.map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word));
    let (distance, nearest) = scored.min_by_key(|&(distance, _)| distance)?;
    (distance <= tolerance).then_some(nearest)
}
