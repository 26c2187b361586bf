//! Turns files and streams into messages.
//!
//! [`walk`] finds the files under a path, [`split`] cuts a file into raw mail, and
//! [`Message::decode`] reads the headers and the text of one mail. Only the first two do I/O.

mod content;
mod date;
mod decode;
mod digest;
mod flowed;
mod former_id;
mod header;
pub mod html;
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
pub mod posting;
mod quality;
pub mod scrubbed;
pub mod split;
mod verbatim;
pub mod walk;

pub use self::content::Attachment;
pub use self::date::parse as parse_date;
pub use self::former_id::former_id;
pub use self::id::MessageId;
pub use self::list::is_list_name;
pub use self::message::Message;
pub use self::mime::decode_words;
pub use self::person::Person;
pub use self::quality::{CopyQuality, NEXT_PART};
pub use self::verbatim::{Alteration, Verbatim};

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
    CrLineEnds,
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
