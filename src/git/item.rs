//! The form in which a commit, a branch point or a tag is kept in the store.
//!
//! The bytes are [`RawItem::GIT_MARK`], a line of JSON, git's commit object, and the commit's diff.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::object::Commit;
use crate::mail::MessageId;
use crate::raw::RawItem;

#[derive(Debug, Serialize, Deserialize)]
pub struct GitItem<'a> {
    /// The repository that the item was read from, as `owner/name`.
    pub origin: String,
    /// `main`, a release branch, or `tags/NAME`.
    pub reference: String,
    pub sha: String,
    pub role: Role,
    /// When the commit reached its branch. `landing.rs` has the rule.
    pub landed: Timestamp,
    pub diff_kept: DiffKept,
    #[serde(skip)]
    pub object: &'a [u8],
    /// The lines of `git diff --raw`, and then the patch, as far as each is kept.
    #[serde(skip)]
    pub diff: &'a [u8],
}

/// How the commit belongs to the branch or tag.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The commit is in the branch's first-parent history.
    Mainline,
    /// The commit starts that history: it is the root, or a release branch's first own commit.
    First,
    /// A merge brought the commit to the branch.
    Merged,
    /// The branch starts at this commit of main.
    BranchPoint,
    Tagged,
}

/// How much of a commit's diff is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffKept {
    /// The clone lacks the commit's parent or its trees.
    Nothing,
    /// The clone lacks the contents of the files.
    Paths,
    /// The patch is over the limit, so only the paths are kept.
    TooLarge,
    Whole,
}

impl DiffKept {
    /// Whether no other clone could give more.
    pub fn is_final(self) -> bool {
        self >= Self::TooLarge
    }
}

impl<'a> GitItem<'a> {
    pub fn to_raw(&self) -> serde_json::Result<RawItem> {
        let mut bytes = RawItem::GIT_MARK.to_vec();
        serde_json::to_writer(&mut bytes, &(self, self.object.len()))?;
        [b"\n", self.object, self.diff].iter().for_each(|part| bytes.extend_from_slice(part));
        Ok(RawItem { bytes, ..RawItem::default() })
    }

    /// Returns `None` if the item is a mail.
    pub fn from_raw(raw: &'a RawItem) -> Option<Self> {
        let bytes = raw.bytes.strip_prefix(RawItem::GIT_MARK)?;
        let (heading, rest) = bytes.split_at(memchr::memchr(b'\n', bytes)? + 1);
        let (item, object_length): (Self, usize) = serde_json::from_slice(heading).ok()?;
        let (object, diff) = rest.split_at_checked(object_length)?;
        Some(Self { object, diff, ..item })
    }

    /// The id does not depend on the diff, so a fuller clone gives another copy of the same item.
    pub fn id(&self) -> MessageId {
        MessageId::of(&["git", &self.origin, &self.reference, &self.sha])
    }

    pub fn commit(&self) -> Commit {
        Commit::parse(&self.sha, self.object)
    }
}
