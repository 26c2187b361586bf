//! Encodes an attribute's value as a tantivy term: one byte for the attribute, a key, a NUL, and
//! the value as written.
//!
//! The key is the folded value, or the last part of a path. So `path:cog.cpp` finds
//! `llvm/lib/Cog.cpp` by a prefix look-up, and the real spelling can still be read back.

use crate::query::Attribute;
use crate::text::file_name;
use crate::words::fold;

/// Stands between a term's key and its value.
const SEPARATOR: char = '\0';

/// The folded value, or for a path its last part.
pub(super) fn key(attribute: Attribute, value: &str) -> String {
    match attribute {
        Attribute::File | Attribute::Directory | Attribute::Rename => fold(file_name(value)),
        _ => fold(value),
    }
}

pub(super) fn of(attribute: Attribute, value: &str) -> String {
    keyed(attribute, &key(attribute, value), value)
}

pub(super) fn keyed(attribute: Attribute, key: &str, value: &str) -> String {
    let mut term = String::with_capacity(2 + key.len() + value.len());
    term.push(char::from(attribute as u8));
    term.push_str(key);
    term.push(SEPARATOR);
    if key != value {
        term.push_str(value);
    }
    term
}

/// The start of the terms that have the key of `value`.
pub(super) fn exact(attribute: Attribute, value: &str) -> String {
    keyed(attribute, &key(attribute, value), "")
}

/// The start of the terms whose key begins with `start`.
pub(super) fn starting(attribute: Attribute, start: &str) -> String {
    format!("{}{}", char::from(attribute as u8), fold(start))
}

/// A term's key, and its value.
pub(super) fn parse(term: &[u8]) -> (&str, &str) {
    let term = str::from_utf8(term.get(1..).unwrap_or_default()).unwrap_or_default();
    let (key, value) = term.split_once(SEPARATOR).unwrap_or((term, ""));
    (key, if value.is_empty() { key } else { value })
}
