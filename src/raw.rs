//! The unit that the store holds: the bytes of one copy of a mail, or of one item read from git.

use jiff::Timestamp;

/// A mail is kept as it was received, with mbox escapes undone. Its lines end in LF, except in the
/// diff of a CRLF file. `git::GitItem` describes the bytes of an item from git.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawItem {
    pub bytes: Vec<u8>,
    /// The list that the folder, the digest or the user named. The mail's own headers take
    /// precedence over it, but a subject's prefix does not.
    pub list: Option<String>,
    /// The date on the mbox separator, for mail without a usable `Date`.
    pub delivered: Option<Timestamp>,
}

/// Identifies a copy by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopyHash(pub [u8; 16]);

impl RawItem {
    /// The first bytes of an item from git. Mail starts with a header, so none can pass for one.
    pub const GIT_MARK: &[u8] = b"\0git\n";

    pub fn is_from_git(&self) -> bool {
        self.bytes.starts_with(Self::GIT_MARK)
    }

    /// Roughly how much memory parsing and indexing the item takes, for sizing batches.
    pub fn weight(&self) -> usize {
        self.bytes.len() + 2048
    }

    pub fn hash(&self) -> CopyHash {
        let mut hasher = blake3::Hasher::new();
        // The long input goes first, so that it is hashed in whole aligned chunks.
        hasher.update(&self.bytes);
        let second = self.delivered.map_or(0, Timestamp::as_second);
        let list = self.list.as_deref().unwrap_or_default();
        hasher.update(list.as_bytes()).update(&list.len().to_le_bytes()[..2]);
        hasher.update(&second.to_le_bytes());
        let mut hash = [0; 16];
        hasher.finalize_xof().fill(&mut hash);
        CopyHash(hash)
    }
}
