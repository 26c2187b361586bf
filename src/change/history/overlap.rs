//! Measures how much of an earlier diff a new one repeats or undoes.

use foldhash::HashSet;

use super::event::Event;
use crate::record::PathChange;
use crate::record::fingerprint::{ChangedLine, Fingerprint, TELLING_LINES};
use crate::{project, text};

/// The changed lines of a new diff that repeat an earlier diff, or else those that undo it.
pub struct Overlap {
    pub lines: Vec<ChangedLine>,
    /// The share of the new diff that these lines make up, from 0 to 1, and of the earlier diff.
    pub of_new: f32,
    pub of_earlier: f32,
    earlier_length: usize,
}

impl Overlap {
    pub fn repeated_and_undone(new: &Fingerprint, earlier: &Fingerprint) -> [Self; 2] {
        <[_; 2]>::from(new.compare(earlier)).map(|lines| Self {
            of_new: share(lines.len(), new.lines().len()),
            of_earlier: share(lines.len(), earlier.lines().len()),
            earlier_length: earlier.lines().len(),
            lines,
        })
    }

    pub fn of_both(&self) -> f32 {
        self.of_new.min(self.of_earlier)
    }

    pub fn is_exact(&self) -> bool {
        self.of_both() == 1.0
    }

    /// Whether there are too many lines for a match by chance.
    pub fn is_significant(&self) -> bool {
        self.lines.len() >= TELLING_LINES
    }

    /// Whether at least half of the lines are not yet `explained` by another effect.
    pub fn is_mostly_outside(&self, explained: &HashSet<ChangedLine>) -> bool {
        2 * self.lines.iter().filter(|line| !explained.contains(line)).count() >= self.lines.len()
    }

    /// As in `12 of the 14 changed lines of r1234 are undone`.
    pub fn evidence(&self, earlier: &str, verb: &str) -> String {
        let [some, all] = [self.lines.len(), self.earlier_length].map(text::grouped);
        format!("{some} of the {all} changed lines of {earlier} are {verb}")
    }
}

/// The share of a diff's lines that match. A revert may leave the tests in, so the share outside
/// tests is used if it is greater. If the diff has code and only its tests match, the share is 0.
pub fn matching_share(diff: &Fingerprint, matches: impl Fn(ChangedLine) -> bool) -> f32 {
    let count = |with_tests: bool| {
        let lines = diff.lines().iter().filter(|line| with_tests || !line.is_in_test());
        (lines.clone().filter(|&&line| matches(line)).count(), lines.count())
    };
    match [count(true), count(false)] {
        [_, (0, 1..)] => 0.0,
        [(some, all), (some_code, code)] => share(some, all).max(share(some_code, code)),
    }
}

fn share(count: usize, total: usize) -> f32 {
    count as f32 / total.max(1) as f32
}

/// The files of a new diff, to compare with those of earlier events.
pub struct Files<'a> {
    paths: HashSet<&'a str>,
    /// The names without their directories, which still match after a file has moved.
    names: HashSet<&'a str>,
}

impl<'a> Files<'a> {
    pub fn of(event: &Event<'a>) -> Self {
        let paths = event.paths.iter().map(|path| &*path.path).collect();
        Self { paths, names: event.paths.iter().flat_map(file_names).collect() }
    }

    /// Whether the files of both diffs are known, and no file name occurs in both.
    pub fn are_unrelated_to(&self, other: &Event<'_>) -> bool {
        let are_known = !self.names.is_empty() && !other.paths.is_empty();
        are_known && !other.paths.iter().any(|path| self.has_name_of(path))
    }

    /// A line's hash includes its path, so diffs that share no path cannot be compared by lines.
    pub fn share_a_path(&self, other: &Event<'_>) -> bool {
        other.paths.iter().any(|path| self.paths.contains(&*path.path))
    }

    /// Whether these files include all that `other` changes outside tests.
    pub fn cover_code_of(&self, other: &Event<'_>) -> bool {
        other.paths.iter().all(|path| project::is_test(&path.path) || self.has_name_of(path))
    }

    fn has_name_of(&self, path: &PathChange) -> bool {
        file_names(path).any(|name| self.names.contains(name))
    }
}

fn file_names(path: &PathChange) -> impl Iterator<Item = &str> {
    [&path.path].into_iter().chain(&path.renamed_from).map(|path| text::file_name(path))
}
