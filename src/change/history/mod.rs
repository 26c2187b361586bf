//! Finds reverts, relands and backports, and from them what each branch holds.
//!
//! Each commit that landed is an *event*, and so is each change that has not landed. The events are
//! replayed oldest first. For each one, `judge.rs` reads its words and its diff to find its direct
//! *effects* on earlier events. `replay.rs` then adds the effects that follow from those, and notes
//! the event's *moves*: which other events it puts into a branch or takes out. To revert an event
//! inverts its moves, and to reland or backport it repeats them.
//!
//! Say that A lands on main and R reverts it. U then reverts R, and B picks U for release/22.x:
//!
//! | Event | Direct effect | Implied effect | Moves       | Afterwards A is             |
//! |-------|---------------|----------------|-------------|-----------------------------|
//! | A     |               |                |             | in main                     |
//! | R     | reverts A     |                | A out       | out of main                 |
//! | U     | reverts R     | relands A      | A in        | in main                     |
//! | B     | backports U   | backports A    | U in, A in  | in main and in release/22.x |
//!
//! U need not name A: inverting R's move "A out" gives "A in". B need not name A either, since it
//! repeats U's move. So a chain of any length is followed one step at a time.
//!
//! `outcome.rs` turns each effect into a link at both ends, and the ins and outs into a status.
//! Here A went in, out and in on main, so it is `relanded`. Only an event that landed changes a
//! branch: if R were an open pull request, A would get the link and stay `landed`.

mod earlier;
mod event;
mod events;
mod judge;
mod outcome;
mod overlap;
mod replay;

use self::earlier::EarlierEvents;
use self::events::Events;
use self::replay::Replay;
use super::Change;

/// Gives each change its branch history, its final status, and the links that the replay finds.
pub fn apply(changes: &mut [Change]) {
    let events = Events::new(changes);
    let (mut replay, mut earlier) = (Replay::new(&events), EarlierEvents::new(&events));
    for id in events.replay_order() {
        replay.apply(id, judge::direct_effects(&replay, &earlier, id));
        earlier.add(id, &replay.effects[id]);
    }
    let links = outcome::links(&replay);
    let outcomes = Vec::from_iter(events.by_change.iter().map(|own| outcome::of(&replay, own)));

    links.into_iter().for_each(|(index, link)| changes[index].links.push(link));
    for (change, (branch_history, status)) in changes.iter_mut().zip(outcomes) {
        change.branch_history = branch_history;
        change.status = status.or(change.status);
    }
}
