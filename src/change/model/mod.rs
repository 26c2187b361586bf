//! A [`Change`], and the facts that can be read from its records and links.

mod branch;
mod flag;
mod id;
mod link;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

pub use self::branch::{Base, BranchEvent, BranchHistory};
pub use self::flag::Flag;
pub use self::id::ChangeId;
pub use self::link::{Basis, Link};
use crate::mail::Person;
use crate::project;
use crate::record::bot::{Bot, Outcome, Tool};
use crate::record::{CommitId, Kind, Record, Relation};

/// All the records of one pull request, Phabricator revision, direct commit, ref or thread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: ChangeId,
    pub title: String,
    pub author: Person,
    /// `None` for a thread, a ref, or a commit that is only on personal branches.
    pub status: Option<Status>,
    /// `None` unless the change is a pull request to a release branch.
    pub base: Option<Base>,
    pub paths: Vec<String>,
    pub links: Vec<Link>,
    /// One entry for each branch that ever had the change. `master` is listed as `main`.
    pub branch_history: Vec<BranchHistory>,
    /// Sorted by [`Record::order`].
    pub records: Vec<Record>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Open,
    /// No landing was seen, but the change may have been merged in mail that the archive lacks.
    Closed,
    Landed,
    Reverted,
    Relanded,
}

impl Status {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Change {
    pub fn repo(&self) -> Option<&str> {
        self.id.repo().or_else(|| self.records.iter().find_map(|record| record.repo.as_deref()))
    }

    pub fn commits(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(|record| record.kind == Kind::Commit)
    }

    /// The commits on main or a release branch, with those branches, oldest first. If there are
    /// none, the commits with which Phabricator says the revision was closed.
    pub fn landings(&self) -> Vec<(&CommitId, Vec<&str>, &Record)> {
        let mut landings = Vec::from_iter(self.commits().filter_map(|record| {
            let branches = record.branches.iter().map(String::as_str);
            let branches = Vec::from_iter(branches.filter(|branch| project::is_landing(branch)));
            (!branches.is_empty()).then_some((record.commit.as_ref()?, branches, record))
        }));
        if landings.is_empty() {
            for record in self.records.iter().filter(|record| record.did("closed")) {
                landings.extend(record.commit.as_ref().map(|id| (id, vec![project::MAIN], record)));
            }
        }
        landings
    }

    /// Whether the change is a review that is no longer open, and no landing of its own is known.
    pub(super) fn is_closed_unlanded(&self) -> bool {
        self.id.is_review()
            && self.status.is_some_and(|it| it != Status::Open)
            && self.landings().is_empty()
    }

    pub fn is_on_main(&self) -> bool {
        self.landings().into_iter().flat_map(|(_, branches, _)| branches).any(project::is_main)
    }

    /// Whether the review's latest mail went to the list for branches other than main, as that of
    /// backports and stacked changes does. Returns `None` if the list is not known.
    pub(super) fn is_mailed_as_off_main(&self) -> Option<bool> {
        let mut mails =
            self.records.iter().filter(|it| !matches!(it.kind, Kind::Commit | Kind::Message));
        let latest = mails.rfind(|record| !record.lists.is_empty())?;
        Some(latest.lists.iter().any(|list| list == project::BRANCH_COMMITS))
    }

    /// Every branch that one of the records was seen on.
    pub fn branches(&self) -> BTreeSet<&str> {
        let seen = self.records.iter().flat_map(|record| &record.branches).map(String::as_str);
        let is_closed_by_commit = self.commits().next().is_none() && self.is_on_main();
        seen.chain(is_closed_by_commit.then_some(project::MAIN)).collect()
    }

    /// The release branches that now hold the change, by its own commit or by a backport.
    pub fn releases(&self) -> BTreeSet<&str> {
        let holding = self.branch_history.iter().filter(|history| history.is_in());
        holding.map(|it| &*it.branch).filter(|branch| project::is_release(branch)).collect()
    }

    pub fn history_on(&self, branch: &str) -> Option<&BranchHistory> {
        self.branch_history.iter().find(|history| history.branch == branch)
    }

    pub fn links_of(&self, relation: Relation) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(move |link| link.relation == relation)
    }

    /// The links to the change's reverts, relands and follow-ups, whether landed or only proposed.
    pub fn amendments(&self) -> impl Iterator<Item = &Link> {
        let amends = |it: &&Link| it.is_revert_or_reland() || it.relation == Relation::FollowedUpBy;
        self.links.iter().filter(amends)
    }

    /// The amendments and backports that have landed.
    pub fn later_changes(&self) -> impl Iterator<Item = &Link> {
        let all = self.amendments().chain(self.links_of(Relation::BackportedBy));
        all.filter(|link| !link.branches.is_empty())
    }

    /// When one of [`Self::later_changes`], or a further commit of this change, last landed.
    pub fn last_amended(&self) -> Option<Timestamp> {
        let own = self.landings().into_iter().skip(1).map(|(.., record)| record.date);
        self.later_changes().map(|link| link.date).chain(own).max().flatten()
    }

