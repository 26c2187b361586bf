//! Works out which periods the archive covers, and where it has gaps. Nothing here does I/O, and
//! the result does not depend on the order in which mail came.
//!
//! There are two kinds of evidence. Each push and each commit from git names the head before it, so
//! a break in that chain proves a gap (`chain.rs`). For other mail, a silence that is unusually
//! long for its list is a likely gap (`activity.rs`). `model.rs` combines the two, since one source
//! may fill what another lacks.

mod activity;
mod chain;
mod gap;
mod model;

pub use self::chain::{Run, StepSource};
pub use self::gap::Gap;
pub use self::model::Coverage;

#[cfg(test)]
mod tests;
