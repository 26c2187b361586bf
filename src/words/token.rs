//! Cuts text into identifiers, and identifiers into parts.
//!
//! `getFPClass` gives the parts `get`, `fp` and `class` at three positions, and the whole at the
//! first of them. A term carries its [`TokenKind`], so a search can tell a whole match from a part,
//! and `FPClass` from the prose "FP class". Punctuation is dropped, except where it makes a name:
//! `operator<<`, `c++` and `emit-basic.mlir`.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::fold::fold;

/// Put between lines that no phrase should span.
pub const LINE_BREAK: char = '\0';

/// Longer runs are data, such as base64, and are known by their start alone.
const LONGEST_WORD: usize = 200;
const MAX_PARTS: usize = 60;
/// A regex finds a fragment this long in one [`TokenKind::Rest`], even at three bytes a letter.
pub(super) const LONGEST_FRAGMENT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// The first part of an identifier without underscores, whose whole is its parts run together.
    Lead,
    /// Any other first part.
    FirstPart,
    LaterPart,
    /// A word of its own, that takes up this many positions.
    Whole(u8),
    /// One of the overlapping pieces of an overlong word. Only a regex looks at these.
    Rest,
}

impl TokenKind {
    pub fn byte(self) -> u8 {
        match self {
            Self::Lead => 0,
            Self::FirstPart => 1,
            Self::LaterPart => 2,
            Self::Whole(span) => 2 + span,
            Self::Rest => 127,
        }
    }

