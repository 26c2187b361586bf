//! The terms of one segment that can spell a word.

use std::borrow::Borrow;
use std::{io, iter};

use foldhash::HashMap;
use strum::IntoEnumIterator;
use tantivy::InvertedIndexReader;
use tantivy::postings::TermInfo;
use tantivy::termdict::TermStreamer;

use crate::index::{some_terms_starting, terms_starting};
use crate::query::Scope;
use crate::words::{END, Pattern, Place, Role, Section, TermKey, Word};

#[derive(Clone)]
pub(super) struct Term {
    pub info: TermInfo,
    pub place: Place,
    pub role: Role,
}

/// One way to spell a word: for each position in turn, the terms of which one must be there.
pub(super) type Spelling<T = Term> = Vec<Vec<T>>;

/// A pattern, as one segment spells it.
#[derive(Default)]
pub(super) struct Spelled {
    /// The spellings of each word. Empty if one has none.
    pub words: Vec<Vec<Spelling>>,
    pub inflections: Vec<Term>,
}

impl Spelled {
    pub fn new(pattern: &Pattern, scope: Scope, field: &InvertedIndexReader) -> io::Result<Self> {
        let mut spelled = Self::default();
        for form in &pattern.inflections {
            let terms = terms(field, Section::Wholes.key(form, false))?;
            spelled
                .inflections
                .extend(terms.filter(|it| it.place.is_prose() && scope.has(it.place)));
        }
        for word in &pattern.words {
            let mut all = spellings(word, field)?;
            all.iter_mut().flatten().for_each(|slot| slot.retain(|term| scope.has(term.place)));
            all.retain(|spelling| is_complete(spelling));
            if all.is_empty() {
                spelled.words.clear();
                break;
            }
            spelled.words.push(all);
        }
        Ok(spelled)
    }

    pub fn frequency(&self) -> usize {
        let rarest = self.words.iter().map(|spellings| frequency_of_word(spellings)).min();
        rarest.unwrap_or(0) + frequency(&self.inflections)
    }

    pub fn is_phrase(&self) -> bool {
        self.words.len() > 1
    }
}

/// In how many documents, at most, one of `spellings` is.
pub(super) fn frequency_of_word<T: Borrow<Term>>(spellings: &[Spelling<T>]) -> usize {
    let rarest = |spelling: &Spelling<T>| spelling.iter().map(|slot| frequency(slot)).min();
    spellings.iter().filter_map(rarest).sum()
}

/// The spellings of `word` that have a term for every position.
fn spellings(word: &Word, field: &InvertedIndexReader) -> io::Result<Vec<Spelling>> {
    let of_whole = |section: Section| terms(field, section.key(&word.whole, word.is_prefix));
    let mut all = vec![vec![of_whole(Section::Wholes)?.chain(of_whole(Section::Parts)?).collect()]];

    let mut own = Spelling::new();
    for (nth, part) in word.parts.iter().enumerate() {
        let key = Section::Parts.key(part, word.is_prefix && nth + 1 == word.parts.len());
        own.push(terms(field, key)?.filter(|term| term.fits(nth == 0)).collect());
        if !is_complete(&own) {
            break;
        }
    }
    if word.parts.concat() == word.whole {
        all.extend(narrow_leads(own, word, field)?);
    } else {
        all.push(own);
    }

    let mut pieces = Pieces { field, tried: HashMap::default(), failure: None };
    let splits = word.guessed_splits(|piece, is_first| pieces.exists(piece, is_first));
    pieces.failure.take().map_or(Ok(()), Err)?;
    for split in splits {
        let slot = |(nth, piece)| pieces.fitting(piece, nth == 0).cloned().collect();
        all.extend(narrow_leads(split.into_iter().enumerate().map(slot).collect(), word, field)?);
    }
    all.retain(|spelling| is_complete(spelling));
    Ok(all)
}

/// Spellings that find what `parts` adds to the look-up of wholes, and read fewer positions.
///
/// `get`, `value` and `type` are everywhere. But where they lead an identifier, its whole starts
/// with `getvaluetype`, and such wholes are few.
fn narrow_leads(
    mut parts: Spelling,
    word: &Word,
    field: &InvertedIndexReader,
) -> io::Result<Vec<Spelling>> {
    if !is_complete(&parts) {
        return Ok(Vec::new());
    }
    let leads = parts[0].extract_if(.., |term| term.role == Role::Lead).collect();
    if word.is_prefix {
        return Ok(vec![parts]);
    }
    let mut led = Vec::from_iter(iter::once(leads).chain(parts[1..].iter().cloned()));
    let rarest = led.iter().map(|slot: &Vec<Term>| frequency(slot)).min().unwrap_or(0);
    let start = Section::Wholes.key(&word.whole, true);
    let after_whole = [&start[..], &[END + 1]].concat();
    let longer = some_terms_starting(field, &start, &after_whole, rarest as u32)?;
    // They take up no position, and so stand in front of the lead.
    let longer = read(longer).map(|term| Term { role: Role::Whole(0), ..term });
    let longer = Vec::from_iter(longer.take(rarest));
    if longer.len() < rarest {
        led.insert(0, longer);
    }
    Ok(vec![parts, led])
}

/// In how many documents, at most, one of `terms` is.
pub(super) fn frequency(terms: &[impl Borrow<Term>]) -> usize {
    terms.iter().map(|term| term.borrow().info.doc_freq as usize).sum()
}

pub(super) fn is_complete<T>(spelling: &[Vec<T>]) -> bool {
    !spelling.is_empty() && spelling.iter().all(|slot| !slot.is_empty())
}

fn terms(field: &InvertedIndexReader, start: Vec<u8>) -> io::Result<impl Iterator<Item = Term>> {
    terms_starting(field, &start).map(read)
}

fn read(mut stream: TermStreamer<'_>) -> impl Iterator<Item = Term> {
    iter::from_fn(move || stream.next().map(|(key, info)| Term::new(key, info))).flatten()
}

impl Term {
    fn new(key: &[u8], info: &TermInfo) -> Option<Self> {
        let TermKey { place, role, .. } = TermKey::parse(key).filter(|it| it.role != Role::Rest)?;
        Some(Self { info: info.clone(), place, role })
    }

    /// Only a word's first part may be where an identifier starts.
    fn fits(&self, is_first: bool) -> bool {
        is_first || self.role == Role::LaterPart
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
        self.fitting(piece, is_first).next().is_some()
    }

    fn fitting(&self, piece: &str, is_first: bool) -> impl Iterator<Item = &Term> {
        let terms = self.tried.get(piece).and_then(Option::as_deref).unwrap_or_default();
        terms.iter().filter(move |term| term.fits(is_first))
    }

    fn look_up(&self, piece: &str) -> io::Result<Option<Vec<Term>>> {
        let start = Section::Parts.key(piece, true);
        // A part has at most three terms in each place.
        let most = 3 * Place::iter().len() as u32;
        let mut stream = some_terms_starting(self.field, &start, &start, most)?;
        let mut found = None;
        while stream.advance() {
            let terms = found.get_or_insert_with(Vec::new);
            if stream.key().get(start.len()) != Some(&END) {
                break;
            }
            terms.extend(Term::new(stream.key(), stream.value()));
        }
        Ok(found)
    }
}
