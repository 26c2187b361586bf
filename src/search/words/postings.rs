//! Finds a pattern in one field of one segment.
//!
//! tantivy's phrase queries take one term for each position, and cap prefixes. Here a word has
//! several spellings, of different lengths, and nothing is capped.

use std::io;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, TERMINATED};

use super::Pattern;
use super::pattern::Word;
use super::token::{END, Role};
use crate::search::index::{each_doc, each_term};

/// The terms of which one must be at a position.
type Slot = Vec<(TermInfo, Role)>;
/// One way to spell a word: slots that follow each other.
type Spelling = Vec<Slot>;

/// A match so far.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    doc: DocId,
    start: u32,
    end: u32,
    is_whole: bool,
}

/// Calls `found` with each matching document, perhaps repeatedly, and whether whole words matched.
pub fn find_in_index(
    pattern: &Pattern,
    field: &InvertedIndexReader,
    docs: usize,
    mut found: impl FnMut(DocId, bool),
) -> io::Result<()> {
    let field = Field { reader: field, docs };
    let mut words = Vec::new();
    for word in &pattern.words {
        words.push(field.spellings(word)?);
        if words.last().is_some_and(Vec::is_empty) {
            return Ok(());
        }
    }

    let mut candidates = None;
    if let [spellings] = &mut words[..] {
        // One term needs no positions.
        for slot in spellings.extract_if(.., |spelling| spelling.len() == 1).flatten() {
            for (term, role) in &slot {
                each_doc(field.reader, term, |doc| found(doc, matches!(role, Role::Whole(_))))?;
            }
        }
    } else {
        let mut rarest_first: Vec<&Vec<Spelling>> = words.iter().collect();
        rarest_first.sort_by_key(|spellings| {
            spellings
                .iter()
                .filter_map(|spelling| spelling.iter().map(frequency).min())
                .sum::<usize>()
        });
        for spellings in rarest_first {
            let mut any = FixedBitSet::with_capacity(docs);
            for spelling in spellings {
                any.union_with(&field.docs_with(spelling, candidates.as_ref())?);
            }
            candidates = Some(any);
        }
    }

    let mut reached: Option<Vec<Span>> = None;
    for spellings in &words {
        let mut spans = Vec::new();
        for spelling in spellings {
            spans.extend(field.spans(spelling, &field.docs_with(spelling, candidates.as_ref())?)?);
        }
        reached = Some(follow(reached, spans));
    }
    reached.into_iter().flatten().for_each(|span| found(span.doc, span.is_whole));
    Ok(())
}

fn frequency(slot: &Slot) -> usize {
    slot.iter().map(|(term, _)| term.doc_freq as usize).sum()
}

/// The `earlier` spans, each lengthened by a `next` one that starts where it ends.
fn follow(earlier: Option<Vec<Span>>, mut next: Vec<Span>) -> Vec<Span> {
    let Some(mut earlier) = earlier else { return next };
    // Each is a few sorted runs, which the stable sort merges quickly.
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
    joined.sort();
    joined.dedup();
    joined
}

struct Field<'a> {
    reader: &'a InvertedIndexReader,
    docs: usize,
}

