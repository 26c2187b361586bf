//! What the place where a query is typed adds to its meaning.

use crate::record::CommitId;

/// On the command line, a git checkout around the working directory.
pub trait Surroundings {
    /// The path in the tree, if `typed` names a file from the working directory.
    fn path(&self, typed: &str) -> Option<String>;

    /// The commits that git takes `typed` to mean, such as `HEAD~3`, a tag or `A..B`.
    fn commits(&self, typed: &str) -> Option<Vec<CommitId>>;
}

/// The site's and a subscription's.
pub(super) struct Nowhere;

impl Surroundings for Nowhere {
    fn path(&self, _: &str) -> Option<String> {
        None
    }

    fn commits(&self, _: &str) -> Option<Vec<CommitId>> {
        None
    }
}
