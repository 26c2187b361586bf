//! A raw mail, decoded.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use mail_parser::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::mime::{self, Mime};
use super::{Person, RawMail, date, list, page};
use crate::text;

/// The public id of a message: the same for all its copies.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct MessageId(pub u64);

impl MessageId {
    pub fn of(parts: &[&str]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part.as_bytes()).update(b"\0");
        }
        let mut hash = [0; 8];
        hasher.finalize_xof().fill(&mut hash);
        Self(u64::from_be_bytes(hash))
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for MessageId {
    type Err = ();

    fn from_str(hex: &str) -> Result<Self, ()> {
        u64::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 16).map(Self).ok_or(())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub id: MessageId,
    /// The `Message-ID` header, without its angle brackets.
    pub header_id: Option<String>,
    /// The ids of the thread above this mail, root first.
    pub ancestors: Vec<String>,
    pub date: Option<Timestamp>,
    pub list: Option<String>,
    pub sender: Person,
    pub is_via_phabricator: bool,
    /// Without `Re:` and the list's prefix.
    pub subject: String,
    pub says_re: bool,
    /// Without the list's footer.
    pub body: String,
    pub attachments: Vec<Attachment>,
    pub is_saved_page: bool,
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    /// Empty for binary content.
    pub text: String,
}

impl Message {
    /// Never fails: what cannot be read is left empty.
    pub fn decode(raw: &RawMail) -> Self {
        let mut message = Mime::parse(&raw.bytes).map(|mime| Self::read(&mime)).unwrap_or_default();
        message.date = message.date.or(raw.delivered);

        let written = message.sender.name.as_deref().unwrap_or_default();
        message.is_via_phabricator = written.contains(" via Phabricator via ");
        let from_sender = list::take_from_sender(&mut message.sender);
        let known = message.list.take().or(from_sender).or_else(|| raw.list.clone());
        let subject = list::strip_subject(&message.subject, known.as_deref());
        // A cross-posted thread keeps the prefix of the list that it began on.
        message.list = known.or(subject.list);
        message.says_re = subject.is_reply;
        message.subject = subject.text.to_owned();

        let date = message.date.map(|date| date.as_second().to_string()).unwrap_or_default();
        message.id = match &message.header_id {
            Some(id) => MessageId::of(&[id, &date]),
            None => {
                let sender = message.sender.handle().unwrap_or_default();
                MessageId::of(&[sender, &message.subject, &date, message.body.trim()])
            }
        };
        // The id is public, and so is made from the sender as it was written.
        list::drop_relay(&mut message.sender);
        message
    }

    fn read(mime: &Mime<'_>) -> Self {
        let list_header =
            mime.raw_header(HeaderName::ListId).or_else(|| mime.raw_header("X-BeenThere"));
        let list = list_header.and_then(|value| list::from_header(&value));
        if mime.raw_header(page::HEADER).is_some() {
            return Self { list, ..page::decode(&mime.body()) };
        }
        let parsed = mime.message();
        let from = mime.raw_header(HeaderName::From).unwrap_or_default();
        let mut ancestors = ids(parsed.references());
        if let Some(parent) = ids(parsed.in_reply_to()).into_iter().next() {
            ancestors.retain(|id| *id != parent);
            ancestors.push(parent);
        }
        Self {
            header_id: parsed.message_id().map(unspaced).filter(|id| !id.is_empty()),
            ancestors,
            date: mime.raw_header(HeaderName::Date).and_then(|value| date::parse(&value)),
            list,
            sender: Person::parse(&mime::decode_words(&from)),
            subject: text::field(parsed.subject().unwrap_or_default()),
            body: mime.body(),
            attachments: mime.attachments(),
            ..Self::default()
        }
    }
}

/// The first and the last few ids of a header, which are enough to place a mail in its thread.
fn ids(header: &HeaderValue<'_>) -> Vec<String> {
    const NEAREST: usize = 20;
    let all = header.as_text_list().unwrap_or_default();
    let kept = all.iter().enumerate().filter(|(at, _)| *at == 0 || at + NEAREST >= all.len());
    kept.map(|(_, id)| unspaced(id)).filter(|id| !id.is_empty()).collect()
}

/// Mailers fold long ids in the middle.
fn unspaced(id: &str) -> String {
    text::field(id).replace(' ', "")
}
