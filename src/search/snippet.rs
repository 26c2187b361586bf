//! Cuts snippets: the few words around a match, with the match marked.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;

use crate::index::{Text, field_of_line};
use crate::query::{Query, TextSearch};
use crate::record::diff::{FileDiff, Line};
use crate::record::{Kind, Record, function};
use crate::text;
use crate::words::{Needle, TextField, run_together};

/// About how many bytes are shown, and how many of them before the match.
const LENGTH: usize = 200;
const LEAD: usize = 50;
/// The most that is searched of one line.
const REACH: usize = 1 << 16;

/// One line of text with some of it marked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marked {
    pub text: String,
    /// Sorted, and not overlapping.
    marks: Vec<Range<usize>>,
}

impl Marked {
    pub fn title(title: &str, query: &Query) -> Self {
        let finder =
            Finder::new(TextField::Title, &query.sought()).possible_in(&run_together(title));
        Self::marking(title.to_owned(), finder.find(title))
    }

    fn marking(text: String, mut found: Vec<Range<usize>>) -> Self {
        found.retain(|mark| !mark.is_empty());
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

impl Snippet {
    /// Who wrote it and where: `amoss, diff, Cog.cpp`. `is_short` drops the file's directory.
    pub fn origin(&self, is_short: bool) -> String {
        let file = self.file.as_deref().map(|it| if is_short { text::file_name(it) } else { it });
        let words = [&*self.by, self.place].into_iter().chain(file);
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// The best match in a record, or else how its text begins. It reads no more of `diffs` than it must.
    pub fn new(
        record: &Record,
        text: &Text<'_>,
        diffs: impl Iterator<Item = Result<FileDiff>>,
        query: &Query,
        redact: Redact,
    ) -> Result<Option<Self>> {
        let sought = query.sought();
        let snippet = |text_field, file: Option<&str>, line| Self {
            by: record.actor.label().to_owned(),
            place: place_name(record, text_field),
            file: file.map(str::to_owned),
            line,
        };
        let own_file = record.paths.first().filter(|_| record.kind == Kind::Inline);
        let own_file = own_file.map(|path| &*path.path);
        let passages = |text_field| {
            let passages =
                text.passages.iter().filter(move |it| it.text_field == text_field && !it.is_title);
            passages.map(move |passage| redact(record, text_field, &passage.text))
        };
        let in_text = |text_field| {
            let finder = Finder::new(text_field, &sought);
            let line = passages(text_field).find_map(|text| finder.excerpt(&text))?;
            Some(snippet(text_field, own_file, line))
        };
        if let Some(found) = in_text(TextField::Prose) {
            return Ok(Some(found));
        }

        let finders =
            |places: [TextField; 2]| places.map(|text_field| Finder::new(text_field, &sought));
        let changed = finders([TextField::Added, TextField::Removed]);
        let around = finders([TextField::Function, TextField::Context]);
        let is_sought = changed.iter().chain(&around).any(|finder| !finder.needles.is_empty());
        let mut in_context = None;
        for file in diffs.take(if record.has_diff && is_sought { usize::MAX } else { 0 }) {
            let mut file = file?;
            let mut together = run_together(&file.hunks);
            // Redacting is slow, and only takes text out.
            if !changed.iter().chain(&around).any(|finder| finder.may_be_in(&together)) {
                continue;
            }
            if let Cow::Owned(redacted) = redact(record, TextField::Added, &file.hunks) {
                (together, file.hunks) = (run_together(&redacted), redacted);
            }
            let find = |finders| {
                let line = diff_matches(&file, &together, finders).next()?.line;
                Some(snippet(TextField::Added, Some(&file.change.path), line))
            };
            if let Some(found) = find(&changed) {
                return Ok(Some(found));
            }
            in_context = in_context.or_else(|| find(&around));
        }

        let in_path = || {
            let finder = Finder::new(TextField::File, &sought);
            let line = record.touched().find_map(|path| finder.excerpt(path))?;
            Some(snippet(TextField::File, None, line))
        };
        let beginning = || {
            let text = text::field(&passages(TextField::Prose).next()?);
            let line = Marked::marking(text::shorten(&text, LENGTH).into_owned(), Vec::new());
            Some(snippet(TextField::Prose, own_file, line))
        };
        let elsewhere = [TextField::Hunk, TextField::Log, TextField::Quoted];
        let elsewhere = || elsewhere.into_iter().find_map(in_text);
        Ok(in_context.or_else(in_path).or_else(elsewhere).or_else(beginning))
    }
}

/// Takes out of a record's text what must not be shown. It runs before a snippet is cut, since half
/// an address can no longer be recognised.
pub type Redact = for<'t> fn(&Record, TextField, &'t str) -> Cow<'t, str>;

/// For a reader who could as well read the raw mail.
pub const UNREDACTED: Redact = |_, _, text| Cow::Borrowed(text);

fn place_name(record: &Record, text: TextField) -> &'static str {
    match (text, record.kind) {
        (TextField::Prose, Kind::Pr) => "description",
        (TextField::Prose, Kind::Commit | Kind::Update) => "commit message",
        (TextField::Prose, Kind::Review | Kind::Inline) => "review",
        (TextField::Prose, Kind::Message) => "mail",
        (TextField::Prose, _) => "comment",
        (TextField::Quoted, _) => "quote",
        (TextField::Log, _) => "log",
        (TextField::Hunk, Kind::Message) => "attachment",
        (TextField::File, _) => "path",
        _ => "diff",
    }
}

/// A line of a diff that matches.
pub struct DiffMatch<'a> {
    /// Its number in the new file. A removed line has that of the line after it.
    pub number: u32,
    /// With its sign.
    pub written: &'a str,
    line: Marked,
}

