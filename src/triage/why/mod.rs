//! Goes from a line of code to the change that wrote it, and to the review comments on that line.
//!
//! `trace` follows the line back through git, past commits that only moved, formatted or restored
//! it. `report` then finds each of those commits in the archive.

mod origin;
mod report;
mod trace;

pub use self::report::{Explanation, explain};
pub use self::trace::Role;
