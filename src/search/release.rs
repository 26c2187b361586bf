//! Knows where each release branch left main, and so which releases and tags have a change.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::release_ref::{RefDate, ReleaseRef};
use crate::change::Change;
use crate::index::{Snapshot, TimeOnBranch, parse_fork};
use crate::once::get_or_try;
use crate::project::{self, ReleaseTag};
use crate::query::Attribute;
use crate::settings::{self, Settings};

/// How far a commit's date in the archive may lie after its committer's.
const DRIFT: SignedDuration = SignedDuration::from_hours(24);

/// The releases of one snapshot, worked out when they are first wanted.
pub struct Releases {
    /// The archive's folder, which has the settings file.
    archive: PathBuf,
    refs: OnceLock<Vec<ReleaseRef>>,
    configured: OnceLock<Result<Vec<(String, String)>, String>>,
}

impl Releases {
    pub fn new(archive: PathBuf) -> Self {
        Self { archive, refs: OnceLock::new(), configured: OnceLock::new() }
    }

    /// The repository of the release with one of `branches`, and when it left main, if that is known.
    pub(super) fn cut(
        &self,
        index: &Snapshot,
        branches: &[String],
    ) -> Result<Option<(&str, Timestamp)>> {
        self.configured().as_ref().map_err(|fault| anyhow::anyhow!("{fault}"))?;
        Ok(self.point_of(index, branches)?.map(|(release, point)| (&*release.repo, point.date)))
    }

    /// The time of the commit that a tag names, or else that of the tag's mail.
    pub fn tagged(&self, index: &Snapshot, tag: &ReleaseTag) -> Result<Option<Timestamp>> {
        Ok(self.point_of(index, &[tag.reference()])?.map(|(_, point)| point.date))
    }

    /// The time in which the release with one of `branches` was the latest.
    pub(super) fn while_latest(
        &self,
        index: &Snapshot,
        branches: &[String],
    ) -> Result<Option<Range<Timestamp>>> {
        let Some((repo, cut)) = self.cut(index, branches)? else { return Ok(None) };
        let others =
            self.branches(index)?.filter(|it| it.repo == repo && !branches.contains(&it.name));
        let next = others.filter_map(ReleaseRef::created).filter(|&made| made > cut).min();
        Ok(Some(cut..next.unwrap_or(Timestamp::MAX)))
    }

    /// What a reader must know to trust `release:name`, if anything.
    pub fn doubt_about(
        &self,
        index: &Snapshot,
        name: &str,
        branches: &[String],
    ) -> Result<Option<String>> {
        let advice = format!(
            "Run `listlens ingest --git DIR`, or give its last commit from main under \
             [branch_points] in {}.",
            settings::FILE
        );
        Ok(match self.point_of(index, branches)? {
            Some((_, RefDate { is_exact: true, .. })) => None,
            Some((release, point)) => Some(format!(
                "The commit that {} was cut from is not in this archive, so release:{name} goes by \
                 when the branch was made, {:.0}. What landed shortly before may not be in it.",
                release.name, point.date
            )),
            None => Some(format!(
                "Where release {name} left main is not known, so release:{name} finds only what \
                 was committed to its branch. {advice}"
            )),
        })
    }

    /// The earliest release known to have been cut while `change` was on main, and to have it still.
    pub fn first_holding(&self, index: &Snapshot, change: &Change) -> Result<Option<&str>> {
        let times_on_branch = Vec::from_iter(TimeOnBranch::all_of(change));
        let landed =
            change.history_on(project::MAIN).and_then(|main| main.times_on_branch().next());
        let Some((landed, _)) = landed else { return Ok(None) };
        let mut holding = Vec::new();
        for release in self.branches(index)? {
            let is_possible = change.repo() == Some(&release.repo)
                && change.history_on(&release.name).is_none_or(|there| there.is_in())
                && (release.configured.is_some() || may_follow(release, landed));
            // They are in order of creation, so only one from the settings can still be earlier.
            if !is_possible || !holding.is_empty() && release.configured.is_none() {
                continue;
            }
            let point = release.point(index)?.filter(|point| point.is_exact);
            let point = point.filter(|point| times_on_branch.iter().any(|it| it.spans(point.date)));
            holding.extend(point.map(|point| (point.date, &*release.name)));
        }
        Ok(holding.into_iter().min().map(|(_, branch)| branch))
    }

