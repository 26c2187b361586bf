//! Looks up, in one segment's dictionary, the sequences of terms that can spell each word of a
//! query.

use std::borrow::Borrow;
use std::iter;

use anyhow::Result;
use tantivy::postings::TermInfo;
use tantivy::termdict::TermStreamer;

use crate::index::{Segment, some_terms_starting, terms_starting};
use crate::query::Scope;
use crate::words::{END, Pattern, Section, TermKey, TextField, TokenKind, Word};

#[derive(Clone)]
pub(super) struct Term {
    pub info: TermInfo,
    pub text_field: TextField,
    pub kind: TokenKind,
}

/// One way to spell a word: for each position in turn, the terms of which one must be there.
pub(super) type Spelling<T = Term> = Vec<Vec<T>>;

/// The terms that one segment has for a word or phrase.
#[derive(Clone, Default)]
pub(super) struct SegmentTerms {
    /// The spellings of each word. Empty if one has none.
    pub words: Vec<Vec<Spelling>>,
    pub inflections: Vec<Term>,
}

impl SegmentTerms {
    pub fn new(pattern: &Pattern, scope: Scope, segment: &Segment) -> Result<Self> {
        let mut spelled = Self::default();
        for form in &pattern.inflections {
            let terms = terms(segment, &Section::Wholes.key(form, false))?.into_iter();
            spelled.inflections.extend(terms.filter(|it| it.text_field.is_prose()));
        }
        for word in &pattern.words {
            let all = spelled.words.push_mut(spellings(word, segment)?);
            if all.is_empty() {
                break;
            }
        }
        Ok(spelled.only(|text_field| scope.has(text_field)))
    }

    /// Its terms in some text fields.
    pub fn only(mut self, is_wanted: impl Fn(TextField) -> bool) -> Self {
        let slots = self.words.iter_mut().flatten().flatten().chain([&mut self.inflections]);
        slots.for_each(|slot| slot.retain(|term| is_wanted(term.text_field)));
        self.words.iter_mut().for_each(|all| all.retain(|spelling| is_complete(spelling)));
        if self.words.iter().any(Vec::is_empty) {
            self.words.clear();
        }
        self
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

/// The spellings of `word` that have a term for every position: as one token, in the parts that it
/// is written in, and in any other parts that the segment has.
fn spellings(word: &Word, segment: &Segment) -> Result<Vec<Spelling>> {
    let as_one = |section: Section| terms(segment, &section.key(&word.whole, word.is_prefix));
    let mut all = vec![vec![[as_one(Section::Wholes)?, as_one(Section::Parts)?].concat()]];

    let own = Vec::from_iter(word.parts.iter().map(String::as_str));
    let own = in_parts(&own, word.is_prefix, segment)?;
    if word.parts.concat() == word.whole {
        all.extend(narrow_leads(own, word, segment)?);
    } else {
        all.push(own);
    }
    let may_be_part = |piece, _| segment.may_have_word(&Section::Parts.key(piece, false));
    for split in word.guessed_splits(may_be_part) {
        all.extend(narrow_leads(in_parts(&split, false, segment)?, word, segment)?);
    }
    all.retain(|spelling| is_complete(spelling));
    Ok(all)
}

/// Empty if the segment lacks one of `parts`. With `is_prefix`, the last of them may go on.
fn in_parts(parts: &[&str], is_prefix: bool, segment: &Segment) -> Result<Spelling> {
    let mut spelling = vec![Vec::new(); parts.len()];
    // The longest is the likeliest to be lacking.
    let mut longest_first = Vec::from_iter(parts.iter().enumerate());
    longest_first.sort_by_key(|(_, part)| std::cmp::Reverse(part.len()));
    for (nth, part) in longest_first {
        spelling[nth] =
            terms(segment, &Section::Parts.key(part, is_prefix && nth + 1 == parts.len()))?;
        // Only a word's first part may be where an identifier starts.
        spelling[nth].retain(|term| nth == 0 || term.kind == TokenKind::LaterPart);
        if spelling[nth].is_empty() {
            return Ok(Vec::new());
        }
    }
    Ok(spelling)
}

/// Splits the spelling `parts` in two, to read fewer positions: one for a match inside an
/// identifier, and one for a match at its start.
///
/// `get`, `value` and `type` are everywhere. But an identifier that starts with those three parts
/// has a whole that starts with `getvaluetype`, and such wholes are few.
fn narrow_leads(mut parts: Spelling, word: &Word, segment: &Segment) -> Result<Vec<Spelling>> {
    if !is_complete(&parts) {
        return Ok(Vec::new());
    }
    let leads = parts[0].extract_if(.., |term| term.kind == TokenKind::Lead).collect();
    if word.is_prefix {
        return Ok(vec![parts]);
    }
    let mut led = Vec::from_iter(iter::once(leads).chain(parts[1..].iter().cloned()));
    let rarest = led.iter().map(|slot: &Vec<Term>| frequency(slot)).min().unwrap_or(0);
    let start = Section::Wholes.key(&word.whole, true);
    let after_whole = [&start[..], &[END + 1]].concat();
    let field = segment.words()?;
    let longer = some_terms_starting(&field, &start, &after_whole, rarest as u32)?;
    // These wholes are given a length of 0, so that they can be matched just before the first part.
    let longer = read(longer).map(|term| Term { kind: TokenKind::Whole(0), ..term });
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

fn terms(segment: &Segment, prefix: &[u8]) -> Result<Vec<Term>> {
    if !segment.may_have_word(prefix) {
        return Ok(Vec::new());
    }
    Ok(read(terms_starting(&*segment.words()?, prefix)?).collect())
}

fn read(mut stream: TermStreamer<'_>) -> impl Iterator<Item = Term> {
    iter::from_fn(move || stream.next().map(|(key, info)| Term::new(key, info))).flatten()
}

impl Term {
    fn new(key: &[u8], info: &TermInfo) -> Option<Self> {
        let TermKey { text_field, kind, .. } =
            TermKey::parse(key).filter(|it| it.kind != TokenKind::Rest)?;
        Some(Self { info: info.clone(), text_field, kind })
    }
}
