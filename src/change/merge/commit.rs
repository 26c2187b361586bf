//! Merges the versions of one commit's record: from push mail, from commit mail, and from git.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::project;
use crate::record::{Parsed, PathChange, Record};

/// The version with the fullest diff is kept, and the others fill in what it lacks.
pub fn merge(mut versions: Vec<Parsed>) -> Option<Parsed> {
    if versions.len() == 1 {
        return versions.pop();
    }
    // The date is that of the landing, and only push mail names its branch outright.
    let is_landing_push = |it: &Parsed| {
        it.body.details.is_push && it.record.branches.iter().any(|on| project::is_landing(on))
    };
    let earliest = |is_wanted: fn(&Parsed) -> bool| {
        versions.iter().filter(|it| is_wanted(it)).filter_map(|it| it.record.date).min()
    };
    // git's dates follow the order of the commits, and would not if they were mixed with mail's.
    let date = earliest(|it| it.record.is_from_git());
    let date = date.or(earliest(is_landing_push)).or(earliest(|_| true));
    let position =
        versions.iter().filter(|it| is_landing_push(it)).map(|it| it.record.position).max();
    clear_assumed_main(&mut versions);

    // git's diff is never damaged, but a mirror of one project lacks what the commit did to others.
    versions.sort_by_cached_key(|Parsed { record, body }| {
        let breadth = (record.has_diff, projects(record).len());
        (Reverse((breadth, record.is_from_git(), body.size())), record.message())
    });
    let mut versions = versions.into_iter();
    let mut fullest = versions.next()?;
    let merged = &mut fullest.record;
    (merged.date, merged.position) = (date, position.unwrap_or(0));
    for Parsed { record, .. } in versions {
        add_sorted(&mut merged.lists, &record.lists);
        add_sorted(&mut merged.branches, &record.branches);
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

/// The top directories that a Subversion revision touches. Empty for a git commit, which unlike a
/// revision is never split among the mirrors of several projects.
fn projects(record: &Record) -> BTreeSet<&str> {
    let paths = record.paths.iter().filter(|_| record.is_svn());
    paths.map(|it| project::project_tag(&it.path)).collect()
}

fn add_other_projects(record: &mut Record, mut paths: Vec<PathChange>) {
    let own = projects(record);
    paths.retain(|it| !own.contains(project::project_tag(&it.path)));
    record.paths.append(&mut paths);
    record.paths.sort_by(|a, b| a.path.cmp(&b.path));
}

/// Commit mail on a project's list is assumed to mean main. That is taken back if the commit was
/// pushed only to other branches, at about the time of the mail.
fn clear_assumed_main(versions: &mut [Parsed]) {
    const DELAY: SignedDuration = SignedDuration::from_mins(10);
    let (mails, pushes): (Vec<_>, Vec<_>) =
        versions.iter_mut().partition(|it| !it.body.details.is_push && !it.record.is_from_git());
    if pushes.iter().flat_map(|push| &push.record.branches).any(|branch| project::is_main(branch)) {
        return;
    }
    for Parsed { record, .. } in mails {
        let mut dates = pushes.iter().filter_map(|push| push.record.date.zip(record.date));
        if dates.any(|(pushed, mailed)| pushed.duration_since(mailed).abs() < DELAY) {
            record.branches.clear();
            record.sources.iter_mut().for_each(|source| source.branches.clear());
        }
    }
}

pub fn add_sorted(sorted: &mut Vec<String>, more: &[String]) {
    for item in more {
        if let Err(at) = sorted.binary_search(item) {
            sorted.insert(at, item.clone());
        }
    }
}
