//! The steps of history: each commit that landed, and each change that has not.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::Offset;

use super::base::{self, Base};
use super::{Change, Status};
use crate::project;
use crate::record::fingerprint::{self, Fingerprint};
use crate::record::title::{self, Intent};
use crate::record::{Claim, CommitId, Kind, PathChange, Record, Reference};

#[derive(Clone)]
pub(super) struct Event<'a> {
    /// The index of its change. None if the archive knows only its `names`.
    pub change: Option<usize>,
    pub names: Vec<&'a Reference>,
    pub stage: Stage,
    /// The commit, or else the record that describes the change.
    pub record: Option<&'a Record>,
    pub commit: Option<&'a CommitId>,
    pub date: Option<Timestamp>,
    /// The title that it can be found by, or an empty one.
    pub title: &'a str,
    pub intent: Intent,
    /// Where it landed or is meant to. Main comes first.
    pub branches: Vec<&'a str>,
    pub print: &'a Fingerprint,
    /// The files of its diff, if that was mailed and is not too large to compare.
    pub paths: &'a [PathChange],
    pub claims: Vec<&'a Claim>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// On a personal branch.
    Aside,
    /// On a branch that its mail does not name.
    Unplaced,
    Proposed,
    /// Closed or absent, so it may have landed in mail that the archive lacks.
    Unknown,
    Landed,
}

impl<'a> Event<'a> {
    pub fn absent() -> Self {
        Self {
            change: None,
            names: Vec::new(),
            stage: Stage::Unknown,
            record: None,
            commit: None,
            date: None,
            title: "",
            intent: Intent::Plain,
            branches: vec![project::MAIN],
            print: Fingerprint::NONE,
            paths: &[],
            claims: Vec::new(),
        }
    }

    fn of_commit(change: usize, record: &'a Record, stage: Stage) -> Self {
        Self {
            change: Some(change),
            stage,
            record: Some(record),
            commit: record.commit.as_ref(),
            date: record.date,
            title: findable_title(record),
            intent: Intent::of(&record.title),
            branches: vec![""],
            print: &record.fingerprint,
            paths: compared_paths(record),
            claims: record.claims.iter().collect(),
            ..Self::absent()
        }
    }

    fn of_review(index: usize, change: &'a Change) -> Self {
        let title = title::bare(&change.title);
        let is_open = change.status == Some(Status::Open);
        let push = latest_push(&change.records);
        let closing = change.records.iter().rfind(|record| record.did("closed") && !is_open);
        // A stacked change goes to the same list as a backport, and may reland what main reverted.
        let may_pick = is_open
            && base::is_off_main(&change.records) == Some(true)
            && change.stack().is_empty()
            && Intent::of(title) == Intent::Plain;
        let release = match &change.base {
            Some(Base::Release(branch)) => Some(&**branch),
            _ => (title::is_for_release(title) || may_pick).then_some(""),
        };
        Self {
            change: Some(index),
            stage: if is_open { Stage::Proposed } else { Stage::Unknown },
            record: change.description(),
            date: closing.or(push).or(change.records.first()).and_then(|record| record.date),
            title: change.description().map_or("", findable_title),
            intent: Intent::of(title),
            branches: vec![release.unwrap_or(project::MAIN)],
            print: push.map_or(Fingerprint::NONE, |push| &push.fingerprint),
            paths: push.map_or(&[], compared_paths),
            ..Self::absent()
        }
        .with_claims_of(change.records.iter())
    }

    /// Titles are looked for around the event's own year, so those quoted in another are left.
    fn with_claims_of(mut self, records: impl Iterator<Item = &'a Record>) -> Self {
        for record in records {
            let is_timely = year(record.date) == self.year();
            let claims = record.claims.iter();
            self.claims.extend(claims.filter(|claim| is_timely || claim.reference().is_some()));
        }
        self
    }

    /// The branch that it is judged on. Empty if that is known only not to be main.
    pub fn branch(&self) -> &'a str {
        self.branches[0]
    }

    pub fn year(&self) -> i16 {
        year(self.record.and_then(|record| record.date))
    }

    /// Whether its diff is held against those of changes that it does not name.
    pub fn is_compared(&self) -> bool {
        self.stage >= Stage::Proposed
    }

    /// Whether the two list just the same files, with a diff or without.
    pub fn touches_same(&self, other: &Self) -> bool {
        let files =
            |event: &Self| BTreeSet::from_iter(event.record.into_iter().flat_map(Record::touched));
        !files(self).is_empty() && files(self) == files(other)
    }

    pub fn days_after(&self, other: &Self) -> i64 {
        let seconds = self.date.zip(other.date).map(|(a, b)| a.as_second() - b.as_second());
        seconds.map_or(i64::MAX, |seconds| seconds / 86_400)
    }

    fn order(&self) -> impl Ord + use<> {
        let revision = match self.commit {
            Some(&CommitId::Svn(revision)) => revision,
            _ => 0,
        };
        let position = self.record.map_or(0, |record| record.position);
        (self.date.is_none(), self.date, revision, position, self.intent, self.change)
    }
}

fn compared_paths(record: &Record) -> &[PathChange] {
    if record.has_diff && !fingerprint::is_too_large(&record.paths) { &record.paths } else { &[] }
}

fn findable_title(record: &Record) -> &str {
    if matches!(record.kind, Kind::Pr | Kind::Commit) { title::bare(&record.title) } else { "" }
}

pub(super) fn year(date: Option<Timestamp>) -> i16 {
    date.map_or(0, |date| Offset::UTC.to_datetime(date).year())
}

/// What a pull request now proposes.
fn latest_push(records: &[Record]) -> Option<&Record> {
    records.iter().rfind(|record| record.is_pr_push())
}

/// The events of `changes`, oldest first.
pub(super) fn all(changes: &[Change]) -> Vec<Event<'_>> {
    let mut events = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let first = events.len();
        for (_, branches, record) in change.landings() {
            let mut branches: Vec<&str> = branches
                .into_iter()
                .map(|on| if project::is_main(on) { project::MAIN } else { on })
                .collect();
            branches.sort_by_key(|&branch| branch != project::MAIN);
            branches.dedup();
            events.push(Event { branches, ..Event::of_commit(index, record, Stage::Landed) });
        }
        let has_landed = events.len() > first;
        if has_landed {
            lend_description(change, &mut events[first..]);
        } else if change.status.is_some() {
            events.push(Event::of_review(index, change));
        }
        for commit in change.commits() {
            if commit.branches.is_empty() {
                events.push(Event::of_commit(index, commit, Stage::Unplaced));
            } else if change.status.is_none() {
                events.push(Event::of_commit(index, commit, Stage::Aside));
            }
        }
    }
    events.sort_by_cached_key(Event::order);
    events
}

/// A review speaks for its commit, and its last push stands in for a diff that was not mailed.
fn lend_description<'a>(change: &'a Change, landings: &mut [Event<'a>]) {
    let is_alone = landings.len() == 1;
    let first = &mut landings[0];
    if is_alone || !first.claims.iter().any(|claim| claim.relation.moves_code()) {
        let descriptions = change.records.iter().filter(|record| record.kind == Kind::Pr);
        *first = first.clone().with_claims_of(descriptions);
    }
    if let Some(push) = latest_push(&change.records)
        && is_alone
        && first.record.is_some_and(|record| !record.has_diff)
    {
        (first.print, first.paths) = (&push.fingerprint, compared_paths(push));
    }
}
