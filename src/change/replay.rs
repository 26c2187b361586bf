//! Goes through history in order, and keeps what each branch holds.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::deed::Deed;
use super::event::{Event, Stage};
use super::statement::Cast;
use super::{BranchEvent, key, likeness};
use crate::project;
use crate::record::title::Intent;
use crate::record::{Relation, Target};

/// How many of a change's relands follow its later reverts and relands. The change itself always
/// does.
const MOST_RELANDS: usize = 32;
/// How many earlier patches are compared for each sample.
const MOST_LOOKALIKES: usize = 16;

pub(super) struct Replay<'a> {
    pub cast: &'a Cast<'a>,
    /// For each event, what it does to others, by its own deeds or through theirs.
    pub deeds: Vec<Vec<Deed>>,
    /// For each event, when it went in or out of each branch.
    pub turns: Vec<BTreeMap<&'a str, Vec<BranchEvent>>>,
    /// For each event that has passed, what it does to a branch besides adding itself.
    effects: Vec<Option<Effects>>,
    /// The reland or backport that last brought an event to a branch.
    holders: HashMap<(usize, &'a str), usize>,
    /// The revert that keeps an event out of a branch.
    reverts: HashMap<(usize, &'a str), usize>,
    by_title: HashMap<&'a str, Vec<usize>>,
    by_sample: HashMap<u64, Vec<usize>>,
    by_sum: HashMap<u64, Vec<usize>>,
    /// What reverts took out under a title that they quote, and in which year.
    quoted: HashMap<&'a str, Vec<(usize, i16)>>,
}

#[derive(Clone, Default)]
struct Effects {
    /// Each event that it puts in (true) or takes out.
    moves: Vec<(usize, bool)>,
    is_revert: bool,
}

impl<'a> Replay<'a> {
    /// `judge` says what an event does, given all that came before it.
    pub fn of(cast: &'a Cast<'a>, judge: fn(&Replay<'_>, usize) -> Vec<Deed>) -> Self {
        let count = cast.events.len();
        let mut replay = Self {
            cast,
            deeds: vec![Vec::new(); count],
            turns: vec![BTreeMap::new(); count],
            effects: vec![None; count],
            holders: HashMap::default(),
            reverts: HashMap::default(),
            by_title: HashMap::default(),
            by_sample: HashMap::default(),
            by_sum: HashMap::default(),
            quoted: HashMap::default(),
        };
        for at in cast.order() {
            let deeds = replay.spread(at, judge(&replay, at));
            replay.apply(at, &deeds);
            replay.remember(at, &deeds);
            replay.deeds[at] = deeds;
        }
        replay
    }

    pub fn has_passed(&self, event: usize) -> bool {
        self.effects[event].is_some()
    }

    pub fn is_revert(&self, event: usize) -> bool {
        self.effects[event].as_ref().is_some_and(|effects| effects.is_revert)
    }

    pub fn is_out(&self, event: usize, branch: &str) -> bool {
        self.reverts.contains_key(&(event, branch))
    }

    pub fn holder(&self, event: usize, branch: &str) -> Option<usize> {
        self.holders.get(&(event, branch)).copied()
    }

    /// Whether `event` is `other` again: its reland, its pick, or a commit of its review.
    pub fn stands_for(&self, event: usize, other: usize) -> bool {
        self.cast.events[event].change == self.cast.events[other].change
            || self.moves(event).contains(&(other, true))
    }

    /// Whether `target` is on a branch that `event` cannot have changed.
    pub fn is_elsewhere(&self, target: usize, event: &Event<'_>) -> bool {
        let other = &self.cast.events[target];
        event.stage == Stage::Landed
            && match other.stage {
                Stage::Aside => true,
                Stage::Unplaced => event.branch() == project::MAIN,
                Stage::Landed => {
                    other.branch() != project::MAIN && !other.branches.contains(&event.branch())
                }
                Stage::Proposed | Stage::Unknown => false,
            }
    }

    /// The earlier events that `from` can mean by `title`. Those that landed hide the others.
    pub fn titled(&self, title: &str, from: usize) -> Vec<usize> {
        let (events, event) = (&self.cast.events, &self.cast.events[from]);
        let mut titled = self.by_title.get(title).cloned().unwrap_or_default();
        titled.retain(|&at| {
            key::are_near(events[at].year(), event.year())
                && self.cast.repo(at) == self.cast.repo(from)
                && !self.is_elsewhere(at, event)
        });
        let furthest = titled.iter().map(|&at| events[at].stage).max();
        titled.retain(|&at| Some(events[at].stage) == furthest);
        titled
    }

    /// What is out of its branch, and was reverted under the title that `from` has.
    pub fn reverted_namesake(&self, from: usize) -> Option<usize> {
        let event = &self.cast.events[from];
        let quoted = self.quoted.get(event.title).into_iter().flatten();
        let latest = quoted.rev().find(|&&(at, year)| {
            key::are_near(year, event.year()) && self.cast.repo(at) == self.cast.repo(from)
        });
        latest.map(|&(at, _)| at).filter(|&at| self.is_out(at, event.branch()))
    }

    /// The earlier events whose diffs resemble that of `from`.
    pub fn lookalikes(&self, from: usize) -> Vec<usize> {
        let (events, event) = (&self.cast.events, &self.cast.events[from]);
        let is_local = |at| self.cast.repo(at) == self.cast.repo(from);
        let (mut verdicts, mut found) = (HashMap::default(), Vec::new());
        for sample in event.print.samples() {
            let sharing = self.by_sample.get(sample).into_iter().flatten().rev().copied();
            let resembles = |at: usize| is_local(at) && event.print.resembles(events[at].print);
            let alike = sharing.filter(|&at| *verdicts.entry(at).or_insert_with(|| resembles(at)));
            found.extend(alike.take(MOST_LOOKALIKES));
        }
        let sum = event.record.and_then(key::short_sum).filter(|_| event.intent != Intent::Plain);
        let same = sum.and_then(|sum| self.by_sum.get(&sum)).into_iter().flatten().rev().copied();
        let same =
            same.filter(|&at| is_local(at) && key::are_near(events[at].year(), event.year()));
        found.extend(same.take(MOST_LOOKALIKES));
        found
    }

    fn moves(&self, event: usize) -> &[(usize, bool)] {
        self.effects[event].as_ref().map_or(&[], |effects| &effects.moves)
    }

    fn is_original(&self, event: usize) -> bool {
        self.moves(event).iter().all(|&(_, is_in)| !is_in)
    }

    /// Adds what follows from `direct`: a reland's revert takes out the original, and so on.
    fn spread(&self, at: usize, direct: Vec<Deed>) -> Vec<Deed> {
        let event = &self.cast.events[at];
        let mut deeds = direct.clone();
        deeds.extend(direct.iter().flat_map(|deed| self.inherited(at, deed)));

        let moved = HashSet::from_iter(deeds.iter().map(|deed| (deed.relation, deed.target)));
        let mut held = Vec::new();
        for deed in &deeds {
            let holder = self.holder(deed.target, event.branch());
            if let Some(target) = holder.filter(|&holder| {
                self.goes_along(holder, deed, &moved)
                    && (deed.relation == Relation::Reverts || self.is_out(holder, event.branch()))
            }) {
                let deed = deed.implying(deed.relation, target);
                held.extend(self.inherited(at, &deed));
                held.push(deed);
            }
        }
        deeds.extend(held);

        let relands = deeds.iter().filter(|deed| deed.relation == Relation::Relands);
        let overturned = relands.filter_map(|deed| {
            let revert = *self.reverts.get(&(deed.target, event.branch()))?;
            Some(deed.implying(Relation::Overturns, revert))
        });
        deeds.extend(overturned.collect::<Vec<_>>());

        // A partial revert that turns out to be whole is no follow-up.
        deeds.sort_by_key(|deed| !deed.relation.moves_code());
        let mut seen = HashSet::from_iter([at]);
        deeds.retain(|deed| !self.is_elsewhere(deed.target, event) && seen.insert(deed.target));
        deeds
    }

    /// What `deed` does through the effects of its target.
    fn inherited(&self, at: usize, deed: &Deed) -> Vec<Deed> {
        let inherit = |&(target, is_in): &(usize, bool)| {
            let relation = match (deed.relation, is_in) {
                (Relation::Reverts | Relation::Overturns, true) => Relation::Reverts,
                (Relation::Reverts | Relation::Overturns, false) => Relation::Relands,
                (Relation::Relands | Relation::Backports, true) => deed.relation,
                (Relation::Relands | Relation::Backports, false) => Relation::Reverts,
                _ => return None,
            };
            let stays_out = relation == Relation::Relands && !is_in && self.lacks(at, deed, target);
            (!stays_out).then(|| deed.implying(relation, target))
        };
        self.moves(deed.target).iter().filter_map(inherit).collect()
    }

    /// Whether an event that undoes a revert of several changes leaves out `target`.
    fn lacks(&self, at: usize, deed: &Deed, target: usize) -> bool {
        let [own, revert, theirs] = [at, deed.target, target].map(|at| self.cast.events[at].print);
        self.moves(deed.target).len() > 1
            && theirs.lines().iter().any(|line| revert.has(line.inverse()))
            && !own.is_empty()
            && likeness::coverage(theirs, |line| own.has(line)) == 0.0
    }

    /// Whether `holder`, a copy of the deed's target, brought nothing else that stays as it is.
    fn goes_along(&self, holder: usize, deed: &Deed, moved: &HashSet<(Relation, usize)>) -> bool {
        matches!(deed.relation, Relation::Reverts | Relation::Relands)
            && !moved.contains(&(deed.relation, holder))
            && self.moves(holder).iter().all(|&(other, is_in)| {
                !is_in || !self.is_original(other) || moved.contains(&(deed.relation, other))
            })
    }

    fn apply(&mut self, at: usize, deeds: &[Deed]) {
        let event = &self.cast.events[at];
        let moved = deeds.iter().filter(|deed| deed.relation.moves_code());
        let mut moves: Vec<_> =
            moved.map(|deed| (deed.target, deed.relation != Relation::Reverts)).collect();
        if event.stage == Stage::Landed {
            for &branch in &event.branches {
                self.turn(at, branch, true, at);
                moves.iter().for_each(|&(target, is_in)| self.turn(target, branch, is_in, at));
                if branch != project::MAIN {
                    self.withdraw_relands(at, branch, deeds);
                }
            }
        } else if event.stage == Stage::Unknown {
            // In an archive of reviews alone, a closed revert is all that can be known.
            for &(target, is_in) in &moves {
                if !is_in && self.turns[target].is_empty() {
                    self.reverts.insert((target, event.branch()), at);
                }
            }
        }

        let plain = || moves.iter().filter(|&&(target, _)| !self.is_revert(target));
        let is_revert = plain().all(|&(_, is_in)| !is_in)
            && (plain().next().is_some() || moves.is_empty() && event.intent == Intent::Revert);
        let mut relands = 0;
        // Undoing the undoing of a revert brings back no revert: it is one itself.
        moves.retain(|&(target, is_in)| {
            relands += usize::from(!self.is_original(target));
            (is_in || !self.is_revert(target))
                && (self.is_original(target) || relands <= MOST_RELANDS)
        });
        self.effects[at] = Some(Effects { moves, is_revert });
    }

    /// A release that reverts a change also loses its reland, which it may have had from main.
    fn withdraw_relands(&mut self, at: usize, branch: &'a str, deeds: &[Deed]) {
        let moved = HashSet::from_iter(deeds.iter().map(|deed| (deed.relation, deed.target)));
        for deed in deeds.iter().filter(|deed| deed.relation == Relation::Reverts) {
            let holder = self.holder(deed.target, project::MAIN);
            if let Some(holder) = holder.filter(|&holder| self.goes_along(holder, deed, &moved)) {
                self.turn(holder, branch, false, at);
            }
        }
    }

    fn turn(&mut self, target: usize, branch: &'a str, is_in: bool, by: usize) {
        let turn = BranchEvent { date: self.cast.events[by].date, is_in };
        self.turns[target].entry(branch).or_default().push(turn);
        if !is_in {
            self.reverts.insert((target, branch), by);
            return;
        }
        self.reverts.remove(&(target, branch));
        if target != by {
            self.holders.insert((target, branch), by);
        }
    }

    /// Makes an event one that later ones can find.
    fn remember(&mut self, at: usize, deeds: &[Deed]) {
        let event = &self.cast.events[at];
        if !event.is_compared() {
            return;
        }
        self.by_title.entry(event.title).or_default().push(at);
        if event.stage == Stage::Proposed {
            return;
        }
        for &sample in event.print.samples() {
            self.by_sample.entry(sample).or_default().push(at);
        }
        if let Some(sum) = event.record.and_then(key::short_sum) {
            self.by_sum.entry(sum).or_default().push(at);
        }
        for claim in &event.claims {
            let Target::Titled(title) = &claim.target else { continue };
            let reverted = deeds.iter().find(|deed| {
                deed.relation == Relation::Reverts && self.cast.events[deed.target].title == title
            });
            let namesakes = self.quoted.entry(title).or_default();
            namesakes.extend(reverted.map(|deed| (deed.target, event.year())));
        }
    }
}
