//! Compares what two pushes do to one file.
//!
//! Hunks that share an anchor (see `anchors.rs`) form a region. For each region, the text after the
//! first push is compared with the text after the second. If the first push turns `a` into `b`, and
//! the second turns `a` into `c`, the result is `-b +c`.

use std::ops::Range;

use foldhash::HashMap;

use super::anchors::{self, Anchor, Side};
use super::net_diff;
use crate::triage::patch::file::{Hunk, Line, Sign};

const CONTEXT: usize = 3;

#[derive(Default)]
pub(super) struct Comparison {
    pub hunks: Vec<Hunk>,
    pub notes: Vec<String>,
}

/// The hunks of each push that cover one part of the file, and the anchors that join them.
struct Region {
    hunks: [Range<usize>; 2],
    anchors: Vec<Anchor>,
}

/// The text of a region after each push. A new line is marked `true` if a rebase brought it.
#[derive(Default)]
struct Results<'a> {
    old: Vec<&'a str>,
    new: Vec<(&'a str, bool)>,
    /// The rebase changed lines that the first push replaces.
    has_conflict: bool,
}

pub(super) fn compare(first: &[Hunk], second: &[Hunk], is_rebased: bool) -> Comparison {
    let sides = [Side::new(first), Side::new(second)];
    let anchors = if is_rebased { anchors::by_text(&sides) } else { anchors::by_number(&sides) };
    let (mut regions, mut hunks) = (regions(&sides, anchors), Vec::new());
    let mut notes = if is_rebased { drop_moved_edits(&sides, &mut regions) } else { Vec::new() };
    for region in regions {
        let results = region.results(&sides, is_rebased);
        let [old, new] = [0, 1].map(|side| region.offset(&sides, side));
        if results.has_conflict {
            let note = "the rebase changed lines that the earlier push replaces";
            notes.push(format!("near line {}, {note}", new + 1));
        }
        if let Some([old_name, new_name]) = region.other_functions(&sides).filter(|_| is_rebased) {
            let note = "it moved, or the rebase changed that";
            notes.push(format!("near line {}, `{old_name}` is now `{new_name}`: {note}", new + 1));
        }
        let first_hunk = |side: usize| sides[side].hunks[region.hunks[side].clone()].first();
        let named = first_hunk(1).or(first_hunk(0));
        hunks.extend(cut(old, new, named.map_or("", Hunk::function), &results.diff()));
    }
    Comparison { hunks, notes }
}

/// Groups the hunks into regions, from top to bottom. A hunk with no anchor is a region of its own.
fn regions(sides: &[Side<'_>; 2], anchors: Vec<Anchor>) -> Vec<Region> {
    let ends = sides.each_ref().map(|side| side.hunks.len());
    // A new file has no base.
    if sides.iter().all(|side| side.base_rows().is_empty() && side.hunks.len() == 1) {
        return vec![Region { hunks: [0..1, 0..1], anchors }];
    }
    let hunks = |anchor: &Anchor| [0, 1].map(|side| sides[side].rows[anchor[side]].hunk);
    let shares_a_hunk =
        |a: &Anchor, b: &Anchor| hunks(a)[0] == hunks(b)[0] || hunks(a)[1] == hunks(b)[1];
    let between = |from: [usize; 2], to: [usize; 2]| [from[0]..to[0], from[1]..to[1]];
    let (mut regions, mut next) = (Vec::new(), [0, 0]);
    for shared in anchors.chunk_by(shares_a_hunk).map(Some).chain([None]) {
        let start = shared.map_or(ends, |anchors| hunks(&anchors[0]));
        while let Some(side) = (0..2)
            .filter(|&side| next[side] < start[side])
            .min_by_key(|&side| sides[side].hunks[next[side]].old_offset)
        {
            let from = next;
            next[side] += 1;
            regions.push(Region { hunks: between(from, next), anchors: Vec::new() });
        }
        if let Some(anchors @ [.., last]) = shared {
            next = hunks(last).map(|hunk| hunk + 1);
            regions.push(Region { hunks: between(start, next), anchors: anchors.into() });
        }
    }
    regions
}

/// Drops the pairs of hunks that make the same edit in different context, and returns a note on
/// each.
fn drop_moved_edits(sides: &[Side<'_>; 2], regions: &mut Vec<Region>) -> Vec<String> {
    let edits_of_unpaired_hunk = |region: &Region, side: usize| {
        let hunk = sides[side].hunks.get(region.hunks[side].start)?;
        let edits = hunk.lines.iter().filter(|line| line.sign != Sign::Context);
        region.hunks[1 - side].is_empty().then(|| (Vec::from_iter(edits.map(Line::signed)), hunk))
    };
    let mut earlier = HashMap::<_, Vec<usize>>::default();
    for (nth, region) in regions.iter().enumerate().rev() {
        if let Some((edits, _)) = edits_of_unpaired_hunk(region, 0) {
            earlier.entry(edits).or_default().push(nth);
        }
    }
    let (mut notes, mut is_dropped) = (Vec::new(), vec![false; regions.len()]);
    for (nth, region) in regions.iter().enumerate() {
        if let Some((edits, hunk)) = edits_of_unpaired_hunk(region, 1)
            && let Some(same_edit) = earlier.get_mut(&edits).and_then(Vec::pop)
        {
            (is_dropped[nth], is_dropped[same_edit]) = (true, true);
            let note =
                "the same edit stands among other lines: it moved, or the rebase changed them";
            notes.push(format!("near line {}, {note}", hunk.new_offset + 1));
        }
    }
    let mut is_dropped = is_dropped.into_iter();
    regions.retain(|_| is_dropped.next() == Some(false));
    notes
}

impl Region {
    fn rows(&self, sides: &[Side<'_>; 2], side: usize) -> Range<usize> {
        sides[side].starts[self.hunks[side].start]..sides[side].starts[self.hunks[side].end]
    }

    /// The functions in the two hunk headers, if they differ though the hunks start at the same
    /// line.
    fn other_functions<'a>(&self, sides: &[Side<'a>; 2]) -> Option<[&'a str; 2]> {
        let anchor = self.anchors.first()?;
        let starts_there = |side: usize| anchor[side] == self.rows(sides, side).start;
        let [old_name, new_name] =
            [0, 1].map(|side| sides[side].hunks[self.hunks[side].start].function());
        (starts_there(0) && starts_there(1) && old_name != new_name).then_some([old_name, new_name])
    }

    /// How many lines are above the region after one push.
    fn offset(&self, sides: &[Side<'_>; 2], side: usize) -> usize {
        let first = |side: usize| sides[side].hunks[self.hunks[side].clone()].first();
        let above_anchor = |side: usize| {
            let anchor = self.anchors.first().map_or(0, |it| sides[side].rows[it[side]].offset);
            anchor.saturating_sub(first(side).map_or(0, |hunk| hunk.old_offset))
        };
        let Some(own) = first(side) else {
            let offset = first(1 - side).map_or(0, |other| other.old_offset);
            return sides[side].shifted(offset, self.hunks[side].start);
        };
        own.new_offset.saturating_sub(above_anchor(1 - side).saturating_sub(above_anchor(side)))
    }

    fn results<'a>(&self, sides: &[Side<'a>; 2], is_rebased: bool) -> Results<'a> {
        let (rows, mut results) = ([0, 1].map(|side| self.rows(sides, side)), Results::default());
        let mut from = [rows[0].start, rows[1].start];
        for (nth, anchor) in self.anchors.iter().map(Some).chain([None]).enumerate() {
            let to = anchor.copied().unwrap_or([rows[0].end, rows[1].end]);
            let [old, new] = [0, 1].map(|side| {
                Vec::from_iter(sides[side].rows[from[side]..to[side]].iter().map(|row| row.line))
            });
            let is_in_one_hunk =
                |it: usize| sides[it].rows[from[it] - 1].hunk == sides[it].rows[to[it]].hunk;
            let is_enclosed = nth > 0 && anchor.is_some() && (0..2).all(is_in_one_hunk);
            let both_see_base = [&old, &new].iter().all(|lines| lines.iter().any(|it| it.is_old()));
            if is_rebased && (is_enclosed || both_see_base) {
                results.add_rebased(&old, &new, is_enclosed);
            } else {
                results.add(&old, &new);
            }
            if anchor.is_some() {
                let [old, new] = [0, 1].map(|side| sides[side].rows[to[side]].line);
                results.old.extend(old.is_new().then_some(&*old.text));
                results.new.extend(new.is_new().then_some((&*new.text, false)));
                from = to.map(|at| at + 1);
            }
        }
        results
    }
}

