//! Decides what one event does to earlier ones, from its words and its diff.
//!
//! Numbers and shas are tried first, then quoted titles, then the diff alone. Where the words and
//! the diff disagree, the diff wins. docs/changes.md gives the rules and how well they do.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::earlier::EarlierEvents;
use super::event::{Event, Stage, UNNAMED_BRANCH};
use super::events::EventId;
use super::overlap::{self, Files, Overlap};
use super::replay::{Effect, Replay};
use crate::change::Basis;
use crate::record::Relation::{self, Backports, FollowsUp, Overturns, Relands, Reverts};
use crate::record::Target;
use crate::record::fingerprint::ChangedLine;
use crate::record::title::Intent;
use crate::{project, sorted};

// These four thresholds are shares of a diff's changed lines.
const NEARLY_ALL: f32 = 0.9;
const MOST: f32 = 0.75;
const MUCH: f32 = 0.6;
const SOME: f32 = 0.35;
/// Later than this, taking most of a change out is more likely a clean-up than a revert.
const REVERT_DAYS: i64 = 60;
const FOLLOW_UP_DAYS: i64 = 7;
/// A release branch is maintained for less than a year.
const BACKPORT_DAYS: i64 = 366;

pub fn direct_effects(replay: &Replay, earlier: &EarlierEvents, id: EventId) -> Vec<Effect> {
    let event = &replay.events.all[id];
    let (named_lines, hints, undone, repeated, effects) = Default::default();
    let files = Files::of(event);
    let mut judge = Judge { replay, event, files, named_lines, hints, undone, repeated, effects };
    judge.check_numbers_and_shas(id);
    let named = judge.effects.len();
    judge.check_titles(earlier);
    judge.check_commits_of_same_review(id);
    if event.is_matchable() {
        judge.check_diffs(earlier);
    }
    judge.drop_superseded_placeholders(named);
    judge.effects
}

struct Judge<'a> {
    replay: &'a Replay<'a>,
    event: &'a Event<'a>,
    files: Files<'a>,
    /// The lines of all the commits that the event says it reverts. If one of those commits removed
    /// a line that another had added, the revert's own diff does not show that line.
    named_lines: HashSet<ChangedLine>,
    /// The earlier events that the words refer to, with those words. A hint lowers the thresholds.
    hints: HashMap<EventId, &'a str>,
    /// The lines of the event's diff that its effects so far account for.
    undone: HashSet<ChangedLine>,
    repeated: HashSet<ChangedLine>,
    effects: Vec<Effect>,
}

impl<'a> Judge<'a> {
    fn get(&self, id: EventId) -> &'a Event<'a> {
        &self.replay.events.all[id]
    }

    fn is_reverted(&self, id: EventId) -> bool {
        self.replay.is_reverted(id, self.event.branch())
    }

    fn check_numbers_and_shas(&mut self, id: EventId) {
        let claims = &self.replay.events.resolved_claims[id];
        for &(_, target) in claims.iter().filter(|(claim, _)| claim.relation == Reverts) {
            self.named_lines.extend(self.get(target).diff.lines());
        }
        for &(claim, target) in claims {
            self.hints.entry(target).or_insert(&claim.evidence);
            if claim.relation.moves_code() {
                self.check_claim(claim.relation, target, &claim.evidence);
            }
        }
    }

    fn check_titles(&mut self, earlier: &EarlierEvents) {
        for claim in &self.event.claims {
            let Target::Titled(title) = &claim.target else { continue };
            // A quoted title counts only if no number or sha led to anything on this branch.
            let same = self.effects.iter().filter(|effect| effect.relation == claim.relation);
            let mut targets = same.map(|effect| self.get(effect.target));
            if targets.any(|other| other.change.is_some() && self.event.can_affect(other)) {
                continue;
            }
            let mut found = earlier.with_title(title, self.event);
            // Of several commits with one title, a revert means those that have the same files.
            let has_same_files = |&id: &EventId| self.get(id).touches_same_files(self.event);
            if found.iter().any(has_same_files) {
                found.retain(has_same_files);
            }
            self.hints.extend(found.iter().map(|&target| (target, &*claim.evidence)));
            // If different changes have the title, the choice is left to the diff.
            if let Some((&last, others)) = found.split_last()
                && others.iter().all(|&other| self.replay.is_copy_of(last, other))
            {
                self.check_claim(claim.relation, last, &claim.evidence);
            }
        }
        // A reverted change is often committed again under its old title, without "Reland".
        if self.event.stage >= Stage::MayHaveLanded
            && self.event.intent == Intent::Plain
            && let Some(target) = earlier.reverted_with_same_title(self.event)
            && self.is_reverted(target)
            && self.may_reland(target)
        {
            self.check_claim(Relands, target, self.event.title);
        }
    }

