//! Decodes a raw mail into a [`Message`]: its headers, its text, its list and its id.

use jiff::{SignedDuration, Timestamp};
use mail_parser::{HeaderName, HeaderValue};
use regex::regex;

use super::content::Content;
use super::mime::{self, Part};
use super::quality::Origin;
use super::{CopyQuality, Message, Person, date, header, list, padding, page};
use crate::raw::RawItem;
use crate::text;

/// How far a sender's clock may be ahead of a server's before the server's date is used instead.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

impl Message {
    /// Never fails: what cannot be read is left empty.
    pub fn decode(raw: &RawItem) -> Self {
        let bytes = padding::strip(raw.bytes.as_slice().into());
        let root = Part::root(&bytes);
        let mut message = Self::as_written(&root);
        message.date = message.date.or(raw.delivered);
        message.undo_list_changes(raw.list.as_deref());
        message.id = message.compute_id();
        message.written_date = message.date;
        if let Some(received) = received(&root)
            && message.date.is_none_or(|date| date.duration_since(received) > MAX_CLOCK_SKEW)
        {
            message.date = Some(received);
        }
        message
    }

    /// The message with the list's additions still on its sender and subject, and with no id.
    pub(super) fn as_written(root: &Part<'_>) -> Self {
        let list_header =
            root.raw_header(HeaderName::ListId).or_else(|| root.raw_header("X-BeenThere"));
        let list = list_header.and_then(|value| list::from_header(&value));
        let content = Content::of(root);
        if root.raw_header(header::SAVED_PAGE_MARK).is_some() {
            let page = page::decode(&content.body);
            let quality = CopyQuality::new(&page.body, 0, Origin::Page);
            return Self { list: list.or(page.list), quality, ..page };
        }
        let from = root.raw_header(HeaderName::From).unwrap_or_default();
        let origin = match root.raw_header(header::FETCHED_MARK) {
            Some(_) => Origin::VolumeWithPatches,
            None if root.is_from_pipermail() => Origin::Volume,
            None => Origin::Delivery,
        };
        let mut ancestors = ids(root.header(HeaderName::References));
        if let Some(parent) = parent(root) {
            ancestors.retain(|id| *id != parent);
            ancestors.push(parent);
        }
        let subject = text::field(root.header(HeaderName::Subject).as_text().unwrap_or_default());
        Self {
            is_automatic_reply: is_automatic_reply(root, &subject),
            subject,
            header_id: header_id(root),
            ancestors,
            date: root.raw_header(HeaderName::Date).and_then(|value| date::parse(&value)),
            list,
            sender: Person::parse(&mime::decode_words(&from)),
            quality: CopyQuality::new(&content.body, content.joined_lines, origin),
            body: content.body,
            attachments: content.attachments,
            ..Self::default()
        }
    }

    /// Takes the list's additions off the sender and the subject, and decides which list the mail
    /// is from. `fallback_list` is the list that the mail's folder or the user named.
    fn undo_list_changes(&mut self, fallback_list: Option<&str>) {
        let sender = &mut self.sender;
        let written = sender.name.as_deref().unwrap_or_default();
        self.is_via_phabricator = written.contains(" via Phabricator via ");
        let named = list::take_from_group_sender(sender).or_else(|| list::take_from_sender(sender));
        list::drop_relay(sender);
        let known = self.list.take().or(named).or(fallback_list.map(str::to_owned));
        let subject = list::strip_subject(&self.subject, known.as_deref(), list::REPLY_PREFIXES);
        // A cross-posted thread keeps the prefix of the list that it began on.
        self.list = known.or(subject.list);
        self.says_re = subject.is_reply;
        self.subject = subject.text.to_owned();
    }
}

pub(super) fn header_id(root: &Part<'_>) -> Option<String> {
    root.header(HeaderName::MessageId).as_text().map(without_spaces).filter(|id| !id.is_empty())
}

/// When the last mail server received the mail.
fn received(root: &Part<'_>) -> Option<Timestamp> {
    date::parse(root.raw_header(HeaderName::Received)?.rsplit_once(';')?.1)
}

/// Whether a program answered for the sender, as when they are away. RFC 3834 has the header.
fn is_automatic_reply(root: &Part<'_>, subject: &str) -> bool {
    let header = root.raw_header("Auto-Submitted").unwrap_or_default();
    text::strip_prefix_any_case(header.trim(), "auto-replied").is_some()
        || regex!(r"(?i-u)^(automatic reply|auto-?reply|out of (the )?office( auto-?reply)?):")
            .is_match(subject)
}

/// The id in `In-Reply-To`, which old mailers put into a sentence.
fn parent(root: &Part<'_>) -> Option<String> {
    let written = root.raw_header(HeaderName::InReplyTo)?;
    let mut ids = ids(root.header(HeaderName::InReplyTo));
    if written.trim_start().starts_with('<') {
        return ids.into_iter().next();
    }
    // `Message from Name <address> of "date" <id>`, where the id may be missing.
    let ends_in_id = match written.rsplit_once('>') {
        Some((_, rest)) => rest.split_whitespace().next() != Some("of"),
        None => written.split_whitespace().count() == 1,
    };
    ids.pop().filter(|_| ends_in_id)
}

/// The first id of a header and its last few, which are enough to place a mail in its thread.
fn ids(header: &HeaderValue<'_>) -> Vec<String> {
    const LAST_IDS: usize = 20;
    let all = header.as_text_list().unwrap_or_default();
    let kept = all.iter().enumerate().filter(|(at, _)| *at == 0 || at + LAST_IDS >= all.len());
    kept.map(|(_, id)| without_spaces(id)).filter(|id| !id.is_empty()).collect()
}

/// Mailers fold long ids in the middle.
fn without_spaces(id: &str) -> String {
    text::field(id).replace(' ', "")
}
