//! A regular expression that matches within one line, and the pieces of words that every match has.

use std::fmt;
use std::ops::Range;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind,
};

use super::fold::folded;
use super::token::LONGEST_FRAGMENT;
use crate::limits;

/// Shorter ones are in too many words to narrow anything.
const SHORTEST_FRAGMENT: usize = 3;

#[derive(Clone, Debug)]
pub struct LineRegex {
    pattern: String,
    regex: Regex,
    /// It finds, in a whole text, at least the lines that match.
    line_finder: Regex,
    pub fragments: Fragments,
}

/// What a text's words must contain if the text is to match.
#[derive(Clone, Debug, PartialEq)]
pub enum Fragments {
    /// Folded, and with a line feed at an end where the word must end too.
    One(String),
    /// With none, any text may match.
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl LineRegex {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let hir = regex_syntax::parse(pattern).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })?;
        let compile = |hir| {
            let config = Regex::config().nfa_size_limit(Some(limits::REGEX_BYTES));
            let regex = Regex::builder().configure(config).build_from_hir(hir);
            regex.map_err(|_| "it is too large; use fewer or shorter repetitions")
        };
        let (regex, loosened) = (compile(&hir)?, within_any_line(&hir));
        let line_finder = if loosened == hir { regex.clone() } else { compile(&loosened)? };
        Ok(Self { pattern: pattern.to_owned(), regex, line_finder, fragments: Fragments::of(&hir) })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.likely_lines(text).any(|line| self.is_match(line))
    }

    pub fn is_match(&self, line: &str) -> bool {
        self.regex.is_match(line.strip_suffix('\r').unwrap_or(line))
    }

    /// The lines of `text` that may match, or may have a part that does, as a diff's line does
    /// after its sign. As in ripgrep, searching the whole text is much quicker than trying each line.
    pub fn likely_lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let mut rest = text;
        std::iter::from_fn(move || {
            let input = (!rest.is_empty()).then(|| Input::new(rest).earliest(true))?;
            let (before, after) =
                rest.as_bytes().split_at(self.line_finder.search_half(&input)?.offset());
            let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
            let end = before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len());
            let line = &rest[start..end];
            rest = rest.get(end + 1..).unwrap_or_default();
            Some(line)
        })
    }

    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        crate::text::lines_at(text).flat_map(|(at, line)| {
            self.regex.find_iter(line).map(move |found| at + found.start()..at + found.end())
        })
    }
}

impl fmt::Display for LineRegex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pattern)
    }
}

/// `hir` without its anchors, which depend on where a line is cut, and unable to match a line feed.
fn within_any_line(hir: &Hir) -> Hir {
    let line_feed = ClassUnicodeRange::new('\n', '\n');
    let line_feed_byte = ClassBytesRange::new(b'\n', b'\n');
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Literal(_) => hir.clone(),
        HirKind::Class(class) => {
            let mut class = class.clone();
            match &mut class {
                Class::Unicode(class) => class.difference(&ClassUnicode::new([line_feed])),
                Class::Bytes(class) => class.difference(&ClassBytes::new([line_feed_byte])),
            }
            Hir::class(class)
        }
        HirKind::Capture(capture) => within_any_line(&capture.sub),
        HirKind::Repetition(it) => Hir::repetition(it.with(within_any_line(&it.sub))),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(within_any_line).collect()),
        HirKind::Alternation(all) => Hir::alternation(all.iter().map(within_any_line).collect()),
    }
}

impl Fragments {
    fn of(hir: &Hir) -> Self {
        let (mut all, mut run) = (Vec::new(), String::new());
        collect(hir, &mut run, &mut all);
        end_run(&mut run, &mut all);
        Self::All(all)
    }

    /// The length of its most selective fragment.
    pub fn length(&self) -> usize {
        match self {
            Self::One(fragment) => fragment.len(),
            Self::All(all) => all.iter().map(Self::length).max().unwrap_or(0),
            Self::Any(any) => any.iter().map(Self::length).min().unwrap_or(0),
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self::All(all) if all.is_empty())
    }
}

/// `run` is the folded text that certainly stands just before `hir`.
fn collect(hir: &Hir, run: &mut String, all: &mut Vec<Fragments>) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => {
            *run += &String::from_utf8_lossy(&literal.0).to_ascii_lowercase()
        }
        HirKind::Class(class) => match one_letter(class) {
            Some(letter) => run.push(letter),
            None => end_run(run, all),
        },
        HirKind::Capture(capture) => collect(&capture.sub, run, all),
        HirKind::Concat(parts) => parts.iter().for_each(|part| collect(part, run, all)),
        HirKind::Repetition(repetition) => {
            if repetition.min > 0 {
                collect(&repetition.sub, run, all);
            }
            end_run(run, all);
        }
        HirKind::Alternation(choices) => {
            end_run(run, all);
            let choices = Vec::from_iter(choices.iter().map(Fragments::of));
            if !choices.iter().any(Fragments::is_empty) {
                all.push(Fragments::Any(choices));
            }
        }
    }
}

/// The letter of a class such as `[Aa]`, which is what `(?i)` makes of each.
fn one_letter(class: &Class) -> Option<char> {
    let members: String = match class {
        Class::Unicode(class) => {
            class.iter().flat_map(|it| it.start()..=it.end()).take(4).collect()
        }
        Class::Bytes(class) => {
            class.iter().flat_map(|it| it.start()..=it.end()).take(4).map(char::from).collect()
        }
    };
    let letter = folded(&members).next().filter(char::is_ascii_alphabetic)?;
    let count = members.chars().count();
    (count < 4 && folded(&members).eq(std::iter::repeat_n(letter, count))).then_some(letter)
}

fn end_run(run: &mut String, all: &mut Vec<Fragments>) {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let marked = std::mem::take(run).replace(|c: char| c.is_ascii() && !is_in_word(c), "\n \n");
    for piece in marked.split(|c: char| !is_in_word(c) && c != '\n') {
        if piece.trim().len() >= SHORTEST_FRAGMENT {
            all.push(Fragments::One(crate::text::head(piece, LONGEST_FRAGMENT).to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(fragments: &Fragments) -> String {
        let join = |parts: &[Fragments], joint| Vec::from_iter(parts.iter().map(shown)).join(joint);
        match fragments {
            Fragments::One(fragment) => fragment.replace('\n', "|"),
            Fragments::All(all) => join(all, " "),
            Fragments::Any(any) => format!("({})", join(any, " or ")),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn searching_a_whole_text_agrees_with_trying_each_line(
            pattern in r"(a|b|\^|\$|\\b|\\B|\\s|\\n|\[\^a\]|\(a\|\$\)|b\*|\\s\+|\(\?s:\.\)){1,4}",
            text in "[ab \n]{0,12}",
        ) {
            let plain = regex::Regex::new(&pattern).unwrap();
            let expected = text.lines().any(|line| plain.is_match(line));
            prop_assert_eq!(LineRegex::new(&pattern).unwrap().is_in(&text), expected);
        }
    }

    #[test]
    fn only_what_every_match_has_is_required() {
        for (pattern, expected) in [
            (r"compute.*FPClass", "compute fpclass"),
            (r"(?i)KnownBits\(Mask", "knownbits| |mask"),
            (r"m_c_\w+", "m_c_"),
            (r"(fadd|xmul)(Fast)?s+", "(fadd or xmul)"),
            (r"(fadd|\d)", ""),
            (r"ab(cd)+ef", "abcd"),
            (r"naïve_one", "ve_one"),
        ] {
            assert_eq!(shown(&LineRegex::new(pattern).unwrap().fragments), expected, "{pattern}");
        }
    }
}
