//! One event of the replay: a commit, or a change that has not landed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::change::{Base, Change, Status, keys};
use crate::project;
use crate::record::fingerprint::{self, Fingerprint};
use crate::record::title::{self, Intent};
use crate::record::{Claim, CommitId, Kind, PathChange, Record, Reference};

/// Stands for a branch of which the mail only shows that it is not main.
pub const UNNAMED_BRANCH: &str = "";

pub struct Event<'a> {
    /// The index of the event's change, or `None` if the archive lacks the change.
    pub change: Option<usize>,
    /// The numbers and shas by which other events refer to a change that the archive lacks.
    pub names: Vec<&'a Reference>,
    pub repo: &'a str,
    pub stage: Stage,
    /// The commit, or else the record that describes the change.
    pub record: Option<&'a Record>,
    pub commit: Option<&'a CommitId>,
    pub date: Option<Timestamp>,
    /// The title that a revert or reland would quote. Empty except for commits and opening mails.
    pub title: &'a str,
    pub intent: Intent,
    /// The branches that the event landed on or is proposed for, with main first.
    pub branches: Vec<&'a str>,
    pub diff: &'a Fingerprint,
    /// The files of the diff. Empty if the diff was not mailed or is too large to compare.
    pub paths: &'a [PathChange],
    pub claims: Vec<&'a Claim>,
}

/// How close an event has come to landing. Where words fit several events, the greatest stage wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    OnPersonalBranch,
    OnUnnamedBranch,
    Proposed,
    /// The change is closed or absent, so it may have landed in mail that the archive lacks.
    MayHaveLanded,
    Landed,
}

impl<'a> Event<'a> {
    /// A placeholder for a change that the archive lacks.
    pub fn absent() -> Self {
        Self {
            change: None,
            names: Vec::new(),
            repo: project::REPO,
            stage: Stage::MayHaveLanded,
            record: None,
            commit: None,
            date: None,
            title: "",
            intent: Intent::Plain,
            branches: vec![project::MAIN],
            diff: Fingerprint::NONE,
            paths: &[],
            claims: Vec::new(),
        }
    }

    /// The events of the change at `index`.
    pub fn all_of(index: usize, change: &'a Change) -> impl Iterator<Item = Self> {
        let mut events = Vec::new();
        for (_, branches, record) in change.landings() {
            let mut branches = Vec::from_iter(branches.into_iter().map(project::canonical_branch));
            branches.sort_by_key(|&branch| branch != project::MAIN);
            branches.dedup();
            events.push(Self { branches, ..Self::of_commit(record, Stage::Landed) });
        }
        if let [first, others @ ..] = &mut events[..] {
            first.complete_from_review(change, others.is_empty());
        } else if change.status.is_some() {
            events.push(Self::of_unlanded_review(change));
        }
        for commit in change.commits() {
            if commit.branches.is_empty() {
                events.push(Self::of_commit(commit, Stage::OnUnnamedBranch));
            } else if change.status.is_none() {
                events.push(Self::of_commit(commit, Stage::OnPersonalBranch));
            }
        }
        let repo = change.repo().unwrap_or(project::REPO);
        events.into_iter().map(move |event| Self { change: Some(index), repo, ..event })
    }

    fn of_commit(record: &'a Record, stage: Stage) -> Self {
        Self {
            stage,
            record: Some(record),
            commit: record.commit.as_ref(),
            date: record.date,
            title: quotable_title(record),
            intent: Intent::of(&record.title),
            branches: vec![UNNAMED_BRANCH],
            diff: &record.fingerprint,
            paths: comparable_paths(record),
            claims: record.claims.iter().collect(),
            ..Self::absent()
        }
    }

