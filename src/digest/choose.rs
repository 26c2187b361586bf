//! Puts each active change in one section of the digest, and orders each section.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::activity::Activity;
use super::highlight;
use super::lookups::Lookups;
use super::model::Topic;
use crate::change::Flag;
use crate::change::failure::{self, Hit, Occurrences, Trace};
use crate::project;
use crate::record::bot::Tool;
use crate::record::{Record, Relation};

/// A digest of no more changes than this lists them all.
const SHORT_DIGEST: usize = 60;
/// With this many comments, a new pull request goes in "Most discussed" and not in "Newly opened".
const DISCUSSED: usize = 3;

impl Topic {
    /// How many entries the section shows in a digest that does not list everything.
    fn capacity(self) -> usize {
        match self {
            Self::Attention => 15,
            Self::Highlights | Self::Discussed => 8,
            Self::Releases => 10,
            Self::Landed | Self::Idle => 40,
            Self::Opened => 12,
            Self::Other => 0,
        }
    }
}

/// The changes of one section, the most important first. Only the first `shown` get an entry.
pub struct Choice<'a> {
    pub topic: Topic,
    pub activities: Vec<&'a Activity<'a>>,
    pub shown: usize,
}

pub fn choose<'a>(
    activities: &'a [Activity<'a>],
    all: bool,
    lookups: &Lookups,
) -> Result<Vec<Choice<'a>>> {
    let mut ranked: Vec<_> = activities.iter().map(|one| (rank(one), one)).collect();
    let landings =
        ranked.iter().filter(|((topic, _), one)| *topic == Topic::Landed && one.has_landed());
    let picks =
        highlight::pick(landings.map(|&(_, one)| one), Topic::Highlights.capacity(), lookups)?;
    for (rank, one) in &mut ranked {
        if let Some(weight) = picks.iter().rev().position(|pick| std::ptr::eq(*pick, *one)) {
            *rank = (Topic::Highlights, weight as u64);
        }
    }
    ranked.sort_by_key(|&((topic, weight), one)| (topic, Reverse(weight), &one.change.id));
    let shows_all = all || activities.len() <= SHORT_DIGEST;
    let sections = ranked.chunk_by(|((a, _), _), ((b, _), _)| a == b).map(|run| {
        let ((topic, _), _) = run[0];
        let shown = if shows_all { run.len() } else { run.len().min(topic.capacity()) };
        Choice { topic, activities: run.iter().map(|&(_, activity)| activity).collect(), shown }
    });
    Ok(sections.collect())
}

/// A section, and a weight within it.
type Rank = (Topic, u64);

fn rank(activity: &Activity) -> Rank {
    let change = activity.change;
    let talk = activity.talk().count();
    let urgency = urgency(activity);
    let is_quiet = talk == 0 && !activity.has_landed() && !activity.has_later_change;
    if activity.idle_after.is_some() && is_quiet && (urgency == 0 || activity.is_newly_matching()) {
        (Topic::Idle, u64::from(change.has(Flag::Open)) << 32 | lines_outside_tests(activity))
    } else if urgency > 0 {
        (Topic::Attention, urgency)
    } else if !activity.releases().is_empty() || change.has(Flag::Backport) {
        (Topic::Releases, u64::from(activity.has_landed()))
    } else if activity.has_landed() {
        (Topic::Landed, lines_outside_tests(activity))
    } else if activity.is_newly_matching() && change.has(Flag::Backported) {
        (Topic::Releases, 0)
    } else if activity.is_newly_matching() && change.has(Flag::Landed) {
        (Topic::Landed, lines_outside_tests(activity))
    } else if activity.fault_report.is_some() {
        (Topic::Discussed, 1 << 32 | talk as u64)
    } else if talk >= if activity.was_opened() { DISCUSSED } else { 1 } {
        (Topic::Discussed, talk as u64)
    } else if activity.was_opened() {
        (Topic::Opened, lines_outside_tests(activity))
    } else {
        (Topic::Other, activity.records.len() as u64)
    }
}