    /// A review's later commit may reland an earlier one, or take it to a release branch.
    fn check_commits_of_same_review(&mut self, id: EventId) {
        let (Some(change), Stage::Landed) = (self.event.change, self.event.stage) else { return };
        let own = self.replay.events.by_change[change].iter().copied();
        let mut own = own.filter(|&own| own < id && self.get(own).stage == Stage::Landed);
        let reverted = own.clone().rfind(|&own| self.is_reverted(own));
        let on_main = own.find(|&own| self.get(own).branch() == project::MAIN);
        // A commit that was rewritten completely shares no line, but keeps its title.
        let is_same = |&id: &EventId| self.may_reland(id) || self.get(id).title == self.event.title;
        if let Some(reverted) = reverted.filter(is_same) {
            self.check_claim(Relands, reverted, self.event.title);
        } else if let Some(on_main) = on_main.filter(|_| self.event.branch() != project::MAIN) {
            self.check_claim(Backports, on_main, self.event.title);
        }
    }

    /// Adds the effect that `words` claim, a weaker one, or none, according to the two diffs.
    fn check_claim(&mut self, claimed: Relation, target: EventId, words: &str) {
        let other = self.get(target);
        if self.files.are_unrelated_to(other) {
            return;
        }
        let [repeated, undone] = Overlap::repeated_and_undone(self.event.diff, other.diff);
        let mostly_repeats = repeated.is_significant() && repeated.of_earlier > undone.of_earlier;
        let mostly_undoes = repeated.lines.len() <= undone.lines.len();
        let (relation, lines) = match claimed {
            // A reland may quote the log of the revert, with its "This reverts commit".
            Reverts if self.event.intent == Intent::Reland && self.is_reverted(target) => return,
            Reverts if mostly_repeats => return,
            Reverts => match self.full_or_partial_revert(target, &undone) {
                Some(relation) => (relation, undone.lines),
                None => return,
            },
            // People also write "Reland #N" with the number of the revert.
            Relands if self.replay.is_revert[target] && mostly_undoes => (Overturns, undone.lines),
            Relands if repeated.of_new >= MOST && repeated.of_earlier < SOME => {
                (FollowsUp, repeated.lines)
            }
            _ => (claimed, repeated.lines),
        };
        let basis = if lines.is_empty() { Basis::Words } else { Basis::Both };
        self.add(Effect { relation, target, basis, evidence: words.to_owned() }, &lines);
    }

    /// A claimed revert that undoes only some of its target is a follow-up.
    fn full_or_partial_revert(&self, target: EventId, undone: &Overlap) -> Option<Relation> {
        let other = self.get(target);
        // The words are trusted for a tiny diff, which later edits soon make unrecognisable.
        let is_tiny = other.diff.is_empty()
            || !other.diff.is_telling() && self.event.intent == Intent::Revert;
        if !self.files.share_a_path(other) || is_tiny && undone.lines.is_empty() {
            return Some(Reverts);
        }
        let copy = self.replay.latest_copy(target, self.event.branch()).unwrap_or(target);
        let share = self.share_undone(target).max(self.share_undone(copy));
        if share >= MOST || share >= SOME && self.files.cover_code_of(other) {
            return Some(Reverts);
        }
        (!undone.lines.is_empty() || self.files.cover_code_of(other)).then_some(FollowsUp)
    }

    fn share_undone(&self, target: EventId) -> f32 {
        overlap::matching_share(self.get(target).diff, |line| {
            self.event.diff.has(line.inverse()) || self.named_lines.contains(&line.inverse())
        })
    }

    /// Whether the two diffs share a line, or cannot be compared.
    fn may_reland(&self, target: EventId) -> bool {
        let other = self.get(target);
        !self.files.share_a_path(other)
            || other.diff.is_empty()
            || other.diff.lines().iter().any(|&line| self.event.diff.has(line))
    }

    /// Finds the effects that the diff shows and no words have settled.
    fn check_diffs(&mut self, earlier: &EarlierEvents) {
        let mut targets = earlier.with_similar_diff(self.event);
        targets.extend(self.hints.keys().filter(|&&target| self.replay.is_replayed[target]));
        let compare = |id| (id, Overlap::repeated_and_undone(self.event.diff, self.get(id).diff));
        let mut candidates = Vec::from_iter(sorted::in_order(targets).into_iter().map(compare));
        // The likeliest targets go first, since each effect uses up the lines that it explains.
        candidates.sort_by_key(|(target, overlaps)| {
            Reverse((self.get(*target).stage, overlaps.iter().any(Overlap::is_exact), *target))
        });
        let settled = HashSet::from_iter(self.effects.iter().map(|effect| effect.target));
        let mut has_inverse = false;
        for (target, [repeated, undone]) in candidates {
            let other = self.get(target);
            if other.stage < Stage::MayHaveLanded || !self.event.can_affect(other) {
                continue;
            }
            // The latest exact inverse counts even if other effects explain its lines.
            let is_inverse = undone.is_exact() && !std::mem::replace(&mut has_inverse, true);
            let (relation, overlap, verb) = if settled.contains(&target) {
                continue;
            } else if (is_inverse || undone.is_mostly_outside(&self.undone))
                && let Some(relation) = self.relation_by_undoing(target, &undone, is_inverse)
            {
                (relation, undone, "undone")
            } else if repeated.is_mostly_outside(&self.repeated)
                && let Some(relation) = self.relation_by_repeating(target, &repeated)
            {
                (relation, repeated, "repeated")
            } else {
                continue;
            };
            let (basis, evidence) = match self.hints.get(&target) {
                Some(&words) => (Basis::Both, words.to_owned()),
                None => (Basis::Diff, overlap.evidence(&self.replay.events.label(target), verb)),
            };
            self.add(Effect { relation, target, basis, evidence }, &overlap.lines);
        }
    }

