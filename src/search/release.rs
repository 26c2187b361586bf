//! Where each release branch left main, and so what it held from its first day.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use fixedbitset::FixedBitSet;
use jiff::Timestamp;

use super::Snapshot;
use super::attribute::Attribute;
use super::index::get_or_try;
use crate::change::{Change, Key};
use crate::record::{CommitId, Fork, LLVM, Record, Reference, Sha, Start, tree};
use crate::settings::{self, Settings};
use crate::text;

/// A release branch whose start a mail or the settings tell of.
pub(super) struct Release {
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

/// The value of [`Attribute::Fork`].
pub(super) fn fork_term(repo: &str, Fork { branch, date, start }: &Fork) -> String {
    let start = match start {
        Some(Start::Head(head)) => head.clone(),
        Some(Start::Revision(revision)) => format!("r{revision}"),
        None => String::new(),
    };
    format!("{} {repo} {branch} {start}", date.map_or(0, |date| date.as_second()))
}

/// The values of [`Attribute::Stay`]: the seconds at which it went into main and out again.
pub(super) fn stay_terms(change: &Change) -> impl Iterator<Item = String> {
    let stays = change.presence_on("main").into_iter().flat_map(|main| main.stays());
    stays.map(|(from, until)| match until {
        Some(until) => format!("{} {}", from.as_second(), until.as_second()),
        None => from.as_second().to_string(),
    })
}

fn spans(stay: &str, point: Timestamp) -> bool {
    let mut ends =
        stay.split(' ').map(|end| end.parse().is_ok_and(|end: i64| end <= point.as_second()));
    ends.next() == Some(true) && ends.next() != Some(true)
}

impl Release {
    fn of_term(term: &str) -> Option<Self> {
        let [created, repo, branch, start] = term.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let start = match start.strip_prefix('r').and_then(text::number) {
            Some(revision) => Some(Start::Revision(revision)),
            None => (!start.is_empty()).then(|| Start::Head(start.to_owned())),
        };
        let created = created.parse().ok().filter(|&seconds| seconds > 0);
        let created = created.and_then(|seconds| Timestamp::from_second(seconds).ok());
        Some(Self { repo: repo.to_owned(), created, start, ..Self::named(branch) })
    }

    fn named(branch: &str) -> Self {
        let (created, start, stated, point) = Default::default();
        Self { branch: branch.to_owned(), repo: LLVM.to_owned(), created, start, stated, point }
    }
}

impl Snapshot {
    /// The change documents of all that is in the release with one of `branches`.
    pub(super) fn in_release(&self, branches: &[String]) -> Result<FixedBitSet> {
        let mut docs = FixedBitSet::with_capacity(self.docs);
        if let Some((release, point)) = self.branch_point(branches)? {
            docs = self.with_term(&Attribute::Stay.starting(""), |stay| spans(stay, point.date))?;
            docs.intersect_with(&self.exactly(Attribute::Repo, &release.repo)?);
        }
        for branch in branches {
            docs.difference_with(&self.exactly(Attribute::OutOfRelease, branch)?);
            docs.union_with(&self.exactly(Attribute::InRelease, branch)?);
        }
        Ok(docs)
    }

    /// As [`Self::in_release`], for one change whose attributes `values` gives.
    pub(super) fn is_in_release<'a, I: Iterator<Item = &'a str>>(
        &self,
        branches: &[String],
        values: impl Fn(Attribute) -> I,
    ) -> Result<bool> {
        let has = |attribute| values(attribute).any(|value| branches.iter().any(|it| it == value));
        let was_on_main = self.branch_point(branches)?.is_some_and(|(release, point)| {
            values(Attribute::Repo).any(|repo| repo == release.repo)
                && values(Attribute::Stay).any(|stay| spans(stay, point.date))
        });
        Ok(has(Attribute::InRelease) || was_on_main && !has(Attribute::OutOfRelease))
    }

