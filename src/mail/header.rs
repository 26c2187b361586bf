//! Finds headers in the raw bytes of a mail, without decoding them, and names the headers that
//! listlens adds.

use super::InputError;

/// Marks a mail that wraps a saved web page.
pub const SAVED_PAGE_MARK: &str = "X-Listlens-Saved-Page";

/// Marks a mail that is incomplete because its pipermail volume ended in the middle of it.
pub const CUT_SHORT_MARK: &str = "X-Listlens-Cut-Short";

/// Marks a pipermail copy whose scrubbed patches were fetched and attached, and each such patch.
pub const FETCHED_MARK: &str = "X-Listlens-Fetched";

/// Whether `line` starts a header.
pub fn is_field(line: &[u8]) -> bool {
    let name = line.iter().take_while(|&&b| b.is_ascii_graphic() && b != b':').count();
    name > 0 && line.get(name) == Some(&b':')
}

/// Whether `line` starts or continues a header.
pub fn is_line(line: &[u8]) -> bool {
    is_field(line) || matches!(line.first(), Some(b' ' | b'\t'))
}

/// The name and the undecoded value of each header at the start of `bytes`.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        let colon = memchr::memchr(b':', rest).filter(|_| is_field(rest))?;
        let mut ends = memchr::memchr_iter(b'\n', rest).map(|at| at + 1);
        let end = ends.find(|&end| !matches!(rest.get(end), Some(b' ' | b'\t')));
        let (field, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some((&field[..colon], &field[colon + 1..]))
    })
}

/// Whether `bytes` starts with a block of headers that has one called `name`.
pub fn has(bytes: &[u8], name: &str) -> bool {
    bytes.split(|&b| b == b'\n').take_while(|line| is_line(line)).any(|line| {
        line.get(name.len()) == Some(&b':')
            && line[..name.len()].eq_ignore_ascii_case(name.as_bytes())
    })
}

/// Whether `bytes` starts with headers, of which at least one is found only in mail.
pub fn look_like_mail(bytes: &[u8]) -> bool {
    let typical = ["from", "message-id", "subject", "received", "return-path", SAVED_PAGE_MARK];
    typical.iter().any(|name| has(bytes, name))
}

/// Splits a mail or a part into headers and body. The blank line between them may be missing.
pub fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (mut at, mut end) = (0, 0);
    for line in bytes.split_inclusive(|&b| b == b'\n') {
        let is_blank = matches!(line, b"\n" | b"\r\n");
        match (is_blank, at == end) {
            (true, true) => return (&bytes[..end], &bytes[end + line.len()..]),
            (true, false) => break,
            (_, follows_header) if is_field(line) || follows_header && at > 0 && is_line(line) => {
                end = at + line.len();
            }
            // A stray line among headers is a badly folded one, but a stray first line means that
            // there are no headers.
            _ if at == 0 => break,
            _ => {}
        }
        at += line.len();
    }
    bytes.split_at(end)
}

/// A mail cut inside its headers would be stored under the wrong id, so it is refused.
pub(super) fn check_complete(bytes: &[u8]) -> Result<(), InputError> {
    let has_body = || memchr::memmem::find(bytes, b"\n\n").is_some();
    if bytes.ends_with(b"\n") && has(bytes, "message-id") || has_body() {
        return Ok(());
    }
    Err(InputError::Truncated("a message stops inside its headers"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_body_starts_after_the_last_header() {
        for (head, gap, body) in [
            ("A: 1\n 2\n", "\n", "\nB: 3\n"),
            ("A: 1\nbad fold\nB: 2\n", "\r\n", "Text\n"),
            ("A: 1\n", "", "Text\n\nMore\n"),
            ("A: 1\n", "", ""),
            ("", "\n", "A: 1\n"),
            ("", "", "Text\nA: 1\n"),
        ] {
            let part = [head, gap, body].concat();
            assert_eq!(super::split(part.as_bytes()), (head.as_bytes(), body.as_bytes()), "{part}");
        }
    }
}
