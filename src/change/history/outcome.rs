//! Reads the results of a finished replay: the links, branch histories and statuses of changes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::event::{Event, Stage};
use super::events::EventId;
use super::replay::{Effect, Replay};
use crate::change::model::{BranchHistory, Link, Status};
use crate::project;
use crate::record::Relation;

/// The branch history of the change whose events are `own`, and its status if a revert or a reland
/// overrides the status that its own mail gives.
pub fn of(replay: &Replay<'_>, own: &[EventId]) -> (Vec<BranchHistory>, Option<Status>) {
    // Of a review's several commits, the largest that relands none of the others stands for it.
    let is_own_reland = |it: &Effect| it.relation == Relation::Relands && own.contains(&it.target);
    let mut ranked = own.to_vec();
    ranked.sort_by_cached_key(|&id| {
        let event = &replay.events.all[id];
        let is_on_main = event.stage == Stage::Landed && event.branch() == project::MAIN;
        let is_reland = replay.effects[id].iter().any(is_own_reland);
        (Reverse((is_on_main, event.stage)), is_reland, Reverse(event.diff.lines().len()))
    });
    let mut by_branch = BTreeMap::new();
    for (&branch, events) in ranked.iter().flat_map(|&id| &replay.branch_events[id]) {
        let history = || BranchHistory { branch: branch.to_owned(), events: events.clone() };
        by_branch.entry(branch).or_insert_with(history);
    }
    let best = ranked.first().map(|&id| &replay.events.all[id]).filter(|it| it.is_matchable());
    let status = best.and_then(|best| {
        let history = by_branch.get(best.branch())?;
        // People also "reland" a pull request that was closed without being merged.
        let had_landed = best.stage == Stage::Landed || history.events.iter().any(|it| !it.is_in);
        let is_back = had_landed && history.events.len() > 1;
        if history.is_in() { is_back.then_some(Status::Relanded) } else { Some(Status::Reverted) }
    });
    (by_branch.into_values().collect(), status)
}

/// A link at both ends of every effect, each with the index of the change that gets it.
pub fn links(replay: &Replay<'_>) -> Vec<(usize, Link)> {
    let (events, mut links) = (replay.events, Vec::new());
    for id in events.ids() {
        let (event, mut seen) = (&events.all[id], foldhash::HashSet::default());
        for &Effect { relation, target, basis, ref evidence } in &replay.effects[id] {
            let other = &events.all[target];
            let is_repeat = other.change.is_some() && !seen.insert((relation, other.change));
            if is_repeat || other.change == event.change {
                continue;
            }
            let link = |relation, to: &Event<'_>| match to.change {
                Some(change) => Link::to(relation, &events.changes[change], to.record, evidence),
                None => Link::to_absent(relation, &to.names, evidence),
            };
            let mut back = Link { basis, ..link(relation.inverse(), event) };
            if relation == Relation::Backports && event.stage == Stage::Landed {
                let is_reverted =
                    |on: &str| [id, target].iter().any(|&it| replay.is_reverted(it, on));
                back.branches.retain(|branch| !is_reverted(branch));
            }
            links.extend(event.change.map(|own| (own, Link { basis, ..link(relation, other) })));
            links.extend(other.change.map(|change| (change, back)));
        }
    }
    links
}
