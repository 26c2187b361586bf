//! Turns a mail, or a commit read from git, into records. A record is one event, such as a commit,
//! a comment or a bot's report. Start at `item.rs` for the steps, and at `model.rs` for the result.
//!
//! Nothing here does I/O or fails. Mail that fits no format becomes a `message` record.

pub mod bot;
mod claim;
pub mod diff;
mod formats;
mod item;
mod local_patch;
mod model;
pub mod quote;
pub mod reference;
pub mod remark;
pub mod title;

pub use self::claim::{Claim, Relation, Target};
pub use self::diff::fingerprint::Fingerprint;
pub use self::diff::{PathChange, PathStatus, fingerprint, function, rename};
pub use self::formats::from_git::of_commit as of_git_commit;
pub use self::formats::{push, verbatim};
pub use self::item::Item;
pub use self::local_patch::LocalPatch;
pub use self::model::{
    Body, CommentKind, Fork, FromGit, Kind, Parsed, Patch, Record, Remark, Run, Source, Start,
};
pub use self::reference::{CommitId, Reference, Sha};
