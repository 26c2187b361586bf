//! What the archive covers, and where it has gaps. Pure, and blind to the order in which mail came.
//!
//! There are two kinds of evidence. Pushes and git's commits each name the head before them, so a
//! break in that `chain` proves a gap. Other mail has only its list's `rhythm`, by which a long
//! silence is a likely gap. What one source lacks, another may fill.

mod chain;
mod gap;
mod model;
mod rhythm;

pub use self::chain::{Run, StepSource};
pub use self::gap::Gap;
pub use self::model::Coverage;

#[cfg(test)]
mod tests;
