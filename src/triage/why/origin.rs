//! Where a line that a commit added stood before it, if the commit only formatted or moved it.

use crate::record::diff::{self, FileDiff};

/// Fewer letters and digits than this are the same in two places by chance. git's blame asks the
/// same of a move within a file, and twice as much of one between files.
const LEAST_MOVED: usize = 20;

/// A line that a diff adds or removes.
pub(super) struct Edit<'a> {
    /// In the new file for an added line, and in the old one for a removed line.
    pub path: &'a str,
    pub number: u32,
    pub text: &'a str,
    /// The text without white space.
    visible: String,
}

/// The lines that are replaced in one place.
#[derive(Default)]
pub(super) struct Block<'a> {
    pub removed: Vec<Edit<'a>>,
    pub added: Vec<Edit<'a>>,
}

pub(super) fn visible(text: &str) -> String {
    text.split_whitespace().collect()
}

pub(super) fn blocks<'a>(files: impl Iterator<Item = &'a FileDiff>) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    for FileDiff { change, hunks } in files {
        let (old_path, mut block) =
            (change.renamed_from.as_ref().unwrap_or(&change.path), Block::default());
        for (old, new, line) in diff::numbered_lines(hunks) {
            let text = line.get(1..).unwrap_or_default();
            let edit = |path, number| Edit { path, number, text, visible: visible(text) };
            match (old, new) {
                (Some(old), None) => block.removed.push(edit(old_path, old)),
                (None, Some(new)) => block.added.push(edit(&change.path, new)),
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
    pub fn place_of(&self, path: &str, number: u32) -> Option<usize> {
        self.added.iter().position(|edit| edit.number == number && edit.path == path)
    }

    /// The removed line in which the added one at `at` began, if only white space and the wrapping
    /// of comments differ: in the whole block, or in that line.
    pub fn before_formatting(&self, at: usize) -> Option<&Edit<'a>> {
        let bare = |edit: &Edit<'_>| edit.visible.trim_start_matches('/').to_owned();
        let [old, new] =
            [&self.removed, &self.added].map(|side| Vec::from_iter(side.iter().map(bare)));
        if new[at].is_empty() {
            return None;
        }
        if old.concat() != new.concat() {
            let nth =
                self.added[..at].iter().filter(|it| it.visible == self.added[at].visible).count();
            return self.removed.iter().filter(|it| it.visible == self.added[at].visible).nth(nth);
        }
        let (offset, mut end) = (new[..at].iter().map(String::len).sum::<usize>(), 0);
        let holds_it = |line: &String| {
            end += line.len();
            end > offset
        };
        self.removed.get(old.iter().position(holds_it)?)
    }
}

/// The line among `sides` that is the same as `lines[at]` and has the most of its neighbours, with
/// how many letters and digits they share.
pub(super) fn twin<'e, 'a>(
    lines: &[Edit<'_>],
    at: usize,
    sides: impl Iterator<Item = &'e Vec<Edit<'a>>>,
) -> Option<(&'e Edit<'a>, usize)> {
    let is_same = |(ours, theirs): &(&Edit<'_>, &Edit<'_>)| ours.visible == theirs.visible;
    let weight =
        |(edit, _): (&Edit<'_>, _)| edit.visible.chars().filter(|c| c.is_alphanumeric()).count();
    let twins = sides.flat_map(|side| {
        let places = (0..side.len()).filter(|&place| side[place].visible == lines[at].visible);
        places.map(move |place| {
            let above =
                lines[..at].iter().rev().zip(side[..place].iter().rev()).take_while(is_same);
            let below = lines[at..].iter().zip(&side[place..]).take_while(is_same);
            (&side[place], above.chain(below).map(weight).sum())
        })
    });
    twins.min_by_key(|(edit, shared)| (std::cmp::Reverse(*shared), edit.path != lines[at].path))
}

/// The removed line elsewhere in a commit that the added line at `at` in `block` is.
pub(super) fn before_move<'e, 'a>(
    blocks: &'e [Block<'a>],
    block: &Block<'_>,
    at: usize,
) -> Option<&'e Edit<'a>> {
    let (old, shared) = twin(&block.added, at, blocks.iter().map(|block| &block.removed))?;
    let files = if old.path == block.added[at].path { 1 } else { 2 };
    (shared >= files * LEAST_MOVED).then_some(old)
}
