//! Lines up the diffs of two pushes to one file.
//!
//! An anchor is a line of the base file that both diffs show, as context or as a removed line. If
//! the pushes have the same base, anchors are found by line number. After a rebase the numbers
//! differ, and they are found by text.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::net_diff;
use crate::triage::patch::file::{Hunk, Line, Sign};

/// Hunks that share fewer lines share only context, and may do so by chance.
const MIN_OVERLAP: usize = 4;
/// How many distances are tried by which a rebase may have shifted a hunk.
const MAX_SHIFTS: usize = 4;

/// For each of the two pushes, the index in [`Side::rows`] of the same line of the base.
pub(super) type Anchor = [usize; 2];

/// One push's hunks, with all their lines in one list.
pub(super) struct Side<'a> {
    pub hunks: &'a [Hunk],
    pub rows: Vec<Row<'a>>,
    /// Where each hunk's rows start, and where the last one's end.
    pub starts: Vec<usize>,
}

pub(super) struct Row<'a> {
    pub line: &'a Line,
    pub hunk: usize,
    /// How many lines of the base are above this line.
    pub offset: usize,
}

impl<'a> Side<'a> {
    pub fn new(hunks: &'a [Hunk]) -> Self {
        let (mut rows, mut starts) = (Vec::new(), vec![0]);
        for (nth, hunk) in hunks.iter().enumerate() {
            let mut offset = hunk.old_offset;
            for line in &hunk.lines {
                rows.push(Row { line, hunk: nth, offset });
                offset += usize::from(line.is_old());
            }
            starts.push(rows.len());
        }
        Self { hunks, rows, starts }
    }

    pub fn base_rows(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&at| self.rows[at].line.is_old()).collect()
    }

    /// Turns an offset in the base into one in the patched file, given how many hunks are above it.
    pub fn shifted(&self, offset: usize, passed: usize) -> usize {
        let Some(last) = passed.checked_sub(1).map(|last| &self.hunks[last]) else { return offset };
        let new_end = last.new_offset + last.lines.iter().filter(|line| line.is_new()).count();
        (offset + new_end).saturating_sub(last.old_offset + last.old_lines().count())
    }

    fn text(&self, row: usize) -> &'a str {
        &self.rows[row].line.text
    }

    fn rows_by_offset(&self) -> HashMap<usize, usize> {
        self.base_rows().into_iter().map(|at| (self.rows[at].offset, at)).collect()
    }
}

pub(super) fn by_number([first, second]: &[Side<'_>; 2]) -> Vec<Anchor> {
    let rows = second.rows_by_offset();
    let anchor = |at: usize| Some([at, *rows.get(&first.rows[at].offset)?]);
    first.base_rows().into_iter().filter_map(anchor).collect()
}

/// A rebase usually just shifts a hunk, so a single shift is tried for each. Only if none fits are
/// the hunk's lines paired one by one.
pub(super) fn by_text(sides: &[Side<'_>; 2]) -> Vec<Anchor> {
    let (bases, first) = (Bases::new(sides), &sides[0]);
    let (equal_rows, rows) = (bases.equal_rows(), first.base_rows());
    let (mut anchors, mut last_shift, mut equal_rows) = (Vec::<Anchor>::new(), 0, &equal_rows[..]);
    for rows in rows.chunk_by(|&a, &b| first.rows[a].hunk == first.rows[b].hunk) {
        let own_count = equal_rows.partition_point(|it| it[0] <= rows[rows.len() - 1]);
        let (own, later) = equal_rows.split_at(own_count);
        equal_rows = later;
        let passed = anchors.last().map(|last| last[1]);
        let is_ahead = |anchor: &Anchor| Some(anchor[1]) > passed;
        let paired = bases.reliable(own).filter(is_ahead).collect::<Vec<_>>();
        let distinctive = Vec::from_iter(paired.iter().filter(|it| bases.is_distinctive(it)));
        let fit = |shift: isize| {
            let overlap = bases.overlap(rows, shift)?;
            let is_enough = shift == last_shift || overlap.len() >= MIN_OVERLAP.min(rows.len());
            let is_agreed = distinctive.iter().all(|it| bases.shift(it) == shift);
            (is_enough && is_agreed && is_ahead(overlap.first()?)).then_some((shift, overlap))
        };
        let shifts = bases.commonest_shifts(own).into_iter().chain([last_shift]);
        let best = shifts.filter_map(fit).max_by_key(|(_, overlap)| overlap.len());
        let (shift, found) = best.unwrap_or((last_shift, paired));
        last_shift = shift;
        anchors.extend(found);
    }
    anchors
}

/// The lines that two pushes show of their different bases.
struct Bases<'s> {
    sides: &'s [Side<'s>; 2],
    second_by_offset: HashMap<usize, usize>,
    /// How often each push shows a line with this text.
    counts: HashMap<&'s str, [usize; 2]>,
}

