//! Decides what one event does to earlier ones, from its words and its diff.
//!
//! docs/changes.md gives the rules in words.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Basis;
use super::deed::Deed;
use super::event::{Event, Stage};
use super::likeness::{self, Files, Likeness, Overlap};
use super::replay::Replay;
use super::statement::Statement;
use crate::project;
use crate::record::fingerprint::ChangedLine;
use crate::record::title::Intent;
use crate::record::{Relation, Target};

/// Shares of a patch's changed lines.
const NEARLY_ALL: f32 = 0.9;
const MOST: f32 = 0.75;
const MUCH: f32 = 0.6;
const SOME: f32 = 0.35;
/// Later than this, taking most of a change out is more likely a clean-up than a revert.
const REVERT_DAYS: i64 = 60;
const FOLLOW_UP_DAYS: i64 = 7;
/// A release is kept up for less than this.
const BACKPORT_DAYS: i64 = 366;

pub(super) fn deeds(replay: &Replay<'_>, at: usize) -> Vec<Deed> {
    let event = &replay.cast.events[at];
    let mut judge = Judge {
        replay,
        at,
        event,
        files: Files::of(event),
        named_lines: HashSet::default(),
        hints: HashMap::default(),
        undone: HashSet::default(),
        repeated: HashSet::default(),
        deeds: Vec::new(),
    };
    judge.weigh_names();
    let named = judge.deeds.len();
    judge.weigh_titles();
    judge.weigh_own_commits();
    if event.is_compared() {
        judge.weigh_diffs();
    }
    judge.drop_unknown_names(named);
    judge.deeds
}

struct Judge<'a> {
    replay: &'a Replay<'a>,
    at: usize,
    event: &'a Event<'a>,
    files: Files<'a>,
    /// The lines of all that it says it reverts. Those that cancel out are not in its own diff.
    named_lines: HashSet<ChangedLine>,
    /// The events that its words point at without settling anything, with those words.
    hints: HashMap<usize, &'a str>,
    /// Its lines that a deed already explains.
    undone: HashSet<ChangedLine>,
    repeated: HashSet<ChangedLine>,
    deeds: Vec<Deed>,
}

impl<'a> Judge<'a> {
    fn other(&self, at: usize) -> &'a Event<'a> {
        &self.replay.cast.events[at]
    }

    fn weigh_names(&mut self) {
        let statements = &self.replay.cast.statements[self.at];
        for Statement { claim, target } in statements {
            if claim.relation == Relation::Reverts {
                self.named_lines.extend(self.other(*target).print.lines());
            }
        }
        for &Statement { claim, target } in statements {
            self.hints.entry(target).or_insert(&claim.evidence);
            if claim.relation.moves_code() {
                self.weigh(claim.relation, target, &claim.evidence);
            }
        }
    }

    /// A quoted title counts where no number or sha led to anything on this branch.
    fn weigh_titles(&mut self) {
        for claim in &self.event.claims {
            let Target::Titled(title) = &claim.target else { continue };
            let is_settled = self.deeds.iter().any(|deed| {
                deed.relation == claim.relation
                    && self.other(deed.target).change.is_some()
                    && !self.replay.is_elsewhere(deed.target, self.event)
            });
            if is_settled {
                continue;
            }
            let mut titled = self.replay.titled(title, self.at);
            // Of several commits with one title, a revert means those whose files it has.
            let has_its_files = |&target: &usize| self.other(target).touches_same(self.event);
            if titled.iter().any(has_its_files) {
                titled.retain(has_its_files);
            }
            self.hints.extend(titled.iter().map(|&target| (target, &*claim.evidence)));
            // Among different changes of one title, none is guessed at.
            if let Some((&last, others)) = titled.split_last()
                && others.iter().all(|&other| self.replay.stands_for(last, other))
            {
                self.weigh(claim.relation, last, &claim.evidence);
            }
        }
        if self.event.stage >= Stage::Unknown
            && self.event.intent == Intent::Plain
            && let Some(target) = self.replay.reverted_namesake(self.at)
            && self.may_reland(target)
        {
            self.weigh(Relation::Relands, target, self.event.title);
        }
    }

    /// A review's later commit brings back an earlier one, or takes it to a release.
    fn weigh_own_commits(&mut self) {
        let (Some(change), Stage::Landed) = (self.event.change, self.event.stage) else { return };
        let own = self.replay.cast.events_of[change].iter().copied();
        let mut own = own.filter(|&own| own < self.at && self.other(own).stage == Stage::Landed);
        let branch = self.event.branch();
        let reverted = own.clone().rfind(|&own| self.replay.is_out(own, branch));
        let on_main =
            own.find(|&own| self.other(own).branch() == project::MAIN && branch != project::MAIN);
        // One that is reworked whole keeps its title.
        let is_same =
            |&own: &usize| self.may_reland(own) || self.other(own).title == self.event.title;
        if let Some(reverted) = reverted.filter(is_same) {
            self.weigh(Relation::Relands, reverted, self.event.title);
        } else if let Some(on_main) = on_main {
            self.weigh(Relation::Backports, on_main, self.event.title);
        }
    }