    /// What a reader must know to trust `release:name`, if anything.
    pub(super) fn doubt_about(&self, name: &str, branches: &[String]) -> Result<Option<String>> {
        let advice =
            format!("Give its last commit from main under [branch_points] in {}.", settings::FILE);
        Ok(match self.branch_point(branches)? {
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
    pub fn first_release_of(&self, change: &Change) -> Result<Option<&str>> {
        let stays: Vec<String> = stay_terms(change).collect();
        let landed = change.presence_on("main").and_then(|main| main.stays().next());
        let Some((landed, _)) = landed else { return Ok(None) };
        let mut holding = Vec::new();
        for release in self.releases()? {
            let is_possible = change.repo() == Some(&release.repo)
                && change.presence_on(&release.branch).is_none_or(|there| there.is_in())
                && (release.stated.is_some() || release.created >= Some(landed));
            // They are in order of creation, so only one from the settings can still be earlier.
            if !is_possible || !holding.is_empty() && release.stated.is_none() {
                continue;
            }
            let point = self.point_of(release)?.filter(|point| point.is_exact);
            let point = point.filter(|point| stays.iter().any(|stay| spans(stay, point.date)));
            holding.extend(point.map(|point| (point.date, &*release.branch)));
        }
        Ok(holding.into_iter().min().map(|(_, branch)| branch))
    }

    pub(super) fn release_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(self.values(Attribute::InRelease)?.into_keys());
        names.extend(self.releases()?.iter().map(|release| &*release.branch));
        names.sort_unstable();
        names.dedup();
        Ok(names.into_iter().map(|name| name.trim_start_matches("release/").to_owned()).collect())
    }

    fn branch_point(&self, branches: &[String]) -> Result<Option<(&Release, Point)>> {
        let named = self.releases()?.iter().filter(|release| branches.contains(&release.branch));
        let Some(release) = named.min_by_key(|one| (one.stated.is_none(), one.repo != LLVM)) else {
            return Ok(None);
        };
        Ok(self.point_of(release)?.map(|point| (release, point)))
    }

    /// In order of creation. A branch that was made twice goes by the later mail.
    fn releases(&self) -> Result<&[Release]> {
        let make = || {
            let forks = self.values(Attribute::Fork)?;
            let mut forks: Vec<Release> = forks.into_keys().filter_map(Release::of_term).collect();
            forks.sort_by_key(|fork| (fork.start.is_some(), fork.created));
            let by_name = |fork: Release| ((fork.repo.clone(), fork.branch.clone()), fork);
            let mut releases = BTreeMap::from_iter(forks.into_iter().map(by_name));
            let stated =
                self.settings_folder.as_deref().map(Settings::branch_points).transpose()?;
            for (name, point) in stated.unwrap_or_default() {
                let branches = tree::release_branches(&name);
                let branch = branches.first().with_context(|| {
                    format!("{name}, under [branch_points] in {}, is no release", settings::FILE)
                })?;
                let release = releases.entry((LLVM.to_owned(), branch.clone()));
                release.or_insert_with(|| Release::named(branch)).stated = Some(point);
            }
            let mut releases = Vec::from_iter(releases.into_values());
            releases.sort_by_key(|release| release.created);
            Ok(releases)
        };
        Ok(get_or_try(&self.releases, make)?)
    }

    fn point_of(&self, release: &Release) -> Result<Option<Point>> {
        let find = || {
            let exact = match (&release.stated, &release.start) {
                (Some(stated), _) => self.stated_date(stated, release)?,
                (None, Some(Start::Head(head))) => self.date_of_head(head, release)?,
                (None, Some(Start::Revision(last))) => self.date_of_revision(*last, release)?,
                (None, None) => None,
            };
            let exact = exact.map(|date| Point { date, is_exact: true });
            Ok(exact.or(release.created.map(|date| Point { date, is_exact: false })))
        };
        get_or_try(&release.point, find).copied()
    }

    fn stated_date(&self, stated: &str, release: &Release) -> Result<Option<Timestamp>> {
        let sha = Sha::parse(stated).map(|sha| Reference::Commit(CommitId::Git(sha)));
        match sha.or_else(|| Reference::parse(stated)) {
            Some(Reference::Commit(CommitId::Svn(last))) => self.date_of_revision(last, release),
            Some(Reference::Commit(commit)) => {
                self.latest_of(std::slice::from_ref(&commit), release, |found| {
                    found.agrees_with(&commit)
                })
            }
            _ => stated.parse().map(Some).with_context(|| {
                format!(
                    "the branch point of {} in {} must be a sha, a revision such as r123456, or a \
                     time such as 2026-01-13T09:30Z",
                    release.branch,
                    settings::FILE
                )
            }),
        }
    }

    /// The mail gives six digits, and commits are found by seven.
    fn date_of_head(&self, head: &str, release: &Release) -> Result<Option<Timestamp>> {
        let stems = (0..16).filter_map(|digit| Sha::parse(&format!("{head}{digit:x}")));
        let is_it = |found: &CommitId| found.to_string().starts_with(head);
        self.latest_of(&Vec::from_iter(stems.map(CommitId::Git)), release, is_it)
    }

    /// Revisions are counted across projects, so this one's mail may have gone to another list.
    fn date_of_revision(&self, last: u32, release: &Release) -> Result<Option<Timestamp>> {
        const FURTHEST: usize = 1024;
        let earlier = Vec::from_iter((1..=last).rev().take(FURTHEST).map(CommitId::Svn));
        for some in earlier.chunks(16) {
            if let Some(date) = self.latest_of(some, release, |found| some.contains(found))? {
                return Ok(Some(date));
            }
        }
        Ok(None)
    }

    /// The date of the last commit on main that goes by one of `names` and precedes the release.
    fn latest_of(
        &self,
        names: &[CommitId],
        release: &Release,
        is_it: impl Fn(&CommitId) -> bool,
    ) -> Result<Option<Timestamp>> {
        let key = |name: &CommitId| Key::of(&Reference::Commit(name.clone()), &release.repo);
        let is_wanted = |record: &&Record| {
            record.repository() == release.repo
                && record.commit.as_ref().is_some_and(&is_it)
                && record.branches.iter().any(|branch| tree::is_main(branch))
                && (release.stated.is_some()
                    || release.created.is_none_or(|at| record.date <= Some(at)))
        };
        let mut latest = None;
        for address in self.named(&Vec::from_iter(names.iter().map(key)))? {
            let change = self.change_at(address)?;
            latest = latest.max(change.commits().filter(is_wanted).filter_map(|it| it.date).max());
        }
        Ok(latest)
    }
}