    pub fn from_byte(byte: u8) -> Self {
        match byte {
            0 => Self::Lead,
            1 => Self::FirstPart,
            2 => Self::LaterPart,
            127 => Self::Rest,
            _ => Self::Whole(byte - 2),
        }
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Whole(_))
    }

    pub fn span(self) -> u32 {
        if let Self::Whole(span) = self { span.into() } else { 1 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Token {
    pub bytes: Range<usize>,
    pub position: u32,
    pub kind: TokenKind,
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    at: usize,
    position: u32,
    /// The other tokens of the last identifier, the next one last.
    pending: Vec<Token>,
    /// Where the words joined by dashes began that may turn out to be a file's name.
    stem: (usize, u32),
    last_end: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Underscore,
    /// Of a script without spaces, where each character is a part.
    Ideograph,
    /// An accent, which belongs to the letter before it.
    Mark,
    Other,
}

/// The class and length of the character at `at`.
#[inline(always)]
fn class_at(text: &str, at: usize) -> (Class, usize) {
    const ASCII: [Class; 128] = {
        let mut table = [Class::Other; 128];
        let mut byte = 0;
        while byte < 128 {
            table[byte] = match byte as u8 {
                b'a'..=b'z' => Class::Lower,
                b'A'..=b'Z' => Class::Upper,
                b'0'..=b'9' => Class::Digit,
                b'_' => Class::Underscore,
                _ => Class::Other,
            };
            byte += 1;
        }
        table
    };
    match text.as_bytes().get(at) {
        Some(&byte @ ..128) => (ASCII[usize::from(byte)], 1),
        Some(_) => text[at..].chars().next().map_or((Class::Other, 1), wide_class),
        None => (Class::Other, 1),
    }
}

#[cold]
fn wide_class(c: char) -> (Class, usize) {
    let class = match c {
        _ if is_combining_mark(c) => Class::Mark,
        _ if !c.is_alphanumeric() => Class::Other,
        _ if c.is_uppercase() => Class::Upper,
        '\u{2e80}'.. => Class::Ideograph,
        _ => Class::Lower,
    };
    (class, c.len_utf8())
}

pub fn is_file_name(word: &str) -> bool {
    word.rsplit_once('.')
        .is_some_and(|(stem, extension)| !stem.is_empty() && is_extension(extension))
}

#[rustfmt::skip]
const EXTENSIONS: [&str; 35] = [
    "bazel", "bzl", "c", "cc", "cir", "cl", "cmake", "cpp", "cppm", "cu", "def", "f90", "fir", "gn",
    "h", "hip", "hlsl", "hpp", "inc", "json", "ll", "m", "md", "mir", "mlir", "mm", "py", "rst", "s",
    "sh", "td", "test", "txt", "yaml", "yml",
];

fn is_extension(word: &str) -> bool {
    let mut lower = [0; 5];
    let Some(lower) = lower.get_mut(..word.len()) else { return false };
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    EXTENSIONS.iter().any(|known| known.as_bytes() == lower)
}

/// A sha or a hexadecimal constant, whose parts would be noise.
fn is_hex(word: &str) -> bool {
    let digits = word.strip_prefix("0x").or((word.len() >= 7).then_some(word));
    digits.is_some_and(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()))
        && word.bytes().any(|b| b.is_ascii_digit())
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, position: 0, pending: Vec::new(), stem: (0, 0), last_end: usize::MAX }
    }

    /// Moves past the next identifier. Says whether it is all lower case, and so has no parts.
    fn next_identifier(&mut self) -> Option<(Range<usize>, bool)> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            match class_at(self.text, self.at) {
                (Class::Other | Class::Mark, length) => self.at += length,
                _ => break,
            }
            self.position += u32::from(byte == LINE_BREAK as u8);
        }
        let start = self.at;
        let rest = &self.text.as_bytes()[start..];
        self.at += rest.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let plain_end = self.at;
        loop {
            match class_at(self.text, self.at) {
                (Class::Other, _) => return Some((start..self.at, self.at == plain_end)),
                (_, length) => self.at += length,
            }
        }
    }

    fn queue_parts(&mut self, word: Range<usize>) {
        let (mut start, mut at, mut previous) = (word.start, word.start, Class::Underscore);
        while at <= word.end && self.pending.len() < MAX_PARTS {
            let (class, length) = class_at(self.text, at);
            if class == Class::Mark {
                at += length;
                continue;
            }
            let starts_part = match (previous, class) {
                (Class::Upper, Class::Upper) => class_at(self.text, at + length).0 == Class::Lower,
                (Class::Upper | Class::Lower, Class::Lower) | (Class::Digit, Class::Digit) => false,
                // `i32` and `x86` are single names.
                (Class::Upper | Class::Lower, Class::Digit) => at - start > 1,
                _ => true,
            };
            if starts_part {
                if previous != Class::Underscore {
                    let is_first = self.pending.is_empty();
                    let kind = if is_first { TokenKind::FirstPart } else { TokenKind::LaterPart };
                    let position = self.position + self.pending.len() as u32;
                    self.pending.push(Token { bytes: start..at, position, kind });
                }
                start = at;
            }
            (previous, at) = (class, at + length);
        }
        let covered: usize = self.pending.iter().map(|part| part.bytes.len()).sum();
        match &mut self.pending[..] {
            _ if covered < word.len() => {}
            [_] | [] => self.pending.clear(),
            [first, ..] => first.kind = TokenKind::Lead,
        }
    }

    #[cold]
    fn queue_rest(&mut self, word: Range<usize>) {
        let step = LONGEST_WORD - 3 * (LONGEST_FRAGMENT + 1);
        let boundary = |at: usize| self.text.floor_char_boundary(at.min(word.end));
        let piece = |start| boundary(start)..boundary(start + LONGEST_WORD);
        let pieces = word.clone().step_by(step).skip(1).map(piece);
        let position = self.position;
        self.pending.extend(pieces.map(|bytes| Token { bytes, position, kind: TokenKind::Rest }));
    }

    fn queue_whole(&mut self, bytes: Range<usize>, position: u32, span: u8) {
        self.pending.push(Token { bytes, position, kind: TokenKind::Whole(span) });
    }

    /// Queues the names that punctuation around `word` makes, and moves past their positions.
    fn queue_punctuated(&mut self, word: Range<usize>, first_position: u32) {
        let bytes = self.text.as_bytes();
        let joint = (self.last_end.wrapping_add(1) == word.start && word.start > 0)
            .then(|| bytes[self.last_end]);
        if joint == Some(b'.') && is_extension(&self.text[word.clone()]) {
            let (start, position) = self.stem;
            if let Ok(span @ ..=100) = u8::try_from(self.position - position) {
                self.queue_whole(start..word.end, position, span);
            }
        }
        if joint != Some(b'-') {
            self.stem = (word.start, first_position);
        }
        self.last_end = word.end;

        let after = &bytes[word.end..];
        if &bytes[word.clone()] == b"operator" {
            let signs =
                after.iter().take(3).take_while(|sign| b"<>=!+-*/%&|^~".contains(sign)).count();
            let signs =
                if after.starts_with(b"()") || after.starts_with(b"[]") { 2 } else { signs };
            if signs > 0 {
                self.queue_whole(word.start..word.end + signs, first_position, 1);
            }
        } else if after.starts_with(b"++") {
            self.queue_whole(word.end..word.end + 2, self.position, 1);
            self.position += 1;
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    /// An identifier's whole comes first, then its parts, then any name that it completes.
    fn next(&mut self) -> Option<Token> {
        if let Some(token) = self.pending.pop() {
            return Some(token);
        }
        let (word, is_plain) = self.next_identifier()?;
        let (mut bytes, mut span) = (word.clone(), 1);
        if word.len() > LONGEST_WORD {
            bytes.end = self.text.floor_char_boundary(word.start + LONGEST_WORD);
            self.queue_rest(word.clone());
        } else if !is_plain && !is_hex(&self.text[word.clone()]) {
            self.queue_parts(word.clone());
            span = self.pending.len().max(1) as u8;
        }
        let position = self.position;
        self.position += u32::from(span);
        self.queue_punctuated(word, position);
        self.pending.reverse();
        Some(Token { bytes, position, kind: TokenKind::Whole(span) })
    }
}

/// Calls `visit` with each identifier of `text` and each of its parts, folded.
pub fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let mut folded = String::new();
    for token in Tokens::new(text).filter(|token| token.kind != TokenKind::Rest) {
        match &text[token.bytes] {
            word if word.is_ascii() => {
                word.clone_into(&mut folded);
                folded.make_ascii_lowercase();
            }
            word => folded = fold(word),
        }
        visit(&folded);
    }
}