    /// Holds a claim against the diffs, which win.
    fn weigh(&mut self, relation: Relation, target: usize, words: &str) {
        let other = self.other(target);
        if !self.files.may_meet(other) {
            return;
        }
        let likeness = Likeness::of(self.event.print, other.print);
        let (repeated, undone) = (&likeness.repeated, &likeness.undone);
        let is_out = self.replay.is_out(target, self.event.branch());
        let (relation, overlap) = match relation {
            // A reland may quote the log of the revert.
            Relation::Reverts if self.event.intent == Intent::Reland && is_out => return,
            Relation::Reverts if repeated.is_telling() && repeated.theirs > undone.theirs => return,
            Relation::Reverts => match self.how_much_is_reverted(target, undone) {
                Some(relation) => (relation, undone),
                None => return,
            },
            // People also "reland" the number of the revert.
            Relation::Relands
                if self.replay.is_revert(target) && repeated.lines.len() <= undone.lines.len() =>
            {
                (Relation::Overturns, undone)
            }
            Relation::Relands if repeated.ours >= MOST && repeated.theirs < SOME => {
                (Relation::FollowsUp, repeated)
            }
            _ => (relation, repeated),
        };
        let basis = if overlap.lines.is_empty() { Basis::Words } else { Basis::Both };
        self.add(Deed { relation, target, basis, evidence: words.to_owned() }, overlap);
    }

    fn how_much_is_reverted(&self, target: usize, undone: &Overlap) -> Option<Relation> {
        let other = self.other(target);
        // A patch of a few lines is soon edited out of recognition.
        let is_slight = other.print.is_empty()
            || !other.print.is_telling() && self.event.intent == Intent::Revert;
        if !self.files.share_a_path(other) || is_slight && undone.lines.is_empty() {
            return Some(Relation::Reverts);
        }
        let holder = self.replay.holder(target, self.event.branch()).unwrap_or(target);
        let share = self.share_undone(other).max(self.share_undone(self.other(holder)));
        if share >= MOST || share >= SOME && self.files.cover_code_of(other) {
            Some(Relation::Reverts)
        } else {
            let is_related = !undone.lines.is_empty() || self.files.cover_code_of(other);
            is_related.then_some(Relation::FollowsUp)
        }
    }

    fn share_undone(&self, other: &Event<'_>) -> f32 {
        likeness::coverage(other.print, |line| {
            self.event.print.has(line.inverse()) || self.named_lines.contains(&line.inverse())
        })
    }

    /// Whether the diffs allow a reland that no words state.
    fn may_reland(&self, target: usize) -> bool {
        let other = self.other(target);
        !self.files.share_a_path(other)
            || other.print.is_empty()
            || other.print.lines().iter().any(|&line| self.event.print.has(line))
    }

    fn weigh_diffs(&mut self) {
        let mut targets = self.replay.lookalikes(self.at);
        targets.extend(self.hints.keys().filter(|&&target| self.replay.has_passed(target)));
        targets.sort_unstable();
        targets.dedup();
        let liken = |target| (target, Likeness::of(self.event.print, self.other(target).print));
        let mut candidates: Vec<_> = targets.into_iter().map(liken).collect();
        candidates.sort_by_key(|(target, likeness)| {
            Reverse((self.other(*target).stage, likeness.is_exact(), *target))
        });
        let settled: HashSet<usize> = self.deeds.iter().map(|deed| deed.target).collect();
        let mut has_inverse = false;
        for (target, Likeness { repeated, undone }) in candidates {
            let other = self.other(target);
            if other.stage < Stage::Unknown || self.replay.is_elsewhere(target, self.event) {
                continue;
            }
            // The latest exact inverse is undone whatever else is.
            let is_inverse = undone.both() == 1.0 && !std::mem::replace(&mut has_inverse, true);
            if settled.contains(&target) {
                continue;
            }
            let undoing = (is_inverse || undone.is_news(&self.undone))
                .then(|| Some((self.undoing(target, &undone, is_inverse)?, &undone, "undone")));
            let repeating = (repeated.is_news(&self.repeated))
                .then(|| Some((self.repeating(target, &repeated)?, &repeated, "repeated")));
            if let Some((relation, overlap, verb)) = undoing.flatten().or(repeating.flatten()) {
                let (basis, evidence) = match self.hints.get(&target) {
                    Some(&words) => (Basis::Both, words.to_owned()),
                    None => (Basis::Diff, overlap.evidence(&self.replay.cast.label(target), verb)),
                };
                self.add(Deed { relation, target, basis, evidence }, overlap);
            }
        }
    }

