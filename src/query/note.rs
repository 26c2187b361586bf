//! A remark on a query that may not mean what its writer hopes.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub text: String,
    /// A term that may be meant, and the whole query with it.
    pub instead: Option<(String, String)>,
}

impl Note {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), instead: None }
    }

    /// Offers `term` in the place of `span`.
    pub fn offering(self, term: String, query: &str, span: Range<usize>) -> Self {
        let corrected = format!("{}{term}{}", &query[..span.start], &query[span.end..]);
        Self { instead: Some((term, corrected)), ..self }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.instead.iter().try_for_each(|(term, _)| write!(f, " Did you mean {term}?"))
    }
}
