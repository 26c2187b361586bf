//! Parses one file's diff strictly, and rewrites its headers in git's form. Anything that does not
//! add up, such as a hunk with too few lines, becomes a doubt.

use regex::regex;

use super::doubt::Doubt;
use crate::record::verbatim::Section;
use crate::record::{PathChange, PathStatus};
use crate::text::{self, hunk};

const NO_NEWLINE: &str = "\\ No newline at end of file\n";

#[derive(Clone, Debug)]
pub(super) struct File {
    pub change: PathChange,
    /// The headers above the first hunk, in git's form.
    pub head: String,
    /// The old and new hash on the `index` line. A submodule's are left out, since they name no
    /// blobs.
    pub blobs: Option<(String, String)>,
    pub content: Content,
    /// A blank line of context has lost its space.
    pub is_trimmed: bool,
    /// The file is new, and its diff is in a format that has no file modes.
    pub lacks_mode: bool,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Hunks(Vec<Hunk>),
    /// git's encoding of a binary file, which git checks by its hash.
    Encoded(String),
    /// The mail says only that a binary file differs.
    Omitted(String),
    /// The text as it was mailed, since it cannot be parsed.
    Broken(String),
}

#[derive(Clone, Debug)]
pub(super) struct Hunk {
    header: String,
    /// How many lines of the old and the new file are above the hunk.
    pub old_offset: usize,
    pub new_offset: usize,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    pub sign: Sign,
    /// Includes the newline, unless the file ends without one.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sign {
    Context,
    Removed,
    Added,
}

impl Line {
    pub fn is_old(&self) -> bool {
        self.sign != Sign::Added
    }

    pub fn is_new(&self) -> bool {
        self.sign != Sign::Removed
    }

    /// The line with its `+`, `-` or space, and without its newline.
    pub fn signed(&self) -> String {
        let sign = match self.sign {
            Sign::Context => ' ',
            Sign::Removed => '-',
            Sign::Added => '+',
        };
        format!("{sign}{}", self.text.strip_suffix('\n').unwrap_or(&self.text))
    }
}

impl Hunk {
    pub fn new(old_offset: usize, new_offset: usize, function: &str, lines: Vec<Line>) -> Self {
        let range = |offset: usize, is_in: fn(&Line) -> bool| {
            let count = lines.iter().filter(|line| is_in(line)).count();
            format!("{},{count}", offset + usize::from(count > 0))
        };
        let (old, new) = (range(old_offset, Line::is_old), range(new_offset, Line::is_new));
        let header = format!("@@ -{old} +{new} @@ {function}").trim_end().to_owned();
        Self { header, old_offset, new_offset, lines }
    }

    /// The enclosing declaration, which git puts at the end of the header.
    pub fn function(&self) -> &str {
        hunk::HunkHeader::parse(&self.header).map_or("", |header| header.function)
    }

    pub fn old_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_old())
    }

    /// Each line with its number: in the new file, or else in the old.
    pub fn numbered(&self) -> impl Iterator<Item = (usize, &Line)> {
        let (mut old, mut new) = (self.old_offset, self.new_offset);
        self.lines.iter().map(move |line| {
            (old, new) = (old + usize::from(line.is_old()), new + usize::from(line.is_new()));
            (if line.is_new() { new } else { old }, line)
        })
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}\n", self.header);
        for line in &self.lines {
            let ending = if line.text.ends_with('\n') { "" } else { NO_NEWLINE };
            text.extend([&line.signed(), "\n", ending]);
        }
        text
    }
}