impl Field<'_> {
    /// The spellings of `word` whose every slot has a term here.
    fn spellings(&self, word: &Word) -> io::Result<Vec<Spelling>> {
        let mut spellings = vec![vec![self.terms(&word.whole, word.is_prefix)?]];
        let mut own = Spelling::new();
        for (nth, part) in word.parts.iter().enumerate() {
            own.push(if word.is_prefix && nth + 1 == word.parts.len() {
                let fits = |role| role == Role::LaterPart || nth == 0 && role == Role::FirstPart;
                self.terms(part, true)?.into_iter().filter(|&(_, role)| fits(role)).collect()
            } else {
                self.part(part, nth == 0)?
            });
        }
        spellings.push(own);

        let mut tried = HashMap::default();
        // A failed look-up is met again, and reported, when the piece is used.
        let exists = |piece: &str, is_first| {
            *tried
                .entry((piece.to_owned(), is_first))
                .or_insert_with(|| self.part(piece, is_first).map_or(true, |slot| !slot.is_empty()))
        };
        for split in word.guessed_splits(exists) {
            spellings.push(
                split
                    .iter()
                    .enumerate()
                    .map(|(nth, piece)| self.part(piece, nth == 0))
                    .collect::<io::Result<_>>()?,
            );
        }
        spellings.retain(|spelling| {
            !spelling.is_empty() && spelling.iter().all(|slot| !slot.is_empty())
        });
        Ok(spellings)
    }

    fn terms(&self, text: &str, is_prefix: bool) -> io::Result<Slot> {
        let prefix = [text.as_bytes(), if is_prefix { &[] } else { &[END] }].concat();
        let mut slot = Slot::new();
        each_term(self.reader, &prefix, |term, info| {
            slot.extend(term.last().map(|&role| (info.clone(), Role::from_byte(role))));
            Ok(())
        })?;
        Ok(slot)
    }

    fn part(&self, text: &str, may_be_first: bool) -> io::Result<Slot> {
        let mut slot = Slot::new();
        for role in [Role::LaterPart].into_iter().chain(may_be_first.then_some(Role::FirstPart)) {
            let term = [text.as_bytes(), &[END, role.byte()]].concat();
            slot.extend(self.reader.terms().get(term)?.map(|info| (info, role)));
        }
        Ok(slot)
    }

    /// The documents, among `within`, that have a term of every slot.
    fn docs_with(
        &self,
        spelling: &Spelling,
        within: Option<&FixedBitSet>,
    ) -> io::Result<FixedBitSet> {
        let mut rarest_first: Vec<&Slot> = spelling.iter().collect();
        rarest_first.sort_by_key(|slot| frequency(slot));
        let mut docs = within.cloned();
        for slot in rarest_first {
            let mut here = FixedBitSet::with_capacity(self.docs);
            let remaining = docs.as_ref().map(|docs| (docs, docs.count_ones(..)));
            for (term, _) in slot {
                match remaining {
                    Some((_, 0)) => {}
                    Some((docs, count)) if count * 32 < term.doc_freq as usize => {
                        let postings = self
                            .reader
                            .read_postings_from_terminfo(term, IndexRecordOption::Basic)?;
                        visit(postings, docs, true, |postings| {
                            here.insert(postings.doc() as usize)
                        });
                    }
                    _ => each_doc(self.reader, term, |doc| here.insert(doc as usize))?,
                }
            }
            docs.iter().for_each(|docs| here.intersect_with(docs));
            docs = Some(here);
        }
        Ok(docs.unwrap_or_default())
    }

    fn spans(&self, spelling: &Spelling, docs: &FixedBitSet) -> io::Result<Vec<Span>> {
        let count = docs.count_ones(..);
        let (mut reached, mut positions) = (None, Vec::new());
        for slot in spelling.iter().filter(|_| count > 0) {
            let mut spans = Vec::new();
            for (term, role) in slot {
                let postings = self
                    .reader
                    .read_postings_from_terminfo(term, IndexRecordOption::WithFreqsAndPositions)?;
                visit(postings, docs, count < term.doc_freq as usize, |postings| {
                    postings.positions(&mut positions);
                    let (doc, is_whole) = (postings.doc(), matches!(role, Role::Whole(_)));
                    spans.extend(positions.iter().map(|&start| Span {
                        doc,
                        start,
                        end: start + role.span(),
                        is_whole,
                    }));
                });
            }
            reached = Some(follow(reached, spans));
        }
        Ok(reached.unwrap_or_default())
    }
}

/// Stops `postings` at each of its documents that is in `docs`, by seeking if those are the fewer.
fn visit<P: Postings>(
    mut postings: P,
    docs: &FixedBitSet,
    seeks: bool,
    mut stop: impl FnMut(&mut P),
) {
    if seeks {
        for doc in docs.ones().map(|doc| doc as DocId) {
            if postings.doc() == doc || postings.doc() < doc && postings.seek(doc) == doc {
                stop(&mut postings);
            }
        }
    } else {
        while postings.doc() != TERMINATED {
            if docs.contains(postings.doc() as usize) {
                stop(&mut postings);
            }
            postings.advance();
        }
    }
}
