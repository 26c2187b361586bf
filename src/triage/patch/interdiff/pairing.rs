//! Matches the files of two pushes, including files that have a different path in each.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::net_diff::{NetDiff, is_same};
use crate::text::file_name;
use crate::triage::patch::file::Sign;

/// Every pair of unmatched files is compared, so only this many of each push are considered.
const MAX_CANDIDATES: usize = 200;

/// Each file's path in the old and the new push. A file that only one push touches has it twice.
pub(super) fn pairs<'a>(
    old: &BTreeMap<&'a str, NetDiff>,
    new: &BTreeMap<&'a str, NetDiff>,
) -> Vec<[&'a str; 2]> {
    let only = |own: &BTreeMap<&'a str, NetDiff>, other: &BTreeMap<&str, NetDiff>| {
        let paths = own.keys().filter(|path| !other.contains_key(*path));
        Vec::from_iter(paths.take(MAX_CANDIDATES).map(|&path| (path, edits(&own[path]))))
    };
    let (only_old, only_new) = (only(old, new), only(new, old));
    let mut candidates = Vec::new();
    for (old_path, old_edits) in &only_old {
        for (new_path, new_edits) in &only_new {
            let (first, second) = (&old[old_path], &new[new_path]);
            let shared = old_edits.intersection(new_edits).count();
            let percent = 200 * shared / (old_edits.len() + new_edits.len()).max(1);
            let has_same_base = || is_same(&first.base, &second.base) == Some(true);
            let score = match (&first.origin, &second.origin) {
                (Some(a), Some(b)) if a == b => 300,
                // Main has renamed the file. Equal edits alone may be those of another file.
                (Some(_), Some(_)) if has_same_base() => 101 + percent,
                (Some(_), Some(_)) if file_name(old_path) == file_name(new_path) => percent,
                (None, None) => percent,
                _ => 0,
            };
            // Half of the lines is git's threshold for a rename too.
            if score >= 50 {
                candidates.push((std::cmp::Reverse(score), *old_path, *new_path));
            }
        }
    }
    candidates.sort_unstable();
    let mut unpaired = BTreeSet::from_iter(old.keys().chain(new.keys()).copied());
    let mut pairs = Vec::new();
    for (_, old_path, new_path) in candidates {
        if unpaired.contains(old_path) && unpaired.remove(new_path) {
            unpaired.remove(old_path);
            pairs.push([old_path, new_path]);
        }
    }
    pairs.extend(unpaired.into_iter().map(|path| [path; 2]));
    pairs.sort_unstable_by_key(|&[_, new_path]| new_path);
    pairs
}

fn edits(net: &NetDiff) -> HashSet<String> {
    let lines = net.hunks.iter().flat_map(|hunk| &hunk.lines);
    lines.filter(|line| line.sign != Sign::Context).map(|line| line.signed()).collect()
}