impl File {
    pub fn read(Section { change, text }: &Section) -> Self {
        let is_git = text.starts_with("diff --git ");
        let start = if is_git { git_head_length(text) } else { first_hunk(text) };
        let (head, rest) = text.split_at(start);
        let index = regex!(r"(?m)^index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})( |$)").captures(head);
        let is_submodule = regex!(r"(?m)^(index \S+|\w+ file mode) 160000$").is_match(head);
        let mut file = Self {
            change: change.clone(),
            head: head.to_owned(),
            blobs: index.filter(|_| is_git && !is_submodule).map(|it| (it[1].into(), it[2].into())),
            content: Content::Hunks(Vec::new()),
            is_trimmed: false,
            lacks_mode: false,
            doubts: Vec::new(),
        };
        file.content = file.read_content(rest).unwrap_or_else(|reason| {
            file.doubt(reason);
            Content::Broken(format!("{}\n", rest.trim_end()))
        });
        if is_git {
            file.check_git_head();
        } else {
            file.translate_head();
        }
        file
    }

    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.doubts.push(Doubt::of_file(&self.change.path, reason));
    }

    pub fn hunks(&self) -> &[Hunk] {
        if let Content::Hunks(hunks) = &self.content { hunks } else { &[] }
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks().iter().flat_map(|hunk| &hunk.lines)
    }

    pub fn old_path(&self) -> &str {
        self.change.renamed_from.as_deref().unwrap_or(&self.change.path)
    }

    pub fn hunks_text(&self) -> String {
        match &self.content {
            Content::Broken(text) => text.clone(),
            _ => self.hunks().iter().map(Hunk::text).collect(),
        }
    }

    pub fn text(&self) -> String {
        match &self.content {
            Content::Encoded(text) | Content::Omitted(text) => format!("{}{text}", self.head),
            _ => format!("{}{}", self.head, self.hunks_text()),
        }
    }

    fn read_content(&mut self, mut rest: &str) -> Result<Content, String> {
        if let Some(data) = rest.strip_prefix("GIT binary patch\n") {
            return binary_patch(data).ok_or_else(|| "its binary data is damaged".to_owned());
        }
        if rest.starts_with("Binary files ") {
            return Ok(Content::Omitted(format!("{}\n", text::split_line(rest).0)));
        }
        let mut hunks = Vec::new();
        while rest.starts_with("@@ ") {
            let (header, _) = text::split_line(rest);
            let header = text::head(header, 60).split_inclusive(" @@").next().unwrap_or_default();
            let fault = || format!("the hunk {header} is cut short, or its lines were wrapped");
            let (hunk, after) = self.read_hunk(rest).ok_or_else(fault)?;
            rest = after;
            hunks.push(hunk);
            if !may_follow_a_hunk(text::split_line(rest).0) {
                return Err(fault());
            }
        }
        match first_hunk(rest) < rest.len() {
            true => Err("other text stands between its hunks".to_owned()),
            false => Ok(Content::Hunks(hunks)),
        }
    }

    /// Returns the hunk that `text` starts with and the text after it, or `None` if the hunk is
    /// damaged.
    fn read_hunk<'a>(&mut self, text: &'a str) -> Option<(Hunk, &'a str)> {
        let (hunk, rest) = text.split_at(hunk::extent(text).filter(|it| it.is_intact)?.bytes);
        let (header, body) = text::split_line(hunk);
        let [old_offset, new_offset] = hunk::line_ranges(header)?.map(|range| range.start);
        let mut lines = Vec::<Line>::new();
        for (_, written) in text::lines_at(body) {
            let (sign, text) = match hunk::Line::parse(written) {
                _ if written.starts_with('\\') => {
                    lines.last_mut()?.text.pop().filter(|&end| end == '\n')?;
                    continue;
                }
                hunk::Line::Context(text) => (Sign::Context, text),
                hunk::Line::Removed(text) => (Sign::Removed, text),
                hunk::Line::Added(text) => (Sign::Added, text),
                hunk::Line::Header(_) => return None,
            };
            self.is_trimmed |= written.is_empty();
            lines.push(Line { sign, text: format!("{text}\n") });
        }
        Some((Hunk { header: header.to_owned(), old_offset, new_offset, lines }, rest))
    }

    fn check_git_head(&mut self) {
        const EMPTY_BLOB: &str = "e69de29";
        let is_empty = |hash: &String| hash.starts_with(EMPTY_BLOB) || hash.starts_with("0000000");
        let promises_content = self.head.contains("\n--- ")
            || self.blobs.as_ref().is_some_and(|(old, new)| !(is_empty(old) && is_empty(new)))
            || !regex!(r"(?m)^(index|new mode|rename to|copy to) ").is_match(&self.head);
        if promises_content && matches!(&self.content, Content::Hunks(hunks) if hunks.is_empty()) {
            self.doubt("its diff is missing");
        }
        if text::split_line(&self.head).0.ends_with([' ', '\t']) {
            self.doubt("its lines were padded with spaces");
        }
    }

    /// Replaces the headers of Subversion, Phabricator or CVS with git's.
    fn translate_head(&mut self) {
        let written = std::mem::take(&mut self.head);
        let name = |mark| written.lines().find_map(|line| line.strip_prefix(mark)).unwrap_or("");
        let (old, new) = (name("--- "), name("+++ "));
        let is_all = |sign| !self.hunks().is_empty() && self.lines().all(|line| line.sign == sign);
        let is_at_top = self.hunks().iter().all(|hunk| hunk.old_offset + hunk.new_offset == 0);
        let is_filled = is_at_top && is_all(Sign::Added);
        let is_emptied = is_at_top && is_all(Sign::Removed);
        // Commit mail says whether a file was added or removed, but an `Index:` header does not.
        if written.starts_with("Index: ") && self.change.status == PathStatus::Modified {
            if is_filled {
                self.change.status = PathStatus::Added;
            } else if is_emptied && new.ends_with("(nonexistent)") {
                self.change.status = PathStatus::Removed;
            } else if is_emptied {
                self.doubt("the mail does not say whether it is removed or only emptied");
            } else if old.split(['\t', ':']).next() != new.split(['\t', ':']).next() {
                self.doubt(format!("it was renamed or copied from {old}"));
            }
        }
        if matches!(&self.content, Content::Hunks(hunks) if hunks.is_empty()) {
            self.doubt("the mail has no diff of it: it is binary or empty, or only moved");
        }
        if self.change.guessed {
            self.doubt("the mail gives only the end of its path, and the project is a guess");
        }
        self.lacks_mode = self.change.status == PathStatus::Added;
        let path = &self.change.path;
        // git ends a name that has a space with a tab.
        let end = if path.contains(' ') { "\t" } else { "" };
        let (old, new) = (format!("a/{path}{end}"), format!("b/{path}{end}"));
        let (mode, old, new) = match self.change.status {
            PathStatus::Added => ("new file mode 100644\n", "/dev/null", &*new),
            PathStatus::Removed => ("deleted file mode 100644\n", &*old, "/dev/null"),
            _ => ("", &*old, &*new),
        };
        self.head = format!("diff --git a/{path} b/{path}\n{mode}--- {old}\n+++ {new}\n");
    }
}

