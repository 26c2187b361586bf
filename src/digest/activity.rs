//! What happened to one change within a digest's window: its new records and landings.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Window;
use super::fault_report::FaultReport;
use crate::change::{Change, Flag};
use crate::project;
use crate::record::bot::{Bot, Tool};
use crate::record::{CommitId, Kind, Record};

pub struct Activity<'a> {
    pub change: &'a Change,
    /// The records that the reader has not had, oldest first.
    pub records: Vec<&'a Record>,
    /// The landings that the reader has not had. A known commit may reach another branch.
    pub landings: Vec<Landing<'a>>,
    /// Whether the change is a backport whose only news is that its original was reverted or
    /// repaired.
    pub has_later_change: bool,
    /// The first new comment in which someone other than the author reports a fault.
    pub fault_report: Option<(&'a Record, FaultReport)>,
    /// The last act on the change, if it has just gone idle and the query asks for that.
    pub idle_after: Option<&'a Record>,
    /// For a revert: what happened within the window to the changes that it takes out.
    pub reverted: Vec<Activity<'a>>,
}

pub struct Landing<'a> {
    pub commit: &'a CommitId,
    pub branch: &'a str,
}

impl<'a> Activity<'a> {
    /// None if nothing that matched is news in `window`.
    pub fn new(
        change: &'a Change,
        is_match: impl Fn(&Record) -> bool,
        window: &Window,
    ) -> Option<Self> {
        let is_news = |record: &Record, branch: Option<&str>| {
            is_match(record) && record.arrival(branch).is_some_and(|first| window.admits(first))
        };
        let records = Vec::from_iter(change.records.iter().filter(|record| is_news(record, None)));
        let mut landings = Vec::new();
        for (commit, branches, record) in change.landings() {
            // Phabricator's word that it closed a revision shows no branch.
            let is_commit = record.kind == Kind::Commit;
            let new = branches.into_iter().filter(|&on| is_news(record, is_commit.then_some(on)));
            landings.extend(new.map(|branch| Landing { commit, branch }));
        }
        let has_news = !records.is_empty() || !landings.is_empty();
        has_news.then_some(Self { records, landings, ..Self::newly_matching(change) })
    }

    /// The activity of a change that came to match the query with no matching mail of its own.
    pub fn newly_matching(change: &'a Change) -> Self {
        Self {
            change,
            records: Vec::new(),
            landings: Vec::new(),
            has_later_change: false,
            fault_report: None,
            idle_after: None,
            reverted: Vec::new(),
        }
    }

    pub fn later_change(backport: &'a Change) -> Self {
        Self { has_later_change: true, ..Self::newly_matching(backport) }
    }

    /// Takes in the landings within `window` that the query did not match.
    pub fn add_landings(&mut self, window: &Window) {
        let is_within = |record: &Record| {
            record.arrival(None).is_some_and(|it| window.position(record, it).is_eq())
        };
        self.landings =
            Self::new(self.change, is_within, window).map(|it| it.landings).unwrap_or_default();
    }

    /// Drops all but the landings, since release notes tell of nothing else.
    pub fn keep_only_landings(&mut self, window: &Window) {
        self.add_landings(window);
        let commits = self.change.landings();
        self.landings.retain(|&Landing { commit, branch }| {
            commits.iter().any(|(id, _, it)| *id == commit && window.has_landing(branch, it.date))
        });
        self.records.retain(|record| record.kind == Kind::Commit);
    }

    pub fn is_newly_matching(&self) -> bool {
        self.records.is_empty() && self.landings.is_empty()
    }

    pub fn has_landed(&self) -> bool {
        !self.landings.is_empty()
    }

    pub fn releases(&self) -> BTreeSet<&'a str> {
        let branches = self.landings.iter().map(|landing| landing.branch);
        branches.filter(|branch| project::is_release(branch)).collect()
    }

    pub fn was_opened(&self) -> bool {
        self.count(Kind::Pr) > 0
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.records.iter().filter(|record| record.kind == kind).count()
    }

    /// Whether a revert landed or was proposed.
    pub fn brings_revert(&self) -> bool {
        (self.has_landed() || self.was_opened()) && self.change.has(Flag::Revert)
    }

    pub fn talk(&self) -> impl DoubleEndedIterator<Item = &'a Record> {
        self.records.iter().copied().filter(|record| record.is_discussion())
    }

    /// When the change first landed, in any window.
    pub fn landed(&self) -> Option<Timestamp> {
        self.change.landings().first().and_then(|(_, _, record)| record.date)
    }

    /// What people wrote after the change first landed.
    pub fn talk_after_landing(&self) -> impl Iterator<Item = &'a Record> {
        let landed = self.landed();
        self.talk().filter(move |record| landed.is_some() && record.date > landed)
    }

    pub fn has_fault_report_after_landing(&self) -> bool {
        let Some((report, _)) = &self.fault_report else { return false };
        self.talk_after_landing().any(|late| late.id == report.id)
    }

    pub fn failed(&self, tool: Tool) -> Vec<(&'a Record, &'a Bot)> {
        let bots = self.records.iter().filter_map(|&record| Some((record, record.bot.as_deref()?)));
        bots.filter(|(_, bot)| bot.tool == tool && bot.has_failed()).collect()
    }

    /// If the change landed, the failures that premerge reported after the last push that was
    /// mailed.
    pub fn failures_landed_over(&self) -> Vec<(&'a Record, &'a Bot)> {
        if !self.has_landed() {
            return Vec::new();
        }
        let pushed = self.change.records.iter().rfind(|record| record.kind == Kind::Update);
        let pushed = pushed.and_then(|record| record.date);
        let stands = |(record, bot): &(&Record, &Bot)| {
            bot.tool == Tool::Premerge && bot.has_failed() && record.date > pushed
        };
        self.change.bots().filter(stands).collect()
    }

    pub fn is_by_author(&self, record: &Record) -> bool {
        let (author, actor) = (&self.change.author, &record.actor);
        actor.handle().is_some_and(|handle| Some(handle) == author.handle())
            || actor.name.is_some() && actor.name == author.name
    }

    /// The part of the tree that the change mostly works in.
    pub fn area(&self) -> String {
        let directory = self.change.main_directories(1).pop().unwrap_or_default();
        let by_tag = || self.change.projects().first().map_or("other", |it| it).to_owned();
        project::area(directory).unwrap_or_else(by_tag)
    }
}