fn texts<'a>(lines: &[&'a Line], is_wanted: fn(&Line) -> bool) -> Vec<&'a str> {
    lines.iter().filter(|line| is_wanted(line)).map(|line| &*line.text).collect()
}

impl<'a> Results<'a> {
    /// Adds the lines between two anchors. A base line that only one push shows is unchanged by the
    /// other.
    fn add(&mut self, old: &[&'a Line], new: &[&'a Line]) {
        self.old.extend([texts(old, Line::is_new), texts(new, Line::is_old)].concat());
        let left = [texts(old, Line::is_old), texts(new, Line::is_new)].concat();
        self.new.extend(left.into_iter().map(|text| (text, false)));
    }

    /// Like [`Self::add`], where a rebase made the bases differ. That difference is not the
    /// author's.
    fn add_rebased(&mut self, old: &[&'a Line], new: &[&'a Line], is_enclosed: bool) {
        let [removed_first, removed_second] =
            [old, new].map(|lines| texts(lines, |line| line.sign == Sign::Removed));
        self.old.extend(texts(old, |line| line.sign == Sign::Added));
        match (removed_first.is_empty(), removed_second.is_empty()) {
            (false, false) => self.has_conflict = true,
            (true, _) => self.old.extend(removed_second),
            // Between two anchors the second push shows every line, so its base lacks these.
            (false, true) if is_enclosed => self.has_conflict = true,
            (false, true) => self.new.extend(removed_first.into_iter().map(|text| (text, false))),
        }
        let left = new.iter().filter(|line| line.is_new());
        self.new.extend(left.map(|line| (&*line.text, line.sign == Sign::Context)));
    }

    fn diff(&self) -> Vec<Line> {
        let new = Vec::from_iter(self.new.iter().map(|&(text, _)| text));
        let line = |(sign, at): (Sign, usize)| match sign {
            Sign::Removed => Line { sign, text: self.old[at].to_owned() },
            _ if self.new[at].1 => Line { sign: Sign::Context, text: new[at].to_owned() },
            _ => Line { sign, text: new[at].to_owned() },
        };
        net_diff::diff(&self.old, &new).into_iter().map(line).collect()
    }
}

/// Cuts the changed `lines`, with some context, into hunks. `old` and `new` are their offsets.
pub(super) fn cut(mut old: usize, mut new: usize, function: &str, lines: &[Line]) -> Vec<Hunk> {
    let changed = Vec::from_iter((0..lines.len()).filter(|&at| lines[at].sign != Sign::Context));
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
