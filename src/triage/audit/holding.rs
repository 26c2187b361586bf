//! The commits that a fork or a release has.

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use crate::archive::View;
use crate::change::{Change, Link};
use crate::project;
use crate::record::{CommitId, Record, Relation};

#[derive(Default)]
pub(super) struct Holding {
    /// With the originals of those that are backports.
    pub commits: HashSet<CommitId>,
    /// What it has reverted by commits of its own, which no list has seen.
    pub reverted: HashSet<CommitId>,
    /// The release branches that some of those are on.
    pub branches: HashSet<String>,
    pub release: Option<Release>,
    /// What landed later does not count.
    pub as_of: Option<Timestamp>,
}

pub(super) struct Release {
    pub name: String,
    pub branches: Vec<String>,
    /// Whose main it left and when, if that is known.
    pub repo: Option<String>,
    pub cut: Option<Timestamp>,
    /// What reached its branch later is not in it: the time of its tag, or the moment asked about.
    pub until: Option<Timestamp>,
    /// It was named by a version whose tag the archive lacks, so its whole branch stands in.
    pub lacks_tag: bool,
}

impl Release {
    /// Whether it has a commit that landed on `branches` at `date`.
    pub fn has_own(&self, branches: &[String], date: Option<Timestamp>) -> bool {
        branches.iter().any(|it| self.branches.contains(it))
            && self.until.is_none_or(|until| date <= Some(until))
    }
}

/// The commit on main that `copy` picks. A pick that keeps its log is of the same review.
pub(super) fn original_of<'c>(change: &'c Change, copy: &Record) -> Option<&'c Record> {
    let is_on_main = |record: &Record| record.branches.iter().any(|it| project::is_main(it));
    if is_on_main(copy) {
        return None;
    }
    let landings = change.landings().into_iter().map(|(.., record)| record);
    let earlier = Vec::from_iter(landings.filter(|it| is_on_main(it) && it.date <= copy.date));
    let is_alike = |record: &&Record| record.fingerprint.resembles(&copy.fingerprint);
    match earlier[..] {
        [only] if only.title == copy.title => Some(only),
        _ => earlier.into_iter().rfind(is_alike),
    }
}

impl Holding {
    /// Whether it has `commit`, which is a record of `change`.
    pub fn has(&self, view: &View<'_>, change: &Change, commit: &Record) -> Result<bool> {
        if commit.commit.as_ref().is_some_and(|id| self.commits.contains(id)) {
            return Ok(true);
        }
        let is_reverted = commit.commit.as_ref().is_some_and(|id| self.reverted.contains(id));
        let Some(release) = self.release.as_ref().filter(|_| !is_reverted) else {
            return Ok(false);
        };
        let is_there = |record: &Record| release.has_own(&record.branches, record.date);
        let is_inherited = commit.date.zip(release.cut).is_some_and(|(date, cut)| date <= cut)
            && commit.branches.iter().all(|branch| !project::is_release(branch));
        let is_its_copy = |copy: &Record| {
            is_there(copy) && original_of(change, copy).is_some_and(|it| it.id == commit.id)
        };
        if is_inherited || is_there(commit) || change.commits().any(is_its_copy) {
            return Ok(true);
        }
        let backports = change.links_of(Relation::BackportedBy);
        for link in backports.filter(|link| release.has_own(&link.branches, link.date)) {
            let picks_it = |backport: Change| {
                backport.links_of(Relation::Backports).any(|picked| picked.commit == commit.commit)
            };
            if change.landings().len() == 1 || view.linked(link)?.is_some_and(picks_it) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn had_landed(&self, date: Option<Timestamp>) -> bool {
        self.as_of.is_none_or(|as_of| date <= Some(as_of))
    }

    /// Whether what `link` leads to landed where this would take it from.
    pub fn draws_on(&self, link: &Link) -> bool {
        let of_release =
            |branch| self.release.as_ref().is_some_and(|it| it.branches.contains(branch));
        link.is_on_main()
            || link.branches.iter().any(|it| self.branches.contains(it) || of_release(it))
    }
}
