//! Cuts a mail into its MIME parts.
//!
//! mail-parser reads each part's headers and decodes its content. It does not do the cutting,
//! because it sees a boundary in the middle of a line, and lets one malformed part swallow the
//! parts after it.

use std::borrow::Cow;

use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::parsers::MessageStream;
use mail_parser::{GetHeader, HeaderName, HeaderValue, MessageParser, MessagePart, MimeHeaders};

use super::{header, padding};
use crate::{limits, text};

/// An encoded attached mail is a copy in memory, so it counts as this many levels of depth.
const ENCODED_LEVELS: usize = 16;

/// A whole mail, or a part of one.
pub struct Part<'a> {
    /// Only the part's headers are filled in.
    parsed: MessagePart<'a>,
    head: &'a [u8],
    body: Cow<'a, [u8]>,
    depth: usize,
    is_in_digest: bool,
}

pub enum Structure<'a> {
    /// See [`Part::children`].
    Multipart,
    /// The bytes of a mail, for [`Part::open`].
    EnclosedMail(Cow<'a, [u8]>),
    Leaf,
}

pub enum Child<'a> {
    Part(Part<'a>),
    /// The preamble before the first part, or the epilogue after the last.
    OutsideText(&'a [u8]),
}

impl<'a> Part<'a> {
    pub fn root(bytes: &'a [u8]) -> Self {
        let root = Self::new(bytes, 0, false);
        Self { body: padding::strip(root.body), ..root }
    }

    fn new(bytes: &'a [u8], depth: usize, is_in_digest: bool) -> Self {
        let (head, body) = header::split(bytes);
        let parsed = MessageParser::default().parse_headers(head);
        let parsed = parsed.and_then(|mut message| message.parts.pop()).unwrap_or_default();
        Self { parsed, head, body: body.into(), depth, is_in_digest }
    }

    /// Parses `enclosed`, the mail that this part holds.
    pub fn open<'b>(&self, enclosed: &'b [u8]) -> Part<'b> {
        let is_encoded = self.is_encoded_as("base64") || self.is_encoded_as("quoted-printable");
        Part::new(enclosed, self.depth + if is_encoded { ENCODED_LEVELS } else { 1 }, false)
    }

    pub fn headers(&self) -> &impl MimeHeaders<'a> {
        &self.parsed
    }

    pub fn header(&self, name: HeaderName<'a>) -> &HeaderValue<'a> {
        self.parsed.headers.header_value(&name).unwrap_or(&HeaderValue::Empty)
    }

    /// A header as it was written. mail-parser misreads the `From` and `Date` that pipermail
    /// writes.
    pub fn raw_header(&self, name: impl Into<HeaderName<'static>>) -> Option<Cow<'a, str>> {
        let name = name.into();
        let header = self.parsed.headers.iter().find(|header| header.name == name)?;
        let range = header.offset_start as usize..header.offset_end as usize;
        Some(String::from_utf8_lossy(self.head.get(range)?))
    }

    /// The type and subtype. A part without a `Content-Type` is plain text, or a mail in a digest.
    pub fn media_type(&self) -> (&str, &str) {
        match self.parsed.content_type() {
            Some(label) => (label.ctype(), label.subtype().unwrap_or("plain")),
            None if self.is_in_digest => ("message", "rfc822"),
            None => ("text", "plain"),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parsed.content_type()?.attribute(name)
    }

    pub fn is_too_deep(&self) -> bool {
        self.depth > limits::MIME_DEPTH
    }

    /// Whether `mail`, which this part holds, is a digest's member and is stored as a message of
    /// its own.
    pub fn is_digest_member(&self, mail: &[u8]) -> bool {
        self.is_in_digest && header::look_like_mail(mail)
    }

    /// A part that claims to be multipart but has no boundary line counts as a leaf.
    pub fn structure(&self) -> Structure<'_> {
        match self.media_type() {
            _ if self.is_too_deep() => Structure::Leaf,
            ("multipart", _) if self.delimiters().next().is_some() => Structure::Multipart,
            ("message", "rfc822" | "global") => Structure::EnclosedMail(self.contents()),
            _ => Structure::Leaf,
        }
    }

    /// The children of a multipart. Each ends at the next boundary, even if it is malformed.
    pub fn children(&self) -> impl Iterator<Item = Child<'_>> {
        let is_digest = self.media_type() == ("multipart", "digest");
        let (mut start, mut is_open) = (0, false);
        let last = Delimiter { start: self.body.len(), end: self.body.len(), opens: false };
        self.delimiters().chain([last]).map(move |delimiter| {
            let bytes = &self.body[std::mem::replace(&mut start, delimiter.end)..delimiter.start];
            if std::mem::replace(&mut is_open, delimiter.opens) {
                Child::Part(Part::new(bytes, self.depth + 1, is_digest))
            } else {
                Child::OutsideText(bytes)
            }
        })
    }

    fn delimiters(&self) -> impl Iterator<Item = Delimiter> {
        let boundary = self.parameter("boundary").unwrap_or_default().trim_end().as_bytes();
        let body = &*self.body;
        let dashed = memchr::memmem::find_iter(body, "\n--").map(|at| at + 1);
        [0].into_iter().chain(dashed).filter_map(move |start| {
            let line = body[start..].split_inclusive(|&b| b == b'\n').next()?;
            let rest = line.strip_prefix(b"--")?.strip_prefix(boundary)?.trim_ascii_end();
            let is_delimiter = !boundary.is_empty() && (rest.is_empty() || rest == b"--");
            let end = start + line.len();
            is_delimiter.then_some(Delimiter { start, end, opens: rest.is_empty() })
        })
    }

    /// The body with its transfer encoding undone, or as it stands if that fails.
    pub fn contents(&self) -> Cow<'_, [u8]> {
        let mut stream = MessageStream::new(&self.body);
        let (end, decoded) = if self.is_encoded_as("base64") {
            stream.decode_base64_mime(b"")
        } else if self.is_encoded_as("quoted-printable") {
            stream.decode_quoted_printable_mime(b"")
        } else {
            return Cow::Borrowed(&self.body);
        };
        if end == usize::MAX { Cow::Borrowed(&self.body) } else { decoded }
    }

    /// The contents in their charset, with LF line ends.
    pub fn text(&self) -> String {
        let text = self.text_keeping_cr();
        if memchr::memchr(b'\r', text.as_bytes()).is_some() { text.replace('\r', "") } else { text }
    }

    pub fn text_keeping_cr(&self) -> String {
        let contents = self.contents();
        match self.parameter("charset").and_then(|name| charset_decoder(name.as_bytes())) {
            Some(decode) => decode(&contents),
            None => encoding_rs::UTF_8.decode_without_bom_handling(&contents).0.into_owned(),
        }
    }

    /// Whether pipermail wrote this mail: its sender is `address (Name)`, and it has no `To` or
    /// `Content-Type`.
    pub fn is_from_pipermail(&self) -> bool {
        self.raw_header(HeaderName::From).is_some_and(|from| from.trim_end().ends_with(')'))
            && self.raw_header(HeaderName::To).is_none()
            && self.raw_header(HeaderName::ContentType).is_none()
    }

    /// None unless the text is `format=flowed`. Then, whether the space at a soft line break is
    /// deleted.
    pub fn flowed_deletes_space(&self) -> Option<bool> {
        let is =
            |name, value| self.parameter(name).is_some_and(|own| own.eq_ignore_ascii_case(value));
        is("format", "flowed").then(|| is("delsp", "yes"))
    }

    pub fn is_attached(&self) -> bool {
        self.parsed.content_disposition().is_some_and(|disposition| disposition.is_attachment())
    }

    fn is_encoded_as(&self, encoding: &str) -> bool {
        let own = self.parsed.content_transfer_encoding();
        own.is_some_and(|own| own.eq_ignore_ascii_case(encoding))
    }
}

/// Where a boundary line is, and whether a part follows it.
struct Delimiter {
    start: usize,
    end: usize,
    opens: bool,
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