/// The lines of one file's diff that `query` matches.
pub fn matching_lines<'a>(file: &'a FileDiff, query: &Query) -> Vec<DiffMatch<'a>> {
    let places = [TextField::Added, TextField::Removed, TextField::Context, TextField::Function];
    let sought = query.sought();
    let finders = places.map(|text_field| Finder::new(text_field, &sought));
    diff_matches(file, &run_together(&file.hunks), &finders).collect()
}

/// `together` is the file's hunks, [`run_together`].
fn diff_matches<'a>(
    file: &'a FileDiff,
    together: &str,
    finders: &[Finder<'_>],
) -> impl Iterator<Item = DiffMatch<'a>> {
    let mut finders = Vec::from_iter(finders.iter().map(|finder| finder.possible_in(together)));
    finders.retain(|finder| !finder.needles.is_empty());
    // A name is a slice of the hunks, and so its address tells which line has it.
    let functions = LazyCell::new(|| {
        HashMap::from_iter(function::changed(file).into_iter().map(|name| {
            let at = name.as_ptr().addr() - file.hunks.as_ptr().addr();
            (file.hunks[..at].rfind('\n').map_or(0, |end| end + 1), name)
        }))
    });
    let (is_possible, mut next, mut together_at) = (!finders.is_empty(), 0, 0);
    text::lines_at(&file.hunks).take_while(move |_| is_possible).filter_map(
        move |(start, written)| {
            let (together, written) =
                (next_line(together, &mut together_at), written.trim_end_matches('\r'));
            let line = Line::parse(written);
            let (text_field, text) = field_of_line(line);
            let sign = match line {
                Line::Header(header) => {
                    next = header.new_start;
                    ""
                }
                _ => &written[..written.len() - text.len()],
            };
            let number = next.max(1);
            next =
                next.saturating_add(u32::from(matches!(line, Line::Added(_) | Line::Context(_))));
            let finder = |text_field| finders.iter().find(|it| it.text_field == text_field);
            let find = |finder: &Finder<'_>, sought: &str| {
                let found = finder
                    .may_touch(sought, together)
                    .then(|| finder.find(text::head(sought, REACH)))?;
                let offset = sign.len() + sought.as_ptr().addr() - text.as_ptr().addr();
                let found = found.into_iter().map(|it| it.start + offset..it.end + offset);
                cut(&format!("{sign}{text}"), found.collect())
            };
            let in_name = || {
                let finder = finder(TextField::Function);
                let finder = finder.filter(|it| it.may_match_part_of(text, together))?;
                find(finder, functions.get(&start)?)
            };
            let line = finder(text_field).and_then(|it| find(it, text)).or_else(in_name)?;
            Some(DiffMatch { number, written, line })
        },
    )
}

