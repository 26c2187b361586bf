//! Records to changes, links and failures. Pure, and blind to the order in which mail came.
//!
//! [`weave`] needs every record that can affect its result. [`Keys`] says which those are.

mod citation;
pub mod echo;
mod event;
pub mod failure;
mod finder;
mod home;
mod id;
mod judge;
mod key;
mod likeness;
mod link;
pub mod locate;
pub mod merge;
mod model;
mod replay;
mod sighting;
mod stack;
mod standing;
mod statement;
mod summary;
mod thread;

use std::collections::BTreeMap;

use self::finder::Finder;
pub use self::id::ChangeId;
pub use self::key::{Key, Keys};
pub use self::link::{Basis, Link};
pub use self::model::{Change, Status, Trait};
use self::replay::Replay;
pub use self::standing::{Presence, Turn};
use self::statement::Cast;
use crate::record::Record;

/// Groups records, each with a different id, into changes, and links those.
pub fn weave(records: Vec<Record>) -> Vec<Change> {
    weave_among(records, Vec::new())
}

/// As [`weave`], where `neighbours` cite some of the records or are cited by them. They must come
/// without their links to those, and are given back last, with the links that now hold.
pub fn weave_among(mut records: Vec<Record>, neighbours: Vec<Change>) -> Vec<Change> {
    records.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    let mut groups = BTreeMap::<ChangeId, Vec<Record>>::new();
    for (home, record) in home::assign(&records).into_iter().zip(records) {
        groups.entry(home).or_default().push(record);
    }
    let mut changes: Vec<Change> =
        groups.into_iter().map(|(id, records)| summary::describe(id, records)).collect();
    follow_history(&mut changes);

    let first_neighbour = changes.len();
    changes.extend(neighbours);
    citation::cite(&mut changes, first_neighbour);
    changes.iter_mut().for_each(|change| link::tidy(&mut change.links));
    changes
}

fn follow_history(changes: &mut [Change]) {
    let finder = Finder::new(changes);
    let cast = Cast::new(changes, &finder);
    let replay = Replay::of(&cast);
    let links = [link::from_deeds(&replay), stack::links(changes, &finder)];
    let standings: Vec<_> = (0..changes.len()).map(|at| standing::of(&replay, at)).collect();

    links.into_iter().flatten().for_each(|(at, link)| changes[at].links.push(link));
    for (change, (presence, status)) in changes.iter_mut().zip(standings) {
        change.presence = presence;
        change.status = status.or(change.status);
    }
}
