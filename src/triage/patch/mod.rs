//! The `patch` and `interdiff` commands: a change's commits as `git am` takes them, and what
//! changed between two of its pushes.
//!
//! Mail damages diffs: it wraps lines, drops carriage returns, and writes ` at ` for `@`. A repair
//! is made only where git's hashes or a checkout confirm it. All other possible damage is reported
//! as a [`Doubt`].
//!
//! `choice.rs` picks the record, and `best_copy.rs` tries each copy of its mail. For one copy,
//! `assemble.rs` makes the commits, `file.rs` parses each file and `verify.rs` repairs it.
//! `mailbox.rs` writes the result.

mod assemble;
mod best_copy;
mod blobs;
mod candidates;
mod choice;
mod damage;
mod doubt;
mod file;
mod interdiff;
mod json;
mod mailbox;
mod model;
mod verify;

pub use self::best_copy::obscured_lines;
pub use self::choice::{Choice, Unavailable};
pub use self::doubt::Doubt;
pub use self::interdiff::{Interdiff, InterdiffFile, Pushes};
pub use self::json::PatchJson;
pub use self::model::Series;
