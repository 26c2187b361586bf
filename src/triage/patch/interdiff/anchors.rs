//! Finds the lines of the base that the diffs of two pushes both show.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::net;
use crate::triage::patch::file::{Hunk, Line, Sign};

/// Hunks that share fewer lines share only context, and may do so by chance.
const LEAST_OVERLAP: usize = 4;
/// How many of the ways in which a hunk may have been shifted are tried.
const MOST_SHIFTS: usize = 4;

/// The row of each side that shows one line of the base.
pub(super) type Anchor = [usize; 2];

/// One push's hunks, and all their lines in a row.
pub(super) struct Side<'a> {
    pub hunks: &'a [Hunk],
    pub rows: Vec<Row<'a>>,
    /// Where each hunk's rows start, and where the last one's end.
    pub starts: Vec<usize>,
}

pub(super) struct Row<'a> {
    pub line: &'a Line,
    pub hunk: usize,
    /// How many lines of the base stand above it.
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

    /// Where a line of the base stands in the result, if `passed` hunks are above it.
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

/// A rebase mostly just shifts a hunk's lines. Only where no shift fits are they paired one by one.
pub(super) fn by_text(sides: &[Side<'_>; 2]) -> Vec<Anchor> {
    let (bases, first) = (Bases::new(sides), &sides[0]);
    let (alike, rows) = (bases.alike(), first.base_rows());
    let (mut anchors, mut last_shift, mut alike) = (Vec::<Anchor>::new(), 0, &alike[..]);
    for rows in rows.chunk_by(|&a, &b| first.rows[a].hunk == first.rows[b].hunk) {
        let own;
        (own, alike) = alike.split_at(alike.partition_point(|it| it[0] <= rows[rows.len() - 1]));
        let passed = anchors.last().map(|last| last[1]);
        let is_ahead = |anchor: &Anchor| Some(anchor[1]) > passed;
        let paired = bases.convincing(own).filter(is_ahead).collect::<Vec<_>>();
        let distinctive = Vec::from_iter(paired.iter().filter(|it| bases.is_distinctive(it)));
        let fit = |shift: isize| {
            let overlap = bases.overlap(rows, shift)?;
            let is_enough = shift == last_shift || overlap.len() >= LEAST_OVERLAP.min(rows.len());
            let is_agreed = distinctive.iter().all(|it| bases.shift(it) == shift);
            (is_enough && is_agreed && is_ahead(overlap.first()?)).then_some((shift, overlap))
        };
        let shifts = bases.commonest_shifts(own).into_iter().chain([last_shift]);
        match shifts.filter_map(fit).max_by_key(|(_, overlap)| overlap.len()) {
            Some((shift, overlap)) => {
                last_shift = shift;
                anchors.extend(overlap);
            }
            None => anchors.extend(paired),
        }
    }
    anchors
}

/// What two pushes show of their bases, which differ.
struct Bases<'s> {
    sides: &'s [Side<'s>; 2],
    second_by_offset: HashMap<usize, usize>,
    /// How often each side shows a text.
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

    /// The rows that a diff of the two pairs.
    fn alike(&self) -> Vec<Anchor> {
        let rows = self.sides.each_ref().map(Side::base_rows);
        let [old, new] = [0, 1]
            .map(|side| Vec::from_iter(rows[side].iter().map(|&at| self.sides[side].text(at))));
        let same = net::runs(&old, &new).into_iter().filter(|(is_same, ..)| *is_same);
        let pairs = same.flat_map(|(_, old, new)| old.zip(new));
        pairs.map(|(old, new)| [rows[0][old], rows[1][new]]).collect()
    }

    fn is_distinctive(&self, anchor: &Anchor) -> bool {
        let text = self.sides[0].text(anchor[0]);
        self.counts[text] == [1, 1] && text.contains(char::is_alphanumeric)
    }

    /// Any two hunks may share a line, even one with words. Two lines, or one that both remove, tell.
    fn convincing(&self, alike: &[Anchor]) -> impl Iterator<Item = Anchor> {
        let weight = |anchor: &Anchor| {
            let is_removed =
                |side: usize| self.sides[side].rows[anchor[side]].line.sign == Sign::Removed;
            1 + usize::from(is_removed(0) && is_removed(1))
        };
        let tells = move |shared: &&[Anchor]| {
            shared.iter().filter(|it| self.is_distinctive(it)).map(weight).sum::<usize>() >= 2
        };
        let hunk = |anchor: &Anchor| self.sides[1].rows[anchor[1]].hunk;
        alike.chunk_by(move |a, b| hunk(a) == hunk(b)).filter(tells).flatten().copied()
    }

    fn shift(&self, anchor: &Anchor) -> isize {
        let [old, new] = [0, 1].map(|side| self.sides[side].rows[anchor[side]].offset);
        new.wrapping_sub(old).cast_signed()
    }

    fn commonest_shifts(&self, alike: &[Anchor]) -> Vec<isize> {
        let mut runs = Vec::from_iter(alike.chunk_by(|a, b| self.shift(a) == self.shift(b)));
        runs.sort_by_key(|run| Reverse(run.len()));
        runs.iter().take(MOST_SHIFTS).map(|run| self.shift(&run[0])).collect()
    }

    /// Where the second side shows the first's `rows`, if they are shifted so. None if it disagrees.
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
