//! Recognises whether a stream is an mbox, one mail or a saved page, and cuts it into raw mail.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub use super::digest::members;
use super::line_ends::{end_in_one_newline, with_lf_ends};
pub use super::mbox::Framing;
use super::{InputError, header, mbox, page};
use crate::limits;
use crate::raw::RawItem;

type Stream<'a> = Box<dyn Read + 'a>;
type Mails<'a> = Box<dyn Iterator<Item = Result<RawItem, InputError>> + 'a>;

/// How much of a file is looked at to tell its kind.
const HEAD_BYTES: u64 = 16 * 1024;
const BUFFER_BYTES: usize = 256 * 1024;
/// How many lines, such as a title, may stand above the mail.
const MAX_LEADING_LINES: usize = 3;

/// The mail in a stream of any supported kind. `list` is for mail that names no list itself.
///
/// An error about one message is followed by the other messages.
pub fn split<'a>(input: impl Read + 'a, list: Option<String>) -> Mails<'a> {
    split_as(Framing::Unknown, input, list)
}

/// As [`split`], for a stream whose framing is known.
pub fn split_as<'a>(framing: Framing, input: impl Read + 'a, list: Option<String>) -> Mails<'a> {
    let mails = open(Box::new(input), framing);
    let mails = mails.unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
    Box::new(mails.flat_map(move |mail| {
        match mail.and_then(|mail| members(RawItem { list: list.clone(), ..mail })) {
            Ok(mails) => mails.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }
    }))
}

fn open(input: Stream<'_>, framing: Framing) -> Result<Mails<'_>, InputError> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let mut input = decoder.utf8_passthru(true).strip_bom(true).build(decompressed(input)?);
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head).or_else(|error| {
        // What came before the damage is still mail. The next read meets the error again.
        if mbox_start(&head).is_some() { Ok(0) } else { Err(error) }
    })?;
    let (kind, start) = detect_kind(&head)?;
    head.drain(..start);
    if kind == Kind::Mbox {
        let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head).chain(input));
        return Ok(Box::new(mbox::Reader::new(input, framing)?));
    }

    let mut bytes = head;
    input.take(limits::MESSAGE_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.len() > limits::MESSAGE_BYTES {
        return Err(InputError::TooLarge);
    }
    let mut bytes = with_lf_ends(bytes);
    if kind == Kind::Page {
        bytes = page::wrap(&bytes);
    }
    header::check_complete(&bytes)?;
    let mail = RawItem { bytes: end_in_one_newline(bytes), ..RawItem::default() };
    Ok(Box::new([Ok(mail)].into_iter()))
}

/// Reads a pipermail volume, plain or gzipped. The caller must pass each mail to [`members`].
pub fn volume<'a>(input: impl Read + 'a) -> Result<mbox::Reader<impl BufRead>, InputError> {
    let input = BufReader::with_capacity(BUFFER_BYTES, decompressed(Box::new(input))?);
    mbox::Reader::new(input, Framing::Volume)
}

fn decompressed(mut input: Stream<'_>) -> io::Result<Stream<'_>> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = magic == [0x1f, 0x8b];
    let input = Cursor::new(magic).chain(input);
    if !is_gzip {
        return Ok(Box::new(input));
    }
    Ok(Box::new(SizeLimited(MultiGzDecoder::new(input).take(limits::UNPACKED_BYTES))))
}

/// A reader that fails at its limit, where `Take` would end as if the file were complete.
struct SizeLimited<R>(io::Take<R>);

impl<R: Read> Read for SizeLimited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.read(buffer)
    }
}

#[derive(PartialEq)]
enum Kind {
    Mbox,
    Mail,
    Page,
}

/// The kind of file that begins with `head`, and the offset at which its content starts.
fn detect_kind(head: &[u8]) -> Result<(Kind, usize), InputError> {
    let first = leading_lines(head).next().ok_or(InputError::Empty)?;
    if head.contains(&b'\r') && !head.contains(&b'\n') {
        return Err(InputError::CrLineEnds);
    }
    let is_mail_at =
        |at: usize| ["from", "message-id"].iter().any(|name| header::has(&head[at..], name));
    if header::look_like_mail(&head[first..]) {
        return Ok((Kind::Mail, first));
    }
    let text = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let found = (mbox_start(head).map(|at| (Kind::Mbox, at)))
        .or_else(|| page::start(text).map(|at| (Kind::Page, at)))
        // Offsets in the lossy text do not fit the bytes, so a page that is not UTF-8 starts at its
        // first line.
        .or_else(|| page::start(&String::from_utf8_lossy(head)).map(|_| (Kind::Page, first)))
        .or_else(|| leading_lines(head).find(|&at| is_mail_at(at)).map(|at| (Kind::Mail, at)));
    found.ok_or(InputError::NotMail)
}

/// The offsets of the first few lines that are not blank.
fn leading_lines(head: &[u8]) -> impl Iterator<Item = usize> {
    let lines = head.split_inclusive(|&b| b == b'\n');
    let placed = lines.scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    let non_blank = placed.filter(|(_, line)| !line.trim_ascii().is_empty());
    non_blank.map(|(at, _)| at).take(MAX_LEADING_LINES + 1)
}

fn mbox_start(head: &[u8]) -> Option<usize> {
    leading_lines(head).find(|&at| {
        let mut lines = head[at..].split(|&b| b == b'\n');
        let (Some(line), Some(next)) = (lines.next(), lines.next()) else { return false };
        mbox::Separator::parse(line, next).is_some()
    })
}
