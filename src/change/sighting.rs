//! Makes one record of all the mails that told of a commit, and of what git has of it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::project;
use crate::record::{CommitId, Parsed, PathChange, Record};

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
    // git's dates follow the order of the commits, and would not if some were those of mail.
    let read = sightings.iter().filter(|parsed| parsed.record.is_from_git());
    let landed = read.filter_map(|parsed| parsed.record.date).min();
    let date = landed
        .or(pushed)
        .or_else(|| sightings.iter().filter_map(|parsed| parsed.record.date).min());

    let position = sightings.iter().filter(is_landing_push).map(|one| one.record.position).max();
    doubt_main(&mut sightings);

    // git's diff is never damaged, but a mirror of one project lacks what the commit did to others.
    sightings.sort_by_cached_key(|Parsed { record, body }| {
        let breadth = (record.has_diff, projects(record).len());
        (Reverse((breadth, record.is_from_git(), body.size())), record.message())
    });
    let mut sightings = sightings.into_iter();
    let mut fullest = sightings.next()?;
    let merged = &mut fullest.record;
    (merged.date, merged.position) = (date, position.unwrap_or(0));
    for Parsed { record, .. } in sightings {
        unite(&mut merged.lists, &record.lists);
        unite(&mut merged.branches, &record.branches);
        merged.actor.address = merged.actor.address.take().or(record.actor.address);
        if merged.is_from_git() {
            merged.actor.login = merged.actor.login.take().or(record.actor.login);
        }
        if merged.paths.is_empty() {
            merged.paths = record.paths;
        } else if merged.is_from_git() && !projects(merged).is_empty() {
            add_other_projects(merged, record.paths);
        }
        merged.fork = merged.fork.take().or(record.fork);
        merged.sources.extend(record.sources);
    }
    merged.sources.dedup_by_key(|source| source.message);
    Some(fullest)
}

/// The top directories that a Subversion revision touches. Only such a commit is ever seen in part.
fn projects(record: &Record) -> BTreeSet<&str> {
    let is_revision = matches!(record.commit, Some(CommitId::Svn(_)));
    record.paths.iter().filter(|_| is_revision).map(|it| project::project_tag(&it.path)).collect()
}

fn add_other_projects(record: &mut Record, mut paths: Vec<PathChange>) {
    let own = projects(record);
    paths.retain(|it| !own.contains(project::project_tag(&it.path)));
    record.paths.append(&mut paths);
    record.paths.sort_by(|a, b| a.path.cmp(&b.path));
}

/// Commit mail on a project list means main, unless a push to another branch is what caused it.
fn doubt_main(sightings: &mut [Parsed]) {
    const DELAY: SignedDuration = SignedDuration::from_mins(10);
    let (mails, pushes): (Vec<_>, Vec<_>) =
        sightings.iter_mut().partition(|it| !it.body.details.is_push && !it.record.is_from_git());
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
