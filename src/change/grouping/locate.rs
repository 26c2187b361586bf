//! Guesses the file of an inline comment, which GitHub's mail does not name, from its hunk.

use foldhash::HashSet;
use memchr::memmem::Finder;

use crate::record::diff::FileDiff;
use crate::record::{Kind, PathChange, PathStatus, Record};
use crate::text;

/// Without their `@@` header, lines with fewer letters and digits than this match by chance.
const MIN_CHARS: usize = 12;

pub fn needs_guess(record: &Record) -> bool {
    record.kind == Kind::Inline && record.pr.is_some()
}

/// The distinct file diffs of a change, each as its path and its hunks.
pub struct Candidates<'a>(HashSet<(&'a str, &'a str)>);

impl<'a> Candidates<'a> {
    pub fn new(files: impl Iterator<Item = &'a FileDiff>) -> Self {
        Self(files.map(|file| (&*file.change.path, &*file.hunks)).collect())
    }

    /// The one file that has the hunk. If several have it, none is named.
    pub fn locate(&self, hunk: &str) -> Option<PathChange> {
        let hunk = hunk.trim_end();
        let lines = if hunk.starts_with("@@ ") { text::split_line(hunk).1 } else { hunk };
        let last_three =
            lines.rmatch_indices('\n').nth(2).map_or(lines, |(at, _)| &lines[at + 1..]);
        let is_long = |it: &&str| it.chars().filter(|c| c.is_alphanumeric()).count() >= MIN_CHARS;
        // A later push shifts the header, and may change lines above the one commented on.
        let exact = Some(hunk).filter(|hunk| hunk.starts_with("@@ "));
        let needles = exact.into_iter().chain([lines, last_three].into_iter().filter(is_long));
        let paths = needles.map(|lines| self.files_with(lines)).find(|paths| !paths.is_empty())?;
        let only = paths.iter().next().filter(|_| paths.len() == 1)?;
        Some(PathChange { guessed: true, ..PathChange::new(PathStatus::Modified, only) })
    }

    fn files_with(&self, lines: &str) -> HashSet<&'a str> {
        let finder = Finder::new(lines);
        let has_lines = |hunks: &str| {
            finder.find_iter(hunks.as_bytes()).any(|at| {
                (at == 0 || hunks[..at].ends_with('\n'))
                    && text::split_line(&hunks[at + lines.len()..]).0.trim().is_empty()
            })
        };
        self.0.iter().filter(|(_, hunks)| has_lines(hunks)).map(|&(path, _)| path).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(hunk: &str) -> Option<String> {
        let file = |path, hunks: &str| FileDiff {
            change: PathChange::new(PathStatus::Modified, path),
            hunks: hunks.into(),
        };
        let cog = "@@ -10,2 +10,3 @@ void spin()\n   checkBearings();\n+  spinTwice(Left);\n }";
        let files = [
            file("cog.cpp", cog),
            file("a.ll", "@@ -0,0 +1,2 @@\n+; RUN: opt -passes=cog\n+ret void"),
            file("b.ll", "@@ -0,0 +1,3 @@\n+; RUN: opt -passes=cog\n+; CHECK\n+ret void"),
        ];
        Candidates::new(files.iter()).locate(hunk).map(|found| found.path)
    }

    #[test]
    fn a_hunk_that_moved_is_found() {
        let moved = "@@ -52,2 +57,3 @@ void spin()\n   checkBearings();\n+  spinTwice(Left);";
        assert_eq!(locate(moved).as_deref(), Some("cog.cpp"));
    }

    #[test]
    fn lines_that_two_files_have_are_told_apart_only_by_the_header() {
        assert_eq!(locate("@@ -0,0 +1,3 @@\n+; RUN: opt -passes=cog").as_deref(), Some("b.ll"));
        assert_eq!(locate("@@ -0,0 +1,9 @@\n+; RUN: opt -passes=cog"), None);
        assert_eq!(locate("@@ -7,1 +7,1 @@\n }"), None);
        assert_eq!(locate(""), None);
    }
}
