//! The few words around a match, and where they stand.

use std::ops::Range;

use super::Query;
use super::index::prose;
use super::query::Scope;
use super::words::{Pattern, Text};
use crate::record::diff::Line;
use crate::record::{Body, Kind, Record};
use crate::text;

/// About how many bytes are shown, and how many of them before the match.
const LENGTH: usize = 200;
const LEAD: usize = 50;

/// One line of text with some of it marked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marked {
    pub text: String,
    /// In order, and apart.
    marks: Vec<Range<usize>>,
}

impl Marked {
    pub fn title(title: &str, query: &Query) -> Self {
        Self::new(title.to_owned(), &patterns_for(Text::Title, &query.patterns()))
    }

    fn new(text: String, patterns: &[&Pattern]) -> Self {
        let mut found: Vec<Range<usize>> =
            patterns.iter().flat_map(|pattern| pattern.find(&text)).collect();
        found.sort_by_key(|mark| mark.start);
        let mut marks: Vec<Range<usize>> = Vec::new();
        for mark in found {
            match marks.last_mut().filter(|last| mark.start <= last.end) {
                Some(last) => last.end = last.end.max(mark.end),
                None => marks.push(mark),
            }
        }
        Self { text, marks }
    }

    pub fn is_marked(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The text in pieces, each with whether it is marked.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        let (mut pieces, mut at) = (Vec::new(), 0);
        for mark in &self.marks {
            pieces.extend([(&self.text[at..mark.start], false), (&self.text[mark.clone()], true)]);
            at = mark.end;
        }
        pieces.push((&self.text[at..], false));
        pieces.retain(|(piece, _)| !piece.is_empty());
        pieces
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Snippet {
    /// Who wrote it.
    pub by: String,
    /// `description`, `review`, `diff`, `log` and so on.
    pub place: &'static str,
    pub file: Option<String>,
    pub line: Marked,
}

fn patterns_for<'a>(text: Text, patterns: &[(Scope, &'a Pattern)]) -> Vec<&'a Pattern> {
    patterns
        .iter()
        .filter(|(scope, _)| scope.texts().contains(&text))
        .map(|&(_, pattern)| pattern)
        .collect()
}

impl Snippet {
    /// Who wrote it and where: `amoss, diff, Cog.cpp`. `is_brief` drops the file's directory.
    pub fn origin(&self, is_brief: bool) -> String {
        let file = self
            .file
            .as_deref()
            .map(|file| file.rsplit('/').next().filter(|_| is_brief).unwrap_or(file));
        let words = [&*self.by, self.place].into_iter().chain(file);
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// The best match in a record, or else how its text begins.
    pub fn new(record: &Record, body: &Body, query: &Query) -> Option<Self> {
        let all = query.patterns();
        let mut texts = prose(record, body);
        // The title is shown anyway.
        texts.retain(|(_, text)| {
            *text != record.title && !body.patches.iter().any(|patch| *text == patch.title)
        });
        let snippet = |place, file: Option<&str>, line| Self {
            by: record.actor.label().to_owned(),
            place: place_name(record, place),
            file: file.map(str::to_owned),
            line,
        };
        let own_file =
            record.paths.first().filter(|_| record.kind == Kind::Inline).map(|path| &*path.path);
        let in_text = |wanted: Text| {
            let patterns = patterns_for(wanted, &all);
            let mut candidates = texts.iter().filter(|(place, _)| *place == wanted);
            candidates
                .find_map(|(_, text)| excerpt(text, &patterns, wanted == Text::Prose))
                .map(|line| snippet(wanted, own_file, line))
        };
        let in_diff = |wanted: &[Text]| {
            let patterns: Vec<_> =
                wanted.iter().map(|&place| (place, patterns_for(place, &all))).collect();
            let clues: Vec<&Pattern> =
                patterns.iter().flat_map(|(_, patterns)| patterns).copied().collect();
            body.files().filter(|_| record.has_diff).find_map(|file| {
                let line = likely_lines(&file.hunks, &clues).find_map(|line| {
                    let line = &file.hunks[line];
                    let (_, patterns) =
                        patterns.iter().find(|(place, _)| *place == place_of(line))?;
                    let shown = if let Line::Header(header) = Line::parse(line) {
                        header.function
                    } else {
                        line
                    };
                    excerpt(shown, patterns, false)
                });
                Some(snippet(Text::Added, Some(&file.change.path), line?))
            })
        };
        let in_path = || {
            let patterns = patterns_for(Text::File, &all);
            record
                .touched()
                .find_map(|path| excerpt(path, &patterns, false))
                .map(|line| snippet(Text::File, None, line))
        };
        let beginning = || {
            let (_, text) = texts.iter().find(|(place, _)| *place == Text::Prose)?;
            Some(snippet(
                Text::Prose,
                own_file,
                Marked::new(text::shorten(&text::field(text), LENGTH).into_owned(), &[]),
            ))
        };
        in_text(Text::Prose)
            .or_else(|| in_diff(&[Text::Added, Text::Removed]))
            .or_else(|| in_diff(&[Text::Function, Text::Context]))
            .or_else(in_path)
            .or_else(|| [Text::Hunk, Text::Log, Text::Quoted].into_iter().find_map(in_text))
            .or_else(beginning)
    }
}

fn place_of(line: &str) -> Text {
    match Line::parse(line) {
        Line::Added(_) => Text::Added,
        Line::Removed(_) => Text::Removed,
        Line::Context(_) => Text::Context,
        Line::Header(_) => Text::Function,
    }
}

fn place_name(record: &Record, text: Text) -> &'static str {
    match (text, record.kind) {
        (Text::Prose, Kind::Pr) => "description",
        (Text::Prose, Kind::Commit | Kind::Update) => "commit message",
        (Text::Prose, Kind::Review | Kind::Inline) => "review",
        (Text::Prose, Kind::Message) => "mail",
        (Text::Prose, _) => "comment",
        (Text::Quoted, _) => "quote",
        (Text::Log, _) => "log",
        (Text::Hunk, Kind::Message) => "attachment",
        (Text::File, _) => "path",
        _ => "diff",
    }
}

