//! A word or phrase from a query, and how to find it in plain text, as snippets must.

use std::borrow::Cow;
use std::ops::Range;

use super::TextField;
use super::fold::{fold, folded};
use super::inflect::inflections;
use super::token::{Token, TokenKind, Tokens};

/// The most pieces that a word is tried in, when its own spelling does not show its parts.
const MAX_PIECES: usize = 4;
const GUESSED_LENGTHS: Range<usize> = 4..33;

/// Words that must follow each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub words: Vec<Word>,
    /// Other forms of its one word, which match as whole words in prose.
    pub inflections: Vec<String>,
}

/// One identifier of a query, folded: `getValue` has the whole `getvalue` and two parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub whole: String,
    pub parts: Vec<String>,
    /// The whole, or the last part, may go on.
    pub is_prefix: bool,
}

impl Word {
    /// The ways to cut it into parts of an identifier, so that `instcombine` finds
    /// `InstCombineAdd`. `exists` says whether a piece, the first or not, is worth trying.
    pub fn guessed_splits<'a>(
        &'a self,
        mut exists: impl FnMut(&'a str, bool) -> bool,
    ) -> Vec<Vec<&'a str>> {
        let whole = self.whole.as_str();
        let is_plain = whole.bytes().all(|b| b.is_ascii_alphanumeric());
        if !is_plain || !GUESSED_LENGTHS.contains(&whole.len()) {
            return Vec::new();
        }
        let (mut open, mut splits) = (vec![(0, Vec::new())], Vec::new());
        while let Some((start, pieces)) = open.pop() {
            let has_letter = pieces.iter().any(|piece: &&str| piece.len() == 1);
            let shortest = if pieces.len() + 1 == MAX_PIECES { whole.len() } else { start + 1 };
            for end in shortest..=whole.len() - usize::from(start == 0) {
                let piece = &whole[start..end];
                // Numbers are not cut, and one single letter is enough.
                let cuts_number = whole[end..].starts_with(|c: char| c.is_ascii_digit())
                    && piece.ends_with(|c: char| c.is_ascii_digit());
                let is_allowed = !(cuts_number || has_letter && piece.len() == 1);
                if is_allowed && exists(piece, start == 0) {
                    let pieces = [&pieces[..], &[piece]].concat();
                    if end == whole.len() { splits.push(pieces) } else { open.push((end, pieces)) }
                }
            }
        }
        splits.retain(|split| *split != self.parts);
        splits
    }
}

impl Pattern {
    /// None if `text` has no letters or digits.
    pub fn new(text: &str, is_prefix: bool) -> Option<Self> {
        let mut words: Vec<(u32, Word)> = Vec::new();
        for token in tokens(text) {
            let lower = fold(&text[token.bytes]);
            match (token.kind, words.last_mut()) {
                (kind, Some((_, word))) if !kind.is_whole() => word.parts.push(lower),
                // A file's or operator's name stands for the words that it is made of.
                _ => {
                    words.retain(|(position, _)| *position < token.position);
                    let word = Word { whole: lower, parts: Vec::new(), is_prefix: false };
                    words.push((token.position, word));
                }
            }
        }
        words.last_mut()?.1.is_prefix = is_prefix;
        let words = words.into_iter().map(|(_, word)| word).collect();
        Some(Self { words, inflections: Vec::new() })
    }

    /// Lets it match its other forms too, if it is one plain word.
    pub fn inflected(self) -> Self {
        match &self.words[..] {
            [word] if word.parts.is_empty() && !word.is_prefix => {
                Self { inflections: inflections(&word.whole), ..self }
            }
            _ => self,
        }
    }

    pub fn joined(patterns: &[&Self]) -> Self {
        let words = patterns.iter().flat_map(|pattern| &pattern.words).cloned().collect();
        Self { words, inflections: Vec::new() }
    }

