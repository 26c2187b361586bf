//! Turns records into changes and the links between them. Nothing here does I/O, and the result
//! does not depend on the order in which mail came.
//!
//! Records pass through four steps:
//!
//! 1. `merge/` makes one record of the copies of a mail, or of all the mails about one commit.
//! 2. `grouping/` puts the records of each pull request, commit or thread into one [`Change`].
//! 3. `history/` finds reverts, relands and backports, and so what each branch holds.
//! 4. `links/` makes the links that move no code: stacks, follow-ups and mentions.
//!
//! [`join`] runs the last three. `keys.rs` says which indexed changes must be joined again when new
//! mail comes. `model/`, `review/` and `failure.rs` answer questions about finished changes.

pub mod failure;
mod grouping;
mod history;
mod keys;
mod links;
pub mod merge;
mod model;
mod review;

pub use self::grouping::locate;
pub use self::keys::{Key, Keys};
pub use self::model::{Base, Basis, Change, ChangeId, Flag, Link, Status};
pub use self::review::{Push, Wait, Why};
use crate::record::Record;

/// Groups records into changes, and links the changes. No two records may have the same id.
pub fn join(records: Vec<Record>) -> Vec<Change> {
    join_among(records, Vec::new())
}

/// Like [`join`], but also links the new changes with `neighbours`: finished changes that cite the
/// records or are cited by them. The caller must have removed the neighbours' old links to these
/// records. The neighbours come last in the result.
pub fn join_among(records: Vec<Record>, neighbours: Vec<Change>) -> Vec<Change> {
    let mut changes = grouping::group(records);
    links::add_stacks(&mut changes);
    history::apply(&mut changes);
    // Only a pull request's links show whether it is a backport.
    changes.iter_mut().for_each(|change| change.base = grouping::infer_base(change));

    let first_neighbour = changes.len();
    changes.extend(neighbours);
    links::add_citations(&mut changes, first_neighbour);
    changes.iter_mut().for_each(|change| links::sort_and_dedup(&mut change.links));
    changes
}
