//! Finds the date of the commit that a release branch starts at, or that a release tag names.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use crate::change::Key;
use crate::index::Snapshot;
use crate::once::get_or_try;
use crate::record::{CommitId, Fork, Record, Reference, Sha, Start};
use crate::{project, settings};

/// A release branch or a release tag, with all that tells where it is.
pub(super) struct ReleaseRef {
    /// A branch, or `tags/NAME`.
    pub name: String,
    pub repo: String,
    pub forks: Vec<Fork>,
    /// The branch point from the settings. It overrides what mail and git say.
    pub configured: Option<String>,
    point: OnceLock<Option<RefDate>>,
}

/// The time of the last commit that a release has from main, or of the commit that a tag names.
#[derive(Clone, Copy)]
pub(super) struct RefDate {
    pub date: Timestamp,
    pub is_exact: bool,
}

impl ReleaseRef {
    pub fn new(repo: &str, name: &str) -> Self {
        let (forks, configured, point) = Default::default();
        Self { name: name.to_owned(), repo: repo.to_owned(), forks, configured, point }
    }

    /// About when it was made. Unlike its point, this needs no look-up.
    pub fn created(&self) -> Option<Timestamp> {
        self.forks.iter().filter_map(|fork| fork.date).max()
    }

    pub fn point(&self, index: &Snapshot) -> Result<Option<RefDate>> {
        let find = || {
            let exact = match &self.configured {
                Some(configured) => self.configured_date(configured, index)?,
                None => self.inferred_date(index)?,
            };
            let exact = exact.map(|date| RefDate { date, is_exact: true });
            Ok(exact.or(self.created().map(|date| RefDate { date, is_exact: false })))
        };
        get_or_try(&self.point, find).copied()
    }

    /// Trusts git first, then the mail that announced the branch, then main's version bump. If a
    /// branch was made twice, the later mail counts.
    fn inferred_date(&self, index: &Snapshot) -> Result<Option<Timestamp>> {
        let latest = |is_it: fn(&Start) -> bool| {
            let forks = self.forks.iter().filter(|fork| fork.start.as_ref().is_some_and(is_it));
            forks.max_by_key(|fork| fork.date)
        };
        let by_trust = [
            latest(|start| matches!(start, Start::Commit(_))),
            latest(|start| matches!(start, Start::Head(_) | Start::Revision(_))),
            latest(|start| matches!(start, Start::VersionBump)),
        ];
        for Fork { start, date: made, .. } in by_trust.into_iter().flatten() {
            let date = match start {
                Some(Start::Commit(sha)) => self.date_of(&CommitId::Git(sha.clone()), index)?,
                Some(Start::Head(head)) => self.date_of_head(head, *made, index)?,
                Some(Start::Revision(last)) => self.date_of_revision(*last, *made, index)?,
                _ => made.and_then(|bump| bump.checked_sub(SignedDuration::from_secs(1)).ok()),
            };
            if date.is_some() {
                return Ok(date);
            }
        }
        Ok(None)
    }

    fn configured_date(&self, configured: &str, index: &Snapshot) -> Result<Option<Timestamp>> {
        let sha = Sha::parse(configured).map(|sha| Reference::Commit(CommitId::Git(sha)));
        match sha.or_else(|| Reference::parse(configured)) {
            Some(Reference::Commit(CommitId::Svn(last))) => {
                self.date_of_revision(last, None, index)
            }
            Some(Reference::Commit(commit)) => self.date_of(&commit, index),
            _ => configured.parse().map(Some).with_context(|| {
                format!(
                    "the branch point of {} in {} must be a sha, a revision such as r123456, or a \
                     time such as 2026-01-13T09:30Z",
                    self.name,
                    settings::FILE
                )
            }),
        }
    }

    fn date_of(&self, commit: &CommitId, index: &Snapshot) -> Result<Option<Timestamp>> {
        self.latest_of(std::slice::from_ref(commit), None, index, |id| id.agrees_with(commit))
    }

    /// The mail gives six digits of the sha and the index needs seven, so all 16 are tried.
    fn date_of_head(
        &self,
        head: &str,
        made: Option<Timestamp>,
        index: &Snapshot,
    ) -> Result<Option<Timestamp>> {
        let stems = (0..16).filter_map(|digit| Sha::parse(&format!("{head}{digit:x}")));
        let is_it = |found: &CommitId| found.to_string().starts_with(head);
        self.latest_of(&Vec::from_iter(stems.map(CommitId::Git)), made, index, is_it)
    }

    /// Revisions are counted across projects, so this one's mail may have gone to another list.
    fn date_of_revision(
        &self,
        last: u32,
        made: Option<Timestamp>,
        index: &Snapshot,
    ) -> Result<Option<Timestamp>> {
        const FURTHEST: usize = 1024;
        let earlier = Vec::from_iter((1..=last).rev().take(FURTHEST).map(CommitId::Svn));
        for some in earlier.chunks(16) {
            if let Some(date) = self.latest_of(some, made, index, |found| some.contains(found))? {
                return Ok(Some(date));
            }
        }
        Ok(None)
    }

    /// The date of the last commit that goes by one of `names`, and landed before the ref was `made`.
    fn latest_of(
        &self,
        names: &[CommitId],
        made: Option<Timestamp>,
        index: &Snapshot,
        is_it: impl Fn(&CommitId) -> bool,
    ) -> Result<Option<Timestamp>> {
        let key = |name: &CommitId| Key::of(&Reference::Commit(name.clone()), &self.repo);
        let counts =
            if project::is_release(&self.name) { project::is_main } else { project::is_landing };
        let is_wanted = |record: &&Record| {
            record.repository() == self.repo
                && record.commit_ids().any(|id| is_it(&id))
                && record.branches.iter().any(|branch| counts(branch))
                && made.is_none_or(|made| record.date <= Some(made))
        };
        let mut latest = None;
        for address in index.named(&Vec::from_iter(names.iter().map(key)))? {
            let change = index.change_at(address)?;
            latest = latest.max(change.commits().filter(is_wanted).filter_map(|it| it.date).max());
        }
        Ok(latest)
    }
}
