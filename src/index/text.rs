//! The text that is indexed and stored for a record, for a change, and for each file's diff.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::hash::hash64;
use crate::record::diff::{FileDiff, Line};
use crate::record::{Body, Kind, PathChange, Record, function, quote};
use crate::words::TextField;

/// All the text of one document.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Text<'a> {
    #[serde(borrow)]
    pub passages: Vec<Passage<'a>>,
    /// A diff's hunks, verbatim. Each line's sign says which text field it belongs to.
    pub hunks: &'a str,
}

/// A run of text in one text field.
#[derive(Debug, Serialize, Deserialize)]
pub struct Passage<'a> {
    pub text_field: TextField,
    /// A result already shows a commit's or a mail's title, so snippets skip it.
    pub is_title: bool,
    #[serde(borrow)]
    pub text: Cow<'a, str>,
}

impl<'a> Text<'a> {
    pub fn of_title(title: &'a str) -> Self {
        let mut text = Self::default();
        text.push(TextField::Title, title);
        text
    }

    /// A record's own text, without its diffs.
    pub fn of_record(record: &'a Record, body: &'a Body) -> Self {
        let mut text = Self::default();
        if matches!(record.kind, Kind::Commit | Kind::Message) {
            text.push(TextField::Prose, &record.title);
        }
        if record.is_generated() || record.kind == Kind::Run {
            text.push(TextField::Log, &body.text);
        } else if record.is_discussion() {
            let (new, quoted) = quote::separate(&body.text);
            text.push(TextField::Prose, new);
            text.push(TextField::Quoted, quoted);
        } else {
            text.push(TextField::Prose, &body.text);
        }
        let messages = body.patches.iter().flat_map(|patch| [&patch.title, &patch.message]);
        messages.filter(|it| **it != body.text).for_each(|it| text.push(TextField::Prose, it));
        let attached = body.attachments.iter().flat_map(|it| [&it.name, &it.text]);
        [&body.hunk].into_iter().chain(attached).for_each(|code| text.push(TextField::Hunk, code));

        let titles = body.patches.iter().map(|patch| &*patch.title).chain([&*record.title]);
        let titles = HashSet::from_iter(titles);
        let longest = titles.iter().map(|title| title.len()).max().unwrap_or(0);
        for passage in text.passages.iter_mut().filter(|passage| passage.text.len() <= longest) {
            passage.is_title = titles.contains(&*passage.text);
        }
        text
    }

    fn push(&mut self, text_field: TextField, text: impl Into<Cow<'a, str>>) {
        let passage = Passage { text_field, is_title: false, text: text.into() };
        self.passages.extend((!passage.text.is_empty()).then_some(passage));
    }

    /// Turns a diff's stored text back into a diff. It has only the path and the hunks.
    pub fn to_diff(&self) -> FileDiff {
        let path = self.passages.iter().find(|passage| passage.text_field == TextField::File);
        let path = path.map(|path| path.text.to_string()).unwrap_or_default();
        FileDiff { change: PathChange { path, ..PathChange::default() }, hunks: self.hunks.into() }
    }
}

/// One file of a record, with its hunks if the record has them.
pub(super) struct RecordFile<'a> {
    path: &'a str,
    diff: Option<&'a FileDiff>,
}

impl<'a> RecordFile<'a> {
    pub fn all_of(record: &'a Record, body: &'a Body) -> Vec<Self> {
        // A bot's summary mostly repeats the pull request's diff, and an inline comment changes nothing.
        if record.is_generated() && !record.has_diff || record.kind == Kind::Inline {
            return Vec::new();
        }
        let with_hunks: HashSet<&str> = body.files().map(|file| &*file.change.path).collect();
        let bare = record.touched().filter(|path| !with_hunks.contains(path)).map(|it| (it, None));
        let all = body.files().map(|file| (&*file.change.path, Some(file))).chain(bare);
        all.map(|(path, diff)| Self { path, diff }).collect()
    }

    /// A hash of its path and hunks, so that a diff that is mailed again is known.
    pub fn id(&self) -> u64 {
        // The long part goes first, so that it is hashed in whole aligned chunks.
        hash64(&[self.hunks(), self.path, "diff"])
    }

    fn hunks(&self) -> &'a str {
        self.diff.map_or("", |diff| &diff.hunks)
    }

    /// Its path, the names of the functions that it changes, and its hunks.
    pub fn text(&self) -> Text<'a> {
        let mut text = Text { hunks: self.hunks(), ..Text::default() };
        text.push(TextField::File, self.path);
        let functions = self.diff.into_iter().flat_map(function::changed);
        functions.for_each(|name| text.push(TextField::Function, name));
        text
    }
}

/// The text field that a line of a diff is indexed in, and its text without the sign.
pub fn field_of_line(line: Line<'_>) -> (TextField, &str) {
    match line {
        Line::Added(text) => (TextField::Added, text),
        Line::Removed(text) => (TextField::Removed, text),
        Line::Context(text) => (TextField::Context, text),
        Line::Header(header) => (TextField::Context, header.function),
    }
}