    /// The version of the first final release that had `change`. None if there is none yet, or if
    /// an earlier one may have been made at a time that the archive does not cover.
    pub fn first_version(&self, index: &Snapshot, change: &Change) -> Result<Option<String>> {
        let dates =
            change.branch_history.iter().flat_map(|there| &there.events).map(|event| event.date);
        let Some(landed) = dates.flatten().min() else { return Ok(None) };
        let is_covered = |branch: &str, from, to| {
            let mut runs = index.coverage()?.runs().filter(|run| change.repo() == Some(run.repo));
            anyhow::Ok(runs.any(|run| run.is_on(branch) && run.spans(from, to)))
        };
        for tagged in self.all(index)?.iter().filter(|it| change.repo() == Some(&it.repo)) {
            let tag = ReleaseTag::parse(&tagged.name).filter(|tag| !tag.is_candidate());
            let Some(tag) = tag.filter(|_| may_follow(tagged, landed)) else { continue };
            let Some(RefDate { date, .. }) = tagged.point(index)? else { continue };
            let there = tag.branches.iter().filter_map(|branch| change.history_on(branch));
            let events =
                there.flat_map(|there| &there.events).filter(|event| event.date <= Some(date));
            if let Some(event) = events.max_by_key(|event| event.date) {
                if event.is_in {
                    return Ok(Some(tag.version));
                }
            } else if let Some((_, cut)) = self.point_of(index, &tag.branches)?
                && TimeOnBranch::all_of(change).any(|it| it.spans(cut.date))
            {
                let first_branch = self.first_holding(index, change)?;
                let is_first = cut.is_exact
                    && tag.version.ends_with(".0")
                    && first_branch.is_none_or(|first| {
                        tag.branches.iter().any(|it| it == first || change.history_on(it).is_some())
                    })
                    && is_covered(project::MAIN, landed, cut.date)?;
                return Ok(is_first.then_some(tag.version));
            }
        }
        Ok(None)
    }

    pub(super) fn names(&self, index: &Snapshot) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(index.values(Attribute::InRelease, "")?.into_keys());
        names.extend(self.branches(index)?.map(|release| release.name.clone()));
        names.sort_unstable();
        names.dedup();
        Ok(names.into_iter().map(|name| name.trim_start_matches("release/").to_owned()).collect())
    }

    /// The point of the ref that has one of `names`.
    fn point_of(
        &self,
        index: &Snapshot,
        names: &[String],
    ) -> Result<Option<(&ReleaseRef, RefDate)>> {
        let mut named =
            Vec::from_iter(self.all(index)?.iter().filter(|it| names.contains(&it.name)));
        named.sort_by_key(|it| (it.configured.is_none(), it.repo != project::REPO));
        let Some(&first) = named.first() else { return Ok(None) };
        // git and Subversion each have a name for one branch, and only one may give an exact point.
        for release in
            named.into_iter().filter(|it| it.repo == first.repo && first.configured.is_none())
        {
            if let Some(point) = release.point(index)?.filter(|point| point.is_exact) {
                return Ok(Some((release, point)));
            }
        }
        Ok(first.point(index)?.map(|point| (first, point)))
    }

    fn branches(&self, index: &Snapshot) -> Result<impl Iterator<Item = &ReleaseRef>> {
        Ok(self.all(index)?.iter().filter(|it| project::is_release(&it.name)))
    }

    /// The branch points in the settings. An error there fails only queries about releases.
    fn configured(&self) -> &Result<Vec<(String, String)>, String> {
        let read = |(name, point): (String, String)| {
            let branch =
                project::release_branches(&name).into_iter().next().with_context(|| {
                    format!("{name}, under [branch_points] in {}, is no release", settings::FILE)
                })?;
            Ok((branch, point))
        };
        self.configured.get_or_init(|| {
            let configured = Settings::branch_points(&self.archive);
            configured
                .and_then(|all| all.into_iter().map(read).collect())
                .map_err(|it| format!("{it:#}"))
        })
    }

    /// In order of creation.
    fn all(&self, index: &Snapshot) -> Result<&[ReleaseRef]> {
        let make = || {
            let mut refs = BTreeMap::new();
            for value in index.values(Attribute::Fork, "")?.keys() {
                let Some((repo, fork)) = parse_fork(value) else { continue };
                let known = refs.entry((repo.to_owned(), fork.branch.clone()));
                known.or_insert_with(|| ReleaseRef::new(repo, &fork.branch)).forks.push(fork);
            }
            for (branch, point) in self.configured().as_ref().into_iter().flatten() {
                let known = refs.entry((project::REPO.to_owned(), branch.clone()));
                known.or_insert_with(|| ReleaseRef::new(project::REPO, branch)).configured =
                    Some(point.clone());
            }
            let mut refs = Vec::from_iter(refs.into_values());
            refs.sort_by_key(ReleaseRef::created);
            Ok(refs)
        };
        Ok(get_or_try(&self.refs, make)?)
    }
}

/// Whether a branch or tag may have been made after `landed`.
fn may_follow(release: &ReleaseRef, landed: Timestamp) -> bool {
    release.created().is_some_and(|made| landed.duration_since(made) <= DRIFT)
}
