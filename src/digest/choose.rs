//! Gives each active change its one section, and its place there.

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
use crate::record::Relation;
use crate::record::bot::Tool;

/// A digest of no more changes than this lists them all.
const SHORT: usize = 60;
/// The comments that make a new pull request more discussed than new.
const LIVELY: usize = 3;

impl Topic {
    /// How many entries it shows in a long digest.
    fn room(self) -> usize {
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

/// The changes of one section, the weightiest first, of which the first `shown` get an entry.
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
    let mut placed: Vec<_> = activities.iter().map(|one| (place(one), one)).collect();
    let landings =
        placed.iter().filter(|((topic, _), one)| *topic == Topic::Landed && one.has_landed());
    let picks = highlight::pick(landings.map(|&(_, one)| one), Topic::Highlights.room(), lookups)?;
    for (place, one) in &mut placed {
        if let Some(weight) = picks.iter().rev().position(|pick| std::ptr::eq(*pick, *one)) {
            *place = (Topic::Highlights, weight as u64);
        }
    }
    placed.sort_by_key(|&((topic, weight), one)| (topic, Reverse(weight), &one.change.id));
    let shows_all = all || activities.len() <= SHORT;
    let sections = placed.chunk_by(|((a, _), _), ((b, _), _)| a == b).map(|run| {
        let ((topic, _), _) = run[0];
        Choice {
            topic,
            activities: run.iter().map(|&(_, activity)| activity).collect(),
            shown: if shows_all { run.len() } else { run.len().min(topic.room()) },
        }
    });
    Ok(sections.collect())
}

/// A section, and a weight within it.
type Place = (Topic, u64);

fn place(activity: &Activity) -> Place {
    let change = activity.change;
    let talk = activity.talk().count();
    let urgency = urgency(activity);
    let is_quiet = talk == 0 && !activity.has_landed() && !activity.has_later_change;
    if activity.idle_after.is_some() && is_quiet && (urgency == 0 || activity.is_newcomer()) {
        (Topic::Idle, u64::from(change.has(Flag::Open)) << 32 | bulk(activity))
    } else if urgency > 0 {
        (Topic::Attention, urgency)
    } else if !activity.releases().is_empty() || change.has(Flag::Backport) {
        (Topic::Releases, u64::from(activity.has_landed()))
    } else if activity.has_landed() {
        (Topic::Landed, bulk(activity))
    } else if activity.is_newcomer() && change.has(Flag::Backported) {
        (Topic::Releases, 0)
    } else if activity.is_newcomer() && change.has(Flag::Landed) {
        (Topic::Landed, bulk(activity))
    } else if activity.alarm.is_some() {
        (Topic::Discussed, 1 << 32 | talk as u64)
    } else if talk >= if activity.was_opened() { LIVELY } else { 1 } {
        (Topic::Discussed, talk as u64)
    } else if activity.was_opened() {
        (Topic::Opened, bulk(activity))
    } else {
        (Topic::Other, activity.records.len() as u64)
    }
}

/// Each reason outweighs all those after it.
fn urgency(activity: &Activity) -> u64 {
    let reasons = [
        activity.brings_revert(),
        activity.has_later_change,
        (activity.has_landed() || activity.is_newcomer()) && activity.change.has(Flag::Reverted),
        activity.is_alarm_after_landing(),
        activity.landed().is_none()
            && activity.alarm.as_ref().is_some_and(|(_, it)| it.is_miscompile()),
        activity.talk_after_landing().any(|record| !activity.is_by_author(record)),
        !activity.failed(Tool::Buildbot).is_empty(),
        !activity.failures_landed_over().is_empty(),
        activity.talk_after_landing().next().is_some(),
    ];
    reasons.into_iter().fold(0, |urgency, holds| urgency << 1 | u64::from(holds))
}

/// The lines that it changes outside tests, and nothing if it is routine.
pub fn bulk(activity: &Activity) -> u64 {
    if highlight::routine(activity.change).is_some() {
        return 0;
    }
    let files = activity.change.latest_patch().into_iter().flat_map(|patch| &patch.paths);
    let sources = files.filter(|file| !project::is_test(&file.path));
    let lines = sources.map(|file| file.added.saturating_add(file.removed).max(1));
    lines.fold(1, u32::saturating_add).into()
}

/// The failures that hit changes with no files in common, the most widespread first. Of those that
/// hit the very same changes, as the tests of one broken build do, one stands for the rest, whose
/// number comes with it.
pub fn widespread(activities: &[Activity]) -> Vec<(Occurrences, usize)> {
    let mut victims = BTreeMap::<&str, Vec<usize>>::new();
    for (index, activity) in activities.iter().enumerate() {
        let reports = failure::reports(activity.change).filter(|(record, ..)| {
            activity.records.iter().any(|news| std::ptr::eq(*news, *record))
        });
        for (_, _, failure) in reports {
            let hit = victims.entry(failure.group()).or_default();
            hit.extend((hit.last() != Some(&index)).then_some(index));
        }
    }
    let mut keys = BTreeMap::<Vec<usize>, Vec<&str>>::new();
    for (key, hit) in victims.into_iter().filter(|(_, hit)| hit.len() > 1) {
        keys.entry(hit).or_default().push(key);
    }
    let spreads = keys.into_iter().map(|(hit, keys)| {
        let hits = hit
            .iter()
            .filter_map(|&index| Hit::find(activities[index].change, Trace::Cause(keys[0])));
        (Occurrences::new(keys[0], hit.len(), hits.collect()), keys.len() - 1)
    });
    let mut spreads: Vec<_> = spreads.filter(|(spread, _)| spread.unrelated() > 1).collect();
    spreads.sort_by(|(a, _), (b, _)| b.total.cmp(&a.total).then_with(|| a.key.cmp(&b.key)));
    spreads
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
        let place = |all: &[Activity], id| all.iter().position(|one| one.change.id == id);
        // A revert that was itself reverted has a reason of its own to tell.
        let Some(at) = place(activities, original).filter(|&at| !activities[at].brings_revert())
        else {
            continue;
        };
        let original = activities.remove(at);
        match place(activities, revert) {
            Some(at) => activities[at].reverted.push(original),
            None => activities.push(original),
        }
    }
}