    fn relation_by_undoing(
        &self,
        id: EventId,
        undone: &Overlap,
        is_inverse: bool,
    ) -> Option<Relation> {
        let (other, is_named) = (self.get(id), self.hints.contains_key(&id));
        let says_revert = self.event.intent == Intent::Revert;
        let is_hinted = says_revert || is_named;
        let days = self.event.days_after(other);
        let is_recent = days <= REVERT_DAYS;
        let is_proven = undone.is_significant()
            || is_recent && is_inverse && is_hinted
            || is_recent && says_revert && is_named && undone.of_earlier == 1.0;
        if !is_proven || !is_inverse && self.is_reverted(id) {
            return None;
        }
        if self.replay.is_revert[id] {
            let is_same_branch = other.branch() == self.event.branch();
            return (undone.of_earlier >= NEARLY_ALL && is_same_branch).then_some(Overturns);
        }
        let is_full_revert = is_inverse
            || is_recent && undone.of_both() >= NEARLY_ALL
            || is_recent && says_revert && undone.of_earlier >= MOST
            || is_named && undone.of_earlier >= MOST && undone.of_new >= SOME;
        if is_full_revert && self.share_undone(id) >= SOME {
            return Some(Reverts);
        }
        let is_soon = is_hinted && is_recent || days <= FOLLOW_UP_DAYS;
        (undone.of_new >= MOST && is_soon && other.stage == Stage::Landed).then_some(FollowsUp)
    }

    fn relation_by_repeating(&self, id: EventId, repeated: &Overlap) -> Option<Relation> {
        let (other, branch) = (self.get(id), self.event.branch());
        let is_hinted = self.event.intent == Intent::Reland
            || self.hints.contains_key(&id)
            || !other.title.is_empty() && other.title == self.event.title;
        if !(repeated.is_significant() || is_hinted && repeated.is_exact()) {
            return None;
        }
        let days = self.event.days_after(other);
        if branch != project::MAIN && other.branch() == project::MAIN {
            // A backport may pick several commits at once. But a stacked change whose base lags
            // behind main also contains commits of main, so an unnamed branch needs a hint.
            let is_picked = repeated.of_both() >= MUCH
                || is_hinted && repeated.of_earlier >= MUCH
                || branch != UNNAMED_BRANCH && repeated.of_earlier >= NEARLY_ALL;
            return (is_picked && (is_hinted || days <= BACKPORT_DAYS)).then_some(Backports);
        }
        let threshold = match days {
            _ if is_hinted => SOME,
            ..=REVERT_DAYS => MUCH,
            _ => MOST,
        };
        (repeated.of_earlier >= threshold && self.is_reverted(id) && !self.replay.is_revert[id])
            .then_some(Relands)
    }

    fn add(&mut self, effect: Effect, lines: &[ChangedLine]) {
        match effect.relation {
            Relands | Backports => self.repeated.extend(lines),
            _ => self.undone.extend(lines),
        }
        self.effects.push(effect);
    }

    /// People quote shas from their own clones, which the archive lacks. The effects on such shas
    /// are dropped if titles and diffs found at least as many real targets. The first `named`
    /// effects are those that came from numbers and shas.
    fn drop_superseded_placeholders(&mut self, named: usize) {
        let is_absent = |effect: &Effect| self.replay.events.all[effect.target].change.is_none();
        let (named, found) = self.effects.split_at(named);
        let superseded = [Reverts, Relands, Backports].map(|relation| {
            let absent = named.iter().filter(|it| it.relation == relation && is_absent(it));
            let found = found.iter().filter(|it| {
                it.relation == relation || (relation, it.relation) == (Reverts, Overturns)
            });
            (absent.count() <= found.count()).then_some(relation)
        });
        self.effects.retain(|it| !(is_absent(it) && superseded.contains(&Some(it.relation))));
    }
}
