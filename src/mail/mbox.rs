//! Reads mbox files and pipermail volumes, and writes mboxrd.
//!
//! A body's `From ` lines are often left unescaped, so a separator is recognised by its shape and
//! by the headers that follow it.

use std::io::{self, BufRead, Read, Write};

use jiff::Timestamp;
use lettre::message::header::{self as field, Headers};
use lettre::message::{Mailbox, Mailboxes};

use super::{InputError, Message, date, header, line_ends};
use crate::limits;
use crate::raw::RawItem;

/// The fixed date in the `From ` line of `git format-patch`. Pull request mail has such lines in
/// its body.
const GIT_DATE: &str = "Mon Sep 17 00:00:00 2001";

/// The sender in the separators that [`write`] makes.
const EXPORT_SENDER: &str = "listlens ";

/// The host of the address and the `Message-ID` that an export makes up for a saved page.
const INVALID_HOST: &str = "listlens.invalid";

/// How many bytes after a `From ` line are read to decide whether a mail starts there.
const LOOK_AHEAD_BYTES: usize = 256 * 1024;

/// What is known of a stream before it is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// The stream may be several files of different styles, one after another.
    Unknown,
    /// The stream is a pipermail volume, so a separator of another style was pasted into a body.
    Volume,
    /// The stream is one mail as a mail server delivers it, with a `From ` line and nothing
    /// escaped.
    Single,
}

/// A `From ` line that starts a message.
#[derive(Clone, Copy, Debug)]
pub struct Separator {
    date: Option<Timestamp>,
    style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// A sender and a date in the form of `ctime`.
    Dated,
    /// A line with a date in another form, which may as well be a sentence of the body.
    Ambiguous,
    /// Two spaces before the date, and the sender repeated in the first header.
    Pipermail,
    GitPatch,
    /// Written by [`write`], whose escaping can be trusted, so the next line need not be a header.
    Export,
    /// Recent Thunderbird writes neither sender nor date.
    Empty,
}

impl Separator {
    pub fn parse(line: &[u8], next_line: &[u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"From ")?;
        let is_export = rest.starts_with(EXPORT_SENDER.as_bytes());
        if rest.len() > limits::FIELD_BYTES || !is_export && !header::is_field(next_line) {
            return None;
        }
        let rest = String::from_utf8_lossy(rest);
        let rest = rest.trim_end();
        if rest.is_empty() || rest == "-" {
            return Some(Self { date: None, style: Style::Empty });
        }
        let weekdays = ["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "];
        let (sender, when) =
            rest.split_at(weekdays.iter().filter_map(|day| rest.rfind(day)).max()?);
        if when == GIT_DATE {
            return Some(Self { date: None, style: Style::GitPatch });
        }
        let repeated = sender.strip_suffix("  ").map(|sender| format!("From: {sender}"));
        let is_pipermail = repeated.is_some_and(|header| next_line.starts_with(header.as_bytes()));
        let month = when.split_whitespace().nth(1).unwrap_or_default();
        let is_usual = sender.split_whitespace().count() <= 1
            && month.starts_with(|c: char| c.is_ascii_alphabetic())
            && !when.ends_with(':');
        let style = match (is_pipermail, is_usual) {
            (true, _) => Style::Pipermail,
            (_, true) if is_export => Style::Export,
            (_, true) => Style::Dated,
            _ => Style::Ambiguous,
        };
        // The date may be nonsense, but it must look like one.
        let is_date_like = when.contains(':') && when.split_whitespace().count() <= 6;
        let has_year = when.split(' ').any(|word| word.len() == 4 && word.parse::<u16>().is_ok());
        (is_date_like && has_year).then(|| Self { date: date::parse_as_first_release(when), style })
    }
}

fn have_sender_and_id_or_date(headers: &[u8]) -> bool {
    let has = |name| header::has(headers, name);
    has("from") && (has("message-id") || has("date"))
}

/// Asks for a header that mail has, because a line of a log, such as `error: …`, looks like a
/// header too.
fn have_a_mail_header(headers: &[u8]) -> bool {
    header::look_like_mail(headers) || ["date", "to"].iter().any(|name| header::has(headers, name))
}

/// The start of a message: its separator, and the lines that were read to confirm that.
struct MessageStart {
    separator: Separator,
    offset: u64,
    lines: Vec<u8>,
}

