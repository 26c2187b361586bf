//! The list of all events, with the numbers and shas in their words resolved to other events.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::event::{Event, Stage};
use crate::change::links::ChangeFinder;
use crate::change::{Change, Key};
use crate::record::{Claim, Record, Reference, Relation};
use crate::{project, sorted};

/// Ids rise with the events' dates. The placeholders for absent changes come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(usize);

/// A table with one value for each event.
pub struct PerEvent<T>(Vec<T>);

impl<T> Index<EventId> for PerEvent<T> {
    type Output = T;

    fn index(&self, id: EventId) -> &T {
        &self.0[id.0]
    }
}

impl<T> IndexMut<EventId> for PerEvent<T> {
    fn index_mut(&mut self, id: EventId) -> &mut T {
        &mut self.0[id.0]
    }
}

pub struct Events<'a> {
    pub changes: &'a [Change],
    pub all: PerEvent<Event<'a>>,
    /// Each event's claims that give a number or sha, with the event that this refers to.
    pub resolved_claims: PerEvent<Vec<(&'a Claim, EventId)>>,
    /// The events of each of `changes`, oldest first.
    pub by_change: Vec<Vec<EventId>>,
    placeholders: HashMap<Key, EventId>,
}

impl<'a> Events<'a> {
    pub fn new(changes: &'a [Change]) -> Self {
        let all = changes.iter().enumerate().flat_map(|(index, it)| Event::all_of(index, it));
        let mut all = Vec::from_iter(all);
        all.sort_by_cached_key(Event::sort_key);
        let mut by_change = vec![Vec::new(); changes.len()];
        for (nth, event) in all.iter().enumerate() {
            event.change.into_iter().for_each(|change| by_change[change].push(EventId(nth)));
        }
        let (all, resolved_claims) = (PerEvent(all), PerEvent(Vec::new()));
        let placeholders = HashMap::default();
        let mut events = Self { changes, all, resolved_claims, by_change, placeholders };
        let finder = ChangeFinder::new(changes);
        events.resolved_claims.0 = events.ids().map(|id| events.resolve(id, &finder)).collect();
        events
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = EventId> + use<> {
        (0..self.all.0.len()).map(EventId)
    }

    pub fn table<T: Clone + Default>(&self) -> PerEvent<T> {
        PerEvent(vec![T::default(); self.all.0.len()])
    }

    /// The short sha or number to show for an event.
    pub fn label(&self, id: EventId) -> String {
        let Event { commit, change, .. } = self.all[id];
        let of_change = || change.map(|change| self.changes[change].id.short());
        commit.map(|commit| commit.short()).or_else(of_change).unwrap_or_default()
    }

    /// By date, except that a commit comes before any revert, reland or backport that gives its
    /// sha, whatever their mail's dates say. Placeholders are not replayed.
    pub fn replay_order(&self) -> Vec<EventId> {
        let (mut order, mut is_seen) = (Vec::new(), self.table::<bool>());
        let mut stack = Vec::from_iter(self.ids().rev().map(|id| (id, false)));
        while let Some((id, are_targets_done)) = stack.pop() {
            if are_targets_done {
                order.push(id);
            } else if self.all[id].change.is_some() && !std::mem::replace(&mut is_seen[id], true) {
                stack.push((id, true));
                let claims = self.resolved_claims[id].iter();
                let by_sha = claims.filter(|(it, _)| it.relation.moves_code() && names_commit(it));
                stack.extend(by_sha.map(|&(_, target)| (target, false)));
            }
        }
        order
    }

    fn resolve(&mut self, id: EventId, finder: &ChangeFinder<'a>) -> Vec<(&'a Claim, EventId)> {
        let event = &self.all[id];
        let (Some(own), repo) = (event.change, event.repo) else { return Vec::new() };
        // "Cherry picked from" on main or on a personal branch is no backport.
        let may_backport = event.stage != Stage::OnPersonalBranch
            && (event.stage != Stage::Landed || event.branch() != project::MAIN);
        let (mut named, mut resolved) = (Vec::new(), Vec::new());
        for &claim in event.claims.iter().filter(|claim| claim.may_move_code) {
            if let Some(name) = claim.reference()
                && (may_backport || claim.relation != Relation::Backports)
                && let found = finder.find(name, &self.changes[own])
                && let target = found.and_then(|(change, record)| self.event_of(change, record, id))
                && target != Some(id)
            {
                named.push((claim, name, target.is_some()));
                resolved.extend(target.map(|target| (claim, target)));
            }
        }
        for relation in [Relation::Reverts, Relation::Relands, Relation::Backports] {
            let named = Vec::from_iter(named.iter().filter(|(it, ..)| it.relation == relation));
            let keys = named.iter().map(|(it, name, _)| (names_commit(it), Key::of(name, repo)));
            // Exactly one number and one sha are taken for two names of the same change.
            let is_one = matches!(sorted::in_order(keys.collect())[..], [(false, _), (true, _)]);
            for same_change in named.chunk_by(|_, _| is_one) {
                if !same_change.iter().any(|&&(.., is_found)| is_found) {
                    let names = same_change.iter().map(|&&(_, name, _)| name);
                    resolved.push((same_change[0].0, self.placeholder(names, repo)));
                }
            }
        }
        resolved
    }

    /// The event of `change` that `from` refers to: the given commit, or else the event before
    /// `from` that came closest to landing on main.
    fn event_of(&self, change: usize, commit: Option<&Record>, from: EventId) -> Option<EventId> {
        let own = || self.by_change[change].iter().copied();
        let is_commit =
            |&id: &EventId| commit.is_some_and(|it| it.commit.as_ref() == self.all[id].commit);
        let rank = |&id: &EventId| (self.all[id].stage, self.all[id].branch() == project::MAIN);
        let earlier = || own().filter(|&id| id < from).max_by_key(rank);
        own().find(is_commit).or_else(earlier).or_else(|| own().next())
    }

    /// Finds or adds the event for an absent change, so that its revert and reland still meet.
    fn placeholder(&mut self, names: impl Iterator<Item = &'a Reference>, repo: &str) -> EventId {
        let names = Vec::from_iter(names.map(|name| (Key::of(name, repo).as_target(repo), name)));
        let known = names.iter().find_map(|(key, _)| self.placeholders.get(key)).copied();
        let id = known.unwrap_or_else(|| {
            self.all.0.push(Event::absent());
            EventId(self.all.0.len() - 1)
        });
        for (key, name) in names {
            self.placeholders.entry(key).or_insert(id);
            self.all[id].names.push(name);
        }
        id
    }
}

fn names_commit(claim: &Claim) -> bool {
    matches!(claim.reference(), Some(Reference::Commit(_)))
}