/// The lines that hold a pattern's longest clue. Tokenizing only those keeps a huge diff cheap.
fn likely_lines(text: &str, patterns: &[&Pattern]) -> impl Iterator<Item = Range<usize>> + use<> {
    let lower = if patterns.is_empty() { String::new() } else { text.to_ascii_lowercase() };
    let longest =
        |pattern: &&Pattern| pattern.clues().max_by_key(|clue| clue.len()).map(str::to_owned);
    let clues: Vec<String> =
        patterns.iter().filter(|pattern| may_match(pattern, &lower)).filter_map(longest).collect();
    let mut nexts: Vec<Option<usize>> =
        clues.iter().map(|clue| find_clue(&lower, clue, 0)).collect();
    std::iter::from_fn(move || {
        let at = nexts.iter().flatten().min().copied()?;
        let start = lower[..at].rfind('\n').map_or(0, |end| end + 1);
        let end = lower[at..].find('\n').map_or(lower.len(), |end| at + end);
        for (next, clue) in
            nexts.iter_mut().zip(&clues).filter(|(next, _)| next.is_some_and(|next| next <= end))
        {
            *next = find_clue(&lower, clue, end + 1);
        }
        Some(start..end)
    })
}

fn may_match(pattern: &Pattern, lower: &str) -> bool {
    pattern.clues().all(|clue| lower.contains(clue))
}

fn find_clue(lower: &str, clue: &str, from: usize) -> Option<usize> {
    let rest = lower.as_bytes().get(from..).filter(|rest| !rest.is_empty())?;
    memchr::memmem::find(rest, clue.as_bytes()).map(|at| from + at)
}

/// The stretch of `text` around its first match. Prose `flows` from one line to the next.
fn excerpt(text: &str, patterns: &[&Pattern], flows: bool) -> Option<Marked> {
    /// The most that is tokenized of one line.
    const REACH: usize = 1 << 16;
    let (text, found) = likely_lines(text, patterns).find_map(|line| {
        let around = text.floor_char_boundary(line.start.saturating_sub(LENGTH))
            ..text.floor_char_boundary(line.end + LENGTH);
        let range = if flows { around } else { line };
        let window = text::head(&text[range.clone()], REACH);
        let lower = window.to_ascii_lowercase();
        let possible = patterns.iter().filter(|pattern| may_match(pattern, &lower));
        let found = possible.filter_map(|pattern| pattern.find(window).into_iter().next());
        let first = found.map(|found| found.start).min()?;
        Some(if flows { (text, range.start + first) } else { (&text[range], first) })
    })?;
    let start = text.floor_char_boundary(found.saturating_sub(LEAD));
    let start = text[start..found]
        .find([' ', '\n'])
        .filter(|_| start > 0)
        .map_or(start, |space| start + space + 1);
    let end = text.floor_char_boundary(start + LENGTH);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    Some(Marked::new(
        format!(
            "{}{}{}",
            ellipsis(start > 0),
            text::field(&text[start..end]),
            ellipsis(end < text.len())
        ),
        patterns,
    ))
}