/// Iterates over the messages of a stream that starts with a separator.
pub struct Reader<R> {
    input: R,
    framing: Framing,
    next: Option<MessageStart>,
    pending_error: Option<InputError>,
    bytes_read: u64,
    /// The offsets of the last two lines that were read.
    line_starts: [u64; 2],
    is_cut_short: bool,
    carriage_returns: line_ends::CarriageReturns,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, framing: Framing) -> Result<Self, InputError> {
        let mut reader = Self {
            input,
            framing,
            next: None,
            pending_error: None,
            bytes_read: 0,
            line_starts: [0; 2],
            is_cut_short: false,
            carriage_returns: Default::default(),
        };
        let (mut line, mut header) = (Vec::new(), Vec::new());
        while line.trim_ascii().is_empty() {
            line.clear();
            if reader.read_line(&mut line)? == 0 {
                return Err(InputError::Empty);
            }
        }
        reader.read_line(&mut header)?;
        let separator = Separator::parse(&line, &header).ok_or(InputError::NotMail)?;
        reader.next =
            Some(MessageStart { separator, offset: reader.line_starts[0], lines: header });
        Ok(reader)
    }

    /// Where in the stream the next message starts, or else where the stream ended.
    pub fn offset(&self) -> u64 {
        self.next.as_ref().map_or(self.bytes_read, |next| next.offset)
    }

    /// Whether the stream ended inside the message that was last read.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Appends a line, ending it in LF, and reads at most a little more than a message may hold.
    fn read_line(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let start = buffer.len();
        let limit = limits::MESSAGE_BYTES as u64 + 1;
        let read = self.input.by_ref().take(limit).read_until(b'\n', buffer)?;
        self.line_starts = [self.line_starts[1], self.bytes_read];
        self.bytes_read += read as u64;
        if let Some(line) = buffer[start..].strip_suffix(b"\n") {
            let (end, bytes_to_strip) =
                (buffer.len() - 1, self.carriage_returns.bytes_to_strip(line));
            buffer.drain(end - bytes_to_strip..end);
        }
        Ok(read)
    }

    /// Reads on to the end of the headers that begin at `start`.
    fn read_headers<'b>(&mut self, start: usize, bytes: &'b mut Vec<u8>) -> io::Result<&'b [u8]> {
        let mut line = start;
        while header::is_line(&bytes[line..]) && bytes.len() - start <= LOOK_AHEAD_BYTES {
            line = bytes.len();
            self.read_line(bytes)?;
        }
        Ok(&bytes[start..])
    }

    /// Whether a separator of the style `next` ends a message that `current` started, rather than
    /// being part of its body. To tell, this may read the headers that begin at `start`.
    fn is_boundary(
        &mut self,
        current: Style,
        next: Style,
        start: usize,
        bytes: &mut Vec<u8>,
    ) -> io::Result<bool> {
        use Style::*;
        Ok(match (current, next) {
            _ if self.framing == Framing::Single => false,
            (_, Pipermail) | (GitPatch, GitPatch) | (Empty, Empty) => true,
            (_, GitPatch) => false,
            (Pipermail, _) if self.framing == Framing::Volume => false,
            (Pipermail, _) | (_, Ambiguous | Empty) => {
                have_sender_and_id_or_date(self.read_headers(start, bytes)?)
            }
            (_, Export) => true,
            (_, Dated) => have_a_mail_header(self.read_headers(start, bytes)?),
        })
    }

    fn read_message(&mut self, message_start: MessageStart) -> Result<RawItem, InputError> {
        let MessageStart { separator, lines: mut bytes, .. } = message_start;
        let mut is_too_large = false;
        let mut previous = last_line(&bytes);
        loop {
            let mut start = bytes.len();
            if self.read_line(&mut bytes)? == 0 {
                break;
            }
            if bytes[previous] == b'F'
                && let Some(next) = Separator::parse(&bytes[previous..start], &bytes[start..])
            {
                let offset = self.line_starts[0];
                if self.is_boundary(separator.style, next.style, start, &mut bytes)? {
                    let lines = bytes.split_off(start);
                    self.next = Some(MessageStart { separator: next, offset, lines });
                    bytes.truncate(previous);
                    break;
                }
                start = last_line(&bytes);
            }
            previous = start;
            if bytes.len() > limits::MESSAGE_BYTES {
                // Only the last line is needed to find the next message.
                is_too_large = true;
                bytes.drain(..start);
                bytes.truncate(limits::FIELD_BYTES * 2);
                previous = 0;
            }
        }
        if is_too_large {
            return Err(InputError::TooLarge);
        }
        if self.next.is_none() {
            // A separator is known by the header after it, and here there is no next line.
            let last_separator = Separator::parse(&bytes[previous..], b"From:");
            let stops_mid_line = !bytes.ends_with(b"\n");
            let headers = header::check_complete(&bytes);
            self.is_cut_short = stops_mid_line || last_separator.is_some() || headers.is_err();
            headers?;
            if separator.style == Style::Pipermail && stops_mid_line {
                // The mail is stored anyway, since a complete copy that comes later takes its
                // place.
                self.pending_error = Some(InputError::Truncated("the last message stops mid-line"));
                bytes.splice(..0, format!("{}: yes\n", header::CUT_SHORT_MARK).into_bytes());
            }
        }
        // Pipermail escapes only some lines, so undoing it there would be a guess.
        let is_escaped = separator.style != Style::Pipermail && self.framing != Framing::Single;
        let bytes = if is_escaped { unescape(bytes) } else { bytes };
        let bytes = line_ends::end_in_one_newline(bytes);
        Ok(RawItem { bytes, list: None, delivered: separator.date })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<RawItem, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.next.take() {
            Some(message_start) => Some(self.read_message(message_start)),
            None => self.pending_error.take().map(Err),
        }
    }
}

