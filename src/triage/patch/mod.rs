//! A change's commits as `git am` takes them, and what changed between two of its pushes.
//!
//! Mail damages diffs. What can be proved is mended, and all else is a [`Doubt`].

mod assemble;
mod blobs;
mod choice;
mod copies;
mod doubt;
mod file;
mod interdiff;
mod json;
mod mailbox;
mod model;
mod readings;
mod settle;
mod suspect;

pub use self::choice::{Choice, Unavailable};
pub use self::copies::obscured_lines;
pub use self::doubt::Doubt;
pub use self::interdiff::{Interdiff, Pushes};
pub use self::json::{InterdiffJson, PatchJson};
pub use self::model::Series;
