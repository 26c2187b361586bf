//! Iterates over tantivy's term dictionaries and posting lists. Deleted documents are included.

use std::io;

use tantivy::postings::{SegmentPostings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::termdict::TermStreamer;
use tantivy::{DocId, DocSet, InvertedIndexReader};

use crate::sorted;

pub fn terms_starting<'a>(
    field: &'a InvertedIndexReader,
    prefix: &[u8],
) -> io::Result<TermStreamer<'a>> {
    some_terms_starting(field, prefix, prefix, u32::MAX)
}

/// The terms that start with `prefix`, from `first` on. It may stop once it has given `enough`.
/// tantivy reads, and so verifies, all of a range at once, so a range must always have an end.
pub fn some_terms_starting<'a>(
    field: &'a InvertedIndexReader,
    prefix: &[u8],
    first: &[u8],
    enough: u32,
) -> io::Result<TermStreamer<'a>> {
    // UTF-8 never has the byte 0xff, so this ends the range of the prefix.
    let range = field.terms().range().ge(first).lt([prefix, &[0xff]].concat());
    if enough < u32::MAX { range.limit(enough.into()) } else { range }.into_stream()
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

/// Calls `stop` at each of `docs` that has the term, so that it can read the positions there.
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
