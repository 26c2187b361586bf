//! What can be read from a title: its intent, its tags and its numbers.

use super::claim::{Relation, verb};
use crate::text;

/// What a title announces. The order is that of a change's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    Plain,
    Revert,
    Reland,
}

impl Intent {
    pub fn of(title: &str) -> Self {
        match announcement(title) {
            (Self::Revert, rest)
                if quoted(rest).is_some_and(|inner| Self::of(inner) == Self::Revert) =>
            {
                Self::Reland
            }
            (Self::Plain, _) if title.to_ascii_lowercase().contains("(reland)") => Self::Reland,
            (intent, _) => intent,
        }
    }
}

/// Splits `Title (#1) (#2)` into `Title (#1)` and 2.
pub fn split_number(title: &str) -> Option<(&str, u32)> {
    let (rest, number) = title.strip_suffix(')')?.rsplit_once("(#")?;
    Some((rest.trim_end(), text::number(number)?))
}

/// A title without the numbers that GitHub appended.
pub fn bare(mut title: &str) -> &str {
    while let Some((rest, _)) = split_number(title) {
        title = rest;
    }
    title
}

/// The release branch in `release/22.x: Title`.
pub fn release_branch(title: &str) -> Option<&str> {
    title
        .split_once(": ")
        .map(|(branch, _)| branch)
        .filter(|branch| branch.starts_with("release/") && !branch.contains(' '))
}

/// The verb that a title starts with, after any tags, and what follows it.
pub(super) fn announcement(title: &str) -> (Intent, &str) {
    let mut rest = title;
    loop {
        let end =
            if rest.starts_with('[') { rest.find(']').map(|at| at + 1) } else { rest.find(' ') };
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        match verb(word.trim_matches(['[', ']', ':'])) {
            Some((Relation::Reverts, _)) => return (Intent::Revert, after.trim_start()),
            Some((Relation::Relands, _)) => return (Intent::Reland, after.trim_start()),
            _ if word.ends_with([']', ':']) || is_adverb(word) => rest = after.trim_start(),
            _ => return (Intent::Plain, title),
        }
    }
}

/// As in `Temporarily revert`. What is reverted only partially stays in the tree.
fn is_adverb(word: &str) -> bool {
    word.ends_with("ly") && !is_partial(word)
}

pub(super) fn is_partial(word: &str) -> bool {
    text::strip_prefix_any_case(word, "part")
        .is_some_and(|rest| matches!(rest, "ial" | "ially" | "ly"))
}

pub(super) fn quoted(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('"')?;
    Some(inner.rfind('"').map_or(inner, |end| &inner[..end]))
}

/// The bracketed tags of a title, as in `[mlir][linalg] Fold` or `Revert "[SLP] Sort"`.
pub fn tags(title: &str) -> Vec<&str> {
    let start = title.find('[').unwrap_or(title.len());
    let leads_in = start == 0 || title[..start].trim_end().ends_with(['"', ':']);
    let mut rest = if leads_in { &title[start..] } else { "" };
    let mut tags = Vec::new();
    while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        tags.extend(tag.split(',').map(str::trim).filter(|tag| !tag.is_empty()));
        rest = after.trim_start();
    }
    tags
}

/// Whether the title promises no functional change.
pub fn is_nfc(title: &str) -> bool {
    title
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| word.eq_ignore_ascii_case("nfc") || word == "NFCI")
}
