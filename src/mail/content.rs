//! Collects all the text in a mail's MIME parts, as one body and a list of attachments.

use mail_parser::{HeaderName, MimeHeaders};

use super::html::Vocabulary;
use super::mime::{self, Child, Part, Structure};
use super::{flowed, html, list};
use crate::text;

#[derive(Default)]
pub struct Content {
    /// The text that a mail client would show, without the list's footer.
    pub body: String,
    pub attachments: Vec<Attachment>,
    /// How many line breaks were taken out of flowed text.
    pub joined_lines: usize,
    /// Whether this is the content of an attached mail. A digest inside such a mail is not split
    /// into messages, so its text is collected here.
    is_enclosed: bool,
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    /// Empty for binary content.
    pub text: String,
}

impl Content {
    pub fn of(mail: &Part<'_>) -> Self {
        let mut content = Self::default();
        content.add(mail);
        content
    }

    fn add(&mut self, part: &Part<'_>) {
        match part.structure() {
            Structure::Multipart => self.add_multipart(part),
            // A digest's member is stored as a message of its own.
            Structure::EnclosedMail(mail) if !self.is_enclosed && part.is_digest_member(&mail) => {}
            Structure::EnclosedMail(mail) => self.add_enclosed(part, &part.open(&mail)),
            Structure::Leaf => self.add_leaf(part),
        }
    }

    fn add_multipart(&mut self, multipart: &Part<'_>) {
        let are_alternatives = multipart.media_type().1 == "alternative";
        let start = self.body.len();
        let has_parts = multipart.children().any(|child| matches!(child, Child::Part(_)));
        let (mut outside_texts, mut shown) = (Vec::new(), None);
        for child in multipart.children() {
            match child {
                Child::Part(part) if are_alternatives && self.body.len() > start => {
                    let shown = shown.get_or_insert_with(|| Vocabulary::of(&self.body[start..]));
                    self.add_alternative(&part, shown);
                }
                Child::Part(part) => self.add(&part),
                Child::OutsideText(outside) => outside_texts.push(String::from_utf8_lossy(outside)),
            }
        }
        for outside in outside_texts {
            if !(has_parts && is_notice_for_old_clients(&outside)) {
                self.append_to_body(outside.replace('\r', ""));
            }
        }
    }

    /// Adds what another version in a `multipart/alternative` has beyond the one that is `shown`.
    fn add_alternative(&mut self, part: &Part<'_>, shown: &Vocabulary) {
        match (part.structure(), part.media_type()) {
            (Structure::Multipart, _) => {
                for child in part.children() {
                    match child {
                        Child::Part(part) => self.add_alternative(&part, shown),
                        Child::OutsideText(text) => self.attach("", &String::from_utf8_lossy(text)),
                    }
                }
            }
            (Structure::Leaf, ("text", "html")) if !part.is_attached() => {
                let source = part.text();
                if !shown.covers(&source) {
                    self.attach("HTML version", &html::text(&source));
                }
            }
            _ => self.add(part),
        }
    }

    fn add_enclosed(&mut self, wrapper: &Part<'_>, mail: &Part<'_>) {
        let mut inner = Self { is_enclosed: true, ..Self::default() };
        inner.add(mail);
        let subject = text::field(mail.header(HeaderName::Subject).as_text().unwrap_or_default());
        let sender = mime::decode_words(&mail.raw_header(HeaderName::From).unwrap_or_default());
        let mut head = String::new();
        for (name, value) in [("From", &sender), ("Subject", &subject)] {
            if !value.is_empty() {
                head += &format!("{name}: {value}\n");
            }
        }
        let name = wrapper.headers().attachment_name().unwrap_or(&subject);
        self.attach(name, format!("{head}\n{}", inner.body).trim_start());
        self.attachments.append(&mut inner.attachments);
    }

    fn add_leaf(&mut self, part: &Part<'_>) {
        let name = part.headers().attachment_name().unwrap_or_default();
        // Some mailers give the mail's only text a file name, which does not make it an attachment.
        let is_shown = !part.is_attached() && (name.is_empty() || self.body.is_empty());
        match part.media_type() {
            ("text", "html") if is_shown => self.append_to_body(html::text(&part.text())),
            ("text", "plain") | ("multipart", _) if is_shown => {
                let text = self.unflowed(part);
                self.append_to_body(text);
            }
            ("text", _) => self.attach(name, &part.text()),
            ("image" | "audio" | "video", _) => self.attach(name, ""),
            _ if part.contents().contains(&0) => self.attach(name, ""),
            // Patches and reducers are often sent as `application/octet-stream`.
            _ => self.attach(name, &part.text()),
        }
    }

    fn unflowed(&mut self, part: &Part<'_>) -> String {
        let text = part.text();
        let Some(deletes_space) = part.flowed_deletes_space() else { return text };
        let joined = flowed::join(&text, deletes_space);
        self.joined_lines += text.lines().count().saturating_sub(joined.lines().count());
        joined
    }

    fn append_to_body(&mut self, mut text: String) {
        text.truncate(list::strip_footers(&text).len());
        if self.body.is_empty() {
            self.body = text;
        } else if !text.is_empty() {
            self.body.extend(["\n", &text]);
        }
    }

    fn attach(&mut self, name: &str, text: &str) {
        let (name, text) = (text::field(name), list::strip_footers(text).to_owned());
        if !(name.is_empty() && text.is_empty()) {
            self.attachments.push(Attachment { name, text });
        }
    }
}

/// Whether `text` is "This is a multi-part message in MIME format", in any of its wordings.
fn is_notice_for_old_clients(text: &str) -> bool {
    const MAX_BYTES: usize = 400;
    text.len() <= MAX_BYTES
        && text::contains_any(&text.to_ascii_lowercase(), &["mime", "multipart", "multi-part"])
}
