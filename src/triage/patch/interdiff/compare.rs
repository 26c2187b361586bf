//! Compares what two pushes do to one file.
//!
//! The lines of the base that both diffs show are anchors, and hunks that share one are a place.
//! For each place, the text that the first push leaves is compared with what the second leaves.

use std::ops::Range;

use foldhash::HashMap;

use super::anchors::{self, Anchor, Side};
use super::net;
use crate::triage::patch::file::{Hunk, Line, Sign};

const CONTEXT: usize = 3;

#[derive(Default)]
pub(super) struct Comparison {
    pub hunks: Vec<Hunk>,
    pub notes: Vec<String>,
}

/// Some hunks of each push, and the rows of each that are one line of the base.
struct Place {
    hunks: [Range<usize>; 2],
    anchors: Vec<Anchor>,
}

/// The text that each push leaves at a place. A line is `true` if a rebase brought it.
#[derive(Default)]
struct Images<'a> {
    old: Vec<&'a str>,
    new: Vec<(&'a str, bool)>,
    is_contested: bool,
}

pub(super) fn compare(first: &[Hunk], second: &[Hunk], is_rebased: bool) -> Comparison {
    let sides = [Side::new(first), Side::new(second)];
    let anchors = if is_rebased { anchors::by_text(&sides) } else { anchors::by_number(&sides) };
    let (mut places, mut comparison) = (places(&sides, anchors), Comparison::default());
    if is_rebased {
        comparison.notes = drop_resituated(&sides, &mut places);
    }
    for place in places {
        let images = place.images(&sides, is_rebased);
        let [old, new] = [0, 1].map(|side| place.offset(&sides, side));
        if images.is_contested {
            let note = "the rebase changed lines that the earlier push replaces";
            comparison.notes.push(format!("near line {}, {note}", new + 1));
        }
        if let Some([was, is]) = place.other_functions(&sides).filter(|_| is_rebased) {
            let note = "it moved, or the rebase changed that";
            comparison.notes.push(format!("near line {}, `{was}` is now `{is}`: {note}", new + 1));
        }
        let named = [1, 0]
            .into_iter()
            .find_map(|side| sides[side].hunks[place.hunks[side].clone()].first());
        comparison.hunks.extend(cut(old, new, named.map_or("", Hunk::function), &images.diff()));
    }
    comparison
}

/// In the order of the file. A hunk with no anchor is a place of its own.
fn places(sides: &[Side<'_>; 2], anchors: Vec<Anchor>) -> Vec<Place> {
    let ends = sides.each_ref().map(|side| side.hunks.len());
    // A new file has no base.
    if sides.iter().all(|side| side.base_rows().is_empty() && side.hunks.len() == 1) {
        return vec![Place { hunks: [0..1, 0..1], anchors }];
    }
    let hunks = |anchor: &Anchor| [0, 1].map(|side| sides[side].rows[anchor[side]].hunk);
    let shares_a_hunk =
        |a: &Anchor, b: &Anchor| hunks(a)[0] == hunks(b)[0] || hunks(a)[1] == hunks(b)[1];
    let (mut places, mut next) = (Vec::new(), [0, 0]);
    for shared in anchors.chunk_by(shares_a_hunk).map(Some).chain([None]) {
        let start = shared.map_or(ends, |anchors| hunks(&anchors[0]));
        while let Some(side) = (0..2)
            .filter(|&side| next[side] < start[side])
            .min_by_key(|&side| sides[side].hunks[next[side]].old_offset)
        {
            let from = next;
            next[side] += 1;
            places.push(Place { hunks: [0, 1].map(|it| from[it]..next[it]), anchors: Vec::new() });
        }
        if let Some(anchors @ [.., last]) = shared {
            next = hunks(last).map(|hunk| hunk + 1);
            places.push(Place {
                hunks: [0, 1].map(|it| start[it]..next[it]),
                anchors: anchors.into(),
            });
        }
    }
    places
}

/// Takes out the pairs of hunks that make the same edit among different lines, and names them.
fn drop_resituated(sides: &[Side<'_>; 2], places: &mut Vec<Place>) -> Vec<String> {
    let lone = |place: &Place, side: usize| {
        let hunk = sides[side].hunks.get(place.hunks[side].start)?;
        let edits = hunk.lines.iter().filter(|line| line.sign != Sign::Kept);
        place.hunks[1 - side].is_empty().then(|| (Vec::from_iter(edits.map(Line::signed)), hunk))
    };
    let mut earlier = HashMap::<_, Vec<usize>>::default();
    for (nth, place) in places.iter().enumerate().rev() {
        if let Some((edits, _)) = lone(place, 0) {
            earlier.entry(edits).or_default().push(nth);
        }
    }
    let (mut notes, mut is_dropped) = (Vec::new(), vec![false; places.len()]);
    for (nth, place) in places.iter().enumerate() {
        if let Some((edits, hunk)) = lone(place, 1)
            && let Some(twin) = earlier.get_mut(&edits).and_then(Vec::pop)
        {
            (is_dropped[nth], is_dropped[twin]) = (true, true);
            let note =
                "the same edit stands among other lines: it moved, or the rebase changed them";
            notes.push(format!("near line {}, {note}", hunk.new_offset + 1));
        }
    }
    let mut is_dropped = is_dropped.into_iter();
    places.retain(|_| is_dropped.next() == Some(false));
    notes
}

impl Place {
    fn rows(&self, sides: &[Side<'_>; 2], side: usize) -> Range<usize> {
        sides[side].starts[self.hunks[side].start]..sides[side].starts[self.hunks[side].end]
    }

    /// What git names above each push's first hunk, if those start alike and are named otherwise.
    fn other_functions<'a>(&self, sides: &[Side<'a>; 2]) -> Option<[&'a str; 2]> {
        let anchor = self.anchors.first()?;
        let starts_there = |side: usize| anchor[side] == self.rows(sides, side).start;
        let [was, is] = [0, 1].map(|side| sides[side].hunks[self.hunks[side].start].function());
        (starts_there(0) && starts_there(1) && was != is).then_some([was, is])
    }

    /// How many lines stand above it in what one push leaves.
    fn offset(&self, sides: &[Side<'_>; 2], side: usize) -> usize {
        let first = |side: usize| sides[side].hunks[self.hunks[side].clone()].first();
        let above_anchor = |side: usize| {
            let anchor = self.anchors.first().map_or(0, |it| sides[side].rows[it[side]].offset);
            anchor.saturating_sub(first(side).map_or(0, |hunk| hunk.old_offset))
        };
        match (first(side), first(1 - side)) {
            (Some(own), _) => own
                .new_offset
                .saturating_sub(above_anchor(1 - side).saturating_sub(above_anchor(side))),
            (None, other) => {
                sides[side].shifted(other.map_or(0, |it| it.old_offset), self.hunks[side].start)
            }
        }
    }

    fn images<'a>(&self, sides: &[Side<'a>; 2], is_rebased: bool) -> Images<'a> {
        let (rows, mut images) = ([0, 1].map(|side| self.rows(sides, side)), Images::default());
        let mut from = [rows[0].start, rows[1].start];
        for (nth, anchor) in self.anchors.iter().map(Some).chain([None]).enumerate() {
            let to = anchor.copied().unwrap_or([rows[0].end, rows[1].end]);
            let [old, new] = [0, 1].map(|side| {
                Vec::from_iter(sides[side].rows[from[side]..to[side]].iter().map(|row| row.line))
            });
            let is_enclosed = nth > 0
                && anchor.is_some()
                && (0..2)
                    .all(|it| sides[it].rows[from[it] - 1].hunk == sides[it].rows[to[it]].hunk);
            let both_see_base = [&old, &new].iter().all(|lines| lines.iter().any(|it| it.is_old()));
            if is_rebased && (is_enclosed || both_see_base) {
                images.add_rebased(&old, &new, is_enclosed);
            } else {
                images.add(&old, &new);
            }
            if anchor.is_some() {
                let [old, new] = [0, 1].map(|side| sides[side].rows[to[side]].line);
                images.old.extend(old.is_new().then_some(&*old.text));
                images.new.extend(new.is_new().then_some((&*new.text, false)));
                from = to.map(|at| at + 1);
            }
        }
        images
    }
}

