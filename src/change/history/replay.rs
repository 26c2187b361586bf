//! Applies the effects of one event after another, and keeps track of what each branch holds.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::event::Stage;
use super::events::{EventId, Events, PerEvent};
use super::overlap;
use crate::change::model::{Basis, BranchEvent};
use crate::project;
use crate::record::Relation::{self, Backports, Overturns, Relands, Reverts};
use crate::record::title::Intent;

/// An event's moves keep at most this many relands besides the originals, so that a very long chain
/// of reverts and relands does not take quadratic time.
const MAX_RELANDS: usize = 32;

/// What an event does to an earlier one, the `target`.
#[derive(Clone)]
pub struct Effect {
    pub relation: Relation,
    pub target: EventId,
    pub basis: Basis,
    pub evidence: String,
}

impl Effect {
    /// Another effect that rests on the same evidence.
    fn implying(&self, relation: Relation, target: EventId) -> Self {
        Self { relation, target, ..self.clone() }
    }
}

/// An event puts `target` into a branch, or takes it out.
#[derive(Clone, Copy, PartialEq)]
struct Move {
    target: EventId,
    is_in: bool,
}

pub struct Replay<'a> {
    pub events: &'a Events<'a>,
    /// Each event's effects, both direct and implied.
    pub effects: PerEvent<Vec<Effect>>,
    /// When each event went into and out of each branch.
    pub branch_events: PerEvent<BTreeMap<&'a str, Vec<BranchEvent>>>,
    pub is_replayed: PerEvent<bool>,
    /// Whether an event only takes code out. "Revert "Revert …"" does not.
    pub is_revert: PerEvent<bool>,
    moves: PerEvent<Vec<Move>>,
    /// The reland or backport that last brought an event into a branch.
    latest_copies: HashMap<(EventId, &'a str), EventId>,
    /// The revert that now keeps an event out of a branch.
    reverted_by: HashMap<(EventId, &'a str), EventId>,
}

impl<'a> Replay<'a> {
    pub fn new(events: &'a Events<'a>) -> Self {
        Self {
            events,
            effects: events.table(),
            branch_events: events.table(),
            is_replayed: events.table(),
            is_revert: events.table(),
            moves: events.table(),
            latest_copies: HashMap::default(),
            reverted_by: HashMap::default(),
        }
    }

    pub fn is_reverted(&self, id: EventId, branch: &str) -> bool {
        self.reverted_by.contains_key(&(id, branch))
    }

    pub fn latest_copy(&self, id: EventId, branch: &str) -> Option<EventId> {
        self.latest_copies.get(&(id, branch)).copied()
    }

    /// Whether `id` is a reland or a backport of `other`, or a commit of the same review.
    pub fn is_copy_of(&self, id: EventId, other: EventId) -> bool {
        self.events.all[id].change == self.events.all[other].change
            || self.moves[id].contains(&Move { target: other, is_in: true })
    }

    /// Whether an event is neither a reland nor a backport.
    fn is_original(&self, id: EventId) -> bool {
        self.moves[id].iter().all(|it| !it.is_in)
    }

    pub fn apply(&mut self, id: EventId, direct_effects: Vec<Effect>) {
        let effects = self.with_implied(id, direct_effects);
        let as_move = |it: &Effect| Move { target: it.target, is_in: it.relation != Reverts };
        let mut moves =
            Vec::from_iter(effects.iter().filter(|it| it.relation.moves_code()).map(as_move));
        self.update_branches(id, &moves, &effects);

        let of_code = || moves.iter().filter(|it| !self.is_revert[it.target]);
        let is_revert_by_title = moves.is_empty() && self.events.all[id].intent == Intent::Revert;
        let is_revert =
            is_revert_by_title || of_code().next().is_some() && of_code().all(|it| !it.is_in);
        // The move that takes a revert out is not kept. Whatever reverts this event later is a
        // revert in its own right, and does not reland the earlier revert.
        let mut relands = 0;
        moves.retain(|&Move { target, is_in }| {
            relands += usize::from(!self.is_original(target));
            (is_in || !self.is_revert[target])
                && (self.is_original(target) || relands <= MAX_RELANDS)
        });
        (self.is_replayed[id], self.is_revert[id]) = (true, is_revert);
        (self.effects[id], self.moves[id]) = (effects, moves);
    }

    /// Adds the effects that follow from an event's direct ones, and keeps one for each target.
    fn with_implied(&self, id: EventId, direct: Vec<Effect>) -> Vec<Effect> {
        let (event, branch) = (&self.events.all[id], self.events.all[id].branch());
        let mut effects = direct.clone();
        effects.extend(direct.iter().flat_map(|effect| self.through_moves(id, effect)));

        // A revert that names the original also takes out the reland that had brought it back.
        for (effect, copy) in self.affected_copies(&effects, branch) {
            if effect.relation == Reverts || self.is_reverted(copy, branch) {
                let effect = effect.implying(effect.relation, copy);
                effects.extend(self.through_moves(id, &effect));
                effects.push(effect);
            }
        }

        // A reland overturns the revert that kept its target out.
        let relands = effects.iter().filter(|effect| effect.relation == Relands);
        let overturned = relands.filter_map(|effect| {
            Some(effect.implying(Overturns, *self.reverted_by.get(&(effect.target, branch))?))
        });
        effects.extend(Vec::from_iter(overturned));

        // An effect that moves code wins over a follow-up of the same target.
        effects.sort_by_key(|effect| !effect.relation.moves_code());
        let mut seen = HashSet::from_iter([id]);
        effects
            .retain(|it| event.can_affect(&self.events.all[it.target]) && seen.insert(it.target));
        effects
    }

    /// The effects that `effect` implies, by inverting or repeating the moves of its target.
    fn through_moves(&self, id: EventId, effect: &Effect) -> Vec<Effect> {
        let implied = |&Move { target, is_in }: &Move| {
            let relation = match (effect.relation, is_in) {
                (Reverts | Overturns, true) | (Relands | Backports, false) => Reverts,
                (Reverts | Overturns, false) if !self.skips(id, effect.target, target) => Relands,
                (Relands | Backports, true) => effect.relation,
                _ => return None,
            };
            Some(effect.implying(relation, target))
        };
        self.moves[effect.target].iter().filter_map(implied).collect()
    }

    /// Whether `reland` undoes a `revert` of several changes, but has no line of `original`.
    fn skips(&self, reland: EventId, revert: EventId, original: EventId) -> bool {
        let diff = |id: EventId| self.events.all[id].diff;
        self.moves[revert].len() > 1
            && diff(original).lines().iter().any(|line| diff(revert).has(line.inverse()))
            && !diff(reland).is_empty()
            && overlap::matching_share(diff(original), |line| diff(reland).has(line)) == 0.0
    }

    /// Each revert or reland among `effects`, with its target's latest copy on `branch`. A copy
    /// that also brought in some unaffected original is left out, since part of it remains.
    fn affected_copies(&self, effects: &[Effect], branch: &str) -> Vec<(Effect, EventId)> {
        let affected = HashSet::from_iter(effects.iter().map(|it| (it.relation, it.target)));
        let with_copy = |effect: &Effect| {
            let copy = self.latest_copy(effect.target, branch)?;
            let is_affected = |id: EventId| affected.contains(&(effect.relation, id));
            let remains =
                |it: &Move| it.is_in && self.is_original(it.target) && !is_affected(it.target);
            (!is_affected(copy) && !self.moves[copy].iter().any(remains))
                .then(|| (effect.clone(), copy))
        };
        let moving = effects.iter().filter(|effect| matches!(effect.relation, Reverts | Relands));
        moving.filter_map(with_copy).collect()
    }

    fn update_branches(&mut self, id: EventId, moves: &[Move], effects: &[Effect]) {
        let event = &self.events.all[id];
        if event.stage == Stage::MayHaveLanded {
            // In an archive of reviews without commits, a closed revert is the only evidence.
            let taken_out = moves.iter().filter(|it| !it.is_in);
            for it in taken_out.filter(|it| self.branch_events[it.target].is_empty()) {
                self.reverted_by.insert((it.target, event.branch()), id);
            }
        }
        for &branch in event.branches.iter().filter(|_| event.stage == Stage::Landed) {
            self.make_move(id, branch, Move { target: id, is_in: true });
            moves.iter().for_each(|&it| self.make_move(id, branch, it));
            if branch == project::MAIN {
                continue;
            }
            // A release that reverts a change also loses its reland, which it may have from main.
            for (effect, reland) in self.affected_copies(effects, project::MAIN) {
                if effect.relation == Reverts {
                    self.make_move(id, branch, Move { target: reland, is_in: false });
                }
            }
        }
    }

    fn make_move(&mut self, by: EventId, branch: &'a str, Move { target, is_in }: Move) {
        let branch_event = BranchEvent { date: self.events.all[by].date, is_in };
        self.branch_events[target].entry(branch).or_default().push(branch_event);
        if is_in {
            self.reverted_by.remove(&(target, branch));
            self.latest_copies.extend((target != by).then_some(((target, branch), by)));
        } else {
            self.reverted_by.insert((target, branch), by);
        }
    }
}
