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
    /// The release branches that some of those are on.
    pub branches: HashSet<String>,
    pub release: Option<Release>,
}

pub(super) struct Release {
    pub name: String,
    pub branches: Vec<String>,
    /// Whose main it left and when, if that is known.
    pub repo: Option<String>,
    pub cut: Option<Timestamp>,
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
        let Some(release) = &self.release else { return Ok(false) };
        let is_there =
            |branches: &[String]| branches.iter().any(|it| release.branches.contains(it));
        let is_inherited = commit.date.zip(release.cut).is_some_and(|(date, cut)| date <= cut)
            && commit.branches.iter().all(|branch| !project::is_release(branch));
        let is_its_copy = |copy: &Record| {
            is_there(&copy.branches)
                && original_of(change, copy).is_some_and(|it| it.id == commit.id)
        };
        if is_inherited || is_there(&commit.branches) || change.commits().any(is_its_copy) {
            return Ok(true);
        }
        for link in change.links_of(Relation::BackportedBy).filter(|link| is_there(&link.branches))
        {
            let picks_it = |backport: Change| {
                backport.links_of(Relation::Backports).any(|picked| picked.commit == commit.commit)
            };
            if change.landings().len() == 1 || view.linked(link)?.is_some_and(picks_it) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether what `link` leads to landed where this would take it from.
    pub fn draws_on(&self, link: &Link) -> bool {
        let of_release =
            |branch| self.release.as_ref().is_some_and(|it| it.branches.contains(branch));
        link.is_on_main()
            || link.branches.iter().any(|it| self.branches.contains(it) || of_release(it))
    }
}
