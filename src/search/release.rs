//! Where each release branch left main, and so what it held from its first day.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::change::{Change, Key};
use crate::index::{Snapshot, Stay, parse_fork};
use crate::once::get_or_try;
use crate::project;
use crate::query::Attribute;
use crate::record::{CommitId, Record, Reference, Sha, Start};
use crate::settings::{self, Settings};

/// The releases of one snapshot, worked out when they are first wanted.
pub struct Releases {
    /// Where the settings are.
    archive: PathBuf,
    all: OnceLock<Vec<Release>>,
}

/// A release branch whose start a mail or the settings tell of.
struct Release {
    branch: String,
    repo: String,
    /// When the mail that created it was sent.
    created: Option<Timestamp>,
    start: Option<Start>,
    /// What the settings give, which wins.
    stated: Option<String>,
    point: OnceLock<Option<Point>>,
}

/// The time of the last commit that a release has from main.
#[derive(Clone, Copy)]
struct Point {
    date: Timestamp,
    is_exact: bool,
}

impl Release {
    fn of_value(value: &str) -> Option<Self> {
        let (repo, fork) = parse_fork(value)?;
        let named = Self::named(&fork.branch);
        Some(Self { repo: repo.to_owned(), created: fork.date, start: fork.start, ..named })
    }

    fn named(branch: &str) -> Self {
        let (created, start, stated, point) = Default::default();
        Self {
            branch: branch.to_owned(),
            repo: project::REPO.to_owned(),
            created,
            start,
            stated,
            point,
        }
    }
}

impl Releases {
    pub fn new(archive: PathBuf) -> Self {
        Self { archive, all: OnceLock::new() }
    }

    /// The repository of the release with one of `branches`, and when it left main, if that is known.
    pub(super) fn cut(
        &self,
        index: &Snapshot,
        branches: &[String],
    ) -> Result<Option<(&str, Timestamp)>> {
        Ok(self.branch_point(index, branches)?.map(|(release, point)| (&*release.repo, point.date)))
    }

    /// What a reader must know to trust `release:name`, if anything.
    pub(super) fn doubt_about(
        &self,
        index: &Snapshot,
        name: &str,
        branches: &[String],
    ) -> Result<Option<String>> {
        let advice =
            format!("Give its last commit from main under [branch_points] in {}.", settings::FILE);
        Ok(match self.branch_point(index, branches)? {
            Some((_, Point { is_exact: true, .. })) => None,
            Some((release, point)) => Some(format!(
                "The commit that {} was cut from is not in this archive, so release:{name} goes by \
                 when the branch was made, {:.0}. What landed shortly before may not be in it.",
                release.branch, point.date
            )),
            None => Some(format!(
                "Where release {name} left main is not known, so release:{name} finds only what \
                 was committed to its branch. {advice}"
            )),
        })
    }

    /// The earliest release known to have been cut while `change` was on main, and to have it still.
    pub fn first_holding(&self, index: &Snapshot, change: &Change) -> Result<Option<&str>> {
        let stays = Vec::from_iter(Stay::all_of(change));
        let landed = change.presence_on(project::MAIN).and_then(|main| main.stays().next());
        let Some((landed, _)) = landed else { return Ok(None) };
        let mut holding = Vec::new();
        for release in self.all(index)? {
            let is_possible = change.repo() == Some(&release.repo)
                && change.presence_on(&release.branch).is_none_or(|there| there.is_in())
                && (release.stated.is_some() || release.created >= Some(landed));
            // They are in order of creation, so only one from the settings can still be earlier.
            if !is_possible || !holding.is_empty() && release.stated.is_none() {
                continue;
            }
            let point = release.point(index)?.filter(|point| point.is_exact);
            let point = point.filter(|point| stays.iter().any(|stay| stay.spans(point.date)));
            holding.extend(point.map(|point| (point.date, &*release.branch)));
        }
        Ok(holding.into_iter().min().map(|(_, branch)| branch))
    }