fn texts<'a>(lines: &[&'a Line], is_wanted: fn(&Line) -> bool) -> Vec<&'a str> {
    lines.iter().filter(|line| is_wanted(line)).map(|line| &*line.text).collect()
}

impl<'a> Images<'a> {
    /// Lines of the base that only one push shows are left as they are by the other.
    fn add(&mut self, old: &[&'a Line], new: &[&'a Line]) {
        self.old.extend([texts(old, Line::is_new), texts(new, Line::is_old)].concat());
        let left = [texts(old, Line::is_old), texts(new, Line::is_new)].concat();
        self.new.extend(left.into_iter().map(|text| (text, false)));
    }

    /// Here the two bases differ, and that is the rebase's doing.
    fn add_rebased(&mut self, old: &[&'a Line], new: &[&'a Line], is_enclosed: bool) {
        let [removed_first, removed_second] =
            [old, new].map(|lines| texts(lines, |line| line.sign == Sign::Removed));
        self.old.extend(texts(old, |line| line.sign == Sign::Added));
        match (removed_first.is_empty(), removed_second.is_empty()) {
            (false, false) => self.is_contested = true,
            (true, _) => self.old.extend(removed_second),
            // Between two anchors, it is the new base that lacks them.
            (false, true) if is_enclosed => self.is_contested = true,
            (false, true) => self.new.extend(removed_first.into_iter().map(|text| (text, false))),
        }
        let left = new.iter().filter(|line| line.is_new());
        self.new.extend(left.map(|line| (&*line.text, line.sign == Sign::Kept)));
    }

    fn diff(&self) -> Vec<Line> {
        let new = Vec::from_iter(self.new.iter().map(|&(text, _)| text));
        let line = |(sign, at): (Sign, usize)| match sign {
            Sign::Removed => Line { sign, text: self.old[at].to_owned() },
            _ if self.new[at].1 => Line { sign: Sign::Kept, text: new[at].to_owned() },
            _ => Line { sign, text: new[at].to_owned() },
        };
        net::diff(&self.old, &new).into_iter().map(line).collect()
    }
}

/// The hunks that show what is changed among `lines`.
pub(super) fn cut(mut old: usize, mut new: usize, function: &str, lines: &[Line]) -> Vec<Hunk> {
    let changed = Vec::from_iter((0..lines.len()).filter(|&at| lines[at].sign != Sign::Kept));
    let (mut hunks, mut passed) = (Vec::new(), 0);
    for near in changed.chunk_by(|a, b| b - a <= 2 * CONTEXT + 1) {
        let start = near[0].saturating_sub(CONTEXT);
        let end = lines.len().min(near[near.len() - 1] + 1 + CONTEXT);
        let above = &lines[std::mem::replace(&mut passed, start)..start];
        old += above.iter().filter(|line| line.is_old()).count();
        new += above.iter().filter(|line| line.is_new()).count();
        // Further down, another declaration may have begun.
        let function = if start <= 2 * CONTEXT { function } else { "" };
        hunks.push(Hunk::new(old, new, function, lines[start..end].to_vec()));
    }
    hunks
}
