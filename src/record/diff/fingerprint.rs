//! Reduces a patch to hashes of its changed lines, without context and line numbers.
//!
//! As with `git patch-id`, equal patches get equal fingerprints. Since each line has its own hash,
//! a revert shows as the same lines with added and removed swapped, and partial matches can be
//! counted.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::project;
use crate::record::PathChange;
use crate::record::diff::{self, FileDiff, Line};

/// A line with fewer visible characters, such as `} else {`, is in every patch.
const MIN_LINE_LENGTH: u32 = 8;
/// Two patches can have fewer lines than this in common by chance.
pub const TELLING_LINES: usize = 4;
/// A larger patch is treated as one whose diff was not mailed.
const MAX_LINES: usize = 50_000;
/// An odd multiplier that spreads each bit over the higher ones.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// These are sorted, and no two have the same content.
    lines: Vec<ChangedLine>,
    samples: Vec<u64>,
}

/// The top 30 bits are a hash of the path and the line's text. Bit 1 is set for a line in a test,
/// and bit 0 for an added line. It is stored in four bytes, since a hash would take five as a varint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChangedLine(#[serde(with = "postcard::fixint::le")] u32);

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
struct Occurrence {
    line: ChangedLine,
    file: u32,
    position: u32,
}

impl Fingerprint {
    pub const NONE: &Self = &Self { lines: Vec::new(), samples: Vec::new() };

    /// Takes the net effect of some diffs. A line that is only moved or indented does not count.
    pub fn of<'a>(files: impl Iterator<Item = &'a FileDiff> + Clone) -> Self {
        if is_too_large(files.clone().map(|file| &file.change)) {
            return Self::default();
        }
        let (mut occurrences, mut buffer) = (Vec::new(), Vec::new());
        files.for_each(|file| add_changed_lines(file, &mut occurrences, &mut buffer));
        occurrences.sort_unstable_by_key(|it| it.line);
        let net = |same_content: &[Occurrence]| {
            let added = same_content.iter().filter(|it| it.line.is_added()).count();
            match added.cmp(&(same_content.len() - added)) {
                Ordering::Less => same_content.first().copied(),
                Ordering::Equal => None,
                Ordering::Greater => same_content.last().copied(),
            }
        };
        let same_content = occurrences.chunk_by(|a, b| a.line.content() == b.line.content());
        let occurrences: Vec<Occurrence> = same_content.filter_map(net).collect();
        let lines = occurrences.iter().map(|it| it.line).collect();
        Self { lines, samples: samples(occurrences) }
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

    /// Keys for looking up patches that roughly repeat or undo this one. Each key covers two lines,
    /// so that one very common line does not make thousands of patches candidates.
    pub fn samples(&self) -> &[u64] {
        &self.samples
    }

    /// A key for looking up patches that exactly repeat or undo this one.
    pub fn sum(&self) -> u64 {
        self.lines.iter().map(|line| u64::from(line.content())).sum()
    }

    /// Returns the lines that `other` repeats, and the lines that `other` undoes.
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

    /// Whether one patch repeats or undoes enough of the other to be worth a closer look.
    pub fn resembles(&self, other: &Self) -> bool {
        let (same, opposite) = self.compare(other);
        let shared = same.len().max(opposite.len());
        shared >= TELLING_LINES && 3 * shared >= self.lines.len().min(other.lines.len())
    }
}

pub fn is_too_large<'a>(files: impl IntoIterator<Item = &'a PathChange>) -> bool {
    let sizes = files.into_iter().map(|file| file.added as usize + file.removed as usize);
    sizes.sum::<usize>() > MAX_LINES
}

fn add_changed_lines(diff: &FileDiff, occurrences: &mut Vec<Occurrence>, buffer: &mut Vec<u8>) {
    let (file, _) = hash(1, &diff.change.path, buffer);
    let test_bit = u32::from(project::is_test(&diff.change.path)) << 1;
    for (position, line) in (0..).zip(diff::lines(&diff.hunks)) {
        let (text, added_bit) = match line {
            Line::Added(text) => (text, 1),
            Line::Removed(text) => (text, 0),
            Line::Header(_) | Line::Context(_) => continue,
        };
        let (hash, length) = hash(file, text, buffer);
        if length >= MIN_LINE_LENGTH {
            let line = ChangedLine((hash >> 32 ^ hash) as u32 & !3 | test_bit | added_bit);
            occurrences.push(Occurrence { line, file: file as u32, position });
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
        // Pipermail writes ` at ` for `@`, and its copy must hash like an intact one.
        if byte == b'@' {
            visible[length..length + 2].copy_from_slice(b"at");
            length += 2;
        } else {
            // White space is written and then overwritten, since a branch would be mispredicted.
            visible[length] = byte;
            length += usize::from(byte > b' ');
        }
    }
    visible[length..length + 8].fill(0);
    let mix = |hash: u64, word: &[u8; 8]| {
        let product = u128::from(hash ^ u64::from_le_bytes(*word)) * u128::from(HASH_MULTIPLIER);
        (product >> 64) as u64 ^ product as u64
    };
    (visible[..length + 7].as_chunks().0.iter().fold(seed, mix), length as u32)
}

/// Hashes pairs of neighbouring lines, and keeps the few smallest hashes and each file's smallest.
/// As in MinHash, similar patches then likely keep some of the same. `occurrences` is sorted by
/// hash.
fn samples(mut occurrences: Vec<Occurrence>) -> Vec<u64> {
    const SMALLEST_KEPT: usize = 6;
    if occurrences.len() < TELLING_LINES {
        return Vec::new();
    }
    let pair = |lines: &[Occurrence]| {
        let [a, b] = [lines[0], lines[1]].map(|it| u64::from(it.line.content()));
        (a.min(b) << 32 | a.max(b)).wrapping_mul(HASH_MULTIPLIER)
    };
    // These three do not depend on the order of the lines, or on their having neighbours.
    let mut samples =
        vec![pair(&occurrences), pair(&occurrences[1..]), pair(&[occurrences[0], occurrences[2]])];
    occurrences.sort_unstable_by_key(|it| (it.file, it.line.is_added(), it.position));
    let mut all = Vec::with_capacity(occurrences.len());
    for file in occurrences.chunk_by(|a, b| a.file == b.file) {
        let sides = file.chunk_by(|a, b| a.line.is_added() == b.line.is_added());
        let first = all.len();
        all.extend(sides.flat_map(|side| side.windows(2)).map(pair));
        // A file with one line replaced has no neighbours on either side.
        let replaced = || (file.len() == 2).then(|| pair(file));
        samples.extend(all[first..].iter().min().copied().or_else(replaced));
    }
    if all.len() > SMALLEST_KEPT {
        all.select_nth_unstable(SMALLEST_KEPT);
    }
    samples.extend(all.into_iter().take(SMALLEST_KEPT));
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