    fn of_unlanded_review(change: &'a Change) -> Self {
        let title = title::bare(&change.title);
        let is_open = change.status == Some(Status::Open);
        let push = change.records.iter().rfind(|record| record.is_pr_push());
        let closing = change.records.iter().rfind(|record| record.did("closed") && !is_open);
        // A stacked change goes to the same list as a backport, and may reland what main reverted.
        let may_be_backport = is_open
            && change.is_mailed_as_off_main() == Some(true)
            && change.stack().is_empty()
            && Intent::of(title) == Intent::Plain;
        let branch = match change.base.as_ref().and_then(Base::branch) {
            Some(branch) => branch,
            None if title::is_for_release(title) || may_be_backport => UNNAMED_BRANCH,
            None => project::MAIN,
        };
        let mut event = Self {
            stage: if is_open { Stage::Proposed } else { Stage::MayHaveLanded },
            record: change.description(),
            date: closing.or(push).or(change.records.first()).and_then(|record| record.date),
            title: change.description().map_or("", quotable_title),
            intent: Intent::of(title),
            branches: vec![branch],
            diff: push.map_or(Fingerprint::NONE, |push| &push.fingerprint),
            paths: push.map_or(&[], comparable_paths),
            ..Self::absent()
        };
        event.add_claims(change.records.iter());
        event
    }

    /// A review's description may say what its first commit's log does not, and its last push
    /// stands in for a commit whose diff was not mailed.
    fn complete_from_review(&mut self, change: &'a Change, is_only_commit: bool) {
        if is_only_commit || !self.claims.iter().any(|claim| claim.relation.moves_code()) {
            self.add_claims(change.records.iter().filter(|record| record.kind == Kind::Pr));
        }
        if let Some(push) = change.records.iter().rfind(|record| record.is_pr_push())
            && is_only_commit
            && self.record.is_some_and(|record| !record.has_diff)
        {
            (self.diff, self.paths) = (&push.fingerprint, comparable_paths(push));
        }
    }

    /// Quoted titles are looked up around the event's year, so a title that a record of another
    /// year quotes is skipped.
    fn add_claims(&mut self, records: impl Iterator<Item = &'a Record>) {
        for record in records {
            let is_same_year = keys::year(record.date) == self.year();
            let claims = record.claims.iter();
            self.claims.extend(claims.filter(|claim| is_same_year || claim.reference().is_some()));
        }
    }

    /// The branch whose contents decide what the event does.
    pub fn branch(&self) -> &'a str {
        self.branches[0]
    }

    pub fn year(&self) -> i16 {
        keys::year(self.record.and_then(|record| record.date))
    }

    /// Whether the event can be matched by title or diff, and not only by number or sha.
    pub fn is_matchable(&self) -> bool {
        self.stage >= Stage::Proposed
    }

    /// False if this event landed, and `other` is on some branch that it cannot have changed.
    pub fn can_affect(&self, other: &Self) -> bool {
        match other.stage {
            _ if self.stage != Stage::Landed => true,
            Stage::OnPersonalBranch => false,
            Stage::OnUnnamedBranch => self.branch() != project::MAIN,
            Stage::Proposed | Stage::MayHaveLanded => true,
            Stage::Landed => {
                other.branch() == project::MAIN || other.branches.contains(&self.branch())
            }
        }
    }

    /// Compares the lists of files, which are known even where no diff was mailed.
    pub fn touches_same_files(&self, other: &Self) -> bool {
        let files =
            |event: &Self| BTreeSet::from_iter(event.record.into_iter().flat_map(Record::touched));
        !files(self).is_empty() && files(self) == files(other)
    }

    pub fn days_after(&self, other: &Self) -> i64 {
        let seconds = self.date.zip(other.date).map(|(a, b)| a.as_second() - b.as_second());
        seconds.map_or(i64::MAX, |seconds| seconds / 86_400)
    }

    /// Oldest first. The commits of one push share a date, so their position breaks the tie.
    pub fn sort_key(&self) -> impl Ord + use<> {
        let revision = match self.commit {
            Some(&CommitId::Svn(revision)) => revision,
            _ => 0,
        };
        let position = self.record.map_or(0, |record| record.position);
        (self.date.is_none(), self.date, revision, position, self.intent, self.change)
    }
}

fn comparable_paths(record: &Record) -> &[PathChange] {
    if record.has_diff && !fingerprint::is_too_large(&record.paths) { &record.paths } else { &[] }
}

fn quotable_title(record: &Record) -> &str {
    if matches!(record.kind, Kind::Pr | Kind::Commit) { title::bare(&record.title) } else { "" }
}
