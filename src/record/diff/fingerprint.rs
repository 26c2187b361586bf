//! What a patch does, as hashes of its changed lines, free of context and line numbers.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::project;
use crate::record::PathChange;
use crate::record::diff::{self, FileDiff, Line};

/// A line with fewer visible characters, such as `} else {`, is in every patch.
const SHORTEST_LINE: u32 = 8;
/// Fewer lines in common than this are alike by chance.
pub const TELLING_LINES: usize = 4;
/// A larger patch is treated as one whose diff was not mailed.
const MOST_LINES: usize = 50_000;
/// An odd multiplier that spreads each bit over the higher ones.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Sorted, with no two of the same content.
    lines: Vec<ChangedLine>,
    samples: Vec<u64>,
}

/// A hash of a path and a line's text, then a bit for "in a test", then one for "added".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChangedLine(u32);

impl ChangedLine {
    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn is_in_test(self) -> bool {
        self.0 & 2 != 0
    }

    fn is_added(self) -> bool {
        self.0 & 1 != 0
    }

    fn content(self) -> u32 {
        self.0 >> 1
    }
}

#[derive(Clone, Copy)]
struct Seen {
    line: ChangedLine,
    file: u32,
    place: u32,
}

impl Fingerprint {
    pub const NONE: &Self = &Self { lines: Vec::new(), samples: Vec::new() };

    /// The net effect of some diffs. A line that is only moved or indented is not changed.
    pub fn of<'a>(files: impl Iterator<Item = &'a FileDiff> + Clone) -> Self {
        if is_too_large(files.clone().map(|file| &file.change)) {
            return Self::default();
        }
        let (mut seen, mut buffer) = (Vec::new(), Vec::new());
        files.for_each(|file| add_changed_lines(file, &mut seen, &mut buffer));
        seen.sort_unstable_by_key(|seen| seen.line);
        let net = |alike: &[Seen]| {
            let added = alike.iter().filter(|seen| seen.line.is_added()).count();
            match added.cmp(&(alike.len() - added)) {
                Ordering::Less => alike.first().copied(),
                Ordering::Equal => None,
                Ordering::Greater => alike.last().copied(),
            }
        };
        let alike = seen.chunk_by(|a, b| a.line.content() == b.line.content());
        let seen: Vec<Seen> = alike.filter_map(net).collect();
        Self { lines: seen.iter().map(|seen| seen.line).collect(), samples: samples(seen) }
    }

    pub fn lines(&self) -> &[ChangedLine] {
        &self.lines
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn has(&self, line: ChangedLine) -> bool {
        self.lines.binary_search(&line).is_ok()
    }

    pub fn is_telling(&self) -> bool {
        self.lines.len() >= TELLING_LINES
    }

    /// Values that its twins and its inverses share, even inexact ones. Each stands for two lines,
    /// so a line that thousands of patches have brings none of them together.
    pub fn samples(&self) -> &[u64] {
        &self.samples
    }

    /// A value that only its exact twins and inverses share.
    pub fn sum(&self) -> u64 {
        self.lines.iter().map(|line| u64::from(line.content())).sum()
    }

    /// Its lines that `other` has too, and those of which `other` has the inverse.
    pub fn compare(&self, other: &Self) -> (Vec<ChangedLine>, Vec<ChangedLine>) {
        let is_shorter = self.lines.len() <= other.lines.len();
        let (short, long) = if is_shorter { (self, other) } else { (other, self) };
        let (mut same, mut opposite) = (Vec::new(), Vec::new());
        for &line in &short.lines {
            match long.lines.binary_search_by_key(&line.content(), |line| line.content()) {
                Ok(at) if long.lines[at] == line => same.push(line),
                Ok(_) => opposite.push(if is_shorter { line } else { line.inverse() }),
                Err(_) => {}
            }
        }
        (same, opposite)
    }

    /// Whether one repeats or undoes enough of the other for a closer look.
    pub fn resembles(&self, other: &Self) -> bool {
        let (same, opposite) = self.compare(other);
        let shared = same.len().max(opposite.len());
        shared >= TELLING_LINES && 3 * shared >= self.lines.len().min(other.lines.len())
    }
}

pub fn is_too_large<'a>(files: impl IntoIterator<Item = &'a PathChange>) -> bool {
    let sizes = files.into_iter().map(|file| file.added as usize + file.removed as usize);
    sizes.sum::<usize>() > MOST_LINES
}

fn add_changed_lines(diff: &FileDiff, seen: &mut Vec<Seen>, buffer: &mut Vec<u8>) {
    let (file, _) = hash(1, &diff.change.path, buffer);
    let test_bit = u32::from(project::is_test(&diff.change.path)) << 1;
    for (place, line) in (0..).zip(diff::lines(&diff.hunks)) {
        let (text, added_bit) = match line {
            Line::Added(text) => (text, 1),
            Line::Removed(text) => (text, 0),
            Line::Header(_) | Line::Context(_) => continue,
        };
        let (hash, length) = hash(file, text, buffer);
        if length >= SHORTEST_LINE {
            let line = ChangedLine((hash >> 32 ^ hash) as u32 & !3 | test_bit | added_bit);
            seen.push(Seen { line, file: file as u32, place });
        }
    }
}

