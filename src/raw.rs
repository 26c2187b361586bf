//! What the store holds: a copy of a mail, or something read from git, as bytes.

use jiff::Timestamp;

/// A mail is as it was received, with mbox escapes undone. Its lines end in LF, but for those of a
/// diff of a CRLF file. `git::GitItem` has the form of the other kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawItem {
    pub bytes: Vec<u8>,
    /// The list that the folder, the digest or the user named. It outranks only a subject's prefix.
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

    /// Roughly the memory that it takes to work on, for sizing batches.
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
