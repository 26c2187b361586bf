//! Tokens as the index holds them.
//!
//! All text is in one field, so that a word is looked up once, wherever it stands. A term is
//!
//! ```text
//! section, folded text, END, place, role
//! ```

use serde::{Deserialize, Serialize};
use strum::{EnumIter, FromRepr};
use tantivy::tokenizer::{self, TokenStream, Tokenizer};

use super::fold::folded;
use super::token::{Role, Tokens};

/// Sorts before all text, so a word's own terms come before those of longer words.
pub const END: u8 = 0;

/// A place where words are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, FromRepr, Serialize, Deserialize)]
#[repr(u8)]
pub enum TextField {
    Title,
    /// What people wrote.
    Prose,
    Quoted,
    /// What bots wrote.
    Log,
    /// The code under an inline comment, and attachments.
    Hunk,
    Added,
    Removed,
    Context,
    Function,
    File,
}

impl TextField {
    /// Whether it is in English, where a word also stands for its other forms.
    pub fn is_prose(self) -> bool {
        matches!(self, Self::Title | Self::Prose)
    }

    /// `text` as [`CodeTokenizer`] takes it. tantivy tells a tokenizer nothing but the text, so
    /// that starts with its place.
    pub fn labelled(self, text: &str) -> String {
        let mut labelled = String::with_capacity(1 + text.len());
        labelled.push(char::from(self as u8));
        labelled + text
    }
}

/// Parts are few, and kept apart from the millions of whole identifiers that start like them.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Section {
    Parts = b'p',
    Wholes = b'w',
}

impl Section {
    /// The start of the terms of `text`, or of all that begin with it.
    pub fn key(self, text: &str, is_prefix: bool) -> Vec<u8> {
        [self as u8].into_iter().chain(text.bytes()).chain((!is_prefix).then_some(END)).collect()
    }
}

/// What a term says.
pub struct TermKey<'a> {
    pub text: &'a [u8],
    pub place: TextField,
    pub role: Role,
}

impl<'a> TermKey<'a> {
    pub fn parse(term: &'a [u8]) -> Option<Self> {
        let [_, text @ .., END, place, role] = term else { return None };
        Some(Self { text, place: TextField::from_repr(*place)?, role: Role::from_byte(*role) })
    }
}

#[derive(Clone, Default)]
pub struct CodeTokenizer(tokenizer::Token);

pub struct Stream<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    place: u8,
    current: &'a mut tokenizer::Token,
}

impl Tokenizer for CodeTokenizer {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, labelled: &'a str) -> Stream<'a> {
        let place = labelled.bytes().next().unwrap_or_default();
        let text = labelled.get(1..).unwrap_or_default();
        Stream { text, tokens: Tokens::new(text), place, current: &mut self.0 }
    }
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let Some(token) = self.tokens.next() else { return false };
        self.current.position = token.position as usize;
        let term = &mut self.current.text;
        // The mask shows the compiler that each `char` is one byte.
        let ascii = |byte: u8| char::from(byte & 0x7f);
        term.clear();
        let is_part = !token.role.is_whole() && token.role != Role::Rest;
        term.push(ascii(if is_part { Section::Parts } else { Section::Wholes } as u8));
        let written = &self.text[token.bytes];
        // Most words are short, where a loop is quicker than a copy and a second pass.
        for byte in written.bytes() {
            if !byte.is_ascii() {
                term.truncate(1);
                term.extend(folded(written));
                break;
            }
            term.push(ascii(byte.to_ascii_lowercase()));
        }
        term.push(ascii(END));
        term.push(ascii(self.place));
        term.push(ascii(token.role.byte()));
        true
    }

    fn token(&self) -> &tokenizer::Token {
        self.current
    }

    fn token_mut(&mut self) -> &mut tokenizer::Token {
        self.current
    }
}
