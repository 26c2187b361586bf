//! Iterates over tantivy's term dictionaries and posting lists. Deleted documents are included.

use std::cell::OnceCell;
use std::io;
use std::ops::Deref;

use tantivy::postings::{BlockSegmentPostings, Postings as _, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::termdict::TermStreamer;
use tantivy::{DocId, DocSet, InvertedIndexReader};

use crate::sorted;

/// How many documents tantivy decodes at a time.
const BLOCK_DOCS: usize = 128;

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

/// Some documents of one segment, in order.
#[derive(Clone, Default)]
pub struct Docs {
    list: Vec<DocId>,
    /// A bit for each document of the segment, made when it is first needed.
    bits: OnceCell<Vec<u64>>,
}

impl From<Vec<DocId>> for Docs {
    fn from(list: Vec<DocId>) -> Self {
        Self { list, bits: OnceCell::new() }
    }
}

impl Deref for Docs {
    type Target = [DocId];

    fn deref(&self) -> &[DocId] {
        &self.list
    }
}

impl Docs {
    /// Its bits, if testing every posting of `term` against them is quicker than seeking its documents.
    fn bits_for(&self, term: &TermInfo) -> Option<&[u64]> {
        const POSTINGS_PER_SEEK: usize = 32;
        const FEW: usize = 64;
        let make = || {
            let mut bits = vec![0; self.last().map_or(0, |&last| last as usize / 64 + 1)];
            self.iter().for_each(|&doc| bits[doc as usize / 64] |= 1 << (doc % 64));
            bits
        };
        let is_quicker = self.len() > FEW.max(term.doc_freq as usize / POSTINGS_PER_SEEK);
        is_quicker.then(|| &self.bits.get_or_init(make)[..])
    }
}

/// Reads the posting lists of one field.
pub struct Postings<'a> {
    field: &'a InvertedIndexReader,
    /// Kept from term to term, since making one costs more than reading a short list.
    cursor: Option<BlockSegmentPostings>,
    kept: [DocId; BLOCK_DOCS],
}

impl<'a> Postings<'a> {
    pub fn new(field: &'a InvertedIndexReader) -> Self {
        Self { field, cursor: None, kept: [0; BLOCK_DOCS] }
    }

    /// Calls `visit` with the documents that have `term`, some at a time and in order. If `among` is
    /// given, it is called only with those.
    pub fn each_block(
        &mut self,
        term: &TermInfo,
        among: Option<&Docs>,
        mut visit: impl FnMut(&[DocId]),
    ) -> io::Result<()> {
        if among.is_some_and(|docs| docs.is_empty()) {
            return Ok(());
        }
        let open = || self.field.read_block_postings_from_terminfo(term, IndexRecordOption::Basic);
        let cursor = match &mut self.cursor {
            Some(old) => self.field.reset_block_postings_from_terminfo(term, old).map(|()| old)?,
            none => none.insert(open()?),
        };
        let bits = among.and_then(|docs| docs.bits_for(term));
        if let Some(docs) = among.filter(|_| bits.is_none()) {
            let mut rest = &docs[..];
            while let [wanted, later @ ..] = rest {
                let at = cursor.seek(*wanted);
                let doc = cursor.doc(at);
                if doc == *wanted {
                    visit(&[doc]);
                }
                rest = sorted::skip_while(later, |&next| next < doc);
            }
            return Ok(());
        }
        for block in 0..(term.doc_freq as usize).div_ceil(BLOCK_DOCS) {
            if block > 0 {
                cursor.advance();
            }
            let Some(bits) = bits else {
                visit(cursor.docs());
                continue;
            };
            // Every document is written, and only some are kept, since a branch would be mispredicted.
            let mut count = 0;
            for &doc in cursor.docs() {
                self.kept[count % BLOCK_DOCS] = doc;
                count += bits.get(doc as usize / 64).map_or(0, |it| it >> (doc % 64) & 1) as usize;
            }
            visit(&self.kept[..count]);
        }
        Ok(())
    }

    /// Calls `visit` with each of `docs` that has `term`, and with the term's positions there.
    pub fn each_position(
        &mut self,
        term: &TermInfo,
        docs: &Docs,
        mut visit: impl FnMut(DocId, &[u32]),
    ) -> io::Result<()> {
        let (mut having, mut positions) = (Vec::new(), Vec::new());
        self.each_block(term, Some(docs), |docs| having.extend(docs))?;
        if having.is_empty() {
            return Ok(());
        }
        let detail = IndexRecordOption::WithFreqsAndPositions;
        let mut postings = self.field.read_postings_from_terminfo(term, detail)?;
        for doc in having {
            postings.seek(doc);
            postings.positions(&mut positions);
            visit(doc, &positions);
        }
        Ok(())
    }
}