fn last_line(bytes: &[u8]) -> usize {
    let unended = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    memchr::memrchr(b'\n', unended).map_or(0, |end| end + 1)
}

/// The offsets of lines that are `From ` behind any number of `>`.
fn from_lines(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(bytes, "From ").filter_map(|at| {
        let start = at - bytes[..at].iter().rev().take_while(|&&b| b == b'>').count();
        (start == 0 || bytes[start - 1] == b'\n').then_some(start)
    })
}

fn unescape(bytes: Vec<u8>) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut copied = 0;
    for start in from_lines(&bytes).filter(|&start| bytes[start] == b'>') {
        plain.extend_from_slice(&bytes[copied..start]);
        copied = start + 1;
    }
    if copied == 0 {
        return bytes;
    }
    plain.extend_from_slice(&bytes[copied..]);
    plain
}

/// Writes one message as mboxrd, such that reading it back gives the same message and list.
pub fn write(raw: &RawItem, out: &mut impl Write) -> io::Result<()> {
    let message = Message::decode(raw);
    let date = message.written_date.unwrap_or(Timestamp::UNIX_EPOCH);
    writeln!(out, "From {EXPORT_SENDER}{}", date.strftime("%a %b %e %H:%M:%S %Y"))?;
    if let Some(list) = raw.list.as_ref().filter(|&list| message.list.as_ref() == Some(list))
        && header::is_field(&raw.bytes)
        && !header::has(&raw.bytes, "list-id")
    {
        writeln!(out, "List-Id: <{list}>")?;
    }
    if header::has(&raw.bytes, header::SAVED_PAGE_MARK) && !header::has(&raw.bytes, "from") {
        out.write_all(headers_of_page(&message).as_bytes())?;
    }
    let mut written = 0;
    for start in from_lines(&raw.bytes) {
        out.write_all(&raw.bytes[written..start])?;
        out.write_all(b">")?;
        written = start;
    }
    out.write_all(&raw.bytes[written..])?;
    out.write_all(b"\n")
}

/// The headers that a mail client needs to list a saved page. listlens ignores them when it reads
/// the export again.
fn headers_of_page(page: &Message) -> String {
    let address = page.sender.address.as_deref().and_then(|address| address.parse().ok());
    let address = address.or_else(|| format!("unknown@{INVALID_HOST}").parse().ok());
    let name = Some(page.sender.label().replace(char::is_control, " ")).filter(|it| !it.is_empty());
    let mut headers = Headers::new();
    if let Some(address) = address {
        headers.set(field::From::from(Mailboxes::from(Mailbox::new(name, address))));
    }
    headers.set(field::Subject::from(page.subject.clone()));
    let id = page.header_id.clone().filter(|id| id.bytes().all(|byte| byte.is_ascii_graphic()));
    let id = id.unwrap_or_else(|| format!("{}@{INVALID_HOST}", page.id));
    let date = page.date.map(|date| date.strftime("Date: %a, %d %b %Y %T +0000\n").to_string());
    let named = headers.to_string().replace("\r\n", "\n");
    format!("{named}{}Message-ID: <{id}>\nMIME-Version: 1.0\n", date.unwrap_or_default())
}
