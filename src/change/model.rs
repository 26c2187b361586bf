//! What a change is.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr, VariantNames};

use super::base::Base;
use super::{BranchHistory, ChangeId, Link};
use crate::mail::Person;
use crate::project;
use crate::record::bot::{Bot, Outcome, Tool};
use crate::record::title::{self, Intent};
use crate::record::{CommentKind, CommitId, Kind, Record, Relation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: ChangeId,
    pub title: String,
    pub author: Person,
    /// None for a thread, a ref, or a commit that is only on personal branches.
    pub status: Option<Status>,
    /// For a pull request to a release branch.
    pub base: Option<Base>,
    pub paths: Vec<String>,
    pub links: Vec<Link>,
    /// On each branch that ever had it, where main is `main`.
    pub branch_history: Vec<BranchHistory>,
    /// In [`Record::order`].
    pub records: Vec<Record>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Open,
    /// Closed with no landing seen. It may have been merged in mail that the archive lacks.
    Closed,
    Landed,
    Reverted,
    Relanded,
}

/// What `is:` can ask of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Flag {
    Open,
    Closed,
    Landed,
    Reverted,
    Relanded,
    Backported,
    Revert,
    Reland,
    Backport,
    Stacked,
    Approved,
    Draft,
    Unreviewed,
    Nfc,
    #[strum(serialize = "follow-up")]
    FollowUp,
    #[strum(serialize = "followed-up")]
    FollowedUp,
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

    /// The commits on main or a release branch, oldest first. Without those, Phabricator's word.
    pub fn landings(&self) -> Vec<(&CommitId, Vec<&str>, &Record)> {
        let mut landings = Vec::new();
        for record in self.commits() {
            let branches: Vec<&str> = record
                .branches
                .iter()
                .map(String::as_str)
                .filter(|branch| project::is_landing(branch))
                .collect();
            landings.extend(
                record
                    .commit
                    .as_ref()
                    .filter(|_| !branches.is_empty())
                    .map(|commit| (commit, branches, record)),
            );
        }
        if landings.is_empty() {
            let closings = self.records.iter().filter(|record| record.did("closed"));
            landings.extend(
                closings.filter_map(|record| {
                    Some((record.commit.as_ref()?, vec![project::MAIN], record))
                }),
            );
        }
        landings
    }

    /// By its own mail. Its status may say more, from what reverted or relanded it.
    pub(super) fn is_closed_unlanded(&self) -> bool {
        self.id.is_review()
            && self.status.is_some_and(|it| it != Status::Open)
            && self.landings().is_empty()
    }

    pub fn is_on_main(&self) -> bool {
        self.landings()
            .iter()
            .any(|(_, branches, _)| branches.iter().any(|branch| project::is_main(branch)))
    }

    /// Every branch that a record of it was seen on.
    pub fn branches(&self) -> BTreeSet<&str> {
        let seen = self.records.iter().flat_map(|record| &record.branches).map(String::as_str);
        seen.chain(
            self.is_on_main().then_some(project::MAIN).filter(|_| self.commits().next().is_none()),
        )
        .collect()
    }

    /// The release branches that hold it, itself or through a backport.
    pub fn releases(&self) -> BTreeSet<&str> {
        let held = self.branch_history.iter().filter(|branch_history| branch_history.is_in());
        held.map(|branch_history| &*branch_history.branch)
            .filter(|branch| project::is_release(branch))
            .collect()
    }

    pub fn presence_on(&self, branch: &str) -> Option<&BranchHistory> {
        self.branch_history.iter().find(|branch_history| branch_history.branch == branch)
    }

    pub fn links_of(&self, relation: Relation) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(move |link| link.relation == relation)
    }

    /// The links to what reverted, relanded or repaired it, or is proposed to.
    pub fn amendments(&self) -> impl Iterator<Item = &Link> {
        use Relation::*;
        let amends = |link: &&Link| {
            matches!(link.relation, RevertedBy | RelandedBy | OverturnedBy | FollowedUpBy)
        };
        self.links.iter().filter(amends)
    }

    /// The amendments and backports that have landed.
    pub fn later_changes(&self) -> impl Iterator<Item = &Link> {
        let all = self.amendments().chain(self.links_of(Relation::BackportedBy));
        all.filter(|link| !link.branches.is_empty())
    }

    /// When one of those, or a further commit of its own, last landed.
    pub fn last_amended(&self) -> Option<Timestamp> {
        let linked = self.later_changes();
        let own = self.landings().into_iter().skip(1).map(|(.., record)| record.date);
        linked.map(|link| link.date).chain(own).max().flatten()
    }

    /// Its links, less those that its stack shows.
    pub fn links_beside_stack(&self) -> impl Iterator<Item = &Link> {
        let stack = self.stack();
        let is_listed = |link: &Link| link.pr.is_some_and(|number| stack.contains(&number));
        self.links.iter().filter(move |link| !(link.is_stack() && is_listed(link)))
    }

    /// The top directories that it touches, or the subjects' tags if no path is known.
    pub fn projects(&self) -> BTreeSet<&str> {
        if self.paths.is_empty() {
            return self
                .records
                .iter()
                .flat_map(|record| &record.projects)
                .map(String::as_str)
                .collect();
        }
        let tops = self.paths.iter().filter_map(|path| Some(path.split_once('/')?.0));
        tops.filter(|_| self.repo() == Some(project::REPO)).collect()
    }

    /// Those who gave [`Self::feedback`] on it, before or after it landed, or whom its log credits with that.
    pub fn reviewers(&self) -> BTreeSet<&str> {
        let is_review =
            |record: &&Record| !matches!(self.id, ChangeId::Thread(_)) && !record.is_unrecognised;
        let handles = self.feedback().filter(is_review).filter_map(|record| record.actor.handle());
        let logged = self.commits().flat_map(|commit| &commit.reviewed_by).map(String::as_str);
        handles
            .chain(logged)
            .filter(|&handle| {
                Some(handle) != self.author.handle() && Some(handle) != self.author.name.as_deref()
            })
            .collect()
    }

    /// The reviewers as they may be shown in public.
    pub fn reviewer_labels(&self) -> Vec<String> {
        self.reviewers()
            .into_iter()
            .map(|handle| Person::with_login(handle).label().to_owned())
            .collect()
    }

    /// The latest list of the stack that it is in, top first.
    pub fn stack(&self) -> &[u32] {
        self.records
            .iter()
            .rev()
            .map(|record| &record.stack[..])
            .find(|stack| stack.len() > 1)
            .unwrap_or_default()
    }

    /// The record whose text says what the change is for.
    pub fn description(&self) -> Option<&Record> {
        let is_summary =
            |record: &&Record| record.bot.as_ref().is_some_and(|bot| bot.tool == Tool::Summary);
        let opening = self.records.iter().find(|record| record.kind == Kind::Pr);
        opening.or_else(|| self.commits().next()).or_else(|| self.records.iter().find(is_summary))
    }

    /// The record that best says what the change now does to each file.
    pub fn latest_patch(&self) -> Option<&Record> {
        let landed = self
            .landings()
            .into_iter()
            .map(|(_, _, record)| record)
            .rfind(|record| !record.paths.is_empty());
        let mut patches = self
            .records
            .iter()
            .filter(|record| record.kind != Kind::Inline && !record.paths.is_empty());
        landed
            .or_else(|| {
                patches
                    .clone()
                    .rfind(|record| matches!(record.kind, Kind::Pr | Kind::Update | Kind::Commit))
            })
            .or_else(|| patches.next())
    }

    /// Lines added and removed, if a diff was mailed.
    pub fn size(&self) -> Option<(u64, u64)> {
        let patch = self.latest_diff()?;
        let total = |count: fn(&crate::record::PathChange) -> u32| {
            patch.paths.iter().map(|path| u64::from(count(path))).sum()
        };
        Some((total(|path| path.added), total(|path| path.removed)))
    }

    /// Like [`Self::latest_patch`], but one whose mail has the diff.
    pub fn latest_diff(&self) -> Option<&Record> {
        let with_diff = || self.records.iter().filter(|record| record.has_diff);
        (self.latest_patch().filter(|record| record.has_diff))
            .or_else(|| {
                with_diff().rfind(|record| !record.is_generated() && record.kind != Kind::Message)
            })
            .or_else(|| with_diff().next())
    }

    pub fn bots(&self) -> impl Iterator<Item = (&Record, &Bot)> {
        self.records.iter().filter_map(|record| Some((record, record.bot.as_deref()?)))
    }

    /// Failed if any bot reported a failure. Later passes are edits, which are never mailed.
    pub fn bot_outcome(&self) -> Option<Outcome> {
        self.bots()
            .filter_map(|(_, bot)| bot.outcome)
            .max_by_key(|&outcome| outcome == Outcome::Failed)
    }

    pub fn last_date(&self) -> Option<Timestamp> {
        self.records.iter().rev().find_map(|record| record.date)
    }

    pub fn has(&self, wanted: Flag) -> bool {
        let is_linked = |relation| self.links_of(relation).next().is_some();
        match wanted {
            Flag::Open => self.status == Some(Status::Open),
            Flag::Closed => self.status == Some(Status::Closed),
            Flag::Landed => {
                matches!(self.status, Some(Status::Landed | Status::Reverted | Status::Relanded))
            }
            Flag::Reverted => self.status == Some(Status::Reverted),
            Flag::Relanded => self.status == Some(Status::Relanded),
            Flag::Backported => {
                self.links_of(Relation::BackportedBy).any(|link| link.commit.is_some())
            }
            Flag::Reland => self.intent() == Intent::Reland || is_linked(Relation::Relands),
            // A squashed series may tell of reverting its own commits, which no list has seen.
            Flag::Revert => {
                let undoes_known = self
                    .links_of(Relation::Reverts)
                    .any(|link| link.change.is_some() || link.pr.is_some());
                let says_so = self.title.contains("Revert ") && is_linked(Relation::Reverts);
                let is_partial = is_linked(Relation::FollowsUp) && !is_linked(Relation::Reverts);
                (self.intent() == Intent::Revert && !is_partial || undoes_known || says_so)
                    && !self.has(Flag::Reland)
            }
            Flag::Backport => is_linked(Relation::Backports) || self.base.is_some(),
            Flag::Stacked => is_linked(Relation::StackedOn) || is_linked(Relation::StackedUnder),
            Flag::Approved => self.is_approved(),
            Flag::Draft => self.is_draft(),
            Flag::Unreviewed => self.is_unreviewed(),
            Flag::Nfc => title::is_nfc(&self.title),
            Flag::FollowUp => is_linked(Relation::FollowsUp),
            Flag::FollowedUp => is_linked(Relation::FollowedUpBy),
        }
    }

    /// By each person's latest verdict: someone approves, and nobody asks for changes.
    fn is_approved(&self) -> bool {
        let mut verdicts = BTreeMap::new();
        for record in self.records.iter().filter(|it| {
            !it.approves() || !it.is_generated() && !project::bots::is_bot(it.actor.label())
        }) {
            let reviewer = record.actor.handle();
            if record.approves() || record.did("changes_requested") {
                verdicts.insert(reviewer, record.approves());
            } else if record.did("resigned") {
                verdicts.remove(&reviewer);
            } else if record.remark.comment_kind == CommentKind::Objection
                && verdicts.get(&reviewer) == Some(&true)
            {
                verdicts.remove(&reviewer);
            } else if record.did("dismissed") {
                // The mail does not say whose review. Only objections are dismissed as a rule.
                let objects = verdicts.values().any(|&approves| !approves);
                let is_only = verdicts.len() == 1;
                verdicts.retain(|_, &mut approves| approves && (objects || !is_only));
            }
        }
        !verdicts.is_empty() && verdicts.values().all(|&approves| approves)
    }

    pub fn flags(&self) -> impl Iterator<Item = Flag> {
        Flag::iter().filter(|&wanted| self.has(wanted))
    }

    pub(super) fn intent(&self) -> Intent {
        if matches!(self.id, ChangeId::Thread(_)) { Intent::Plain } else { Intent::of(&self.title) }
    }

    /// Everyone whom the mail shows under two or more identifiers at once.
    pub fn identities(&self) -> Vec<Person> {
        let named =
            self.records.iter().flat_map(|record| [Some(&record.actor), record.author.as_ref()]);
        let mut people: Vec<Person> = named.flatten().cloned().collect();
        // GitHub gives a squashed commit to the author of its pull request.
        let is_merge = |record: &&Record| {
            record.pr.is_some()
                && record.pr == self.id.pr()
                && record.branches.iter().any(|branch| project::is_main(branch))
        };
        let by_person = self
            .author
            .login
            .as_ref()
            .filter(|login| !login.ends_with("bot") && !login.ends_with("[bot]"));
        if let (Some(login), Some(merge)) = (by_person, self.commits().find(is_merge)) {
            people.push(Person { login: Some(login.clone()), ..merge.actor.clone() });
        }
        people
    }

    /// The directories that say most about where it works: at most `most`, the busiest first.
    /// Those of tests count only if it has no others.
    pub fn main_directories(&self, most: usize) -> Vec<&str> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for (directory, _) in self.paths.iter().filter_map(|path| path.rsplit_once('/')) {
            *counts.entry(directory).or_default() += 1;
        }
        if counts.keys().any(|directory| !project::is_test(directory)) {
            counts.retain(|directory, _| !project::is_test(directory));
        }
        let mut directories: Vec<_> = counts.into_iter().collect();
        directories.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        directories.into_iter().take(most).map(|(directory, _)| directory).collect()
    }
}