    /// Whether its words make it likely that it does as `intent` says to `target`.
    fn is_hinted(&self, target: usize, intent: Intent) -> bool {
        self.event.intent == intent || self.hints.contains_key(&target)
    }

    fn undoing(&self, target: usize, undone: &Overlap, is_inverse: bool) -> Option<Relation> {
        let (other, branch) = (self.other(target), self.event.branch());
        let is_hinted = self.is_hinted(target, Intent::Revert);
        let days = self.event.days_after(other);
        let is_recent = days <= REVERT_DAYS;
        let is_named_along = self.event.intent == Intent::Revert
            && self.hints.contains_key(&target)
            && undone.theirs == 1.0;
        let is_proven =
            undone.is_telling() || is_recent && (is_inverse && is_hinted || is_named_along);
        if !is_proven || !is_inverse && self.replay.is_out(target, branch) {
            return None;
        }
        if self.replay.is_revert(target) {
            let is_overturned = undone.theirs >= NEARLY_ALL && other.branch() == branch;
            return is_overturned.then_some(Relation::Overturns);
        }
        let is_whole = is_inverse
            || is_recent && undone.both() >= NEARLY_ALL
            || self.event.intent == Intent::Revert && is_recent && undone.theirs >= MOST
            || self.hints.contains_key(&target) && undone.theirs >= MOST && undone.ours >= SOME;
        if is_whole && self.share_undone(other) >= SOME {
            return Some(Relation::Reverts);
        }
        let is_soon = is_hinted && is_recent || days <= FOLLOW_UP_DAYS;
        (undone.ours >= MOST && is_soon && other.stage == Stage::Landed)
            .then_some(Relation::FollowsUp)
    }

    fn repeating(&self, target: usize, repeated: &Overlap) -> Option<Relation> {
        let (other, branch) = (self.other(target), self.event.branch());
        let is_namesake = !other.title.is_empty() && other.title == self.event.title;
        let is_hinted = is_namesake || self.is_hinted(target, Intent::Reland);
        let is_proven = repeated.is_telling() || is_hinted && repeated.both() == 1.0;
        if !is_proven {
            return None;
        }
        if branch != project::MAIN && other.branch() == project::MAIN {
            // A stacked change whose base lags behind main carries whole commits of main.
            let may_pick_several = is_hinted || !branch.is_empty();
            let is_picked = repeated.both() >= MUCH
                || may_pick_several && repeated.theirs >= if is_hinted { MUCH } else { NEARLY_ALL };
            let is_timely = is_hinted || self.event.days_after(other) <= BACKPORT_DAYS;
            return (is_picked && is_timely).then_some(Relation::Backports);
        }
        let least = match self.event.days_after(other) {
            _ if is_hinted => SOME,
            ..=REVERT_DAYS => MUCH,
            _ => MOST,
        };
        let is_back = repeated.theirs >= least;
        (is_back && self.replay.is_out(target, branch) && !self.replay.is_revert(target))
            .then_some(Relation::Relands)
    }

    fn add(&mut self, deed: Deed, overlap: &Overlap) {
        match deed.relation {
            Relation::Relands | Relation::Backports => self.repeated.extend(&overlap.lines),
            _ => self.undone.extend(&overlap.lines),
        }
        self.deeds.push(deed);
    }

    /// A sha that the archive lacks is from the author's own clone, if a title or the diff found
    /// what it stands for. The first `named` deeds are those of numbers and shas.
    fn drop_unknown_names(&mut self, named: usize) {
        let events = &self.replay.cast.events;
        let is_absent = |deed: &Deed| events[deed.target].change.is_none();
        let replaced =
            [Relation::Reverts, Relation::Relands, Relation::Backports].map(|relation| {
                let (named, found) = self.deeds.split_at(named);
                let unknown =
                    named.iter().filter(|deed| deed.relation == relation && is_absent(deed));
                let found = found.iter().filter(|deed| {
                    deed.relation == relation
                        || (relation, deed.relation) == (Relation::Reverts, Relation::Overturns)
                });
                (unknown.count() <= found.count()).then_some(relation)
            });
        self.deeds.retain(|deed| !(is_absent(deed) && replaced.contains(&Some(deed.relation))));
    }
}
