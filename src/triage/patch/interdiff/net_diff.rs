//! Combines the commits of a push into one diff for each file.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use regex::regex;
use similar::{Algorithm, DiffTag};

use crate::record::PathStatus;
use crate::triage::patch::file::{Content, File, Hunk, Line, Sign};
use crate::triage::patch::model::Series;

/// After this long the diff algorithm stops looking for the shortest diff. The result is still
/// right.
const DIFF_TIME_LIMIT: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct NetDiff {
    pub hunks: Vec<Hunk>,
    /// The path before the push, or `None` for a new file.
    pub origin: Option<String>,
    /// The file's hashes before and after, where the diffs give them.
    pub base: Option<String>,
    pub result: Option<String>,
    /// What the push does to the file besides editing lines, such as `removes it`.
    pub actions: Vec<String>,
    pub is_binary: bool,
    /// The commits' diffs could not be combined, so `hunks` has them one after another.
    pub is_disjoint: bool,
}

/// A part of a file: some lines that no diff shows, or one line that a diff does.
enum Segment {
    Unseen(usize),
    Seen { line: Line, function: String },
}

/// The net diff of each file, by its path after the last commit.
pub(super) fn of(series: &Series) -> BTreeMap<&str, NetDiff> {
    let mut histories = BTreeMap::<&str, Vec<&File>>::new();
    for file in series.files() {
        let mut history = histories.remove(file.old_path()).unwrap_or_default();
        history.push(file);
        histories.entry(&file.change.path).or_default().extend(history);
    }
    let combined = |(path, history): (_, Vec<_>)| Some((path, combine_history(&history)?));
    histories.into_iter().filter_map(combined).collect()
}

/// Returns `None` if the file is added and removed again.
fn combine_history(history: &[&File]) -> Option<NetDiff> {
    let (first, last) = (history.first()?, history.last()?);
    let mut actions = Vec::new();
    match (first.change.status, last.change.status) {
        (PathStatus::Added, PathStatus::Removed) => return None,
        (PathStatus::Added, _) => actions.push("adds it".to_owned()),
        (_, PathStatus::Removed) => actions.push("removes it".to_owned()),
        _ if first.old_path() != last.change.path => {
            actions.push(format!("renames it from {}", first.old_path()));
        }
        _ => {}
    }
    let mode = regex!("(?m)^new (file )?mode ([0-9]+)");
    let mode = history.iter().rev().find_map(|file| mode.captures(&file.head));
    let is_usual = |mode: &regex::Captures<'_>| {
        first.change.status == PathStatus::Added && &mode[2] == "100644"
    };
    actions.extend(mode.filter(|it| !is_usual(it)).map(|it| format!("gives it mode {}", &it[2])));

    let composed = compose(history.iter().map(|file| file.hunks()));
    let side_by_side = || history.iter().flat_map(|file| file.hunks()).cloned().collect();
    let is_binary =
        |file: &&File| matches!(file.content, Content::Encoded(_) | Content::Omitted(_));
    let mut blobs = history.iter().filter_map(|file| file.blobs.as_ref());
    Some(NetDiff {
        origin: (first.change.status != PathStatus::Added).then(|| first.old_path().to_owned()),
        is_disjoint: composed.is_none(),
        hunks: composed.unwrap_or_else(side_by_side),
        base: blobs.clone().next().map(|(old, _)| old.clone()),
        result: blobs.next_back().map(|(_, new)| new.clone()),
        actions,
        is_binary: history.iter().any(is_binary),
    })
}

/// Compares hashes that may be abbreviated differently. Returns `None` if either is unknown.
pub(super) fn is_same(a: &Option<String>, b: &Option<String>) -> Option<bool> {
    a.as_ref().zip(b.as_ref()).map(|(a, b)| a.starts_with(b) || b.starts_with(a))
}

/// Combines consecutive diffs. Returns `None` if a hunk contradicts the lines that earlier ones
/// show.
pub(super) fn compose<'a>(mut diffs: impl Iterator<Item = &'a [Hunk]>) -> Option<Vec<Hunk>> {
    diffs.try_fold(VecDeque::new(), apply).map(hunks)
}

