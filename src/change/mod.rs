//! Records to changes, links and failures. Pure, and blind to the order in which mail came.
//!
//! [`weave`] needs every record that can affect its result. [`Keys`] says which those are.

pub mod failure;
mod home;
mod id;
mod key;
mod link;
pub mod locate;
pub mod merge;
mod model;
mod sighting;
mod standing;
mod summary;
mod thread;

use std::collections::BTreeMap;

pub use self::id::ChangeId;
pub use self::key::{Key, Keys};
pub use self::model::{Change, Link, Status, Trait};
use crate::record::Record;

/// Groups records, each with a different id, into changes, and links those.
pub fn weave(mut records: Vec<Record>) -> Vec<Change> {
    records.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    let mut groups = BTreeMap::<ChangeId, Vec<Record>>::new();
    for (home, record) in home::assign(&records).into_iter().zip(records) {
        groups.entry(home).or_default().push(record);
    }
    let mut changes: Vec<Change> =
        groups.into_iter().map(|(id, records)| summary::describe(id, records)).collect();
    let edges = link::connect(&mut changes);
    standing::apply_reverts(&mut changes, &edges);
    standing::withdraw_backports(&mut changes, &edges);
    changes
}
