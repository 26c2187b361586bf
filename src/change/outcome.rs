//! What history has made of a change: where it is, and the status that follows.

use std::cmp::Reverse;

use super::event::Stage;
use super::replay::Replay;
use super::{BranchHistory, Status};
use crate::project;
use crate::record::Relation;

/// A change's presence on each branch, and its status if that is not what its own mail says.
///
/// Of a review's several commits, the largest that is no reland of another stands for it.
pub(super) fn of(replay: &Replay<'_>, change: usize) -> (Vec<BranchHistory>, Option<Status>) {
    let (events, own) = (&replay.cast.events, &replay.cast.events_of[change]);
    let mut by_rank = own.clone();
    let relands_own = |at: usize| {
        let mut deeds = replay.deeds[at].iter();
        deeds.any(|deed| deed.relation == Relation::Relands && own.contains(&deed.target))
    };
    by_rank.sort_by_cached_key(|&at| {
        let event = &events[at];
        let is_on_main = event.stage == Stage::Landed && event.branch() == project::MAIN;
        (Reverse((is_on_main, event.stage)), relands_own(at), Reverse(event.print.lines().len()))
    });
    let mut branch_history = Vec::<BranchHistory>::new();
    for (&branch, turns) in by_rank.iter().flat_map(|&at| &replay.turns[at]) {
        if branch_history.iter().all(|known| known.branch != branch) {
            branch_history.push(BranchHistory { branch: branch.to_owned(), events: turns.clone() });
        }
    }
    branch_history.sort_by(|a, b| a.branch.cmp(&b.branch));

    let Some(first) = by_rank.first().map(|&at| &events[at]) else { return (branch_history, None) };
    let home = branch_history.iter().find(|branch_history| branch_history.branch == first.branch());
    let status = home.filter(|_| first.is_compared()).and_then(|home| match home.events[..] {
        _ if !home.is_in() => Some(Status::Reverted),
        // People also "reland" a pull request that was closed unmerged.
        _ if first.stage != Stage::Landed && home.events.iter().all(|turn| turn.is_in) => None,
        [_, _, ..] => Some(Status::Relanded),
        _ => None,
    });
    (branch_history, status)
}
