//! Works out what changed between two pushes of a change, from their diffs alone.
//!
//! The archive lacks the base, which is the file that a diff applies to. So `net_diff.rs` combines
//! each push's commits into one diff for each file, `pairing.rs` matches the files, `anchors.rs`
//! lines up the two diffs, and `compare.rs` compares the text that they produce.

mod anchors;
mod compare;
mod net_diff;
mod pairing;
mod report;
#[cfg(test)]
mod tests;

pub use self::report::{Interdiff, InterdiffFile, Pushes};
