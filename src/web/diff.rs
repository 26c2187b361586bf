//! Renders diffs as HTML. A page shows a limited number of lines, so that a huge diff opens
//! quickly.

use askama::Template;

use super::link;
use crate::record::diff::{self, FileDiff};
use crate::record::{Body, Patch, PathChange};
use crate::text;

const PAGE_LINES: usize = 4000;
const PAGE_FILES: usize = 300;
/// A file with more lines starts folded, and so do the files after the first few screens.
const UNFOLDED_LINES: usize = 400;
const MESSAGE_CHARS: usize = 10_000;
const LINE_CHARS: usize = 1000;

#[derive(Template)]
#[template(path = "web/hunks.html")]
pub(super) struct Hunks {
    rows: Vec<Row>,
}

struct Row {
    class: &'static str,
    number: Option<u32>,
    text: String,
    /// The HTML of the comments that are shown under this line.
    notes: Vec<String>,
}

impl Hunks {
    pub fn new<'a>(lines: impl Iterator<Item = (Option<u32>, Option<u32>, &'a str)>) -> Self {
        let row = |(old, new, line): (Option<u32>, Option<u32>, &str)| {
            let class = match diff::Line::parse(line) {
                diff::Line::Header(_) => "at",
                diff::Line::Added(_) => "ins",
                diff::Line::Removed(_) => "del",
                diff::Line::Context(_) => "",
            };
            let text = text::inert(&text::shorten(line, LINE_CHARS)).into_owned();
            Row { class, number: new.or(old), text, notes: Vec::new() }
        };
        Self { rows: lines.map(row).collect() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The last lines of an inline comment's hunk, which ends at the line that it is about.
    pub fn ending(hunk: &str, lines: usize) -> Self {
        let skipped = text::lines_at(hunk).count().saturating_sub(lines);
        Self::new(diff::numbered_lines(hunk).skip(skipped))
    }
}

#[derive(Template)]
#[template(path = "web/diff.html")]
pub(super) struct Diff {
    files: Vec<File>,
    /// How many files there was no room for.
    omitted: usize,
    raw_url: String,
}

struct File {
    /// Set for the first file of a commit, if the mail has that commit's message.
    commit: Option<Commit>,
    anchor: Option<String>,
    change: PathChange,
    hunks: Hunks,
    omitted_lines: usize,
    is_open: bool,
}

struct Commit {
    sha: String,
    author: String,
    title: String,
    message: String,
}

impl Commit {
    fn of(patch: &Patch) -> Option<Self> {
        let displayable = |words| text::inert(&text::shorten(words, MESSAGE_CHARS)).into_owned();
        (!patch.title.is_empty()).then(|| Self {
            sha: patch.sha.as_ref().map(|sha| sha.stem().to_owned()).unwrap_or_default(),
            author: patch.author.label().to_owned(),
            title: displayable(&patch.title),
            message: displayable(&patch.message),
        })
    }
}

impl Diff {
    /// `raw_url` leads to the full diff. Returns `None` if the body has no diff.
    pub fn new(body: &Body, raw_url: String) -> Option<Self> {
        let all = body.patches.iter().flat_map(|patch| {
            patch.files.iter().enumerate().map(move |(nth, file)| (patch, nth, file))
        });
        let (mut files, mut room) = (Vec::new(), PAGE_LINES);
        for (patch, nth, FileDiff { change, hunks }) in all.take(PAGE_FILES) {
            if room == 0 {
                break;
            }
            let lines = text::lines_at(hunks).count();
            // One generated file must not take the room of all the others.
            let shown = lines.min(room).min(PAGE_LINES / 4);
            room -= shown;
            files.push(File {
                commit: (nth == 0).then(|| Commit::of(patch)).flatten(),
                anchor: None,
                change: change.clone(),
                hunks: Hunks::new(diff::numbered_lines(hunks).take(shown)),
                omitted_lines: lines - shown,
                is_open: lines <= UNFOLDED_LINES && PAGE_LINES - room <= 4 * UNFOLDED_LINES,
            });
        }
        let omitted = body.files().count() - files.len();
        (!files.is_empty()).then_some(Self { omitted, files, raw_url })
    }

    /// Gives the first diff of `path` an HTML id to link to, if that diff is shown.
    pub fn anchor(&mut self, path: &str) -> Option<String> {
        let nth = self.files.iter().position(|file| file.change.path == path)?;
        self.files[nth].anchor = Some(format!("f-{}", nth + 1));
        self.files[nth].anchor.clone()
    }

    /// Puts `html` under a line of a file, both counted from 0, and unfolds that file. Returns
    /// false if the line is not shown.
    pub fn annotate(&mut self, file: usize, line: usize, html: String) -> bool {
        let Some(file) = self.files.get_mut(file) else { return false };
        let Some(row) = file.hunks.rows.get_mut(line) else { return false };
        row.notes.push(html);
        file.is_open = true;
        true
    }
}
