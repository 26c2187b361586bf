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

    /// A quick test of folded text, which is false only if there is no match in it.
    pub fn may_be_in(&self, folded: &str, text_field: TextField) -> bool {
        match self {
            Self::Words(pattern) => pattern.may_be_in(folded, text_field),
            Self::Regex(_) => true,
        }
    }

    /// Whether a line, given also folded, may have at least a part of a match.
    pub fn may_touch(&self, line: &str, folded: &str, text_field: TextField) -> bool {
        match self {
            Self::Words(pattern) => pattern.may_touch(folded, text_field),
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
