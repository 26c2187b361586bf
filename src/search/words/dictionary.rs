//! The terms of one segment that can spell a word.

use std::io;

use foldhash::HashMap;
use tantivy::InvertedIndexReader;
use tantivy::postings::TermInfo;

use super::pattern::Word;
use super::term::{END, Shelf, Text, place_and_role};
use super::token::Role;
use crate::search::index::each_term;

#[derive(Clone)]
pub(super) struct Term {
    pub info: TermInfo,
    pub place: Text,
    pub role: Role,
}

/// One way to spell a word: for each position in turn, the terms of which one must be there.
pub(super) type Spelling<T = Term> = Vec<Vec<T>>;

/// The spellings of `word` that have a term for every position.
pub(super) fn spellings(word: &Word, field: &InvertedIndexReader) -> io::Result<Vec<Spelling>> {
    let mut whole = terms(field, Shelf::Wholes, &word.whole, word.is_prefix)?;
    whole.extend(terms(field, Shelf::Parts, &word.whole, word.is_prefix)?);

    let mut own = Spelling::new();
    // Whatever goes on from a lead in this way, the look-up of wholes has found without positions.
    let leads_are_found = word.is_prefix && word.parts.concat() == word.whole;
    for (nth, part) in word.parts.iter().enumerate() {
        let is_prefix = word.is_prefix && nth + 1 == word.parts.len();
        let mut slot =
            Vec::from_iter(fitting(&terms(field, Shelf::Parts, part, is_prefix)?, nth == 0));
        slot.retain(|term| !(leads_are_found && term.role == Role::Lead));
        own.push(slot);
        if !is_complete(&own) {
            break;
        }
    }

    let mut pieces = Pieces { field, tried: HashMap::default(), failure: None };
    let splits = word.guessed_splits(|piece, is_first| pieces.exists(piece, is_first));
    pieces.failure.take().map_or(Ok(()), Err)?;
    let guessed = splits.iter().map(|split| {
        let slot = |(nth, piece)| fitting(pieces.terms(piece), nth == 0).collect();
        split.iter().copied().enumerate().map(slot).collect()
    });

    let all = [vec![whole], own].into_iter().chain(guessed);
    Ok(all.filter(|spelling| is_complete(spelling)).collect())
}

pub(super) fn is_complete<T>(spelling: &[Vec<T>]) -> bool {
    !spelling.is_empty() && spelling.iter().all(|slot| !slot.is_empty())
}

fn terms(
    field: &InvertedIndexReader,
    shelf: Shelf,
    text: &str,
    is_prefix: bool,
) -> io::Result<Vec<Term>> {
    let mut terms = Vec::new();
    each_term(field, &shelf.key(text, is_prefix), |key, info| {
        terms.extend(Term::new(key, info));
        Ok(())
    })?;
    Ok(terms)
}

/// Only a word's first part may be where an identifier starts.
fn fitting(parts: &[Term], is_first: bool) -> impl Iterator<Item = Term> {
    parts.iter().filter(move |term| is_first || term.role == Role::LaterPart).cloned()
}

impl Term {
    fn new(key: &[u8], info: &TermInfo) -> Option<Self> {
        place_and_role(key).map(|(place, role)| Self { info: info.clone(), place, role })
    }
}

/// The pieces of a word that were tried as parts.
struct Pieces<'a> {
    field: &'a InvertedIndexReader,
    /// None where no part even starts so, which rules out every longer piece.
    tried: HashMap<&'a str, Option<Vec<Term>>>,
    failure: Option<io::Error>,
}

impl<'a> Pieces<'a> {
    fn exists(&mut self, piece: &'a str, is_first: bool) -> bool {
        let is_ruled_out = (1..piece.len())
            .any(|length| self.tried.get(&piece[..length]).is_some_and(Option::is_none));
        if !is_ruled_out && !self.tried.contains_key(piece) {
            match self.look_up(piece) {
                Ok(found) => _ = self.tried.insert(piece, found),
                Err(error) => self.failure = Some(error),
            }
        }
        fitting(self.terms(piece), is_first).next().is_some()
    }

    fn terms(&self, piece: &str) -> &[Term] {
        self.tried.get(piece).and_then(Option::as_deref).unwrap_or_default()
    }

    fn look_up(&self, piece: &str) -> io::Result<Option<Vec<Term>>> {
        let start = Shelf::Parts.key(piece, true);
        let mut stream = self.field.terms().range().ge(&start).into_stream()?;
        let mut found = None;
        while stream.advance() && stream.key().starts_with(&start) {
            let terms = found.get_or_insert_with(Vec::new);
            if stream.key().get(start.len()) != Some(&END) {
                break;
            }
            terms.extend(Term::new(stream.key(), stream.value()));
        }
        Ok(found)
    }
}
