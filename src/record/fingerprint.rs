//! What a patch does, as hashes of its changed lines, free of context and line numbers.

use std::cmp::{Ordering, Reverse};

use serde::{Deserialize, Serialize};

use super::diff::{self, FileDiff, Line};
use super::tree;

/// A line with fewer visible characters, such as `} else {`, is in every patch.
const SHORTEST_LINE: u32 = 8;
/// Fewer lines in common than this are alike by chance.
pub const TELLING_LINES: usize = 4;
/// A larger patch is treated as one whose diff was not mailed.
const MOST_LINES: usize = 50_000;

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
    length: u32,
}

impl Fingerprint {
    pub const NONE: &Self = &Self { lines: Vec::new(), samples: Vec::new() };

    /// The net effect of some diffs. A line that is only moved or indented is not changed.
    pub(super) fn of<'a>(files: impl Iterator<Item = &'a FileDiff> + Clone) -> Self {
        let size = |file: &FileDiff| file.change.added as usize + file.change.removed as usize;
        if files.clone().map(size).sum::<usize>() > MOST_LINES {
            return Self::default();
        }
        let mut seen: Vec<Seen> = files.flat_map(changed_lines).collect();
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

fn changed_lines(diff: &FileDiff) -> impl Iterator<Item = Seen> {
    let (file, _) = hash(0xcbf2_9ce4_8422_2325, &diff.change.path);
    let test_bit = u32::from(tree::is_test(&diff.change.path)) << 1;
    diff::lines(&diff.hunks).filter_map(move |line| {
        let (text, added_bit) = match line {
            Line::Added(text) => (text, 1),
            Line::Removed(text) => (text, 0),
            Line::Header(_) | Line::Context(_) => return None,
        };
        let (hash, length) = hash(file, text);
        let line = ChangedLine((hash >> 32 ^ hash) as u32 & !3 | test_bit | added_bit);
        (length >= SHORTEST_LINE).then_some(Seen { line, file: file as u32, length })
    })
}

/// FNV-1a of the visible characters, and their number. The index keeps these hashes, so they may
/// not depend on a library's version.
fn hash(mut hash: u64, text: &str) -> (u64, u32) {
    let mut length = 0;
    let mut add = |byte: u8| {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        length += 1;
    };
    for byte in text.bytes() {
        match byte {
            // As pipermail writes it, so that its copy agrees with an intact one.
            b'@' => b"at".iter().copied().for_each(&mut add),
            ..=b' ' => {}
            _ => add(byte),
        }
    }
    (hash, length)
}

/// Pairs of the lines that an adjusted patch most likely keeps. `seen` is sorted by hash.
fn samples(mut seen: Vec<Seen>) -> Vec<u64> {
    if seen.len() < TELLING_LINES {
        return Vec::new();
    }
    let mut samples = Vec::new();
    let mut pair_up = |lines: &[Seen], most: usize| {
        let contents = lines.iter().take(most).map(|seen| u64::from(seen.line.content()));
        for (nth, a) in contents.clone().enumerate() {
            samples.extend(contents.clone().take(nth).map(|b| a.min(b) << 32 | a.max(b)));
        }
    };
    pair_up(&seen, 3);
    seen.sort_by_key(|seen| Reverse(seen.length));
    pair_up(&seen, 3);
    seen.sort_by_key(|seen| seen.file);
    seen.chunk_by(|a, b| a.file == b.file).for_each(|file| pair_up(file, 2));
    samples.sort_unstable();
    samples.dedup();
    samples
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{PathChange, PathStatus};

    fn of(path: &str, lines: &str) -> Fingerprint {
        let change = PathChange::new(PathStatus::Modified, path);
        Fingerprint::of([FileDiff::new(change, &format!("@@ -1 +1 @@\n{lines}"))].iter())
    }

    const PATCH: &str = "-spin(Left, 1);\n+spin(Right, 1);\n+call @oil(2);\n+settle(Wheel);";

    #[test]
    fn only_the_changed_text_counts() {
        let restyled = " context();\n+call at oil( 2 );\n+\tsettle(Wheel);\n+}\n-moved(Line);\n\
                        -spin(Left,1);\n+moved(Line);\n+spin(Right, 1);";
        assert_eq!(of("cog.c", restyled), of("cog.c", PATCH));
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
