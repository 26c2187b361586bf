//! The tantivy index: all that is derived from the store, under one atomic commit.

mod attributes;
mod carriers;
mod document;
mod folder;
#[cfg(test)]
mod layout_tests;
mod merging;
mod numbers;
mod schema;
mod segment;
mod snapshot;
mod verify;
mod writer;

use std::io;
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, InvertedIndexReader};

pub use self::carriers::Run;
pub use self::document::{prose, record_id};
pub use self::segment::Segment;
pub use self::snapshot::{Reader, Snapshot};
pub use self::verify::verify_touched;
pub use self::writer::Writer;

/// Raise it whenever parsing, joining or indexing changes. An index of another layout is rebuilt.
pub const LAYOUT: u32 = 3;

/// What a commit of the index says about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub layout: u32,
    /// The last arrival number that it covers.
    pub cursor: u64,
    /// How many messages the store had forgotten when it was started.
    pub forgotten: u64,
    pub messages: u64,
    /// How many dense numbers were given out.
    pub change_numbers: u32,
    pub diff_numbers: u32,
}

/// Calls `visit` with each term that starts with `prefix`.
pub fn each_term(
    field: &InvertedIndexReader,
    prefix: &[u8],
    mut visit: impl FnMut(&[u8], &TermInfo) -> io::Result<()>,
) -> io::Result<()> {
    let mut terms = field.terms().range().ge(prefix).into_stream()?;
    while terms.advance() && terms.key().starts_with(prefix) {
        visit(terms.key(), terms.value())?;
    }
    Ok(())
}

/// Calls `visit` with the documents that have a term, deleted ones included, some at a time.
pub fn each_block(
    field: &InvertedIndexReader,
    term: &TermInfo,
    mut visit: impl FnMut(&[DocId]),
) -> io::Result<()> {
    let mut postings = field.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
    while !postings.docs().is_empty() {
        visit(postings.docs());
        postings.advance();
    }
    Ok(())
}

pub fn each_doc(
    field: &InvertedIndexReader,
    term: &TermInfo,
    mut visit: impl FnMut(DocId),
) -> io::Result<()> {
    each_block(field, term, |docs| docs.iter().copied().for_each(&mut visit))
}

/// `OnceLock::get_or_try_init`, which is not yet stable. Racing threads may each do the work.
pub(super) fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