    /// The stretches of `text` that match, in order. A search of the index agrees with it.
    pub fn find(&self, text: &str, text_field: TextField) -> Vec<Range<usize>> {
        let mut tokens: Vec<Token> = tokens(text).collect();
        tokens.sort_by_key(|token| token.position);
        let haystack = Haystack { text, tokens: &tokens };
        let mut found: Vec<Range<usize>> = Vec::new();
        for first in tokens.chunk_by(|a, b| a.position == b.position) {
            let mut reached = vec![(first[0].position, 0)];
            for word in &self.words {
                let ends = reached.iter().flat_map(|&(position, _)| haystack.ends(word, position));
                reached = ends.collect();
                reached.sort_unstable();
                reached.dedup();
            }
            for form in self.inflections.iter().filter(|_| text_field.is_prose()) {
                let is_it = |it: &&Token| it.kind.is_whole() && haystack.reads(it, form, false);
                reached.extend(first.iter().find(is_it).map(|token| (0, token.bytes.end)));
            }
            let start = first.iter().map(|token| token.bytes.start).min().unwrap_or(0);
            if let Some(&(_, end)) = reached.first()
                && found.last().is_none_or(|last| last.end <= start)
            {
                found.push(start..end);
            }
        }
        found
    }

    pub(super) fn may_be_in(&self, together: &str, text_field: TextField) -> bool {
        self.clues().all(|clue| together.contains(&*clue))
            || self.is_inflected_in(together, text_field)
    }

    pub(super) fn may_touch(&self, together: &str, text_field: TextField) -> bool {
        let longest = self.clues().max_by_key(|clue| clue.len());
        longest.is_some_and(|clue| together.contains(&*clue))
            || self.is_inflected_in(together, text_field)
    }

    fn is_inflected_in(&self, together: &str, text_field: TextField) -> bool {
        text_field.is_prose() && self.inflections.iter().any(|form| together.contains(form))
    }

    /// Substrings that the [`run_together`] form of every match contains, for ruling text out quickly.
    fn clues(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let pieces = self.words.iter().flat_map(|word| {
            if word.parts.is_empty() { std::slice::from_ref(&word.whole) } else { &word.parts }
        });
        pieces.map(
            |piece| if piece.contains('_') { run_together(piece).into() } else { piece.into() },
        )
    }
}

/// Folds `text` and drops its underscores, since `getvalue` matches `get_value`.
pub fn run_together(text: &str) -> String {
    let mut together = String::with_capacity(text.len());
    together.extend(text.split('_'));
    if !together.is_ascii() {
        return fold(&together);
    }
    together.make_ascii_lowercase();
    together
}

fn tokens(text: &str) -> impl Iterator<Item = Token> {
    Tokens::new(text).filter(|token| token.kind != TokenKind::Rest)
}

struct Haystack<'a> {
    text: &'a str,
    /// By position.
    tokens: &'a [Token],
}

