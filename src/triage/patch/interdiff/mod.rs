//! What changed between two pushes. It is worked out from their diffs alone, with no base file.

mod anchors;
mod compare;
mod net;
mod pairing;
mod report;
#[cfg(test)]
mod tests;

pub use self::report::{Interdiff, Pushes};
