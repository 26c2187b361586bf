//! Compares what two pushes do to one file.
//!
//! The lines of the base that both diffs show are anchors, and hunks that share one are a place.
//! For each place, the text that the first push leaves is compared with what the second leaves.

use std::ops::Range;

use foldhash::HashMap;

use super::net;
use crate::triage::patch::file::{Hunk, Line, Sign};

const CONTEXT: usize = 3;

#[derive(Default)]
pub(super) struct Comparison {
    pub hunks: Vec<Hunk>,
    pub notes: Vec<String>,
}

/// One push's hunks, and all their lines in a row.
struct Side<'a> {
    hunks: &'a [Hunk],
    rows: Vec<Row<'a>>,
    /// Where each hunk's rows start, and where the last one's end.
    starts: Vec<usize>,
}

struct Row<'a> {
    line: &'a Line,
    hunk: usize,
    /// How many lines of the base stand above it.
    offset: usize,
}

/// Some hunks of each push, and the rows of each that are one line of the base.
struct Place {
    hunks: [Range<usize>; 2],
    anchors: Vec<[usize; 2]>,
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
    let anchors = if is_rebased { anchors_by_text(&sides) } else { anchors_by_number(&sides) };
    let (mut places, mut comparison) = (places(&sides, anchors), Comparison::default());
    if is_rebased {
        comparison.notes = drop_resituated(&sides, &mut places);
    }
    for place in places {
        let images = place.images(&sides, is_rebased);
        let [old, new] = [0, 1].map(|side| place.offset(&sides, side));
        if images.is_contested {
            let note = "the rebase changed lines that both pushes replace";
            comparison.notes.push(format!("near line {}, {note}", new + 1));
        }
        let named = [1, 0]
            .into_iter()
            .find_map(|side| sides[side].hunks[place.hunks[side].clone()].first());
        comparison.hunks.extend(cut(old, new, named.map_or("", Hunk::function), &images.diff()));
    }
    comparison
}

impl<'a> Side<'a> {
    fn new(hunks: &'a [Hunk]) -> Self {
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

    fn base_rows(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&at| self.rows[at].line.is_old()).collect()
    }

    /// Where a line of the base stands in the result, if `passed` hunks are above it.
    fn shifted(&self, offset: usize, passed: usize) -> usize {
        let Some(last) = passed.checked_sub(1).map(|last| &self.hunks[last]) else { return offset };
        let new_end = last.new_offset + last.lines.iter().filter(|line| line.is_new()).count();
        (offset + new_end).saturating_sub(last.old_offset + last.old_lines().count())
    }
}

fn anchors_by_number([first, second]: &[Side<'_>; 2]) -> Vec<[usize; 2]> {
    let rows = second.base_rows().into_iter().map(|at| (second.rows[at].offset, at));
    let rows = HashMap::from_iter(rows);
    let anchor = |at: usize| Some([at, *rows.get(&first.rows[at].offset)?]);
    first.base_rows().into_iter().filter_map(anchor).collect()
}

fn anchors_by_text(sides: &[Side<'_>; 2]) -> Vec<[usize; 2]> {
    let rows = sides.each_ref().map(Side::base_rows);
    let [old, new] = [0, 1]
        .map(|side| Vec::from_iter(rows[side].iter().map(|&at| &*sides[side].rows[at].line.text)));
    let same = net::runs(&old, &new).into_iter().filter(|(is_same, ..)| *is_same);
    let pairs = same.flat_map(|(_, old, new)| old.zip(new));
    let all = Vec::from_iter(pairs.map(|(old, new)| [rows[0][old], rows[1][new]]));
    let hunks = |anchor: &[usize; 2]| [0, 1].map(|side| sides[side].rows[anchor[side]].hunk);
    // Any two hunks may share a brace or a blank line.
    let says_something =
        |anchor: &[usize; 2]| sides[0].rows[anchor[0]].line.text.contains(char::is_alphanumeric);
    let shared = all.chunk_by(|a, b| hunks(a) == hunks(b));
    shared.filter(|anchors| anchors.iter().any(says_something)).flatten().copied().collect()
}

/// In the order of the file. A hunk with no anchor is a place of its own.
fn places(sides: &[Side<'_>; 2], anchors: Vec<[usize; 2]>) -> Vec<Place> {
    let ends = sides.each_ref().map(|side| side.hunks.len());
    // A new file has no base.
    if sides.iter().all(|side| side.base_rows().is_empty() && side.hunks.len() == 1) {
        return vec![Place { hunks: [0..1, 0..1], anchors }];
    }
    let hunks = |anchor: &[usize; 2]| [0, 1].map(|side| sides[side].rows[anchor[side]].hunk);
    let shares_a_hunk =
        |a: &[usize; 2], b: &[usize; 2]| hunks(a)[0] == hunks(b)[0] || hunks(a)[1] == hunks(b)[1];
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
        lone(place, 0)
            .into_iter()
            .for_each(|(edits, _)| earlier.entry(edits).or_default().push(nth));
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
            (false, true) if is_enclosed => {}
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