/// The line that starts at `at`, which is then moved past it.
fn next_line<'a>(text: &'a str, at: &mut usize) -> &'a str {
    let line = text[*at..].split_inclusive('\n').next().unwrap_or_default();
    *at += line.len();
    line
}

/// The words and regexes that a query looks for in one text field.
struct Finder<'q> {
    text_field: TextField,
    needles: Vec<&'q Needle>,
}

impl<'q> Finder<'q> {
    fn new(text_field: TextField, sought: &[&'q TextSearch]) -> Self {
        let here = sought.iter().filter(|sought| sought.scope.has(text_field));
        Self { text_field, needles: here.map(|sought| &sought.needle).collect() }
    }

    fn may_be_in(&self, together: &str) -> bool {
        self.needles.iter().any(|needle| needle.may_be_in(together, self.text_field))
    }

    /// Words that match a part of a line match the line too. A regex may be anchored.
    fn may_match_part_of(&self, line: &str, together: &str) -> bool {
        self.needles.iter().any(|needle| match needle {
            Needle::Words(_) => {
                needle.may_be_in(together, self.text_field)
                    && !needle.find(text::head(line, REACH), self.text_field).is_empty()
            }
            Needle::Regex(_) => true,
        })
    }

    fn possible_in(&self, together: &str) -> Self {
        let needles = self.needles.iter().copied();
        let needles = needles.filter(|needle| needle.may_be_in(together, self.text_field));
        Self { text_field: self.text_field, needles: needles.collect() }
    }

    /// Tokenizing only the lines that pass this keeps a huge text cheap.
    fn may_touch(&self, line: &str, together: &str) -> bool {
        self.needles.iter().any(|needle| needle.may_touch(line, together, self.text_field))
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.needles.iter().flat_map(|needle| needle.find(text, self.text_field)).collect()
    }

    /// The stretch of `text` around its first match. Prose flows from one line to the next.
    fn excerpt(&self, text: &str) -> Option<Marked> {
        let together = self.needles.first().map(|_| run_together(text))?;
        let (finder, mut together_at) = (self.possible_in(&together), 0);
        finder.needles.first()?;
        text::lines_at(text).find_map(|(at, line)| {
            finder.may_touch(line, next_line(&together, &mut together_at)).then_some(())?;
            if self.text_field != TextField::Prose {
                return cut(line, finder.find(text::head(line, REACH)));
            }
            // Whole lines, since a regex may be anchored.
            let start = text[..text.floor_char_boundary(at.saturating_sub(LENGTH))].rfind('\n');
            let start = start
                .map_or(0, |end| end + 1)
                .max(text.floor_char_boundary(at.saturating_sub(REACH / 2)));
            let end = text.floor_char_boundary(at + line.len() + LENGTH);
            let end = text[end..].find('\n').map_or(text.len(), |length| end + length);
            let found = finder.find(text::head(&text[start..end], REACH));
            cut(text, found.into_iter().map(|it| start + it.start..start + it.end).collect())
        })
    }
}

/// The stretch of `text` around the first of what was `found`, on one line.
fn cut(text: &str, found: Vec<Range<usize>>) -> Option<Marked> {
    let first = found.iter().map(|found| found.start).min()?;
    let start = text.floor_char_boundary(first.saturating_sub(LEAD));
    let start = text[start..first]
        .find([' ', '\n'])
        .filter(|_| start > 0)
        .map_or(start, |space| start + space + 1);
    let end = text.floor_char_boundary(start + LENGTH);
    let mut shown = String::from(if start > 0 { "…" } else { "" });
    let (lead, mut marks) = (shown.len(), Vec::new());
    for (at, c) in text[start..end].char_indices() {
        let before = shown.len();
        if !c.is_whitespace() {
            shown.push(c);
        } else if before > lead && !shown.ends_with(' ') {
            shown.push(' ');
        }
        if found.iter().any(|found| found.contains(&(start + at))) {
            marks.push(before..shown.len());
        }
    }
    shown.truncate(shown.trim_end().len());
    marks
        .iter_mut()
        .for_each(|mark| *mark = mark.start.min(shown.len())..mark.end.min(shown.len()));
    Some(Marked::marking(shown + if end < text.len() { "…" } else { "" }, marks))
}
