//! Decides which file of one push is which of the other, where their names differ.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::net::{Net, is_same};
use crate::record::rename::file_name;
use crate::triage::patch::file::Sign;

/// Of more files that only one push has, the rest are not held against each other.
const MOST_CANDIDATES: usize = 200;

/// The path that each push gives a file. A push that leaves the file alone has no diff under it.
pub(super) fn pairs<'a>(
    old: &BTreeMap<&'a str, Net>,
    new: &BTreeMap<&'a str, Net>,
) -> Vec<[&'a str; 2]> {
    let only = |own: &BTreeMap<&'a str, Net>, other: &BTreeMap<&str, Net>| {
        let paths = own.keys().filter(|path| !other.contains_key(*path));
        Vec::from_iter(paths.take(MOST_CANDIDATES).map(|&path| (path, edits(&own[path]))))
    };
    let (gone, come) = (only(old, new), only(new, old));
    let mut candidates = Vec::new();
    for (was, old_edits) in &gone {
        for (is, new_edits) in &come {
            let (first, second) = (&old[was], &new[is]);
            let shared = old_edits.intersection(new_edits).count();
            let percent = 200 * shared / (old_edits.len() + new_edits.len()).max(1);
            let score = match (&first.origin, &second.origin) {
                (Some(a), Some(b)) if a == b => 300,
                // Main has renamed the file. Equal edits alone may be those of another file.
                (Some(_), Some(_)) if is_same(&first.base, &second.base) == Some(true) => {
                    101 + percent
                }
                (Some(_), Some(_)) if file_name(was) == file_name(is) => percent,
                (None, None) => percent,
                _ => 0,
            };
            // git too takes half for a rename.
            candidates.extend((score >= 50).then_some((std::cmp::Reverse(score), *was, *is)));
        }
    }
    candidates.sort_unstable();
    let (mut pairs, mut unpaired) =
        (Vec::new(), BTreeSet::from_iter(old.keys().chain(new.keys()).copied()));
    for (_, was, is) in candidates {
        if unpaired.contains(was) && unpaired.remove(is) {
            unpaired.remove(was);
            pairs.push([was, is]);
        }
    }
    pairs.extend(unpaired.into_iter().map(|path| [path; 2]));
    pairs.sort_unstable_by_key(|&[_, is]| is);
    pairs
}

fn edits(net: &Net) -> HashSet<String> {
    let lines = net.hunks.iter().flat_map(|hunk| &hunk.lines);
    lines.filter(|line| line.sign != Sign::Kept).map(|line| line.signed()).collect()
}
