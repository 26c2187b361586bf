//! Small string functions that several modules share.

pub mod hunk;
mod mask;

use std::borrow::Cow;

pub use self::mask::{masked, masked_code};
use crate::limits;

/// Each line without its newline, and the offset at which it starts.
pub fn lines_at(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.filter_map(move |end| {
        let at = std::mem::replace(&mut start, end + 1);
        (at < text.len()).then(|| (at, &text[at..end]))
    })
}

/// The offsets of the lines that begin with `prefix`.
pub fn lines_starting<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), prefix)
        .filter(|&at| at == 0 || text.as_bytes()[at - 1] == b'\n')
}

/// The offsets of the lines that `is_wanted` accepts, given each line's offset and text.
pub fn lines_where(text: &str, is_wanted: impl Fn(usize, &str) -> bool) -> Vec<usize> {
    lines_at(text).filter(|&(at, line)| is_wanted(at, line)).map(|(at, _)| at).collect()
}

/// The pieces of `text` that begin at each of the ascending offsets.
pub fn pieces<'a>(text: &'a str, starts: &[usize]) -> impl Iterator<Item = &'a str> {
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    starts.iter().zip(ends).map(|(&start, end)| &text[start..end])
}

/// The text before the first of the [`pieces`].
pub fn before_first<'a>(text: &'a str, starts: &[usize]) -> &'a str {
    starts.first().map_or(text, |&start| &text[..start])
}

/// Splits before the first line that begins with `prefix`, or else at the end.
pub fn split_at_line<'a>(text: &'a str, prefix: &str) -> (&'a str, &'a str) {
    text.split_at(lines_starting(text, prefix).next().unwrap_or(text.len()))
}

/// The first line, and what follows it.
pub fn split_line(text: &str) -> (&str, &str) {
    memchr::memchr(b'\n', text.as_bytes()).map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

/// Drops blank lines at both ends, and keeps the indentation of the first line.
pub fn trim_blank_lines(text: &str) -> &str {
    let text = text.trim_end();
    let blank = text.len() - text.trim_start().len();
    &text[text[..blank].rfind('\n').map_or(0, |at| at + 1)..]
}

/// The text between the first `open` and the next `close`.
pub fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn contains_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

pub fn strip_prefix_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// At most `bytes` bytes from the start.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most `bytes` bytes from the end.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Makes text fit for a one-line field: limits its length, and collapses white space.
pub fn field(text: &str) -> String {
    let text = head(text, limits::FIELD_BYTES).trim();
    let is_printable = text.bytes().all(|b| matches!(b, b' '..=b'~'));
    if is_printable && !text.as_bytes().windows(2).any(|pair| pair == b"  ") {
        return text.to_owned();
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `chars` characters, ending in an ellipsis if any were dropped.
pub fn shorten(text: &str, chars: usize) -> Cow<'_, str> {
    match (text.char_indices().nth(chars.saturating_sub(1)), text.chars().nth(chars)) {
        (Some((end, _)), Some(_)) => format!("{}…", text[..end].trim_end()).into(),
        _ => text.into(),
    }
}

/// Parses digits alone, where `str::parse` would also take a sign.
pub fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|b| b.is_ascii_digit()).then(|| text.parse().ok())?
}

/// The number that `text` begins with.
pub fn leading_number(text: &str) -> Option<u32> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    text[..digits].parse().ok()
}

/// Writes `1 change` or `1,204 changes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A number with commas between its thousands.
pub fn grouped(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

/// Cleans text that a user pasted or piped in: makes every line end an LF, and strips colours.
pub fn as_pasted(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let text = if text.trim_end().contains('\n') { text } else { text.replace('\r', "\n") };
    anstream::adapter::strip_str(&text).to_string()
}

/// Replaces the characters that a terminal or a mail header would obey rather than show.
pub fn inert(text: &str) -> Cow<'_, str> {
    let obeyed = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(obeyed) { text.replace(obeyed, "\u{fffd}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_offsets() {
        let lines: Vec<_> = lines_at("a\n\nbc\n").collect();
        assert_eq!(lines, [(0, "a"), (2, ""), (3, "bc")]);
    }

    #[test]
    fn trimming_keeps_indentation() {
        assert_eq!(trim_blank_lines("\n \n  Branch: x\n\n"), "  Branch: x");
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("äöüß", 4), "äöüß");
        assert_eq!(shorten("äöüßx", 4), "äöü…");
    }

    #[test]
    fn escapes_and_direction_overrides_are_made_inert() {
        let shown = inert("a\x1b[2J\u{9b}\u{202e}\r\tb\n");
        assert_eq!(shown, "a\u{fffd}[2J\u{fffd}\u{fffd}\u{fffd}\tb\n");
    }
}
