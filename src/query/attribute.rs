//! The exact values that records and changes are filtered by.

/// The first byte of a term. Those from `Is` on belong to changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Attribute {
    Kind,
    List,
    By,
    ByAddress,
    /// `human`, `generated` or `unrecognised`.
    Nature,
    Commit,
    File,
    Directory,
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
    Repo,
    Project,
    Tag,
    Branch,
    /// A release branch that has it through a commit there, and one that it was reverted on.
    InRelease,
    OutOfRelease,
    /// A time that it spent on main, and that has ended.
    Stay,
    /// It created a release branch.
    Fork,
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
