//! From a line of code to the change in which it was decided, with what was said of it there.
//!
//! `trace` follows a line back through git, past commits that only moved, formatted or restored it.
//! `report` then finds each of those commits in the archive.

mod origin;
mod report;
mod trace;

pub use self::report::{Explanation, explain};
pub use self::trace::Role;