impl Haystack<'_> {
    fn at(&self, position: u32) -> impl Iterator<Item = &Token> {
        let start = self.tokens.partition_point(|token| token.position < position);
        self.tokens[start..].iter().take_while(move |token| token.position == position)
    }

    fn reads(&self, token: &Token, wanted: &str, is_prefix: bool) -> bool {
        let written = &self.text[token.bytes.clone()];
        if written.is_ascii() {
            let start = written.get(..if is_prefix { wanted.len() } else { written.len() });
            return start.is_some_and(|start| start.eq_ignore_ascii_case(wanted));
        }
        let mut written = folded(written);
        wanted.chars().all(|c| written.next() == Some(c)) && (is_prefix || written.next().is_none())
    }

    /// The position and byte after each way in which `word` matches at `position`.
    fn ends(&self, word: &Word, position: u32) -> Vec<(u32, usize)> {
        let whole =
            self.at(position).filter(|token| self.reads(token, &word.whole, word.is_prefix));
        let mut ends: Vec<_> =
            whole.map(|token| (position + token.kind.span(), token.bytes.end)).collect();
        let part_at = |at| self.at(at).find(|token| !token.kind.is_whole());
        let Some(first) = part_at(position) else { return ends };
        let own: Vec<&str> = word.parts.iter().map(String::as_str).collect();
        ends.extend(self.parts_end(&own, word.is_prefix, position));

        // Only the parts that follow can make a split, so no others are tried.
        let following = Vec::from_iter((position..).map_while(part_at).take(MAX_PIECES));
        let is_here = |piece: &str, is_first: bool| {
            let candidates = if is_first { &[first][..] } else { &following };
            candidates.iter().any(|token| self.reads(token, piece, false))
        };
        let splits = word.guessed_splits(is_here);
        ends.extend(splits.iter().filter_map(|split| self.parts_end(split, false, position)));
        ends
    }

    fn parts_end(&self, parts: &[&str], is_prefix: bool, position: u32) -> Option<(u32, usize)> {
        let mut end = None;
        for (nth, part) in (0..).zip(parts) {
            let fits = |token: &&Token| {
                token.kind == TokenKind::LaterPart || nth == 0 && !token.kind.is_whole()
            };
            let is_last = nth as usize + 1 == parts.len();
            let token = self.at(position + nth).find(fits);
            let token = token.filter(|token| self.reads(token, part, is_prefix && is_last))?;
            end = Some((position + nth + 1, token.bytes.end));
        }
        end
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let describe = |word: &Word| {
            let letters =
                if word.parts.len() > 1 { word.parts.join("·") } else { word.whole.clone() };
            letters + if word.is_prefix { "*" } else { "" }
        };
        write!(f, "\"{}\"", self.words.iter().map(describe).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Pattern, TextField, run_together};

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn the_quick_tests_never_rule_a_match_out(
            query in "(get|value|Value|values|x|64|_| ){1,3}",
            text in "(get|GET|val|ue|Value|valued|x|64|_| |\\.){1,9}",
            is_prefix: bool,
        ) {
            let (pattern, together) = (Pattern::new(&query, is_prefix).map(Pattern::inflected), run_together(&text));
            if let Some(pattern) = pattern.filter(|it| !it.find(&text, TextField::Prose).is_empty()) {
                prop_assert!(pattern.may_be_in(&together, TextField::Prose));
                prop_assert!(pattern.may_touch(&together, TextField::Prose));
            }
        }
    }

    #[test]
    fn what_a_pattern_finds() {
        for (query, text, expected) in [
            ("KnownFPClass", "computeKnownFPClass(V)", Some("KnownFPClass")),
            ("knownfpclass", "computeKnownFPClass(V)", Some("KnownFPClass")),
            ("KnownFPClass", "a known FP class", None),
            ("KnownFPClass", "KnownFPClasses", None),
            ("KnownFPClass*", "getKnownFPClasses", Some("KnownFPClasses")),
            ("get value type", "get_value_type", Some("get_value_type")),
            ("call type", "call get_value_type", None),
            ("the instcombine pass", "the InstCombine pass", Some("the InstCombine pass")),
            ("aarch64", "AArch64ISelLowering", Some("AArch64")),
            ("basic.mlir", "test/emit-basic.mlir", None),
            ("basic.mlir", "test/basic.mlir:3", Some("basic.mlir")),
            ("llvm.memcpy.p0", "@llvm.memcpy.p0.p0.i64", Some("llvm.memcpy.p0")),
            ("operator<<", "bool operator<(A)", None),
            ("operator<<", "A::operator<<(B)", Some("operator<<")),
            ("-Wc++98-compat", "[-Werror,-Wc++98-compat-extra-semi]", Some("Wc++98-compat")),
            ("__device__", "the device", None),
            ("gorny", "by Go\u{301}rny.", Some("Go\u{301}rny")),
            ("Go\u{301}rny", "by Górny.", Some("Górny")),
        ] {
            let pattern = Pattern::new(query, query.ends_with('*')).unwrap();
            let found = pattern.find(text, TextField::Added);
            assert_eq!(found.first().map(|found| &text[found.clone()]), expected, "{query}");
        }
    }
}
