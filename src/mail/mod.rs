//! Files and streams to messages.
//!
//! [`walk`] finds files, [`split`] cuts a stream into [`RawMail`], and [`Message::decode`] reads
//! one. Only the first two do I/O.

mod content;
mod date;
mod decode;
mod digest;
mod flowed;
mod former;
mod fullness;
mod header;
mod html;
mod id;
mod line_ends;
mod list;
pub mod mbox;
mod message;
mod mime;
pub mod mirror;
mod padding;
mod page;
mod person;
pub mod split;
mod verbatim;
pub mod walk;

use jiff::Timestamp;

pub use self::content::Attachment;
pub use self::date::parse as parse_date;
pub use self::fullness::Fullness;
pub use self::id::MessageId;
pub use self::list::is_list_name;
pub use self::message::Message;
pub use self::mime::decode_words;
pub use self::person::Person;
pub use self::verbatim::{Harm, Verbatim};

/// One copy of a message as it was received, with mbox escapes undone. Its lines end in LF, but
/// for those of a diff of a CRLF file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawMail {
    pub bytes: Vec<u8>,
    /// The list that the folder, the digest or the user named. It outranks only a subject's prefix.
    pub list: Option<String>,
    /// The date on the mbox separator, for mail without a usable `Date`.
    pub delivered: Option<Timestamp>,
}

/// Identifies a copy by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopyHash(pub [u8; 16]);

impl RawMail {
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

/// Why a file, or one message in it, was not read.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{0}")]
    Io(std::io::Error),
    #[error("it is empty")]
    Empty,
    #[error(
        "not mail: it does not start with mail headers, an mbox \"From \" line or a saved page"
    )]
    NotMail,
    #[error("not mail: its lines end in CR alone; convert them to LF")]
    BareReturns,
    #[error("truncated: {0}")]
    Truncated(&'static str),
    #[error("a message is over the size limit of {} MiB", crate::limits::MESSAGE_BYTES >> 20)]
    TooLarge,
    #[error("a message is over the MIME depth limit of {}", crate::limits::MIME_DEPTH)]
    TooDeep,
    #[error(
        "it unpacks to more than the limit of {} GiB; unpack it first",
        crate::limits::UNPACKED_BYTES >> 30
    )]
    UnpacksTooLarge,
}

impl From<std::io::Error> for InputError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self::Truncated("the compressed data ends early"),
            std::io::ErrorKind::FileTooLarge => Self::UnpacksTooLarge,
            _ => Self::Io(error),
        }
    }
}