/// Whether `texts` have more than `most` different words, counting the parts of identifiers.
pub fn has_more_words_than(most: usize, texts: &[&str]) -> bool {
    // So many different words take more than two bytes each.
    if texts.iter().map(|text| text.len()).sum::<usize>() <= 2 * most {
        return false;
    }
    let mut seen = foldhash::HashSet::default();
    let mut words = texts.iter().flat_map(|text| Tokens::new(text).map(|token| &text[token.bytes]));
    words.any(|word| seen.insert(word) && seen.len() > most)
}

#[cfg(test)]
mod tests {
    #[test]
    fn identifiers_give_their_whole_and_their_parts() {
        for (text, expected) in [
            ("getFPClass", "getFPClass@0 get@0 FP@1 Class@2"),
            ("__waves_per_eu x", "__waves_per_eu@0 waves@0 per@1 eu@2 x@3"),
            ("v4i32 gfx942", "v4i32@0 v4@0 i32@1 gfx942@2 gfx@2 942@3"),
            ("13a4a5d 0xFF", "13a4a5d@0 0xFF@1"),
            ("a/emit-basic.mlir", "a@0 emit@1 basic@2 mlir@3 emit-basic.mlir@1"),
            ("operator<<(c++)", "operator@0 operator<<@0 c@1 ++@2"),
            ("Bär\0大小", "Bär@0 大小@2 大@2 小@3"),
        ] {
            let show = |token: super::Token| format!("{}@{}", &text[token.bytes], token.position);
            let tokens = Vec::from_iter(super::Tokens::new(text).map(show));
            assert_eq!(tokens.join(" "), expected);
        }
    }
}
