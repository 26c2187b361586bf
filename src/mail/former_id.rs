//! The id that the first release gave a mail, before odd dates, senders and MIME were read better.
//!
//! Such ids are in links that people have saved, and in the lists of forgotten mail of format 1
//! stores, so what this file computes must never change. `store/migration.rs` says when it is used.

use mail_parser::{HeaderName, MessageParser, PartType};

use super::mime::Part;
use super::{Message, MessageId, date, decode, header, html, list, padding};
use crate::raw::RawItem;

/// None if the first release gave `raw` the id that it has today.
pub fn former_id(raw: &RawItem) -> Option<MessageId> {
    if raw.is_from_git() {
        return None;
    }
    let bytes = padding::strip(raw.bytes.as_slice().into());
    let root = Part::root(&bytes);
    let date_header = root.raw_header(HeaderName::Date).unwrap_or_default();
    let date = date::parse_as_first_release(&date_header);
    // The id of nearly all mail is made from two headers, so the body need not be decoded.
    if decode::header_id(&root).is_some()
        && root.raw_header(header::SAVED_PAGE_MARK).is_none()
        && date == date::parse(&date_header)
    {
        return None;
    }
    let written = Message::as_written(&root);
    let mut former = Message {
        header_id: written.header_id,
        date: date.or(raw.delivered),
        sender: written.sender,
        ..Message::default()
    };
    if former.header_id.is_none() {
        let sender_list = list::take_from_sender(&mut former.sender);
        let list = written.list.as_deref().or(sender_list.as_deref()).or(raw.list.as_deref());
        former.subject = list::strip_subject(&written.subject, list, &["re:"]).text.to_owned();
        former.body = if written.is_saved_page { written.body } else { body(&raw.bytes) };
    }
    Some(former.compute_id()).filter(|&id| id != Message::decode(raw).id)
}

/// The first release's body: the parts that mail-parser takes for the text.
fn body(bytes: &[u8]) -> String {
    let Some(mut message) = MessageParser::default().parse(bytes) else { return String::new() };
    let texts = message.text_bodies().map(|part| match &part.body {
        PartType::Text(text) => list::strip_footers(text).replace('\r', ""),
        PartType::Html(source) => list::strip_footers(&html::text(source)).replace('\r', ""),
        _ => String::new(),
    });
    let body = texts.collect::<Vec<_>>().join("\n");
    // Dropping a parsed message recurses, so thousands of nested messages would overflow the stack.
    while let Some(part) = message.parts.pop() {
        if let PartType::Message(mut inner) = part.body {
            message.parts.append(&mut inner.parts);
        }
    }
    body
}