fn apply(mut rest: VecDeque<Segment>, hunks: &[Hunk]) -> Option<VecDeque<Segment>> {
    let (mut done, mut passed) = (VecDeque::new(), 0);
    for hunk in hunks {
        while passed < hunk.old_offset {
            let next = take(&mut rest, &mut done, hunk.old_offset - passed);
            passed += if let Segment::Unseen(lines) = next { lines } else { 1 };
            done.push_back(next);
        }
        (passed == hunk.old_offset).then_some(())?;
        for line in &hunk.lines {
            passed += usize::from(line.is_old());
            let sign = match line.is_old().then(|| take(&mut rest, &mut done, 1)) {
                Some(Segment::Seen { line: seen, .. }) if seen.text != line.text => return None,
                Some(Segment::Seen { line: seen, .. }) if seen.sign == Sign::Added => {
                    if line.sign == Sign::Removed {
                        continue;
                    }
                    Sign::Added
                }
                _ => line.sign,
            };
            let (line, function) = (Line { sign, ..line.clone() }, hunk.function().to_owned());
            done.push_back(Segment::Seen { line, function });
        }
    }
    done.extend(rest);
    Some(done)
}

/// Takes the file's next line, or up to `max_unseen` unseen lines. Removed lines are moved to
/// `done`.
fn take(rest: &mut VecDeque<Segment>, done: &mut VecDeque<Segment>, max_unseen: usize) -> Segment {
    loop {
        match rest.pop_front() {
            Some(gone @ Segment::Seen { line: Line { sign: Sign::Removed, .. }, .. }) => {
                done.push_back(gone);
            }
            Some(Segment::Unseen(lines)) if lines > max_unseen => {
                rest.push_front(Segment::Unseen(lines - max_unseen));
                return Segment::Unseen(max_unseen);
            }
            next => return next.unwrap_or(Segment::Unseen(max_unseen)),
        }
    }
}

fn hunks(segments: VecDeque<Segment>) -> Vec<Hunk> {
    let (mut hunks, mut old, mut new) = (Vec::new(), 0, 0);
    let is_seen = |stretch: &Segment| matches!(stretch, Segment::Seen { .. });
    for run in Vec::from(segments).chunk_by(|a, b| is_seen(a) && is_seen(b)) {
        let side = |is_on_it: fn(&Line) -> bool| {
            Vec::from_iter(run.iter().filter_map(|stretch| match stretch {
                Segment::Seen { line, .. } if is_on_it(line) => Some(&*line.text),
                _ => None,
            }))
        };
        let (before, after) = (side(Line::is_old), side(Line::is_new));
        match &run[0] {
            Segment::Unseen(lines) => (old, new) = (old + lines, new + lines),
            // A later commit may have put back what an earlier one took out.
            Segment::Seen { function, .. } if before != after => {
                hunks.push(Hunk::new(old, new, function, lines(&before, &after)));
            }
            Segment::Seen { .. } => {}
        }
        (old, new) = (old + before.len(), new + after.len());
    }
    hunks
}

/// The runs of lines in `old` and `new`, each with whether the two are equal there.
pub(super) fn runs(old: &[&str], new: &[&str]) -> Vec<(bool, Range<usize>, Range<usize>)> {
    let deadline = Some(Instant::now() + DIFF_TIME_LIMIT);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, deadline);
    let (mut in_old, mut in_new) = (0, 0);
    let run = |operation: &similar::DiffOp| {
        let (tag, old, new) = operation.as_tag_tuple();
        let (old, new) = (in_old..in_old + old.len(), in_new..in_new + new.len());
        (in_old, in_new) = (old.end, new.end);
        (tag == DiffTag::Equal, old, new)
    };
    operations.iter().map(run).collect()
}

/// Each line of a diff, with its index in `new`, or in `old` if it is removed.
pub(super) fn diff(old: &[&str], new: &[&str]) -> Vec<(Sign, usize)> {
    let mut lines = Vec::new();
    for (is_same, old, new) in runs(old, new) {
        lines.extend(old.filter(|_| !is_same).map(|at| (Sign::Removed, at)));
        lines.extend(new.map(|at| (if is_same { Sign::Context } else { Sign::Added }, at)));
    }
    lines
}

pub(super) fn lines(old: &[&str], new: &[&str]) -> Vec<Line> {
    let text = |sign, at: usize| if sign == Sign::Removed { old[at] } else { new[at] };
    let line = |(sign, at)| Line { sign, text: text(sign, at).to_owned() };
    diff(old, new).into_iter().map(line).collect()
}