/// Each reason outweighs all those after it.
fn urgency(activity: &Activity) -> u64 {
    let reasons = [
        activity.brings_revert(),
        activity.has_later_change,
        (activity.has_landed() || activity.is_newly_matching())
            && activity.change.has(Flag::Reverted),
        activity.has_fault_report_after_landing(),
        activity.landed().is_none()
            && activity.fault_report.as_ref().is_some_and(|(_, it)| it.is_miscompile()),
        activity.talk_after_landing().any(|record| !activity.is_by_author(record)),
        !activity.failed(Tool::Buildbot).is_empty(),
        !activity.failures_landed_over().is_empty(),
        activity.talk_after_landing().next().is_some(),
    ];
    reasons.into_iter().fold(0, |urgency, holds| urgency << 1 | u64::from(holds))
}

/// How many lines the change touches outside tests, or 0 if it is routine.
pub fn lines_outside_tests(activity: &Activity) -> u64 {
    if highlight::routine(activity.change).is_some() {
        return 0;
    }
    let files = activity.change.latest_with_paths().into_iter().flat_map(|patch| &patch.paths);
    let sources = files.filter(|file| !project::is_test(&file.path));
    let lines = sources.map(|file| file.added.saturating_add(file.removed).max(1));
    lines.fold(1, u32::saturating_add).into()
}

/// The failures that hit changes with no files in common, the most widespread first. One broken
/// build fails many tests on the very same changes, so only one of those is returned, with the
/// number of the others.
pub fn widespread(activities: &[Activity]) -> Vec<(Occurrences, usize)> {
    let mut changes_hit = BTreeMap::<&str, Vec<usize>>::new();
    for (index, activity) in activities.iter().enumerate() {
        let is_news = |record: &Record| activity.records.iter().any(|&it| std::ptr::eq(it, record));
        for (_, _, failure) in failure::reports(activity.change).filter(|(it, ..)| is_news(it)) {
            let hit = changes_hit.entry(failure.group()).or_default();
            hit.extend((hit.last() != Some(&index)).then_some(index));
        }
    }
    let mut keys = BTreeMap::<Vec<usize>, Vec<&str>>::new();
    for (key, hit) in changes_hit.into_iter().filter(|(_, hit)| hit.len() > 1) {
        keys.entry(hit).or_default().push(key);
    }
    let widespread = keys.into_iter().map(|(hit, keys)| {
        let changes = hit.iter().map(|&index| activities[index].change);
        let hits = changes.filter_map(|change| Hit::find(change, Trace::Cause(keys[0])));
        (Occurrences::new(keys[0], hit.len(), hits.collect()), keys.len() - 1)
    });
    let mut widespread: Vec<_> =
        widespread.filter(|(occurrences, _)| occurrences.unrelated() > 1).collect();
    widespread.sort_by(|(a, _), (b, _)| b.total.cmp(&a.total).then_with(|| a.key.cmp(&b.key)));
    widespread
}

/// Moves each change that was reverted into the activity of its revert, so that they share an entry.
pub fn join_reverts(activities: &mut Vec<Activity<'_>>) {
    let reverts = activities.iter().filter(|one| one.has_landed() && one.brings_revert());
    let pairs = reverts.flat_map(|revert| {
        let originals =
            revert.change.links_of(Relation::Reverts).filter_map(|it| it.change.clone());
        originals.map(|original| (original, revert.change.id.clone()))
    });
    for (original, revert) in Vec::from_iter(pairs) {
        let position = |all: &[Activity], id| all.iter().position(|one| one.change.id == id);
        // A revert that was itself reverted keeps its own entry, which gives its reason. So does a
        // landing that is back on main and needs no look, since it may be a highlight.
        let keeps_entry = |it: &Activity| {
            it.brings_revert()
                || it.has_landed() && urgency(it) == 0 && it.change.has(Flag::Relanded)
        };
        let found = position(activities, original);
        let Some(at) = found.filter(|&at| !keeps_entry(&activities[at])) else { continue };
        let original = activities.remove(at);
        match position(activities, revert) {
            Some(at) => activities[at].reverted.push(original),
            None => activities.push(original),
        }
    }
}
