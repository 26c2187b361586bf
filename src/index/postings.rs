//! Walks through terms, and through the documents that have one. Deleted ones are included.

use std::io;

use tantivy::postings::{SegmentPostings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader};

use crate::sorted;

/// Calls `visit` with each term that starts with `prefix`.
pub(super) fn each_term(
    field: &InvertedIndexReader,
    prefix: &[u8],
    mut visit: impl FnMut(&[u8], &TermInfo),
) -> io::Result<()> {
    let mut terms = field.terms().range().ge(prefix).into_stream()?;
    while terms.advance() && terms.key().starts_with(prefix) {
        visit(terms.key(), terms.value());
    }
    Ok(())
}

/// Calls `visit` with the documents that have a term, some at a time.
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

/// As [`each_block`], but only with those `among` some, if they are given.
pub fn each_block_among(
    field: &InvertedIndexReader,
    term: &TermInfo,
    among: Option<&[DocId]>,
    mut visit: impl FnMut(&[DocId]),
) -> io::Result<()> {
    match among {
        None => each_block(field, term, visit),
        Some(docs) => {
            seek_each(field, term, IndexRecordOption::Basic, docs, |at| visit(&[at.doc()]))
        }
    }
}

/// Stops a term's postings at each of `docs` that it has. Each side skips ahead to the other.
pub fn seek_each(
    field: &InvertedIndexReader,
    term: &TermInfo,
    detail: IndexRecordOption,
    mut docs: &[DocId],
    mut stop: impl FnMut(&mut SegmentPostings),
) -> io::Result<()> {
    if docs.is_empty() {
        return Ok(());
    }
    let mut postings = field.read_postings_from_terminfo(term, detail)?;
    while let [wanted, rest @ ..] = docs {
        let doc = if postings.doc() < *wanted { postings.seek(*wanted) } else { postings.doc() };
        if doc == *wanted {
            stop(&mut postings);
        }
        docs = sorted::skip_while(rest, |&next| next < doc);
    }
    Ok(())
}
