//! Makes one record of all the mails that told of a commit.

use std::cmp::Reverse;

use crate::record::{Parsed, tree};

pub(super) fn merge(mut sightings: Vec<Parsed>) -> Option<Parsed> {
    if sightings.len() == 1 {
        return sightings.pop();
    }
    // Only push mail names its branch outright, and only push mail has no diff.
    let is_landing_push = |parsed: &&Parsed| {
        !parsed.record.has_diff
            && parsed.record.branches.iter().any(|branch| tree::is_landing(branch))
    };
    let pushed =
        sightings.iter().filter(is_landing_push).filter_map(|parsed| parsed.record.date).min();
    let date = pushed.or_else(|| sightings.iter().filter_map(|parsed| parsed.record.date).min());

    sightings.sort_by_key(|parsed| {
        (Reverse((parsed.record.has_diff, parsed.body.size())), parsed.record.message())
    });
    let mut sightings = sightings.into_iter();
    let mut fullest = sightings.next()?;
    let merged = &mut fullest.record;
    merged.date = date;
    for Parsed { record, .. } in sightings {
        unite(&mut merged.lists, &record.lists);
        unite(&mut merged.branches, &record.branches);
        merged.actor.address = merged.actor.address.take().or(record.actor.address);
        if merged.paths.is_empty() {
            merged.paths = record.paths;
        }
        merged.sources.extend(record.sources);
    }
    merged.sources.dedup_by_key(|source| source.message);
    Some(fullest)
}

pub(super) fn unite(sorted: &mut Vec<String>, more: &[String]) {
    for item in more {
        if let Err(at) = sorted.binary_search(item) {
            sorted.insert(at, item.clone());
        }
    }
}
