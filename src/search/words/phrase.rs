//! Finds a pattern in one segment.
//!
//! tantivy's phrase queries take one term for each position, and cap prefixes. Here a word has
//! several spellings, of different lengths, and nothing is capped.

use std::io;

use strum::IntoEnumIterator;
use tantivy::{DocId, InvertedIndexReader};

use super::dictionary::{SegmentTerms, Spelling, Term, frequency, frequency_of_word, is_complete};
use crate::index::{Docs, Postings};
use crate::search::join::MatchingTexts;
use crate::search::weight::{self, Fit};
use crate::sorted::{self, in_order};
use crate::words::TextField;

/// Adds the documents that match to `found`. They are `among` some, if those are given.
pub(super) fn find(
    pattern: &SegmentTerms,
    field: &InvertedIndexReader,
    among: Option<&Docs>,
    found: &mut MatchingTexts,
) -> io::Result<()> {
    let mut reader = Reader(Postings::new(field));
    let fit = |is_whole| if is_whole { Fit::Whole } else { Fit::Part };
    // One term needs no positions.
    let is_one_term = |spelling: &&Spelling| spelling.len() == 1 && !pattern.is_phrase();
    let alone = pattern.words.iter().flatten().filter(is_one_term).flatten().flatten();
    let inflected = pattern.inflections.iter().map(|term| (term, Fit::Inflected));
    let alone = alone.map(|term| (term, fit(term.kind.is_whole()))).chain(inflected);
    let mut alone = Vec::from_iter(alone.map(|(it, fit)| (weight::of(it.text_field, fit), it)));
    alone.sort_by_key(|&(score, _)| score);
    for (score, term) in alone {
        let found = found.collector_for(score);
        reader.0.each_block(&term.info, among, |docs| found.add_best(docs, score))?;
    }
    for text_field in TextField::iter() {
        let words = Vec::from_iter(pattern.words.iter().map(|spellings| {
            spelled_in(text_field, spellings.iter().filter(|it| !is_one_term(it)))
        }));
        if words.iter().all(|spellings| !spellings.is_empty()) {
            for end in reader.phrase(&words, among)? {
                let score = weight::of(text_field, fit(end.is_whole()));
                found.collector_for(score).add(end.doc(), score);
            }
        }
    }
    Ok(())
}

fn spelled_in<'a>(
    text_field: TextField,
    spellings: impl Iterator<Item = &'a Spelling>,
) -> Vec<Spelling<&'a Term>> {
    let narrow =
        |slot: &'a Vec<Term>| slot.iter().filter(|it| it.text_field == text_field).collect();
    let narrowed = spellings.map(|spelling| Vec::from_iter(spelling.iter().map(narrow)));
    narrowed.filter(|spelling| is_complete(spelling)).collect()
}

/// Where a match so far ends, and whether it has only whole words. It is one number, since there may
/// be millions to sort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct End(u64);

impl End {
    fn new(doc: DocId, position: u32, is_whole: bool) -> Self {
        Self(u64::from(doc) << 33 | u64::from(position) << 1 | u64::from(is_whole))
    }

    fn doc(self) -> DocId {
        (self.0 >> 33) as u32
    }

    fn position(self) -> u32 {
        (self.0 >> 1) as u32
    }

    fn is_whole(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Here all lists are sorted, and None stands for every document, or for every position.
struct Reader<'a>(Postings<'a>);

impl Reader<'_> {
    fn phrase(
        &mut self,
        words: &[Vec<Spelling<&Term>>],
        among: Option<&Docs>,
    ) -> io::Result<Vec<End>> {
        // Positions are slow to read, so the documents that lack a word go first.
        let mut candidates: Option<Docs> = None;
        let mut rarest_first = Vec::from_iter(words.iter().filter(|_| words.len() > 1));
        rarest_first.sort_by_key(|spellings| frequency_of_word(spellings));
        for spellings in rarest_first {
            let mut any = Vec::new();
            for spelling in spellings {
                any.extend(&*self.docs_with(spelling, candidates.as_ref().or(among))?);
            }
            candidates = Some(in_order(any).into());
        }

        let mut reached: Option<Vec<End>> = None;
        for spellings in words {
            let mut ends = Vec::new();
            for spelling in spellings {
                let docs = match &candidates {
                    Some(docs) if spelling.len() == 1 => docs,
                    _ => &self.docs_with(spelling, candidates.as_ref().or(among))?,
                };
                let mut own = self.follow(reached.as_deref(), &spelling[0], docs)?;
                for slot in &spelling[1..] {
                    own = self.follow(Some(&own), slot, &docs_of(&own))?;
                }
                ends.append(&mut own);
            }
            let ends = reached.insert(in_order(ends));
            candidates = Some(docs_of(ends));
        }
        Ok(reached.unwrap_or_default())
    }

    /// The documents, among `within`, that have a term of every slot.
    fn docs_with(&mut self, spelling: &Spelling<&Term>, within: Option<&Docs>) -> io::Result<Docs> {
        let mut rarest_first = Vec::from_iter(spelling);
        rarest_first.sort_by_cached_key(|slot| frequency(slot));
        let mut remaining: Option<Docs> = None;
        for slot in rarest_first {
            let mut here = Vec::new();
            for term in slot {
                let among = remaining.as_ref().or(within);
                self.0.each_block(&term.info, among, |docs| here.extend(docs))?;
            }
            remaining = Some(in_order(here).into());
        }
        Ok(remaining.unwrap_or_default())
    }

    /// Lengthens each of the `earlier` matches in `docs` by a term of `slot` that starts at its end.
    fn follow(
        &mut self,
        earlier: Option<&[End]>,
        slot: &[&Term],
        docs: &Docs,
    ) -> io::Result<Vec<End>> {
        let mut ends = Vec::new();
        for term in slot {
            let (mut rest, span, is_whole) = (earlier, term.kind.span(), term.kind.is_whole());
            self.0.each_position(&term.info, docs, |doc, positions| {
                for &start in positions {
                    let end = |was_whole| End::new(doc, start + span, was_whole && is_whole);
                    let Some(rest) = &mut rest else {
                        ends.push(end(true));
                        continue;
                    };
                    *rest = sorted::skip_while(rest, |&it| it < End::new(doc, start, false));
                    let adjacent =
                        rest.iter().take_while(|it| (it.doc(), it.position()) == (doc, start));
                    ends.extend(adjacent.map(|it| end(it.is_whole())));
                }
            })?;
        }
        Ok(in_order(ends))
    }
}

fn docs_of(ends: &[End]) -> Docs {
    let mut docs = Vec::from_iter(ends.iter().map(|end| end.doc()));
    docs.dedup();
    docs.into()
}
