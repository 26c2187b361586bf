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

/// mail-parser's own conversion loses link targets and glues blocks together.
fn html_text(html: &str) -> String {
    // An HTML parser takes quadratic time on unclosed elements, so it gets a bounded number.
    const MOST_TAGS: usize = 10_000;
    let end = html.match_indices('<').nth(MOST_TAGS).map_or(html.len(), |(at, _)| at);
    let (formatted, rest) = html.split_at(end);
    let renderer =
        html2text::config::plain().raw_mode(true).allow_width_overflow().no_link_wrapping();
    let text = renderer.string_from_read(formatted.as_bytes(), 1000).unwrap_or_default();
    text + &mail_parser::decoders::html::html_to_text(rest)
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
