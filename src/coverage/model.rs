//! Keeps the evidence from all lists and repositories, and finds the gaps that none of them fills.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::chain::{self, Chain, ChainId, Run, StepSource};
use super::gap::Gap;
use crate::record::{Kind, Record};
use crate::time::second_after;
use crate::{project, sorted};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    chains: BTreeMap<ChainId, Chain>,
    activities: BTreeMap<Feed, Activity>,
}

/// A stream of mail or commits whose activity is tracked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Feed {
    List(String),
    /// The commits to a repository's main, from any source. A silence here shows that one source
    /// ended long before the next began.
    Main(String),
}

impl Coverage {
    /// Notes when mail and commits came. `records` are not yet merged, and may repeat.
    pub fn add_dates<'a>(&mut self, records: impl Iterator<Item = &'a Record>) {
        let mut touched = BTreeSet::new();
        for record in records {
            let Some(date) = record.date else { continue };
            let is_commit = record.kind == Kind::Commit;
            let is_on_main = is_commit && record.is_on_main();
            let main = is_on_main.then(|| Feed::Main(record.repository().to_owned()));
            for feed in record.lists.iter().cloned().map(Feed::List).chain(main) {
                let is_discussion = !is_commit && record.kind != Kind::Ref;
                self.activities.entry(feed.clone()).or_default().mark(date, is_discussion);
                touched.insert(feed);
            }
        }
        let touched = self.activities.iter_mut().filter(|(feed, _)| touched.contains(feed));
        touched.for_each(|(_, activity)| activity.find_silences());
    }

    /// Adds the pushes and commits that `new` shows and `old`, the same records before, did not.
    pub fn add_steps<'o, 'n>(
        &mut self,
        old: impl Iterator<Item = &'o Record>,
        new: impl Iterator<Item = &'n Record>,
    ) {
        let mut seen =
            HashSet::from_iter(old.flat_map(chain::steps).map(|it| (it.chain, it.old, it.new)));
        for step in new.flat_map(chain::steps) {
            if seen.insert((step.chain.clone(), step.old, step.new)) {
                self.chains.entry(step.chain.clone()).or_default().add(&step);
            }
        }
    }

    /// The runs of pushes, and the runs of commits from git with or without their diffs.
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let chains = self.chains.iter().filter(|(id, _)| id.source != StepSource::GitDiffs);
        chains.flat_map(|(id, chain)| chain.runs(id))
    }

    /// The runs that were read from the repository `origin`, oldest first within each branch.
    pub fn runs_read<'a>(
        &'a self,
        origin: &'a str,
        source: StepSource,
    ) -> impl Iterator<Item = Run<'a>> {
        let chains =
            self.chains.iter().filter(move |(id, _)| id.repo == origin && id.source == source);
        chains.flat_map(|(id, chain)| chain.runs(id))
    }

    /// The repositories that commits were read from or mailed for.
    pub fn repos(&self) -> Vec<String> {
        let mailed = self.activities.keys().filter_map(|feed| match feed {
            Feed::Main(repo) => Some(repo),
            Feed::List(_) => None,
        });
        sorted::in_order(self.chains.keys().map(|id| &id.repo).chain(mailed).cloned().collect())
    }

    /// The period from a list's first mail to its last one up to `limit`, in whole hours.
    pub fn of_list(&self, list: &str, limit: Timestamp) -> Option<Range<Timestamp>> {
        self.period(&Feed::List(list.to_owned()), limit)
    }

    /// Like [`Self::of_list`], for the commits to a repository's main.
    pub fn of_main(&self, repo: &str, limit: Timestamp) -> Option<Range<Timestamp>> {
        self.period(&Feed::Main(repo.to_owned()), limit)
    }

    fn period(&self, feed: &Feed, limit: Timestamp) -> Option<Range<Timestamp>> {
        let activity = self.activities.get(feed)?;
        Some(activity.first()?..activity.last(limit)?)
    }

    /// The gaps, oldest first. A silence that ends after `now` is due to a wrong date, and no gap.
    pub fn gaps(&self, now: Timestamp) -> Vec<Gap> {
        let mut branches = BTreeMap::<_, Vec<Run<'_>>>::new();
        for run in self.runs() {
            let branch = project::canonical_branch(run.branch);
            branches.entry((run.repo, branch)).or_default().push(run);
        }
        let mut gaps =
            Vec::from_iter(branches.into_values().flat_map(|runs| self.gaps_between(runs)));
        let runs = Vec::from_iter(self.runs().filter(|run| run.is_on(project::MAIN)));
        // Lists come first, so that main's silence is left out where it only repeats a list's.
        for (feed, activity) in &self.activities {
            for silence in activity.silences().filter(|silence| silence.end <= now) {
                gaps.extend(match feed {
                    Feed::List(list) => self.gap_in_list(list, activity, silence, &runs),
                    Feed::Main(repo) => gap_on_main(repo, silence, &runs, &gaps),
                });
            }
        }
        gaps.sort_by_key(|gap| (gap.after, gap.before));
        gaps
    }

    /// The gaps between the runs of one branch.
    fn gaps_between(&self, mut runs: Vec<Run<'_>>) -> Vec<Gap> {
        runs.sort_by_key(|run| run.first);
        let mut gaps = Vec::new();
        // Only the latest run of each chain can lead to the next run, and there are few chains.
        let mut latest = Vec::<Run<'_>>::new();
        for run in runs {
            if let Some(furthest) = latest.iter().max_by_key(|earlier| earlier.last)
                && !latest.iter().any(|earlier| earlier.leads_to(&run))
                && !self.is_bridged(furthest, &run)
            {
                let mailed = [&run, furthest].into_iter().find(|run| !run.is_from_git());
                gaps.push(Gap {
                    repo: Some(run.repo.to_owned()),
                    branch: Some(mailed.unwrap_or(&run).branch.to_owned()),
                    list: mailed.and_then(|run| run.list).map(str::to_owned),
                    // Mail can be dated out of order. The gap then spans both dates, and must end
                    // after the last push before it, since what is missing may revert that push.
                    after: furthest.last.min(run.first),
                    before: run.first.max(second_after(furthest.last)),
                    proved: true,
                    lacks_commits: true,
                });
            }
            latest.retain(|earlier| !earlier.shares_chain(&run));
            latest.push(run);
        }
        gaps
    }

    /// Whether commit mail, which has no chain, goes on from where one source ends to where
    /// another starts. Only a silence in that mail can then show a gap.
    fn is_bridged(&self, earlier: &Run<'_>, later: &Run<'_>) -> bool {
        let main = self.activities.get(&Feed::Main(later.repo.to_owned()));
        !earlier.shares_chain(later)
            && later.is_on(project::MAIN)
            && main.is_some_and(|main| main.has_mail_between(earlier.last, later.first))
    }

    fn gap_in_list(
        &self,
        list: &str,
        activity: &Activity,
        silence: Range<Timestamp>,
        runs: &[Run<'_>],
    ) -> Option<Gap> {
        // Between two pushes of a list, the chain already says exactly what is missing.
        let pushes = || runs.iter().filter(|run| run.list == Some(list));
        let is_after_a_push = pushes().any(|run| run.first <= silence.start);
        if is_after_a_push && pushes().any(|run| run.last >= silence.end) {
            return None;
        }
        // If an unbroken run shows no commit during the silence, the project was really quiet.
        let unbroken = Vec::from_iter(runs.iter().filter(|run| {
            let has_its_commits = match run.mirror_of {
                Some(project) => project::list_of(project) == list,
                None => run.repo == project::REPO && project::is_own_list(list),
            };
            has_its_commits && run.spans(silence.start, silence.end)
        }));
        let main = self.activities.get(&Feed::Main(project::REPO.to_owned()));
        let was_quiet = !unbroken.is_empty()
            && main.is_none_or(|main| !main.has_mail_between(silence.start, silence.end));
        let lacks_commits = !unbroken.iter().any(|run| run.is_from_git());
        (!was_quiet && (lacks_commits || activity.has_discussion_around(&silence))).then(|| Gap {
            repo: project::is_own_list(list).then(|| project::REPO.to_owned()),
            branch: None,
            list: Some(list.to_owned()),
            after: silence.start,
            before: silence.end,
            proved: false,
            lacks_commits,
        })
    }
}

/// A silence on main is a gap, unless a run spans it or a `known` gap already reports it.
fn gap_on_main(
    repo: &str,
    silence: Range<Timestamp>,
    runs: &[Run<'_>],
    known: &[Gap],
) -> Option<Gap> {
    let is_quiet = runs.iter().any(|run| run.repo == repo && run.spans(silence.start, silence.end));
    let is_reported = |gap: &Gap| {
        let is_of_main = gap.branch.as_deref().is_none_or(project::is_main);
        gap.lacks_commits && gap.meets(&silence) && is_of_main
    };
    (!is_quiet && !known.iter().any(is_reported)).then(|| Gap {
        repo: Some(repo.to_owned()),
        branch: Some(project::MAIN.to_owned()),
        list: None,
        after: silence.start,
        before: silence.end,
        proved: false,
        lacks_commits: true,
    })
}
