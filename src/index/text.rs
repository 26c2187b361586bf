//! The text that is indexed for a record, and for the diffs that it carries.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::mail::MessageId;
use crate::record::diff::{self, FileDiff, Line};
use crate::record::{Body, Kind, Record, function, quote};
use crate::words::Place;

/// One file of a record, with its hunks if the record carries them.
pub struct CarriedDiff<'a> {
    pub(super) id: u64,
    path: &'a str,
    file: Option<&'a FileDiff>,
}

pub fn carried<'a>(record: &'a Record, body: &'a Body) -> Vec<CarriedDiff<'a>> {
    // A summary mostly repeats the start of the diff, and an inline comment changes nothing.
    if record.is_generated() && !record.has_diff || record.kind == Kind::Inline {
        return Vec::new();
    }
    let with_hunks: HashSet<&str> = body.files().map(|file| &*file.change.path).collect();
    let bare = record.touched().filter(|path| !with_hunks.contains(path)).map(|path| (path, None));
    let all = body.files().map(|file| (&*file.change.path, Some(file))).chain(bare);
    // The long part goes first, so that it is hashed in whole aligned chunks.
    all.map(|(path, file)| CarriedDiff {
        id: MessageId::of(&[hunks(file), path, "diff"]).0,
        path,
        file,
    })
    .collect()
}

fn hunks(file: Option<&FileDiff>) -> &str {
    file.map_or("", |file| &file.hunks)
}

/// A record's own text, by the place that it is indexed in.
pub fn prose<'a>(record: &'a Record, body: &'a Body) -> Vec<(Place, Cow<'a, str>)> {
    let mut texts: Vec<(Place, Cow<'a, str>)> = Vec::new();
    if matches!(record.kind, Kind::Commit | Kind::Message) {
        texts.push((Place::Prose, record.title.as_str().into()));
    }
    if record.is_generated() || record.kind == Kind::Run {
        texts.push((Place::Log, body.text.as_str().into()));
    } else if record.is_talk() {
        let (new, quoted) = quote::separate(&body.text);
        texts.extend([(Place::Prose, new.into()), (Place::Quoted, quoted.into())]);
    } else {
        texts.push((Place::Prose, body.text.as_str().into()));
    }
    let messages = body.patches.iter().flat_map(|patch| [&patch.title, &patch.message]);
    texts.extend(
        messages
            .filter(|message| **message != body.text)
            .map(|message| (Place::Prose, message.into())),
    );
    let attached =
        body.attachments.iter().flat_map(|attachment| [&attachment.name, &attachment.text]);
    texts.extend([&body.hunk].into_iter().chain(attached).map(|code| (Place::Hunk, code.into())));
    texts.retain(|(_, text)| !text.is_empty());
    texts
}

impl<'a> CarriedDiff<'a> {
    /// Its path, each line without its sign, and the names of the functions that it changes.
    pub fn lines(&self) -> impl Iterator<Item = (Place, &'a str)> {
        let lines = diff::lines(hunks(self.file)).map(placed);
        let functions = self.file.into_iter().flat_map(function::changed);
        let functions = functions.map(|name| (Place::Function, name));
        [(Place::File, self.path)].into_iter().chain(lines).chain(functions)
    }

    pub(super) fn size(&self) -> usize {
        self.path.len() + hunks(self.file).len()
    }
}

/// Where a line of a diff is indexed, and what of it.
pub fn placed(line: Line<'_>) -> (Place, &str) {
    match line {
        Line::Added(text) => (Place::Added, text),
        Line::Removed(text) => (Place::Removed, text),
        Line::Context(text) => (Place::Context, text),
        Line::Header(header) => (Place::Context, header.function),
    }
}