/// A hash of the visible characters, and their number. The index keeps these hashes, so they may
/// not depend on a library's version.
fn hash(seed: u64, text: &str, visible: &mut Vec<u8>) -> (u64, u32) {
    let text = text.as_bytes().trim_ascii_start();
    if visible.len() < 2 * text.len() + 8 {
        visible.resize(2 * text.len() + 8, 0);
    }
    let mut length = 0;
    for &byte in text {
        // As pipermail writes it, so that its copy agrees with an intact one.
        if byte == b'@' {
            visible[length..length + 2].copy_from_slice(b"at");
            length += 2;
        } else {
            // Spaces are overwritten, since a branch on them would be mispredicted.
            visible[length] = byte;
            length += usize::from(byte > b' ');
        }
    }
    visible[length..length + 8].fill(0);
    let mix = |hash: u64, word: &[u8; 8]| {
        let product = u128::from(hash ^ u64::from_le_bytes(*word)) * u128::from(SCATTER);
        (product >> 64) as u64 ^ product as u64
    };
    (visible[..length + 7].as_chunks().0.iter().fold(seed, mix), length as u32)
}

/// Pairs of neighbouring lines, chosen by their hashes so that like patches choose alike: the least
/// few, and the least of each file. `seen` is sorted by hash.
fn samples(mut seen: Vec<Seen>) -> Vec<u64> {
    const LEAST: usize = 6;
    if seen.len() < TELLING_LINES {
        return Vec::new();
    }
    let pair = |lines: &[Seen]| {
        let [a, b] = [lines[0], lines[1]].map(|seen| u64::from(seen.line.content()));
        (a.min(b) << 32 | a.max(b)).wrapping_mul(SCATTER)
    };
    // These do not depend on the order of the lines, or on their having neighbours.
    let mut samples = vec![pair(&seen), pair(&seen[1..]), pair(&[seen[0], seen[2]])];
    seen.sort_unstable_by_key(|seen| (seen.file, seen.line.is_added(), seen.place));
    let mut all = Vec::with_capacity(seen.len());
    for file in seen.chunk_by(|a, b| a.file == b.file) {
        let sides = file.chunk_by(|a, b| a.line.is_added() == b.line.is_added());
        let first = all.len();
        all.extend(sides.flat_map(|side| side.windows(2)).map(pair));
        // A file with one line replaced has no neighbours on either side.
        let replaced = || (file.len() == 2).then(|| pair(file));
        samples.extend(all[first..].iter().min().copied().or_else(replaced));
    }
    if all.len() > LEAST {
        all.select_nth_unstable(LEAST);
    }
    samples.extend(all.into_iter().take(LEAST));
    samples.sort_unstable();
    samples.dedup();
    samples
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::PathStatus;

    fn of(path: &str, lines: &str) -> Fingerprint {
        let change = PathChange::new(PathStatus::Modified, path);
        Fingerprint::of([FileDiff::new(change, &format!("@@ -1 +1 @@\n{lines}"))].iter())
    }

    const PATCH: &str = "-spin(Left, 1);\n+spin(Right, 1);\n+call @oil(2);\n+settle(Wheel);";

    #[test]
    fn only_the_changed_text_counts() {
        let restyled = " context();\n+call at oil( 2 );\n+\tsettle(Wheel);\n+}\n-moved(Line);\n\
                        -spin(Left,1);\n+moved(Line);\n+spin(Right, 1);";
        assert_eq!(of("cog.c", restyled).lines(), of("cog.c", PATCH).lines());
        assert!(!of("rim.c", PATCH).resembles(&of("cog.c", PATCH)));
    }

    #[test]
    fn an_inverse_has_the_same_samples() {
        let inverse = "+spin(Left, 1);\n-spin(Right, 1);\n-call @oil(2);\n-settle(Wheel);";
        let (patch, inverse) = (of("cog.c", PATCH), of("cog.c", inverse));
        assert_eq!((patch.samples(), patch.sum()), (inverse.samples(), inverse.sum()));
        assert_eq!(patch.compare(&inverse), (Vec::new(), patch.lines().to_vec()));
    }

    #[test]
    fn a_patch_with_a_quarter_of_its_lines_replaced_shares_a_sample() {
        let patch = |first: u32| {
            let lines = (first..first + 20).map(|nth| format!("+spinWheel({nth});\n"));
            of("cog.c", &String::from_iter(lines))
        };
        for first in (0..5000).step_by(25) {
            let (a, b) = (patch(first), patch(first + 5));
            assert!(a.samples().iter().any(|sample| b.samples().contains(sample)), "{first}");
        }
    }

    #[test]
    fn one_shared_line_gives_no_shared_sample() {
        let with_boilerplate = |name: &str| {
            let own: String = (0..3).map(|nth| format!("+{name}Wheel({nth});\n")).collect();
            of("cog.c", &format!("{own}+// The very long line that every patch has."))
        };
        let (a, b) = (with_boilerplate("spin"), with_boilerplate("stop"));
        assert!(!a.samples().is_empty());
        assert!(a.samples().iter().all(|sample| !b.samples().contains(sample)));
    }
}
