//! The id that a message gets if it is read to the letter, with no oddity set right.
//!
//! Such ids are in links that people have, and among those that were forgotten. So they are still
//! honoured, and what this reads must never change.

use mail_parser::{HeaderName, MessageParser, PartType};

use super::mime::Part;
use super::{Message, MessageId, date, html, list};
use crate::raw::RawItem;

/// `written` has the list, sender and subject as they stand in the mail.
pub fn id(raw: &RawItem, root: &Part<'_>, written: &Message) -> MessageId {
    let date = root.raw_header(HeaderName::Date).and_then(|value| date::parse_literally(&value));
    let mut literal = Message {
        header_id: written.header_id.clone(),
        date: date.or(raw.delivered),
        ..Message::default()
    };
    if literal.header_id.is_none() {
        literal.sender = written.sender.clone();
        let named = list::take_from_sender(&mut literal.sender);
        let list = written.list.as_deref().or(named.as_deref()).or(raw.list.as_deref());
        literal.subject = list::strip_subject(&written.subject, list, &["re:"]).text.to_owned();
        literal.body = if written.is_saved_page { written.body.clone() } else { body(&raw.bytes) };
    }
    literal.own_id()
}

/// The parts that mail-parser takes for the text.
fn body(bytes: &[u8]) -> String {
    let Some(mut message) = MessageParser::default().parse(bytes) else { return String::new() };
    let texts = message.text_bodies().map(|part| match &part.body {
        PartType::Text(text) => list::strip_footers(text).replace('\r', ""),
        PartType::Html(source) => list::strip_footers(&html::text(source)).replace('\r', ""),
        _ => String::new(),
    });
    let body = texts.collect::<Vec<_>>().join("\n");
    // The derived drop recurses, and thousands of nested messages overflow the stack.
    while let Some(part) = message.parts.pop() {
        if let PartType::Message(mut inner) = part.body {
            message.parts.append(&mut inner.parts);
        }
    }
    body
}