fn first_hunk(text: &str) -> usize {
    text::lines_starting(text, "@@ -").next().unwrap_or(text.len())
}

fn git_head_length(text: &str) -> usize {
    let header = regex!(
        r"^(diff --git|index|---|\+\+\+|(old|new|new file|deleted file) mode|(dis)?similarity index|(rename|copy) (from|to)) "
    );
    text::lines_at(text).find(|(_, line)| !header.is_match(line)).map_or(text.len(), |(at, _)| at)
}

/// Any other line after a hunk means that one of its lines was wrapped, and pushed the last one
/// out.
fn may_follow_a_hunk(line: &str) -> bool {
    let separators = ["@@ -", "Index: ", "__________", "```", "-------------- next part"];
    let is_git_line = line.trim_start_matches('>').starts_with("From ");
    let is_signature = line == "-- " || line == "--";
    let is_separator = separators.iter().any(|it| line.starts_with(it));
    line.trim().is_empty() || is_signature || is_git_line || is_separator
}

/// Checks and restores the data of a binary patch. Base 85 has no space, so ` at ` was always `@`.
fn binary_patch(data: &str) -> Option<Content> {
    let has_stated_length = |line: &str| {
        let bytes = match line.as_bytes().first() {
            Some(size @ b'A'..=b'Z') => size - b'A' + 1,
            Some(size @ b'a'..=b'z') => size - b'a' + 27,
            _ => return false,
        };
        line.len() == 1 + usize::from(bytes).div_ceil(4) * 5
    };
    let mut restored = "GIT binary patch\n".to_owned();
    // The second block is the reverse patch, and shows that the first was not cut short.
    let mut blocks = data.split("\n\n");
    for _ in 0..2 {
        let (kind, lines) = text::split_line(blocks.next()?);
        let lines = lines.trim_end().replace(" at ", "@");
        let has_valid_heading = regex!("^(literal|delta) [0-9]+$").is_match(kind);
        (has_valid_heading && lines.split('\n').all(has_stated_length)).then_some(())?;
        restored.extend([kind, "\n", &lines, "\n\n"]);
    }
    Some(Content::Encoded(restored))
}
