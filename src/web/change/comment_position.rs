//! Finds the line of a diff that an inline comment is about.
//!
//! The comment's line number is not enough, since later pushes move lines, and each commit of a
//! series numbers them anew. So the hunk that the comment quotes is compared with the diff. A
//! comment that does not clearly belong at one line is not placed.

use crate::limits::MIB;
use crate::record::Record;
use crate::record::diff::{self, FileDiff, Line};
use crate::text;

/// How many lines, ending with the one commented on, must be equal to count as the same context.
const LINES_COMPARED: usize = 3;
/// Up to this many lines are compared to decide between candidates.
const MAX_COMPARED: usize = 30;
/// Lines with fewer letters and digits than this can be equal by chance.
const LEAST_LETTERS: usize = 12;
/// How much of a file's diff is searched, which is far more than a page shows.
const SEARCHED_BYTES: usize = MIB;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Position {
    /// The index of the file among those of all commits.
    pub file: usize,
    /// The index of the line in that file's diff.
    pub row: usize,
    pub number: Option<u32>,
}

/// A line of the old or of the new file.
struct Row<'a> {
    at: usize,
    number: Option<u32>,
    text: &'a str,
    is_changed: bool,
}

pub(super) fn find<'a>(
    comment: &Record,
    hunk: &str,
    files: impl Iterator<Item = &'a FileDiff>,
) -> Option<Position> {
    let path = &comment.paths.first()?.path;
    let is_old = comment.pr.is_some() && matches!(diff::lines(hunk).last()?, Line::Removed(_));
    let quoted = side(hunk, is_old);
    let (mut found, mut bytes_left) = (Vec::new(), SEARCHED_BYTES);
    for (file, diff) in files.enumerate().filter(|(_, diff)| diff.change.path == *path) {
        let hunks = text::head(&diff.hunks, bytes_left);
        bytes_left -= hunks.len();
        let rows = side(hunks, is_old);
        for (end, row) in rows.iter().enumerate() {
            let score = if comment.pr.is_some() {
                score(&quoted, &rows[..=end])
            } else {
                // Phabricator's hunk continues past the comment's line, so the number decides.
                let has_number =
                    row.number.is_some() && row.number == comment.last_line.or(comment.line);
                (has_number && quoted.iter().any(|it| it.text == row.text)).then_some((1, true))
            };
            let Some((equal, is_unmoved)) = score else { continue };
            let position = Position { file, row: row.at, number: row.number };
            found.push(((equal, is_unmoved, row.is_changed), position));
        }
    }
    let &(best, last) = found.iter().max_by_key(|(score, _)| *score)?;
    found.retain(|(score, position)| *score == best && position.file == last.file);
    (found.len() == 1).then_some(last)
}

/// Compares the quoted hunk with the diff, backwards from their last lines. Returns how many lines
/// are equal, and whether the last has kept its number. A match needs two of three signs: the same
/// number, enough equal lines, and enough letters in them.
fn score(quoted: &[Row<'_>], rows: &[Row<'_>]) -> Option<(usize, bool)> {
    let pairs = quoted.iter().rev().zip(rows.iter().rev()).take(MAX_COMPARED);
    let equal = pairs.take_while(|(a, b)| a.text == b.text).map(|(row, _)| row.text);
    let letters = equal.clone().flat_map(str::chars).filter(|c| c.is_alphanumeric());
    let is_distinctive = letters.take(LEAST_LETTERS).count() == LEAST_LETTERS;
    let (equal, number) = (equal.count(), quoted.last()?.number);
    let is_unmoved = number.is_some() && number == rows.last()?.number;
    let has_full_context = equal >= LINES_COMPARED.min(quoted.len());
    let signs = u8::from(is_unmoved) + u8::from(has_full_context) + u8::from(is_distinctive);
    (equal > 0 && signs >= 2).then_some((equal, is_unmoved))
}

/// The lines of the old or the new side of a diff.
fn side(hunks: &str, is_old: bool) -> Vec<Row<'_>> {
    let row = |(at, (old, new, line))| {
        let (text, is_changed) = match Line::parse(line) {
            Line::Context(text) => (text, false),
            Line::Removed(text) if is_old => (text, true),
            Line::Added(text) if !is_old => (text, true),
            _ => return None,
        };
        Some(Row { at, number: if is_old { old } else { new }, text: text.trim_end(), is_changed })
    };
    diff::numbered_lines(hunks).enumerate().filter_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{PathChange, PathStatus};

    const DIFF: &str = "@@ -10,3 +10,5 @@\n checkBearings();\n-spinOnce(Left);\n+spinTwice(Left);\n\
        +return failure();\n }\n@@ -40,1 +42,2 @@\n oilTheAxle();\n+return failure();";

    fn number(comment: Record, hunk: &str) -> Option<(usize, u32)> {
        let change = PathChange::new(PathStatus::Modified, "cog.cpp");
        let file = FileDiff { change: change.clone(), hunks: DIFF.to_owned() };
        let position = find(&Record { paths: vec![change], ..comment }, hunk, [&file].into_iter())?;
        Some((position.row, position.number?))
    }

    #[test]
    fn a_comment_follows_its_lines_and_not_its_number() {
        for (hunk, expected) in [
            ("@@ -1,1 +1,2 @@\n oilTheAxle();\n+return failure();", Some((8, 43))),
            ("@@ -70,2 +70,1 @@\n checkBearings();\n-spinOnce(Left);", Some((2, 11))),
            ("@@ -10,1 +10,2 @@\n since reworded\n+spinTwice(Left);", Some((3, 11))),
            ("@@ -10,1 +10,2 @@\n checkBearings();\n+spinThrice(Left);", None),
            ("@@ -1,1 +1,2 @@\n sinceRemoved();\n+return failure();", None),
            ("@@ -0,0 +1,1 @@\n+return failure();", None),
            ("", None),
        ] {
            let comment = Record { pr: Some(1), ..Record::default() };
            assert_eq!(number(comment, hunk), expected, "{hunk}");
        }
    }

    #[test]
    fn phabricator_gives_the_number_and_the_lines_around_it() {
        let at = |line| Record { line: Some(line), ..Record::default() };
        let hunk = " checkBearings();\n+spinTwice(Left);\n+return failure();";
        assert_eq!(number(at(11), hunk), Some((3, 11)));
        assert_eq!(number(at(42), hunk), None);
    }
}
