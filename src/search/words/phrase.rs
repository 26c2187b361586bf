//! Finds a pattern in one segment.
//!
//! tantivy's phrase queries take one term for each position, and cap prefixes. Here a word has
//! several spellings, of different lengths, and nothing is capped.

use std::borrow::Cow;
use std::io;

use strum::IntoEnumIterator;
use tantivy::postings::Postings;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader};

use super::dictionary::{SegmentTerms, Spelling, Term, frequency, frequency_of_word, is_complete};
use crate::index::{each_block_among, seek_each};
use crate::search::weight::{self, Fit};
use crate::sorted::in_order;
use crate::words::TextField;

/// A match so far.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    doc: DocId,
    start: u32,
    end: u32,
    is_whole: bool,
}

/// Calls `found` with matching documents, perhaps repeatedly, and with what that match counts for.
/// They are `among` some, if those are given.
pub(super) fn find(
    pattern: &SegmentTerms,
    field: &InvertedIndexReader,
    among: Option<&[DocId]>,
    mut found: impl FnMut(&[DocId], u16),
) -> io::Result<()> {
    let fit = |is_whole| if is_whole { Fit::Whole } else { Fit::Part };
    for term in &pattern.inflections {
        let weight = weight::of(term.text_field, Fit::Inflected);
        each_block_among(field, &term.info, among, |docs| found(docs, weight))?;
    }
    for text_field in TextField::iter().filter(|_| among.is_none_or(|docs| !docs.is_empty())) {
        let mut words: Vec<_> =
            pattern.words.iter().map(|word| spelled_in(text_field, word)).collect();
        if let [spellings] = &mut words[..] {
            // One term needs no positions.
            for term in spellings.extract_if(.., |spelling| spelling.len() == 1).flatten().flatten()
            {
                let weight = weight::of(text_field, fit(term.kind.is_whole()));
                each_block_among(field, &term.info, among, |docs| found(docs, weight))?;
            }
        }
        if words.iter().all(|spellings| !spellings.is_empty()) {
            for span in Field(field).phrase(&words, among)? {
                found(&[span.doc], weight::of(text_field, fit(span.is_whole)));
            }
        }
    }
    Ok(())
}

fn spelled_in(text_field: TextField, spellings: &[Spelling]) -> Vec<Spelling<&Term>> {
    let narrowed = spellings.iter().map(|spelling| -> Spelling<&Term> {
        let slots = spelling.iter();
        slots
            .map(|slot| slot.iter().filter(|term| term.text_field == text_field).collect())
            .collect()
    });
    narrowed.filter(|spelling| is_complete(spelling)).collect()
}

/// The index's field of words. Here lists of documents are sorted, and None stands for all.
#[derive(Clone, Copy)]
struct Field<'a>(&'a InvertedIndexReader);

impl Field<'_> {
    fn phrase(
        self,
        words: &[Vec<Spelling<&Term>>],
        among: Option<&[DocId]>,
    ) -> io::Result<Vec<Span>> {
        // Positions are slow to read, so the documents that lack a word go first.
        let mut candidates = among.map(Cow::Borrowed);
        if words.len() > 1 {
            let mut rarest_first = Vec::from_iter(words);
            rarest_first.sort_by_key(|spellings| frequency_of_word(spellings));
            for spellings in rarest_first {
                let mut any = Vec::new();
                for spelling in spellings {
                    any.extend(self.docs_with(spelling, candidates.as_deref())?);
                }
                candidates = Some(in_order(any).into());
            }
        }

        let mut reached = None;
        for spellings in words {
            let mut spans = Vec::new();
            for spelling in spellings {
                let docs = match &candidates {
                    Some(docs) if spelling.len() == 1 => docs.to_vec(),
                    _ => self.docs_with(spelling, candidates.as_deref())?,
                };
                spans.extend(self.spans(spelling, docs)?);
            }
            let joined = follow(reached, spans);
            (candidates, reached) = (Some(docs_of(&joined).into()), Some(joined));
        }
        Ok(reached.unwrap_or_default())
    }

    /// The documents, among `within`, that have a term of every slot.
    fn docs_with(
        self,
        spelling: &Spelling<&Term>,
        within: Option<&[DocId]>,
    ) -> io::Result<Vec<DocId>> {
        let mut rarest_first = Vec::from_iter(spelling);
        rarest_first.sort_by_key(|slot| frequency(slot));
        let mut remaining: Option<Vec<DocId>> = None;
        for slot in rarest_first {
            let mut here = Vec::new();
            for term in slot {
                let among = remaining.as_deref().or(within);
                each_block_among(self.0, &term.info, among, |docs| here.extend(docs))?;
            }
            remaining = Some(in_order(here));
        }
        Ok(remaining.unwrap_or_default())
    }

    fn spans(self, spelling: &Spelling<&Term>, mut docs: Vec<DocId>) -> io::Result<Vec<Span>> {
        let (mut reached, mut positions) = (None, Vec::new());
        for slot in spelling {
            let mut spans = Vec::new();
            for term in slot {
                seek_each(
                    self.0,
                    &term.info,
                    IndexRecordOption::WithFreqsAndPositions,
                    &docs,
                    |at| {
                        at.positions(&mut positions);
                        let (doc, is_whole) = (at.doc(), term.kind.is_whole());
                        let span =
                            |&start| Span { doc, start, end: start + term.kind.span(), is_whole };
                        spans.extend(positions.iter().map(span));
                    },
                )?;
            }
            let joined = follow(reached, spans);
            (docs, reached) = (docs_of(&joined), Some(joined));
        }
        Ok(reached.unwrap_or_default())
    }
}

fn docs_of(spans: &[Span]) -> Vec<DocId> {
    in_order(spans.iter().map(|span| span.doc).collect())
}

/// The `earlier` spans, each lengthened by a `next` one that starts where it ends.
fn follow(earlier: Option<Vec<Span>>, mut next: Vec<Span>) -> Vec<Span> {
    let Some(mut earlier) = earlier else { return next };
    earlier.sort_by_key(|span| (span.doc, span.end));
    next.sort_by_key(|span| (span.doc, span.start));
    let (mut joined, mut rest) = (Vec::new(), &next[..]);
    for span in earlier {
        let passed =
            rest.iter().take_while(|next| (next.doc, next.start) < (span.doc, span.end)).count();
        rest = &rest[passed..];
        let adjacent =
            rest.iter().take_while(|next| (next.doc, next.start) == (span.doc, span.end));
        joined.extend(adjacent.map(|next| Span {
            end: next.end,
            is_whole: span.is_whole && next.is_whole,
            ..span
        }));
    }
    in_order(joined)
}
