//! Finds the line of a diff that an inline comment is about.
//!
//! Its line number will not do alone: later pushes move lines, and a series numbers them anew in
//! each commit. A comment that is not sure to belong at one line is not placed.

use crate::limits::MIB;
use crate::record::Record;
use crate::record::diff::{self, FileDiff, Line};
use crate::text;

/// This many equal lines, up to the one commented on, show a place wherever it has moved to.
const LINES_COMPARED: usize = 3;
/// Up to this many decide between places.
const MOST_COMPARED: usize = 30;
/// Fewer letters and digits are equal by chance.
const LEAST_TELLING: usize = 12;
/// A page shows far fewer lines than are searched.
const SEARCHED_BYTES: usize = MIB;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spot {
    /// Among all files of all commits, and among the lines of that file's diff, from 0.
    pub file: usize,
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

pub(super) fn spot<'a>(
    comment: &Record,
    hunk: &str,
    files: impl Iterator<Item = &'a FileDiff>,
) -> Option<Spot> {
    let path = &comment.paths.first()?.path;
    let is_old = comment.pr.is_some() && matches!(diff::lines(hunk).last()?, Line::Removed(_));
    let wanted = side(hunk, is_old);
    let (mut found, mut room) = (Vec::new(), SEARCHED_BYTES);
    for (file, diff) in files.enumerate().filter(|(_, diff)| diff.change.path == *path) {
        let hunks = text::head(&diff.hunks, room);
        room -= hunks.len();
        let rows = side(hunks, is_old);
        for (end, row) in rows.iter().enumerate() {
            let fit = if comment.pr.is_some() {
                fit(&wanted, &rows[..=end])
            } else {
                // Phabricator's hunk goes on past the line, but it gives the number.
                let is_it =
                    row.number.is_some() && row.number == comment.last_line.or(comment.line);
                (is_it && wanted.iter().any(|it| it.text == row.text)).then_some((1, true))
            };
            let spot = Spot { file, row: row.at, number: row.number };
            found
                .extend(fit.map(|(equal, is_unmoved)| ((equal, is_unmoved, row.is_changed), spot)));
        }
    }
    let &(best, last) = found.iter().max_by_key(|(fit, _)| *fit)?;
    let rivals = found.iter().filter(|(fit, spot)| *fit == best && spot.file == last.file);
    (rivals.count() == 1).then_some(last)
}

/// How many lines agree from the ends of both, and whether the last has kept its number.
fn fit(wanted: &[Row<'_>], rows: &[Row<'_>]) -> Option<(usize, bool)> {
    let pairs = wanted.iter().rev().zip(rows.iter().rev()).take(MOST_COMPARED);
    let equal = pairs.take_while(|(a, b)| a.text == b.text).map(|(row, _)| row.text);
    let letters = equal.clone().flat_map(str::chars).filter(|c| c.is_alphanumeric());
    let is_telling = letters.take(LEAST_TELLING).count() == LEAST_TELLING;
    let (equal, number) = (equal.count(), wanted.last()?.number);
    let is_unmoved = number.is_some() && number == rows.last()?.number;
    let is_whole = equal >= LINES_COMPARED.min(wanted.len());
    let signs = [is_unmoved, is_whole, is_telling].into_iter().filter(|&sign| sign).count();
    (equal > 0 && signs >= 2).then_some((equal, is_unmoved))
}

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
        let spot = spot(&Record { paths: vec![change], ..comment }, hunk, [&file].into_iter())?;
        Some((spot.row, spot.number?))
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
            assert_eq!(
                number(Record { pr: Some(1), ..Record::default() }, hunk),
                expected,
                "{hunk}"
            );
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
