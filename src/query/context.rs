//! Gives the parser what only the command line knows: the git checkout, and who the user is.

use crate::record::CommitId;

/// On the command line, a git checkout around the working directory.
pub trait QueryContext {
    /// The path in the tree, if `typed` names a file from the working directory.
    fn path(&self, typed: &str) -> Option<String>;

    /// The commits that git takes `typed` to mean, such as `HEAD~3`, a tag or `A..B`.
    fn commits(&self, typed: &str) -> Option<Vec<CommitId>>;

    /// Whom `@me` stands for, or why it stands for nobody.
    fn me(&self) -> Result<String, String>;
}

/// For the site and for subscriptions, which have no checkout and no user.
pub(super) struct NoContext;

impl QueryContext for NoContext {
    fn path(&self, _: &str) -> Option<String> {
        None
    }

    fn me(&self) -> Result<String, String> {
        Err("@me works only on the command line, which knows who you are; give your login"
            .to_owned())
    }

    fn commits(&self, _: &str) -> Option<Vec<CommitId>> {
        None
    }
}
