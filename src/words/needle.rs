//! What a query looks for in text, which is words or a regex, and how to find it in a string.

use std::fmt;
use std::ops::Range;

use super::{LineRegex, Pattern, TextField};

#[derive(Clone, Debug)]
pub enum Needle {
    Words(Pattern),
    Regex(LineRegex),
}

impl Needle {
    /// The stretches of `text` that match, in order.
    pub fn find(&self, text: &str, text_field: TextField) -> Vec<Range<usize>> {
        match self {
            Self::Words(pattern) => pattern.find(text, text_field),
            Self::Regex(regex) => regex.find(text).collect(),
        }
    }

    /// A quick test of text that was [`super::run_together`]. It is false only if there is no match.
    pub fn may_be_in(&self, together: &str, text_field: TextField) -> bool {
        match self {
            Self::Words(pattern) => pattern.may_be_in(together, text_field),
            Self::Regex(_) => true,
        }
    }

    /// Whether a line, given also run together, may have at least a part of a match.
    pub fn may_touch(&self, line: &str, together: &str, text_field: TextField) -> bool {
        match self {
            Self::Words(pattern) => pattern.may_touch(together, text_field),
            Self::Regex(regex) => regex.is_in(line),
        }
    }
}

impl fmt::Display for Needle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Words(pattern) => pattern.fmt(f),
            Self::Regex(regex) => write!(f, "the regex /{regex}/"),
        }
    }
}
