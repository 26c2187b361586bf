//! Reads mbox files and pipermail volumes, and writes mboxrd.
//!
//! Escaping of `From ` cannot be trusted in either, so a separator is known by its shape and by
//! the header that follows it.

use std::io::{self, BufRead, Read, Write};

use jiff::Timestamp;

use super::{InputError, Message, RawMail, date, split};
use crate::limits;

/// git's constant, which starts each patch that a pull request mail carries.
const GIT_DATE: &str = "Mon Sep 17 00:00:00 2001";

/// A `From ` line that starts a message.
#[derive(Clone, Copy, Debug)]
pub struct Separator {
    date: Option<Timestamp>,
    style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Dated,
    /// Two spaces before the date, and the sender repeated in the first header.
    Pipermail,
    GitPatch,
    /// Recent Thunderbird writes neither sender nor date.
    Bare,
}

impl Separator {
    pub fn parse(line: &[u8], next_line: &[u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"From ")?;
        if rest.len() > limits::FIELD_BYTES || !split::is_header(next_line) {
            return None;
        }
        let rest = String::from_utf8_lossy(rest);
        let rest = rest.trim_end();
        if rest.is_empty() || rest == "-" {
            return Some(Self { date: None, style: Style::Bare });
        }
        let weekdays = ["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "];
        let (sender, when) =
            rest.split_at(weekdays.iter().filter_map(|day| rest.rfind(day)).max()?);
        if when == GIT_DATE {
            return Some(Self { date: None, style: Style::GitPatch });
        }
        let repeated = sender.strip_suffix("  ").map(|sender| format!("From: {sender}"));
        let is_pipermail = repeated.is_some_and(|header| next_line.starts_with(header.as_bytes()));
        let style = if is_pipermail { Style::Pipermail } else { Style::Dated };
        // The date may be nonsense, but it must look like one.
        let is_date_like = when.matches(':').count() >= 1 && when.split_whitespace().count() <= 6;
        let has_year = when.split(' ').any(|word| word.len() == 4 && word.parse::<u16>().is_ok());
        (is_date_like && has_year).then(|| Self { date: date::parse(when), style })
    }

    /// Whether this ends a message that `current` started, rather than being part of its body.
    fn ends(self, current: Self) -> bool {
        match self.style {
            Style::Pipermail => true,
            Style::Dated => current.style != Style::Pipermail,
            Style::GitPatch | Style::Bare => current.style == self.style,
        }
    }
}

/// The messages of a stream that starts with a separator.
pub struct Reader<R> {
    input: R,
    /// The separator already read, and the header line that was read to confirm it.
    next: Option<(Separator, Vec<u8>)>,
    pending_error: Option<InputError>,
    /// How many bytes were read, and where the last two lines began.
    consumed: u64,
    line_starts: [u64; 2],
    is_cut_short: bool,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Result<Self, InputError> {
        let mut reader = Self {
            input,
            next: None,
            pending_error: None,
            consumed: 0,
            line_starts: [0; 2],
            is_cut_short: false,
        };
        let (mut line, mut header) = (Vec::new(), Vec::new());
        while line.trim_ascii().is_empty() {
            line.clear();
            if reader.read_line(&mut line)? == 0 {
                return Err(InputError::Empty);
            }
        }
        reader.read_line(&mut header)?;
        reader.next = Some((Separator::parse(&line, &header).ok_or(InputError::NotMail)?, header));
        Ok(reader)
    }

    /// Where in the stream the next message starts, or else where the stream ended.
    pub fn offset(&self) -> u64 {
        if self.next.is_some() { self.line_starts[0] } else { self.consumed }
    }

    /// Whether the stream ended inside the message that was last read.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Appends a line, ending it in LF, and reads at most a little more than a message may hold.
    fn read_line(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let start = buffer.len();
        let most = limits::MESSAGE_BYTES as u64 + 1;
        let read = self.input.by_ref().take(most).read_until(b'\n', buffer)?;
        self.line_starts = [self.line_starts[1], self.consumed];
        self.consumed += read as u64;
        while buffer[start..].ends_with(b"\r\n") {
            buffer.swap_remove(buffer.len() - 2);
        }
        Ok(read)
    }

    fn read_message(
        &mut self,
        separator: Separator,
        mut bytes: Vec<u8>,
    ) -> Result<RawMail, InputError> {
        let mut is_too_large = false;
        let mut previous = 0;
        loop {
            let start = bytes.len();
            if self.read_line(&mut bytes)? == 0 {
                break;
            }
            if bytes[previous] == b'F'
                && let Some(next) = Separator::parse(&bytes[previous..start], &bytes[start..])
                && next.ends(separator)
            {
                self.next = Some((next, bytes[start..].to_vec()));
                bytes.truncate(previous);
                break;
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
            let last_separator = Separator::parse(&bytes[previous..], b"From:");
            let stops_mid_line = !bytes.ends_with(b"\n");
            let headers = split::check_headers_are_whole(&bytes);
            self.is_cut_short = stops_mid_line || last_separator.is_some() || headers.is_err();
            headers?;
            if separator.style == Style::Pipermail && stops_mid_line {
                // It is kept, since a whole copy that comes later takes its place.
                self.pending_error = Some(InputError::Truncated("the last message stops mid-line"));
            }
        }
        // Pipermail escapes only some lines, so undoing it there would be a guess.
        let bytes = if separator.style == Style::Pipermail { bytes } else { unescape(bytes) };
        Ok(RawMail {
            bytes: split::end_in_one_newline(bytes),
            list: None,
            delivered: separator.date,
        })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<RawMail, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.next.take() {
            Some((separator, header)) => Some(self.read_message(separator, header)),
            None => self.pending_error.take().map(Err),
        }
    }
}

/// The offsets of lines that are `From ` behind any number of `>`.
fn from_lines(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(bytes, "From ").filter_map(|at| {
        let start = at - bytes[..at].iter().rev().take_while(|&&b| b == b'>').count();
        (start > 0 && bytes[start - 1] == b'\n').then_some(start)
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
pub fn write(raw: &RawMail, out: &mut impl Write) -> io::Result<()> {
    let message = Message::decode(raw);
    let date = message.date.unwrap_or(Timestamp::UNIX_EPOCH);
    writeln!(out, "From listlens {}", date.strftime("%a %b %e %H:%M:%S %Y"))?;
    if let Some(list) = raw.list.as_ref().filter(|&list| message.list.as_ref() == Some(list))
        && !split::has_header(&raw.bytes, "list-id")
    {
        writeln!(out, "List-Id: <{list}>")?;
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
