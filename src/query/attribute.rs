//! The exact values that records and changes are filtered by.

/// The first byte of a term. Those from `Is` on belong to changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Attribute {
    Kind,
    List,
    By,
    ByAddress,
    /// `human`, `generated`, `unrecognised`, `replaced`, or `scrubbed` if it lacks a patch that
    /// pipermail took out.
    RecordFlag,
    Commit,
    File,
    Directory,
    /// A file or directory that a commit on main moved.
    Rename,
    Bot,
    Result,
    Platform,
    Builder,
    Test,
    /// The crash, or else the test or target, of each failure.
    Failure,

    Is,
    Status,
    Author,
    AuthorAddress,
    Reviewer,
    /// A person who has to act next on an open change.
    Waiting,
    /// A person who was mentioned without a request, and has not written since.
    Mentioned,
    Repo,
    Project,
    Tag,
    Branch,
    /// A release branch that has the change by a commit of its own, or on which it was reverted.
    InRelease,
    OutOfRelease,
    /// A time that it spent on main, and that has ended.
    TimeOnBranch,
    /// Where a release branch starts, or what a release tag names.
    Fork,
    /// The release that a pull request is for.
    Base,
    /// `diff`, if the archive has the change's paths but not its diff.
    Lacks,
    /// A pull request's number, or `D` and a revision's.
    Number,
    /// Two identifiers of one person.
    Alias,
}

impl Attribute {
    pub fn is_of_change(self) -> bool {
        self >= Self::Is
    }
}
