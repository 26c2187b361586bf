//! The set of commits that is audited: those that a fork lists, those of a release, or both.

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use crate::archive::View;
use crate::change::{Change, Link};
use crate::project;
use crate::record::{CommitId, Record, Relation};

#[derive(Default)]
pub(super) struct AuditedSet {
    /// The listed commits, and the originals of those that are backports.
    pub commits: HashSet<CommitId>,
    /// The upstream commits that the fork has reverted with commits of its own.
    pub reverted: HashSet<CommitId>,
    /// The release branches that any of the listed commits are on.
    pub branches: HashSet<String>,
    pub release: Option<Release>,
    /// Commits that landed after this moment are ignored.
    pub as_of: Option<Timestamp>,
}

pub(super) struct Release {
    pub name: String,
    pub branches: Vec<String>,
    /// The repository whose main the release branched from, if that is known.
    pub repo: Option<String>,
    /// When the release branched from main, if that is known.
    pub cut: Option<Timestamp>,
    /// Later commits are not in the release. This is its tag's time, or the moment asked about.
    pub until: Option<Timestamp>,
    /// The archive lacks the tag of the version asked for, so the whole branch is audited.
    pub lacks_tag: bool,
}

impl Release {
    /// Whether a commit that landed on `branches` at `date` is one of the release branch's own.
    pub fn has_on_branch(&self, branches: &[String], date: Option<Timestamp>) -> bool {
        branches.iter().any(|it| self.branches.contains(it))
            && self.until.is_none_or(|until| date <= Some(until))
    }
}

/// The commit on main that `copy` was picked from. A pick that keeps its commit message names the
/// same review, so both commits belong to one change.
pub(super) fn original_of<'c>(change: &'c Change, copy: &Record) -> Option<&'c Record> {
    if copy.is_on_main() {
        return None;
    }
    let landings = change.landings().into_iter().map(|(.., record)| record);
    let earlier = Vec::from_iter(landings.filter(|it| it.is_on_main() && it.date <= copy.date));
    let is_alike = |record: &&Record| record.fingerprint.resembles(&copy.fingerprint);
    match earlier[..] {
        [only] if only.title == copy.title => Some(only),
        _ => earlier.into_iter().rfind(is_alike),
    }
}

impl AuditedSet {
    /// Whether the set has `commit`, which is a record of `change`. A release has the commits that
    /// were on main when it branched, those on its branch, and the originals of its backports.
    pub fn has(&self, view: &View<'_>, change: &Change, commit: &Record) -> Result<bool> {
        if commit.commit.as_ref().is_some_and(|id| self.commits.contains(id)) {
            return Ok(true);
        }
        let is_reverted = commit.commit.as_ref().is_some_and(|id| self.reverted.contains(id));
        let release = self.release.as_ref().filter(|_| !is_reverted);
        let Some(release) = release else { return Ok(false) };
        let is_on_branch = |record: &Record| release.has_on_branch(&record.branches, record.date);
        let is_inherited = commit.date.zip(release.cut).is_some_and(|(date, cut)| date <= cut)
            && commit.branches.iter().all(|branch| !project::is_release(branch));
        let is_backport_of_it = |copy: &Record| {
            is_on_branch(copy) && original_of(change, copy).is_some_and(|it| it.id == commit.id)
        };
        if is_inherited || is_on_branch(commit) || change.commits().any(is_backport_of_it) {
            return Ok(true);
        }
        let backports = change.links_of(Relation::BackportedBy);
        for link in backports.filter(|link| release.has_on_branch(&link.branches, link.date)) {
            let picks_it = |backport: Change| {
                backport.links_of(Relation::Backports).any(|picked| picked.commit == commit.commit)
            };
            if change.landings().len() == 1 || view.linked(link)?.is_some_and(picks_it) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `date` is no later than the moment that the audit is asked about.
    pub fn is_in_time(&self, date: Option<Timestamp>) -> bool {
        self.as_of.is_none_or(|as_of| date <= Some(as_of))
    }

    /// Whether `link` leads to a commit on main, or on a branch that the set has commits from.
    pub fn could_pick(&self, link: &Link) -> bool {
        let of_release =
            |branch| self.release.as_ref().is_some_and(|it| it.branches.contains(branch));
        link.is_on_main()
            || link.branches.iter().any(|it| self.branches.contains(it) || of_release(it))
    }
}
