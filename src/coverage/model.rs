//! Gathers the evidence of all sources, and weighs one against another.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::chain::{self, Chain, ChainId, Run, StepSource};
use super::gap::Gap;
use super::rhythm::Rhythm;
use crate::project;
use crate::record::{Kind, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    chains: BTreeMap<ChainId, Chain>,
    rhythms: BTreeMap<Feed, Rhythm>,
}

/// Something that has a rhythm.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Feed {
    List(String),
    /// The commits to a repository's main, from any source. It shows where one source has ended
    /// long before the next begins.
    Main(String),
}

impl Coverage {
    /// Notes when mail and commits came. `records` are as single items give them, and may repeat.
    pub fn add_dates<'a>(&mut self, records: impl Iterator<Item = &'a Record>) {
        let mut touched = BTreeSet::new();
        for record in records {
            let Some(date) = record.date else { continue };
            let is_commit = record.kind == Kind::Commit;
            let is_on_main = is_commit && record.branches.iter().any(|it| project::is_main(it));
            let main = is_on_main.then(|| Feed::Main(record.repository().to_owned()));
            for feed in record.lists.iter().cloned().map(Feed::List).chain(main) {
                let is_talk = !is_commit && record.kind != Kind::Ref;
                self.rhythms.entry(feed.clone()).or_default().mark(date, is_talk);
                touched.insert(feed);
            }
        }
        let touched = self.rhythms.iter_mut().filter(|(feed, _)| touched.contains(feed));
        touched.for_each(|(_, rhythm)| rhythm.find_silences());
    }

    /// Adds the pushes and commits of `new` that `old`, the same records as they were, did not show.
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

    /// Those of the pushes, and those of git whether or not it gave their diffs.
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let chains = self.chains.iter().filter(|(id, _)| id.witness != StepSource::GitDiffs);
        chains.flat_map(|(id, chain)| chain.runs(id))
    }

    /// What was read from the repository `origin`, with each branch's runs oldest first.
    pub fn runs_read<'a>(
        &'a self,
        origin: &'a str,
        witness: StepSource,
    ) -> impl Iterator<Item = Run<'a>> {
        let chains =
            self.chains.iter().filter(move |(id, _)| id.repo == origin && id.witness == witness);
        chains.flat_map(|(id, chain)| chain.runs(id))
    }

    /// The repositories that commits were read from or mailed for.
    pub fn repos(&self) -> Vec<String> {
        let mailed = self.rhythms.keys().filter_map(|feed| match feed {
            Feed::Main(repo) => Some(repo),
            Feed::List(_) => None,
        });
        crate::sorted::in_order(
            self.chains.keys().map(|id| &id.repo).chain(mailed).cloned().collect(),
        )
    }

    /// The hours of a list's first mail and of its last one up to `limit`.
    pub fn of_list(&self, list: &str, limit: Timestamp) -> Option<Range<Timestamp>> {
        self.period(&Feed::List(list.to_owned()), limit)
    }

    /// The same for the commits to a repository's main.
    pub fn of_main(&self, repo: &str, limit: Timestamp) -> Option<Range<Timestamp>> {
        self.period(&Feed::Main(repo.to_owned()), limit)
    }

    fn period(&self, feed: &Feed, limit: Timestamp) -> Option<Range<Timestamp>> {
        let rhythm = self.rhythms.get(feed)?;
        Some(rhythm.first()?..rhythm.last(limit)?)
    }

    /// Oldest first. A silence that ends after `now` ends in mail with a wrong date, and is none.
    pub fn gaps(&self, now: Timestamp) -> Vec<Gap> {
        let mut branches = BTreeMap::<_, Vec<Run<'_>>>::new();
        for run in self.runs() {
            let branch = if run.is_on(project::MAIN) { project::MAIN } else { run.branch };
            branches.entry((run.repo, branch)).or_default().push(run);
        }
        let mut gaps = Vec::from_iter(branches.into_values().flat_map(|runs| self.breaks(runs)));
        let runs = Vec::from_iter(self.runs().filter(|run| run.is_on(project::MAIN)));
        // Lists come first, so that main's silence is left out where it only repeats a list's.
        for (feed, rhythm) in &self.rhythms {
            for silence in rhythm.silences().filter(|silence| silence.end <= now) {
                gaps.extend(match feed {
                    Feed::List(list) => self.silent_list(list, rhythm, silence, &runs),
                    Feed::Main(repo) => silent_main(repo, silence, &runs, &gaps),
                });
            }
        }
        gaps.sort_by_key(|gap| (gap.after, gap.before));
        gaps
    }

    /// The gaps between the runs of one branch.
    fn breaks(&self, mut runs: Vec<Run<'_>>) -> Vec<Gap> {
        runs.sort_by_key(|run| run.first);
        let mut gaps = Vec::new();
        // Of each chain only the latest run can lead on, and there are just a few chains.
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
                    after: furthest.last,
                    before: run.first,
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
    /// another starts. Its rhythm then says if anything is missing.
    fn is_bridged(&self, earlier: &Run<'_>, later: &Run<'_>) -> bool {
        let main = self.rhythms.get(&Feed::Main(later.repo.to_owned()));
        !earlier.shares_chain(later)
            && later.is_on(project::MAIN)
            && main.is_some_and(|main| main.has_mail_between(earlier.last, later.first))
    }

    fn silent_list(
        &self,
        list: &str,
        rhythm: &Rhythm,
        silence: Range<Timestamp>,
        runs: &[Run<'_>],
    ) -> Option<Gap> {
        // The chain knows better what a list of pushes lacks.
        let pushes = || runs.iter().filter(|run| run.list == Some(list));
        if pushes().any(|run| run.first <= silence.start)
            && pushes().any(|run| run.last >= silence.end)
        {
            return None;
        }
        let whole = Vec::from_iter(runs.iter().filter(|run| {
            let has_its_commits = match run.mirror_of {
                Some(project) => project::list_of(project) == list,
                None => run.repo == project::REPO && project::is_own_list(list),
            };
            has_its_commits && run.spans(silence.start, silence.end)
        }));
        let main = self.rhythms.get(&Feed::Main(project::REPO.to_owned()));
        let was_quiet = !whole.is_empty()
            && main.is_none_or(|main| !main.has_mail_between(silence.start, silence.end));
        let lacks_commits = !whole.iter().any(|run| run.is_from_git());
        (!was_quiet && (lacks_commits || rhythm.has_talk_around(&silence))).then(|| Gap {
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

fn silent_main(
    repo: &str,
    silence: Range<Timestamp>,
    runs: &[Run<'_>],
    known: &[Gap],
) -> Option<Gap> {
    let is_quiet = runs.iter().any(|run| run.repo == repo && run.spans(silence.start, silence.end));
    let is_told = |gap: &Gap| {
        gap.lacks_commits
            && gap.meets(&silence)
            && gap.branch.as_deref().is_none_or(project::is_main)
    };
    (!is_quiet && !known.iter().any(is_told)).then(|| Gap {
        repo: Some(repo.to_owned()),
        branch: Some(project::MAIN.to_owned()),
        list: None,
        after: silence.start,
        before: silence.end,
        proved: false,
        lacks_commits: true,
    })
}
