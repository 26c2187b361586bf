//! The unbroken runs of a branch's history.
//!
//! Each push is a step from an old head to a new one, and so is each commit from git. Only the
//! loose ends are stored, so an unbroken branch takes two entries however long it is. With the
//! steps a→b, b→c and d→e, the runs are a..c and d..e, and whatever led from c to d is missing.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::Role;
use crate::project;
use crate::record::push::{self, NO_HEAD};
use crate::record::{Kind, Record, Source};

/// Where a branch's steps are known from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum StepSource {
    Pushes,
    Git,
    /// Only those commits from git whose diff the clone had.
    GitDiffs,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct ChainId {
    /// For git, the repository that was read.
    pub repo: String,
    pub branch: String,
    pub source: StepSource,
}

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub(super) struct Chain {
    /// The steps that no other leads up to, by their old head.
    starts: BTreeSet<End>,
    /// The steps that no other goes on from, by their new head.
    tips: BTreeSet<End>,
    /// The list that carries the pushes.
    pub list: Option<String>,
    /// The project, if the repository is the mirror of a single LLVM project.
    pub mirror_of: Option<String>,
}

/// A head at which a run starts or stops.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct End {
    head: String,
    second: i64,
    /// The step's other head.
    other: String,
}

pub(super) struct Step<'a> {
    pub chain: ChainId,
    pub old: &'a str,
    pub new: &'a str,
    date: Timestamp,
    list: Option<&'a String>,
    mirror_of: Option<&'a String>,
}

/// Steps that follow each other without a break.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    pub repo: &'a str,
    pub branch: &'a str,
    pub source: &'a StepSource,
    pub list: Option<&'a str>,
    pub mirror_of: Option<&'a str>,
    /// The head before the first step, or `None` if that step created the branch.
    pub parent: Option<&'a str>,
    /// The heads after the first and the last step. `first` and `last` are those steps' dates.
    pub first_head: &'a str,
    pub tip: &'a str,
    pub first: Timestamp,
    pub last: Timestamp,
}

/// The steps on main and on release branches that `record` shows.
pub(super) fn steps(record: &Record) -> impl Iterator<Item = Step<'_>> {
    let sources = record.sources.iter().filter(|_| matches!(record.kind, Kind::Commit | Kind::Ref));
    sources.flat_map(|source| steps_of(record, source).into_iter().flatten())
}

fn steps_of<'a>(record: &'a Record, source: &'a Source) -> Option<Vec<Step<'a>>> {
    let branch = source.branches.first().filter(|branch| project::is_landing(branch))?;
    let date = source.date?;
    let id = |repo: &str, source| ChainId { repo: repo.into(), branch: branch.clone(), source };
    let Some(git) = &source.git else {
        let (old, new) = push::heads(source.header_id.as_deref()?)?;
        // The record also has the lists that its diff went to, but pushes come on all-commits.
        let list = record.lists.iter().min_by_key(|list| *list != project::ALL_COMMITS);
        let chain = id(record.repository(), StepSource::Pushes);
        return Some(vec![Step { chain, old, new, date, list, mirror_of: None }]);
    };
    let old = match git.role {
        Role::First => NO_HEAD,
        Role::Mainline => git.parent.as_ref()?.as_str(),
        Role::Merged | Role::BranchPoint | Role::Tagged => return None,
    };
    let step = |source| Step {
        chain: id(&git.origin, source),
        old,
        new: git.sha.as_str(),
        date,
        list: None,
        mirror_of: git.mirror_of.as_ref(),
    };
    let with_diff = (!git.lacks_diff).then_some(StepSource::GitDiffs);
    Some([StepSource::Git].into_iter().chain(with_diff).map(step).collect())
}

impl Chain {
    /// Each step must be added only once.
    pub fn add(&mut self, step: &Step<'_>) {
        let second = step.date.as_second();
        let end = |head: &str, other: &str| End { head: head.into(), second, other: other.into() };
        if !remove_nearest(&mut self.tips, step.old, second) {
            self.starts.insert(end(step.old, step.new));
        }
        if !remove_nearest(&mut self.starts, step.new, second) {
            self.tips.insert(end(step.new, step.old));
        }
        self.list = self.list.take().into_iter().chain(step.list.cloned()).min();
        self.mirror_of = self.mirror_of.take().max(step.mirror_of.cloned());
    }

    /// The runs, oldest first. Every step adds a start or removes a tip, and adds a tip or removes
    /// a start, so starts and tips always pair up.
    pub fn runs<'a>(&'a self, id: &'a ChainId) -> impl Iterator<Item = Run<'a>> {
        let by_date = |ends: &'a BTreeSet<End>| {
            let mut ends = Vec::from_iter(ends);
            ends.sort_by_key(|end| end.second);
            ends
        };
        let date = |end: &End| Timestamp::from_second(end.second).unwrap_or_default();
        by_date(&self.starts).into_iter().zip(by_date(&self.tips)).map(move |(start, tip)| Run {
            repo: if self.mirror_of.is_some() { project::REPO } else { &id.repo },
            branch: &id.branch,
            source: &id.source,
            list: self.list.as_deref(),
            mirror_of: self.mirror_of.as_deref(),
            parent: Some(&*start.head).filter(|&head| head != NO_HEAD),
            first_head: &start.other,
            tip: &tip.head,
            first: date(start),
            last: date(tip),
        })
    }
}

/// Removes the loose end at `head`, and says whether there was one. Mail gives only six digits of a
/// sha, which two commits may share, so the end nearest in time is chosen. `NO_HEAD` never matches:
/// a branch that was deleted and created again has a break there.
fn remove_nearest(ends: &mut BTreeSet<End>, head: &str, second: i64) -> bool {
    let from = End { head: head.to_owned(), second: i64::MIN, other: String::new() };
    let same = ends.range(from..).take_while(|end| end.head == head && head != NO_HEAD);
    let nearest = same.min_by_key(|end| end.second.abs_diff(second)).cloned();
    nearest.is_some_and(|end| ends.remove(&end))
}

impl Run<'_> {
    pub fn is_from_git(&self) -> bool {
        *self.source != StepSource::Pushes
    }

    /// `main` and `master` count as the same branch.
    pub fn is_on(&self, branch: &str) -> bool {
        project::canonical_branch(self.branch) == project::canonical_branch(branch)
    }

    pub fn spans(&self, after: Timestamp, before: Timestamp) -> bool {
        self.first <= after && before <= self.last
    }

    /// Whether nothing can be missing between this run and one that starts later.
    pub(super) fn leads_to(&self, later: &Self) -> bool {
        let is_tip = |head: &str| self.tip.starts_with(head) || head.starts_with(self.tip);
        // Within one chain, the dates of two runs say nothing: the break between them is proved.
        let overlaps = self.last >= later.first || is_tip(later.first_head) || is_tip(later.tip);
        is_tip(later.parent.unwrap_or(NO_HEAD)) || overlaps && !self.shares_chain(later)
    }

    pub fn shares_chain(&self, other: &Self) -> bool {
        (self.source, self.branch, self.mirror_of) == (other.source, other.branch, other.mirror_of)
    }
}
