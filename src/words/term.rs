//! Encodes tokens as the index's terms.
//!
//! All text is in one tantivy field, so that one look-up finds a word in titles, prose and diffs.
//! The term itself says which of those it is from:
//!
//! ```text
//! section, folded text, END, text field, token kind
//! ```

use serde::{Deserialize, Serialize};
use strum::{EnumIter, FromRepr};
use tantivy::tokenizer::{self, TokenStream, Tokenizer};

use super::fold::folded;
use super::token::{TokenKind, Tokens};

/// Sorts before all text, so a word's own terms come before those of longer words.
pub const END: u8 = 0;

/// The kind of text that a word is found in.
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

    /// Puts this field's byte before `text`, since tantivy tells a tokenizer nothing but the text.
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

/// A decoded term.
pub struct TermKey<'a> {
    pub text: &'a [u8],
    pub text_field: TextField,
    pub kind: TokenKind,
}

impl<'a> TermKey<'a> {
    pub fn parse(term: &'a [u8]) -> Option<Self> {
        let [_, text @ .., END, text_field, kind] = term else { return None };
        let text_field = TextField::from_repr(*text_field)?;
        Some(Self { text, text_field, kind: TokenKind::from_byte(*kind) })
    }
}

#[derive(Clone, Default)]
pub struct CodeTokenizer(tokenizer::Token);

pub struct Stream<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    text_field: u8,
    current: &'a mut tokenizer::Token,
}

impl Tokenizer for CodeTokenizer {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, labelled: &'a str) -> Stream<'a> {
        let text_field = labelled.bytes().next().unwrap_or_default();
        let text = labelled.get(1..).unwrap_or_default();
        Stream { text, tokens: Tokens::new(text), text_field, current: &mut self.0 }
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
        let is_part = !token.kind.is_whole() && token.kind != TokenKind::Rest;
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
        term.push(ascii(self.text_field));
        term.push(ascii(token.kind.byte()));
        true
    }

    fn token(&self) -> &tokenizer::Token {
        self.current
    }

    fn token_mut(&mut self) -> &mut tokenizer::Token {
        self.current
    }
}