impl<'s> Bases<'s> {
    fn new(sides: &'s [Side<'s>; 2]) -> Self {
        let mut counts = HashMap::<_, [usize; 2]>::default();
        for (nth, side) in sides.iter().enumerate() {
            for row in side.base_rows() {
                counts.entry(side.text(row)).or_default()[nth] += 1;
            }
        }
        Self { sides, second_by_offset: sides[1].rows_by_offset(), counts }
    }

    /// The rows that a diff of the two bases finds equal.
    fn equal_rows(&self) -> Vec<Anchor> {
        let rows = self.sides.each_ref().map(Side::base_rows);
        let [old, new] = [0, 1]
            .map(|side| Vec::from_iter(rows[side].iter().map(|&at| self.sides[side].text(at))));
        let same = net_diff::runs(&old, &new).into_iter().filter(|(is_same, ..)| *is_same);
        let pairs = same.flat_map(|(_, old, new)| old.zip(new));
        pairs.map(|(old, new)| [rows[0][old], rows[1][new]]).collect()
    }

    fn is_distinctive(&self, anchor: &Anchor) -> bool {
        let text = self.sides[0].text(anchor[0]);
        self.counts[text] == [1, 1] && text.contains(char::is_alphanumeric)
    }

    /// Drops the matches that may be chance. Two hunks must share two distinctive lines, or both
    /// remove the same one.
    fn reliable(&self, equal_rows: &[Anchor]) -> impl Iterator<Item = Anchor> {
        let weight = |anchor: &Anchor| {
            let is_removed =
                |side: usize| self.sides[side].rows[anchor[side]].line.sign == Sign::Removed;
            1 + usize::from(is_removed(0) && is_removed(1))
        };
        let is_reliable = move |shared: &&[Anchor]| {
            shared.iter().filter(|it| self.is_distinctive(it)).map(weight).sum::<usize>() >= 2
        };
        let hunk = |anchor: &Anchor| self.sides[1].rows[anchor[1]].hunk;
        equal_rows.chunk_by(move |a, b| hunk(a) == hunk(b)).filter(is_reliable).flatten().copied()
    }

    fn shift(&self, anchor: &Anchor) -> isize {
        let [old, new] = [0, 1].map(|side| self.sides[side].rows[anchor[side]].offset);
        new.wrapping_sub(old).cast_signed()
    }

    fn commonest_shifts(&self, equal_rows: &[Anchor]) -> Vec<isize> {
        let mut runs = Vec::from_iter(equal_rows.chunk_by(|a, b| self.shift(a) == self.shift(b)));
        runs.sort_by_key(|run| Reverse(run.len()));
        runs.iter().take(MAX_SHIFTS).map(|run| self.shift(&run[0])).collect()
    }

    /// The anchors for the first push's `rows`, if they moved by `shift`. Returns `None` if the
    /// second push shows other text there.
    fn overlap(&self, rows: &[usize], shift: isize) -> Option<Vec<Anchor>> {
        let [first, second] = self.sides;
        let anchor = |&at: &usize| {
            let offset = first.rows[at].offset.checked_add_signed(shift)?;
            Some([at, *self.second_by_offset.get(&offset)?])
        };
        let anchors = rows.iter().filter_map(anchor);
        anchors.map(|it| (first.text(it[0]) == second.text(it[1])).then_some(it)).collect()
    }
}
