//! MIME structure, on top of mail-parser.

use std::borrow::Cow;

use mail_parser::{HeaderName, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{Attachment, list};
use crate::{limits, text};

/// A parsed mail that is safe to drop.
pub struct Mime<'a>(mail_parser::Message<'a>);

impl<'a> Mime<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        MessageParser::default().parse(bytes).map(Self)
    }

    pub fn message(&self) -> &mail_parser::Message<'a> {
        &self.0
    }

    /// A header as it was written, since mail-parser misreads archives' `From` and `Date`.
    pub fn raw_header(&self, name: impl Into<HeaderName<'static>>) -> Option<Cow<'_, str>> {
        let name = name.into();
        let header = self.0.parts.first()?.headers.iter().find(|header| header.name == name)?;
        let range = header.offset_start as usize..header.offset_end as usize;
        Some(String::from_utf8_lossy(self.0.raw_message.get(range)?))
    }

    /// Whether parts nest past [`limits::MIME_DEPTH`].
    pub fn is_too_deep(&self) -> bool {
        let mut open = vec![(&self.0, 0, 0)];
        while let Some((message, part, depth)) = open.pop() {
            match message.part(part).map(|part| &part.body) {
                _ if depth > limits::MIME_DEPTH => return true,
                Some(PartType::Multipart(parts)) => {
                    open.extend(parts.iter().map(|&part| (message, part, depth + 1)));
                }
                Some(PartType::Message(inner)) => open.push((inner, 0, depth + 1)),
                _ => {}
            }
        }
        false
    }

    /// The text that a mail client would show.
    pub fn body(&self) -> String {
        let mut body = String::new();
        for part in self.0.text_bodies() {
            let shown = shown_text(part);
            if !body.is_empty() {
                body.push('\n');
            }
            body.push_str(list::strip_footers(&shown));
        }
        if body.contains('\r') { body.replace("\r\n", "\n").replace('\r', "") } else { body }
    }

    pub fn attachments(&self) -> Vec<Attachment> {
        let attachment = |part: &MessagePart<'_>| {
            let content = match &part.body {
                PartType::Message(inner) => inner.body_text(0).unwrap_or_default(),
                // Patches and reducers are often sent as `application/octet-stream`.
                _ => part
                    .text_contents()
                    .filter(|text| !text.contains('\0'))
                    .unwrap_or_default()
                    .into(),
            };
            Attachment {
                name: text::field(part.attachment_name().unwrap_or_default()),
                text: list::strip_footers(&content).replace('\r', ""),
            }
        };
        let all = self.0.attachments().map(attachment);
        all.filter(|found| !(found.name.is_empty() && found.text.is_empty())).collect()
    }

    /// The raw members, if this is a MIME digest.
    pub fn digest_members(&self) -> Vec<Vec<u8>> {
        let digests =
            self.0.parts.iter().filter(|part| part.is_content_type("multipart", "digest"));
        digests
            .flat_map(|digest| digest.sub_parts().unwrap_or_default())
            .filter_map(|&member| Some(self.0.part(member)?.message()?.raw_message().to_vec()))
            .collect()
    }
}

impl Drop for Mime<'_> {
    /// The derived drop recurses, and thousands of nested messages overflow the stack.
    fn drop(&mut self) {
        let mut parts = std::mem::take(&mut self.0.parts);
        while let Some(part) = parts.pop() {
            if let PartType::Message(mut inner) = part.body {
                parts.append(&mut inner.parts);
            }
        }
    }
}

fn shown_text<'a>(part: &'a MessagePart<'_>) -> Cow<'a, str> {
    match &part.body {
        PartType::Text(text) => Cow::Borrowed(text),
        PartType::Html(html) => html_text(html).into(),
        _ => Cow::Borrowed(""),
    }
}

/// mail-parser's own conversion loses link targets and glues blocks together, so it gets only what
/// html2text cannot take.
fn html_text(html: &str) -> String {
    use mail_parser::decoders::html::html_to_text;
    let (tame, rest) = html.split_at(tame_length(html));
    let renderer =
        html2text::config::plain().raw_mode(true).allow_width_overflow().no_link_wrapping();
    let text = renderer.string_from_read(tame.as_bytes(), 1000);
    text.unwrap_or_else(|_| html_to_text(tame)) + &html_to_text(rest)
}

/// How much of `html` has few and shallow enough elements. Laying out deep ones is quadratic.
fn tame_length(html: &str) -> usize {
    const MOST_TAGS: usize = 10_000;
    const MOST_OPEN: usize = 64;
    const NEED_NO_END: [&str; 14] =
        ["br", "col", "dd", "dt", "hr", "img", "li", "link", "meta", "p", "td", "th", "tr", "wbr"];
    let mut open: Vec<&str> = Vec::new();
    for (count, (at, _)) in html.match_indices('<').enumerate() {
        if count == MOST_TAGS || open.len() == MOST_OPEN {
            return at;
        }
        let tag = &html[at + 1..];
        let mut words = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric());
        let name = words.next().unwrap_or_default();
        let is_named = |other: &&str| other.eq_ignore_ascii_case(name);
        if tag.starts_with('/') {
            if let Some(innermost) = open.iter().rposition(is_named) {
                open.remove(innermost);
            }
        } else if !name.is_empty() && !NEED_NO_END.iter().any(is_named) {
            open.push(name);
        }
    }
    html.len()
}

/// Unfolds a header value and decodes its RFC 2047 words.
pub fn decode_words(value: &str) -> String {
    let value = text::field(value);
    if !value.contains("=?") {
        return value;
    }
    let header = format!("Subject: {value}\n\n");
    let parsed = MessageParser::default().parse_headers(&header);
    parsed.and_then(|parsed| parsed.subject().map(text::field)).unwrap_or(value)
}
