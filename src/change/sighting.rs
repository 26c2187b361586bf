//! Makes one record of all the mails that told of a commit.

use std::cmp::Reverse;

use jiff::SignedDuration;

use crate::project;
use crate::record::Parsed;

pub(super) fn merge(mut sightings: Vec<Parsed>) -> Option<Parsed> {
    if sightings.len() == 1 {
        return sightings.pop();
    }
    // Only push mail names its branch outright.
    let is_landing_push = |parsed: &&Parsed| {
        parsed.body.details.is_push
            && parsed.record.branches.iter().any(|branch| project::is_landing(branch))
    };
    let pushed =
        sightings.iter().filter(is_landing_push).filter_map(|parsed| parsed.record.date).min();
    let date = pushed.or_else(|| sightings.iter().filter_map(|parsed| parsed.record.date).min());

    let position = sightings.iter().filter(is_landing_push).map(|one| one.record.position).max();
    doubt_main(&mut sightings);

    sightings.sort_by_key(|parsed| {
        (Reverse((parsed.record.has_diff, parsed.body.size())), parsed.record.message())
    });
    let mut sightings = sightings.into_iter();
    let mut fullest = sightings.next()?;
    let merged = &mut fullest.record;
    (merged.date, merged.position) = (date, position.unwrap_or(0));
    for Parsed { record, .. } in sightings {
        unite(&mut merged.lists, &record.lists);
        unite(&mut merged.branches, &record.branches);
        merged.actor.address = merged.actor.address.take().or(record.actor.address);
        if merged.paths.is_empty() {
            merged.paths = record.paths;
        }
        merged.fork = merged.fork.take().or(record.fork);
        merged.sources.extend(record.sources);
    }
    merged.sources.dedup_by_key(|source| source.message);
    Some(fullest)
}

/// Commit mail on a project list means main, unless a push to another branch is what caused it.
fn doubt_main(sightings: &mut [Parsed]) {
    const DELAY: SignedDuration = SignedDuration::from_mins(10);
    let (mails, pushes): (Vec<_>, Vec<_>) =
        sightings.iter_mut().partition(|parsed| !parsed.body.details.is_push);
    let branches = || pushes.iter().flat_map(|push| &push.record.branches);
    if branches().any(|branch| project::is_main(branch)) {
        return;
    }
    for Parsed { record, .. } in mails {
        let dates = pushes.iter().filter_map(|push| push.record.date.zip(record.date));
        if dates.into_iter().any(|(pushed, mailed)| pushed.duration_since(mailed).abs() < DELAY) {
            record.branches.clear();
            record.sources.iter_mut().for_each(|source| source.branches.clear());
        }
    }
}

pub(super) fn unite(sorted: &mut Vec<String>, more: &[String]) {
    for item in more {
        if let Err(at) = sorted.binary_search(item) {
            sorted.insert(at, item.clone());
        }
    }
}