    /// The links, without those that only repeat what [`Self::stack`] lists.
    pub fn links_beside_stack(&self) -> impl Iterator<Item = &Link> {
        let stack = self.stack();
        let is_listed = |link: &Link| link.pr.is_some_and(|number| stack.contains(&number));
        self.links.iter().filter(move |link| !(link.is_stack() && is_listed(link)))
    }

    /// The top directories that the change touches, or its subjects' tags if no path is known.
    pub fn projects(&self) -> BTreeSet<&str> {
        if self.paths.is_empty() {
            return self.records.iter().flat_map(|it| &it.projects).map(String::as_str).collect();
        }
        let tops = self.paths.iter().filter_map(|path| Some(path.split_once('/')?.0));
        tops.filter(|_| self.repo() == Some(project::REPO)).collect()
    }

    /// The latest comment that lists the stack of pull requests which the change is in.
    pub fn stack_list(&self) -> Option<&Record> {
        self.records.iter().rfind(|record| record.stack.len() > 1)
    }

    /// The numbers of the pull requests in that stack, top first.
    pub fn stack(&self) -> &[u32] {
        self.stack_list().map_or(&[], |record| &record.stack)
    }

    /// The record whose text says what the change is for.
    pub fn description(&self) -> Option<&Record> {
        let summary = || self.bots().find(|(_, bot)| bot.tool == Tool::Summary).map(|it| it.0);
        let opening = self.records.iter().find(|record| record.kind == Kind::Pr);
        opening.or_else(|| self.commits().next()).or_else(summary)
    }

    /// The record that best says which files the change now touches. Its mail may lack the diff.
    pub fn latest_with_paths(&self) -> Option<&Record> {
        let has_files = |it: &&Record| it.kind != Kind::Inline && !it.paths.is_empty();
        let patches = || self.records.iter().filter(has_files);
        let landed = self.landings().into_iter().map(|it| it.2).rfind(|it| !it.paths.is_empty());
        let is_push = |it: &&Record| matches!(it.kind, Kind::Pr | Kind::Update | Kind::Commit);
        landed.or_else(|| patches().rfind(is_push)).or_else(|| patches().next())
    }

    /// Like [`Self::latest_with_paths`], but only a record whose mail has the diff.
    pub fn latest_diff(&self) -> Option<&Record> {
        let with_diff = || self.records.iter().filter(|record| record.has_diff);
        (self.latest_with_paths().filter(|record| record.has_diff))
            .or_else(|| with_diff().rfind(|it| !it.is_generated() && it.kind != Kind::Message))
            .or_else(|| with_diff().next())
    }

    /// The numbers of lines added and removed, if a diff was mailed.
    pub fn size(&self) -> Option<(u64, u64)> {
        let files = self.latest_diff()?.paths.iter();
        let added = files.clone().map(|file| u64::from(file.added)).sum();
        Some((added, files.map(|file| u64::from(file.removed)).sum()))
    }

    pub fn bots(&self) -> impl Iterator<Item = (&Record, &Bot)> {
        self.records.iter().filter_map(|record| Some((record, record.bot.as_deref()?)))
    }

    /// Any failure wins, since bots report a later pass by editing a comment, which is not mailed.
    pub fn bot_outcome(&self) -> Option<Outcome> {
        self.bots().filter_map(|(_, bot)| bot.outcome).max_by_key(|&it| it == Outcome::Failed)
    }

    pub fn last_date(&self) -> Option<Timestamp> {
        self.records.iter().rev().find_map(|record| record.date)
    }

    /// The people in the change's mail, each with the login, name and address that go together.
    pub fn identities(&self) -> Vec<Person> {
        let named = self.records.iter().flat_map(|it| [Some(&it.actor), it.author.as_ref()]);
        let mut people: Vec<Person> = named.flatten().cloned().collect();
        // GitHub gives a squashed commit to the author of its pull request.
        let is_merge = |it: &&Record| it.pr.is_some() && it.pr == self.id.pr() && it.is_on_main();
        if let Some(login) = &self.author.login
            && !(login.ends_with("bot") || login.ends_with("[bot]"))
            && let Some(merge) = self.commits().find(is_merge)
        {
            people.push(Person { login: Some(login.clone()), ..merge.actor.clone() });
        }
        people
    }

    /// Up to `limit` directories, those with the most changed files first. Directories of tests
    /// count only if the change touches no others.
    pub fn main_directories(&self, limit: usize) -> Vec<&str> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for (directory, _) in self.paths.iter().filter_map(|path| path.rsplit_once('/')) {
            *counts.entry(directory).or_default() += 1;
        }
        if counts.keys().any(|directory| !project::is_test(directory)) {
            counts.retain(|directory, _| !project::is_test(directory));
        }
        let mut directories: Vec<_> = counts.into_iter().collect();
        directories.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        directories.into_iter().take(limit).map(|(directory, _)| directory).collect()
    }
}
