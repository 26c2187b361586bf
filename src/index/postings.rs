//! Iterates over tantivy's term dictionaries and posting lists. Deleted documents are included.

use std::io;

use tantivy::postings::{BlockSegmentPostings, Postings as _, TermInfo};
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

/// Reads the posting lists of one field.
pub struct Postings<'a> {
    field: &'a InvertedIndexReader,
    /// Kept from term to term, since making one costs more than reading a short list.
    cursor: Option<BlockSegmentPostings>,
}

impl<'a> Postings<'a> {
    pub fn new(field: &'a InvertedIndexReader) -> Self {
        Self { field, cursor: None }
    }

    /// Calls `visit` with the documents that have `term`, some at a time and in order. If `among` is
    /// given, it is called only with those.
    pub fn each_block(
        &mut self,
        term: &TermInfo,
        among: Option<&[DocId]>,
        mut visit: impl FnMut(&[DocId]),
    ) -> io::Result<()> {
        if among.is_some_and(<[_]>::is_empty) {
            return Ok(());
        }
        let cursor = match &mut self.cursor {
            Some(cursor) => {
                self.field.reset_block_postings_from_terminfo(term, cursor)?;
                cursor
            }
            none => none.insert(
                self.field.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?,
            ),
        };
        let Some(mut wanted) = among else {
            let mut unread = term.doc_freq as usize;
            while !cursor.docs().is_empty() {
                visit(cursor.docs());
                unread -= cursor.docs().len();
                if unread == 0 {
                    break;
                }
                cursor.advance();
            }
            return Ok(());
        };
        while let Some(&first) = wanted.first() {
            let start = cursor.seek(first);
            let block = &cursor.docs()[start..];
            let Some(&last) = block.last() else { break };
            let rest = sorted::skip_while(wanted, |&doc| doc <= last);
            sorted::each_common(block, &wanted[..wanted.len() - rest.len()], |doc| visit(&[doc]));
            wanted = rest;
        }
        Ok(())
    }

    /// Calls `visit` with each of `docs` that has `term`, and with the term's positions there.
    pub fn each_position(
        &mut self,
        term: &TermInfo,
        mut docs: &[DocId],
        mut visit: impl FnMut(DocId, &[u32]),
    ) -> io::Result<()> {
        if docs.is_empty() {
            return Ok(());
        }
        let (detail, mut positions) = (IndexRecordOption::WithFreqsAndPositions, Vec::new());
        let mut postings = self.field.read_postings_from_terminfo(term, detail)?;
        while let [wanted, rest @ ..] = docs {
            let doc =
                if postings.doc() < *wanted { postings.seek(*wanted) } else { postings.doc() };
            if doc == *wanted {
                postings.positions(&mut positions);
                visit(doc, &positions);
            }
            docs = sorted::skip_while(rest, |&next| next < doc);
        }
        Ok(())
    }
}
