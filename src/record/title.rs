//! Reads a change's title: whether it is a revert or a reland, its tags, and its `(#12)` numbers.

use regex::regex;

use super::Relation;
use crate::{project, text};

/// What a title says that its change is. The variants are in the order in which they happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    Plain,
    Revert,
    Reland,
}

impl Intent {
    pub fn of(title: &str) -> Self {
        let quotes_a_revert = |rest| quoted(rest).map(Self::of) == Some(Self::Revert);
        match split_intent(title) {
            (Self::Revert, rest) if quotes_a_revert(rest) => Self::Reland,
            (Self::Revert, _) if is_partial_revert(title) => Self::Plain,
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

/// The release branch in `release/22.x: Title`, `22.x: Title` or `[22.x] Title`.
pub fn release_branch(title: &str) -> Option<String> {
    let before_colon = title.split_once(": ").map(|(word, _)| word);
    let is_tagged = title.starts_with('[');
    let mut marks = before_colon.into_iter().chain(tags(title).into_iter().filter(|_| is_tagged));
    marks.find_map(|mark| match mark.split(' ').count() {
        1 if mark.starts_with("release/") => Some(mark.to_owned()),
        1 if mark.starts_with(char::is_alphanumeric) => project::release_named_in(mark),
        2 if is_tagged && !mark.contains(']') => project::release_named_in(mark),
        _ => None,
    })
}

/// Whether a title is that of a pull request to a release branch, by the bot or by hand.
pub fn is_for_release(title: &str) -> bool {
    release_branch(title).is_some() || tags(title).into_iter().any(project::is_release)
}

/// The relation that a verb names, and whether it states a fact wherever it stands. "Reverts" does,
/// but "revert" may be part of "we should revert".
pub(super) fn verb(word: &str) -> Option<(Relation, bool)> {
    if !word.starts_with(['r', 'R', 'b', 'B', 'c', 'C', 'M']) || word.len() > 15 {
        return None;
    }
    Some(match word.to_ascii_lowercase().replace('-', "").as_str() {
        "reverts" | "reversemerging" => (Relation::Reverts, true),
        "revert" | "reverting" | "reverted" => (Relation::Reverts, false),
        "relands" | "reapplies" | "recommits" | "reinstates" | "resubmits" => {
            (Relation::Relands, true)
        }
        "reland" | "relanding" | "reapply" | "reapplying" | "reapplied" | "reapplication"
        | "recommit" | "recommitting" | "recommitted" | "resubmit" => (Relation::Relands, false),
        "backports" => (Relation::Backports, true),
        "backport" | "backporting" | "merge" | "merging" | "cherrypick" => {
            (Relation::Backports, false)
        }
        _ => return None,
    })
}

/// Returns the intent of the verb that a title starts with, after any tags, and the rest of the
/// title.
pub(super) fn split_intent(title: &str) -> (Intent, &str) {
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

/// Matches the first word of `Temporarily revert`. Most other adverbs, as in
/// `Correctly revert loops`, are about what the code does.
fn is_adverb(word: &str) -> bool {
    const ADVERBS: &str = "temporarily temporary speculatively speculative tentatively \
                           provisionally manually fully completely really actually effectively";
    ADVERBS.split(' ').any(|adverb| word.eq_ignore_ascii_case(adverb))
}

pub(super) fn is_partial(word: &str) -> bool {
    const PARTS: &str = "part parts partial partially partly most mostly half some bits portion";
    PARTS.split(' ').any(|part| word.eq_ignore_ascii_case(part))
}

/// Matches `Partially revert X` and `Revert the cog part of X`, after which X is still in the tree.
pub fn is_partial_revert(title: &str) -> bool {
    let own_words = title.split('"').next().unwrap_or_default();
    regex!(
        r"(?i-u)\b(part(ial|ially|ly) revert|revert\w* ([a-z0-9-]+ ){0,2}(parts?|most|half|some|bits|portion) of\b)"
    )
    .is_match(own_words)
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
    let is_address = |tag: &str| regex!(r"(?-u)\w(@| at )[\w-]+\.[\w.-]*[a-zA-Z]{2}").is_match(tag);
    let is_tag = |tag: &&str| !tag.is_empty() && !is_address(tag);
    let mut tags = Vec::new();
    while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        tags.extend(tag.split(',').map(str::trim).filter(is_tag));
        rest = after.trim_start();
    }
    tags
}

/// Whether the title promises no functional change.
pub fn is_nfc(title: &str) -> bool {
    let mut words = title.split(|c: char| !c.is_alphanumeric());
    words.any(|word| word.eq_ignore_ascii_case("nfc") || word == "NFCI")
}
