//! What all the commits of a push do to each file, taken together.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use regex::regex;
use similar::{Algorithm, DiffTag};

use crate::record::PathStatus;
use crate::triage::patch::file::{Content, File, Hunk, Line, Sign};
use crate::triage::patch::model::Series;

/// After this long, a diff is finished coarsely. It is still right.
const PATIENCE: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Net {
    pub hunks: Vec<Hunk>,
    /// Its path before the push. None for a new file.
    pub origin: Option<String>,
    /// The file's hashes before and after, where the diffs give them.
    pub base: Option<String>,
    pub result: Option<String>,
    /// What it does apart from lines: `removes it`, and so on.
    pub actions: Vec<String>,
    pub is_binary: bool,
    /// Its commits do not follow from one another, so `hunks` has theirs side by side.
    pub is_disjoint: bool,
}

/// A stretch of a file, of which diffs show only some lines.
enum Stretch {
    Unseen(usize),
    Seen { line: Line, function: String },
}

/// By the path that each file has at the end.
pub(super) fn of(series: &Series) -> BTreeMap<&str, Net> {
    let mut histories = BTreeMap::<&str, Vec<&File>>::new();
    for file in series.files() {
        let mut history = histories.remove(file.old_path()).unwrap_or_default();
        history.push(file);
        histories.entry(&file.change.path).or_default().extend(history);
    }
    histories.into_iter().filter_map(|(path, history)| Some((path, net(&history)?))).collect()
}

/// None if the file is added and removed again.
fn net(history: &[&File]) -> Option<Net> {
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
    let mut blobs = history.iter().filter_map(|file| file.blobs.as_ref());
    Some(Net {
        origin: (first.change.status != PathStatus::Added).then(|| first.old_path().to_owned()),
        is_disjoint: composed.is_none(),
        hunks: composed.unwrap_or_else(side_by_side),
        base: blobs.clone().next().map(|(old, _)| old.clone()),
        result: blobs.next_back().map(|(_, new)| new.clone()),
        actions,
        is_binary: (history.iter())
            .any(|file| matches!(file.content, Content::Encoded(_) | Content::Omitted(_))),
    })
}

/// None if either hash is unknown. git shortens them to different lengths.
pub(super) fn is_same(a: &Option<String>, b: &Option<String>) -> Option<bool> {
    a.as_ref().zip(b.as_ref()).map(|(a, b)| a.starts_with(b) || b.starts_with(a))
}

/// One diff for several in a row. None if a hunk disagrees with what earlier ones showed.
pub(super) fn compose<'a>(mut diffs: impl Iterator<Item = &'a [Hunk]>) -> Option<Vec<Hunk>> {
    diffs.try_fold(VecDeque::new(), apply).map(hunks)
}

fn apply(mut rest: VecDeque<Stretch>, hunks: &[Hunk]) -> Option<VecDeque<Stretch>> {
    let (mut done, mut passed) = (VecDeque::new(), 0);
    for hunk in hunks {
        while passed < hunk.old_offset {
            let next = take(&mut rest, &mut done, hunk.old_offset - passed);
            passed += if let Stretch::Unseen(lines) = next { lines } else { 1 };
            done.push_back(next);
        }
        (passed == hunk.old_offset).then_some(())?;
        for line in &hunk.lines {
            passed += usize::from(line.is_old());
            let sign = match line.is_old().then(|| take(&mut rest, &mut done, 1)) {
                Some(Stretch::Seen { line: seen, .. }) if seen.text != line.text => return None,
                Some(Stretch::Seen { line: Line { sign: Sign::Added, .. }, .. }) => match line.sign
                {
                    Sign::Removed => continue,
                    _ => Sign::Added,
                },
                _ => line.sign,
            };
            let (line, function) = (Line { sign, ..line.clone() }, hunk.function().to_owned());
            done.push_back(Stretch::Seen { line, function });
        }
    }
    done.extend(rest);
    Some(done)
}

/// The next line of the file as it now is, or up to `most` that are unseen.
fn take(rest: &mut VecDeque<Stretch>, done: &mut VecDeque<Stretch>, most: usize) -> Stretch {
    loop {
        match rest.pop_front() {
            Some(gone @ Stretch::Seen { line: Line { sign: Sign::Removed, .. }, .. }) => {
                done.push_back(gone);
            }
            Some(Stretch::Unseen(lines)) if lines > most => {
                rest.push_front(Stretch::Unseen(lines - most));
                return Stretch::Unseen(most);
            }
            next => return next.unwrap_or(Stretch::Unseen(most)),
        }
    }
}

fn hunks(stretches: VecDeque<Stretch>) -> Vec<Hunk> {
    let (mut hunks, mut old, mut new) = (Vec::new(), 0, 0);
    let is_seen = |stretch: &Stretch| matches!(stretch, Stretch::Seen { .. });
    for run in Vec::from(stretches).chunk_by(|a, b| is_seen(a) && is_seen(b)) {
        let side = |is_on_it: fn(&Line) -> bool| {
            Vec::from_iter(run.iter().filter_map(|stretch| match stretch {
                Stretch::Seen { line, .. } if is_on_it(line) => Some(&*line.text),
                _ => None,
            }))
        };
        let (before, after) = (side(Line::is_old), side(Line::is_new));
        match &run[0] {
            Stretch::Unseen(lines) => (old, new) = (old + lines, new + lines),
            // A later commit may have put back what an earlier one took out.
            Stretch::Seen { function, .. } if before != after => {
                hunks.push(Hunk::new(old, new, function, lines(&before, &after)));
            }
            Stretch::Seen { .. } => {}
        }
        (old, new) = (old + before.len(), new + after.len());
    }
    hunks
}

/// The runs in which `old` and `new` agree, and those in which they do not.
pub(super) fn runs(old: &[&str], new: &[&str]) -> Vec<(bool, Range<usize>, Range<usize>)> {
    let deadline = Some(Instant::now() + PATIENCE);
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

/// Each line of a diff, with its place in `new`, or in `old` if it is removed.
pub(super) fn diff(old: &[&str], new: &[&str]) -> Vec<(Sign, usize)> {
    let mut lines = Vec::new();
    for (is_same, old, new) in runs(old, new) {
        lines.extend(old.filter(|_| !is_same).map(|at| (Sign::Removed, at)));
        lines.extend(new.map(|at| (if is_same { Sign::Kept } else { Sign::Added }, at)));
    }
    lines
}

pub(super) fn lines(old: &[&str], new: &[&str]) -> Vec<Line> {
    let line = |(sign, at): (Sign, usize)| Line {
        sign,
        text: if sign == Sign::Removed { old[at] } else { new[at] }.to_owned(),
    };
    diff(old, new).into_iter().map(line).collect()
}
