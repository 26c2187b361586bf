//! How far one patch repeats or undoes another.

use foldhash::HashSet;

use super::event::Event;
use crate::project;
use crate::record::PathChange;
use crate::record::fingerprint::{ChangedLine, Fingerprint, TELLING_LINES};
use crate::text;

/// The lines of a new patch that stand in one relation to an earlier one.
pub(super) struct Overlap {
    pub lines: Vec<ChangedLine>,
    /// Their share of the new patch.
    pub ours: f32,
    /// Their share of the earlier one.
    pub theirs: f32,
    of: usize,
}

pub(super) struct Likeness {
    pub repeated: Overlap,
    pub undone: Overlap,
}

impl Likeness {
    pub fn of(new: &Fingerprint, earlier: &Fingerprint) -> Self {
        let (same, opposite) = new.compare(earlier);
        let overlap = |lines: Vec<ChangedLine>| Overlap {
            ours: share(lines.len(), new.lines().len()),
            theirs: share(lines.len(), earlier.lines().len()),
            of: earlier.lines().len(),
            lines,
        };
        Self { repeated: overlap(same), undone: overlap(opposite) }
    }

    pub fn is_exact(&self) -> bool {
        self.repeated.both() == 1.0 || self.undone.both() == 1.0
    }
}

impl Overlap {
    pub fn both(&self) -> f32 {
        self.ours.min(self.theirs)
    }

    pub fn is_telling(&self) -> bool {
        self.lines.len() >= TELLING_LINES
    }

    /// Whether at least half of its lines are not yet `explained` by another link.
    pub fn is_news(&self, explained: &HashSet<ChangedLine>) -> bool {
        2 * self.lines.iter().filter(|line| !explained.contains(line)).count() >= self.lines.len()
    }

    /// As in `12 of the 14 changed lines of r1234 are undone`.
    pub fn evidence(&self, of: &str, verb: &str) -> String {
        let [some, all] = [self.lines.len(), self.of].map(text::grouped);
        format!("{some} of the {all} changed lines of {of} are {verb}")
    }
}

/// The share of a patch's lines that are `covered`: of all, or of those outside tests if that is
/// more, since a revert may leave the tests in. It is none if only its tests are.
pub(super) fn coverage(print: &Fingerprint, covered: impl Fn(ChangedLine) -> bool) -> f32 {
    let among = |with_tests: bool| {
        let lines = print.lines().iter().filter(|line| with_tests || !line.is_in_test());
        (lines.clone().filter(|&&line| covered(line)).count(), lines.count())
    };
    match [among(true), among(false)] {
        [_, (0, 1..)] => 0.0,
        [(some, all), (some_code, code)] => share(some, all).max(share(some_code, code)),
    }
}

fn share(part: usize, whole: usize) -> f32 {
    part as f32 / whole.max(1) as f32
}

/// A patch's files.
pub(super) struct Files<'a> {
    paths: HashSet<&'a str>,
    /// These outlast a move to another directory.
    names: HashSet<&'a str>,
}

impl<'a> Files<'a> {
    pub fn of(event: &Event<'a>) -> Self {
        let paths = event.paths.iter().map(|path| &*path.path).collect();
        Self { paths, names: event.paths.iter().flat_map(names).collect() }
    }

    /// Whether `other` has one of them, or the files of either are not known.
    pub fn may_meet(&self, other: &Event<'_>) -> bool {
        self.names.is_empty()
            || other.paths.is_empty()
            || other.paths.iter().any(|path| self.has(path))
    }

    /// Without that, no line of one can be found in the other.
    pub fn share_a_path(&self, other: &Event<'_>) -> bool {
        other.paths.iter().any(|path| self.paths.contains(&*path.path))
    }

    /// Whether they include all that `other` changes outside tests.
    pub fn cover_code_of(&self, other: &Event<'_>) -> bool {
        other.paths.iter().all(|path| project::is_test(&path.path) || self.has(path))
    }

    fn has(&self, path: &PathChange) -> bool {
        names(path).any(|name| self.names.contains(name))
    }
}

fn names(path: &PathChange) -> impl Iterator<Item = &str> {
    [&path.path].into_iter().chain(&path.renamed_from).filter_map(|path| path.rsplit('/').next())
}