    pub(super) fn names(&self, index: &Snapshot) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(index.values(Attribute::InRelease, "")?.into_keys());
        names.extend(self.all(index)?.iter().map(|release| release.branch.clone()));
        names.sort_unstable();
        names.dedup();
        Ok(names.into_iter().map(|name| name.trim_start_matches("release/").to_owned()).collect())
    }

    fn branch_point(
        &self,
        index: &Snapshot,
        branches: &[String],
    ) -> Result<Option<(&Release, Point)>> {
        let named = self.all(index)?.iter().filter(|release| branches.contains(&release.branch));
        let Some(release) =
            named.min_by_key(|one| (one.stated.is_none(), one.repo != project::REPO))
        else {
            return Ok(None);
        };
        Ok(release.point(index)?.map(|point| (release, point)))
    }

    /// In order of creation. A branch that was made twice goes by the later mail.
    fn all(&self, index: &Snapshot) -> Result<&[Release]> {
        let make = || {
            let forks = index.values(Attribute::Fork, "")?;
            let mut forks: Vec<Release> =
                forks.keys().filter_map(|it| Release::of_value(it)).collect();
            forks.sort_by_key(|fork| (fork.start.is_some(), fork.created));
            let by_name = |fork: Release| ((fork.repo.clone(), fork.branch.clone()), fork);
            let mut releases = BTreeMap::from_iter(forks.into_iter().map(by_name));
            for (name, point) in Settings::branch_points(&self.archive)? {
                let branches = project::release_branches(&name);
                let branch = branches.first().with_context(|| {
                    format!("{name}, under [branch_points] in {}, is no release", settings::FILE)
                })?;
                let release = releases.entry((project::REPO.to_owned(), branch.clone()));
                release.or_insert_with(|| Release::named(branch)).stated = Some(point);
            }
            let mut releases = Vec::from_iter(releases.into_values());
            releases.sort_by_key(|release| release.created);
            Ok(releases)
        };
        Ok(get_or_try(&self.all, make)?)
    }
}

impl Release {
    fn point(&self, index: &Snapshot) -> Result<Option<Point>> {
        let find = || {
            let exact = match (&self.stated, &self.start) {
                (Some(stated), _) => self.stated_date(stated, index)?,
                (None, Some(Start::Head(head))) => self.date_of_head(head, index)?,
                (None, Some(Start::Revision(last))) => self.date_of_revision(*last, index)?,
                (None, None) => None,
            };
            let exact = exact.map(|date| Point { date, is_exact: true });
            Ok(exact.or(self.created.map(|date| Point { date, is_exact: false })))
        };
        get_or_try(&self.point, find).copied()
    }

    fn stated_date(&self, stated: &str, index: &Snapshot) -> Result<Option<Timestamp>> {
        let sha = Sha::parse(stated).map(|sha| Reference::Commit(CommitId::Git(sha)));
        match sha.or_else(|| Reference::parse(stated)) {
            Some(Reference::Commit(CommitId::Svn(last))) => self.date_of_revision(last, index),
            Some(Reference::Commit(commit)) => {
                self.latest_of(std::slice::from_ref(&commit), index, |found| {
                    found.agrees_with(&commit)
                })
            }
            _ => stated.parse().map(Some).with_context(|| {
                format!(
                    "the branch point of {} in {} must be a sha, a revision such as r123456, or a \
                     time such as 2026-01-13T09:30Z",
                    self.branch,
                    settings::FILE
                )
            }),
        }
    }

    /// The mail gives six digits, and commits are found by seven.
    fn date_of_head(&self, head: &str, index: &Snapshot) -> Result<Option<Timestamp>> {
        let stems = (0..16).filter_map(|digit| Sha::parse(&format!("{head}{digit:x}")));
        let is_it = |found: &CommitId| found.to_string().starts_with(head);
        self.latest_of(&Vec::from_iter(stems.map(CommitId::Git)), index, is_it)
    }

    /// Revisions are counted across projects, so this one's mail may have gone to another list.
    fn date_of_revision(&self, last: u32, index: &Snapshot) -> Result<Option<Timestamp>> {
        const FURTHEST: usize = 1024;
        let earlier = Vec::from_iter((1..=last).rev().take(FURTHEST).map(CommitId::Svn));
        for some in earlier.chunks(16) {
            if let Some(date) = self.latest_of(some, index, |found| some.contains(found))? {
                return Ok(Some(date));
            }
        }
        Ok(None)
    }

    /// The date of the last commit on main that goes by one of `names` and precedes the release.
    fn latest_of(
        &self,
        names: &[CommitId],
        index: &Snapshot,
        is_it: impl Fn(&CommitId) -> bool,
    ) -> Result<Option<Timestamp>> {
        let key = |name: &CommitId| Key::of(&Reference::Commit(name.clone()), &self.repo);
        let is_wanted = |record: &&Record| {
            record.repository() == self.repo
                && record.commit.as_ref().is_some_and(&is_it)
                && record.branches.iter().any(|branch| project::is_main(branch))
                && (self.stated.is_some() || self.created.is_none_or(|at| record.date <= Some(at)))
        };
        let mut latest = None;
        for address in index.named(&Vec::from_iter(names.iter().map(key)))? {
            let change = index.change_at(address)?;
            latest = latest.max(change.commits().filter(is_wanted).filter_map(|it| it.date).max());
        }
        Ok(latest)
    }
}
