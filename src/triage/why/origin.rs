//! Finds where an added line was before a commit, if the commit only reformatted or moved it.

use std::cmp::Reverse;

use crate::record::diff::{self, FileDiff};

/// A move needs this many matching letters and digits, because fewer match by chance. `git blame`
/// asks the same of a move within a file, and twice as much of a move between files.
const MIN_MOVED_CHARS: usize = 20;

pub(super) struct ChangedLine<'a> {
    /// An added line has the new file's path and number, and a removed line has the old file's.
    pub path: &'a str,
    pub number: u32,
    pub text: &'a str,
    stripped: String,
}

/// A run of changed lines with no context line between them.
#[derive(Default)]
pub(super) struct Block<'a> {
    pub removed: Vec<ChangedLine<'a>>,
    pub added: Vec<ChangedLine<'a>>,
}

/// `text` without any white space.
pub(super) fn stripped(text: &str) -> String {
    text.split_whitespace().collect()
}

pub(super) fn blocks<'a>(files: impl Iterator<Item = &'a FileDiff>) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    for FileDiff { change, hunks } in files {
        let old_path = change.renamed_from.as_ref().unwrap_or(&change.path);
        let mut block = Block::default();
        for (old, new, line) in diff::numbered_lines(hunks) {
            let text = line.get(1..).unwrap_or_default();
            let changed =
                |path, number| ChangedLine { path, number, text, stripped: stripped(text) };
            match (old, new) {
                (Some(old), None) => block.removed.push(changed(old_path, old)),
                (None, Some(new)) => block.added.push(changed(&change.path, new)),
                _ if line.starts_with('\\') => {}
                _ => blocks.push(std::mem::take(&mut block)),
            }
        }
        blocks.push(block);
    }
    blocks.retain(|block| !block.removed.is_empty() || !block.added.is_empty());
    blocks
}

impl<'a> Block<'a> {
    pub fn index_of_added(&self, path: &str, number: u32) -> Option<usize> {
        self.added.iter().position(|line| line.number == number && line.path == path)
    }

    /// The removed line in which the added line at `index` began, if only white space and the
    /// wrapping of comments changed, either in the whole block or in that line.
    pub fn before_formatting(&self, index: usize) -> Option<&ChangedLine<'a>> {
        let uncommented = |line: &ChangedLine<'_>| line.stripped.trim_start_matches('/').to_owned();
        let [old, new] =
            [&self.removed, &self.added].map(|side| Vec::from_iter(side.iter().map(uncommented)));
        if new[index].is_empty() {
            return None;
        }
        if old.concat() != new.concat() {
            let is_same = |line: &&ChangedLine<'_>| line.stripped == self.added[index].stripped;
            let nth = self.added[..index].iter().filter(is_same).count();
            return self.removed.iter().filter(is_same).nth(nth);
        }
        let (offset, mut end) = (new[..index].iter().map(String::len).sum::<usize>(), 0);
        let contains_offset = |line: &String| {
            end += line.len();
            end > offset
        };
        self.removed.get(old.iter().position(contains_offset)?)
    }
}

/// The line in `sides` that equals `lines[index]` and has the longest run of equal lines around it.
/// Also returns how many letters and digits that run has.
pub(super) fn best_match<'e, 'a>(
    lines: &[ChangedLine<'_>],
    index: usize,
    sides: impl Iterator<Item = &'e Vec<ChangedLine<'a>>>,
) -> Option<(&'e ChangedLine<'a>, usize)> {
    let is_same =
        |(ours, theirs): &(&ChangedLine<'_>, &ChangedLine<'_>)| ours.stripped == theirs.stripped;
    let weight = |(line, _): (&ChangedLine<'_>, _)| {
        line.stripped.chars().filter(|c| c.is_alphanumeric()).count()
    };
    let matches = sides.flat_map(|side| {
        let others = (0..side.len()).filter(|&other| side[other].stripped == lines[index].stripped);
        others.map(move |other| {
            let above = lines[..index].iter().rev().zip(side[..other].iter().rev());
            let below = lines[index..].iter().zip(&side[other..]);
            let run = above.take_while(is_same).chain(below.take_while(is_same));
            (&side[other], run.map(weight).sum())
        })
    });
    matches.min_by_key(|(line, shared)| (Reverse(*shared), line.path != lines[index].path))
}

/// The removed line that the commit moved to become the added line at `index` in `block`.
pub(super) fn before_move<'e, 'a>(
    blocks: &'e [Block<'a>],
    block: &Block<'_>,
    index: usize,
) -> Option<&'e ChangedLine<'a>> {
    let (old, shared) = best_match(&block.added, index, blocks.iter().map(|block| &block.removed))?;
    let files = if old.path == block.added[index].path { 1 } else { 2 };
    (shared >= files * MIN_MOVED_CHARS).then_some(old)
}
