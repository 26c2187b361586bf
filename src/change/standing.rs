//! What each branch holds of a change, and the status that follows.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Status;
use super::event::{MAIN, Stage};
use super::replay::Replay;
use crate::record::Relation;

/// When a change went in and out of one branch, itself or as a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub branch: String,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub date: Option<Timestamp>,
    pub is_in: bool,
}

impl Presence {
    pub fn is_in(&self) -> bool {
        self.turns.last().is_some_and(|turn| turn.is_in)
    }

    /// Each time that it went in, with the time that it next went out.
    pub fn stays(&self) -> impl Iterator<Item = (Timestamp, Option<Timestamp>)> {
        let dated = self.turns.iter().filter_map(|turn| Some((turn.date?, turn.is_in)));
        let mut turns: Vec<_> = dated.skip_while(|&(_, is_in)| !is_in).collect();
        turns.dedup_by_key(|&mut (_, is_in)| is_in);
        let stays = turns.chunks(2).map(|pair| (pair[0].0, pair.get(1).map(|&(date, _)| date)));
        stays.collect::<Vec<_>>().into_iter()
    }
}

/// A change's presence on each branch, and its status if that is not what its own mail says.
///
/// Of a review's several commits, the largest that is no reland of another stands for it.
pub(super) fn of(replay: &Replay<'_>, change: usize) -> (Vec<Presence>, Option<Status>) {
    let (events, own) = (&replay.cast.events, &replay.cast.events_of[change]);
    let mut by_rank = own.clone();
    let relands_own = |at: usize| {
        let mut deeds = replay.deeds[at].iter();
        deeds.any(|deed| deed.relation == Relation::Relands && own.contains(&deed.target))
    };
    by_rank.sort_by_cached_key(|&at| {
        let event = &events[at];
        let is_on_main = event.stage == Stage::Landed && event.branch() == MAIN;
        (Reverse((is_on_main, event.stage)), relands_own(at), Reverse(event.print.lines().len()))
    });
    let mut presence = Vec::<Presence>::new();
    for (&branch, turns) in by_rank.iter().flat_map(|&at| &replay.turns[at]) {
        if presence.iter().all(|known| known.branch != branch) {
            presence.push(Presence { branch: branch.to_owned(), turns: turns.clone() });
        }
    }
    presence.sort_by(|a, b| a.branch.cmp(&b.branch));

    let Some(first) = by_rank.first().map(|&at| &events[at]) else { return (presence, None) };
    let home = presence.iter().find(|presence| presence.branch == first.branch());
    let status = home.filter(|_| first.is_compared()).and_then(|home| match home.turns[..] {
        _ if !home.is_in() => Some(Status::Reverted),
        // People also "reland" a pull request that was closed unmerged.
        _ if first.stage != Stage::Landed && home.turns.iter().all(|turn| turn.is_in) => None,
        [_, _, ..] => Some(Status::Relanded),
        _ => None,
    });
    (presence, status)
}
