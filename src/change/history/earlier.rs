//! Looks up the events that have been replayed so far, by title or by diff.

use foldhash::HashMap;

use super::event::{Event, Stage};
use super::events::{EventId, Events, PerEvent};
use super::replay::Effect;
use crate::change::keys;
use crate::record::title::Intent;
use crate::record::{Relation, Target};

/// Only the latest few similar diffs are compared for each sample, so the replay is not quadratic.
const MAX_SIMILAR_DIFFS: usize = 16;

pub struct EarlierEvents<'a> {
    events: &'a PerEvent<Event<'a>>,
    by_title: HashMap<&'a str, Vec<EventId>>,
    /// The keys are the samples and the sums of the diffs' fingerprints.
    by_sample: HashMap<u64, Vec<EventId>>,
    by_sum: HashMap<u64, Vec<EventId>>,
    /// The events whose title a revert has quoted, each with the year of that revert.
    reverted_by_title: HashMap<&'a str, Vec<(EventId, i16)>>,
}

impl<'a> EarlierEvents<'a> {
    pub fn new(events: &'a Events<'a>) -> Self {
        let (by_title, by_sample, by_sum, reverted_by_title) = Default::default();
        Self { events: &events.all, by_title, by_sample, by_sum, reverted_by_title }
    }

    pub fn add(&mut self, id: EventId, effects: &[Effect]) {
        let event = &self.events[id];
        if event.is_matchable() {
            self.by_title.entry(event.title).or_default().push(id);
        }
        if event.stage < Stage::MayHaveLanded {
            return;
        }
        for &sample in event.diff.samples() {
            self.by_sample.entry(sample).or_default().push(id);
        }
        if let Some(sum) = event.record.and_then(keys::short_diff_sum) {
            self.by_sum.entry(sum).or_default().push(id);
        }
        for claim in &event.claims {
            let Target::Titled(title) = &claim.target else { continue };
            let mut reverts = effects.iter().filter(|it| it.relation == Relation::Reverts);
            let revert = reverts.find(|it| self.events[it.target].title == title);
            let reverted = revert.map(|it| (it.target, event.year()));
            self.reverted_by_title.entry(title).or_default().extend(reverted);
        }
    }

    /// The events that `from` can mean by quoting `title`. Only those at the furthest stage count,
    /// so a commit hides an open pull request of the same title.
    pub fn with_title(&self, title: &str, from: &Event<'_>) -> Vec<EventId> {
        let mut found = self.by_title.get(title).cloned().unwrap_or_default();
        let is_near = |id| self.is_near(id, self.events[id].year(), from);
        found.retain(|&id| is_near(id) && from.can_affect(&self.events[id]));
        let furthest = found.iter().map(|&id| self.events[id].stage).max();
        found.retain(|&id| Some(self.events[id].stage) == furthest);
        found
    }

    /// The latest event that was reverted under the title which `event` now has.
    pub fn reverted_with_same_title(&self, event: &Event<'_>) -> Option<EventId> {
        let mut reverted = self.reverted_by_title.get(event.title)?.iter();
        reverted.rfind(|&&(id, year)| self.is_near(id, year, event)).map(|&(id, _)| id)
    }

    /// The events whose diff `event` may repeat or undo. An id can occur more than once.
    pub fn with_similar_diff(&self, event: &Event<'_>) -> Vec<EventId> {
        let resembles =
            |other: &Event<'_>| other.repo == event.repo && event.diff.resembles(other.diff);
        let (mut cache, mut found) = (HashMap::default(), Vec::new());
        for sample in event.diff.samples() {
            let latest_first = self.by_sample.get(sample).into_iter().flatten().rev().copied();
            let similar = latest_first
                .filter(|&id| *cache.entry(id).or_insert_with(|| resembles(&self.events[id])));
            found.extend(similar.take(MAX_SIMILAR_DIFFS));
        }
        // A diff of a few lines matches by chance, unless the title says "Revert" or "Reland".
        let sum = event.record.filter(|_| event.intent != Intent::Plain);
        let same = sum.and_then(keys::short_diff_sum).and_then(|sum| self.by_sum.get(&sum));
        let same = same.into_iter().flatten().rev().copied();
        let near = same.filter(|&id| self.is_near(id, self.events[id].year(), event));
        found.extend(near.take(MAX_SIMILAR_DIFFS));
        found
    }

    fn is_near(&self, id: EventId, year: i16, from: &Event<'_>) -> bool {
        keys::nearby_years(from.year()).contains(&year) && self.events[id].repo == from.repo
    }
}
