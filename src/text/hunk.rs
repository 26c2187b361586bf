//! Reads the hunks of a unified diff: their `@@` headers, their lines, and where they end.

use std::ops::Range;

use crate::text;

/// One line of a hunk, without its leading `+`, `-` or space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line<'a> {
    Header(HunkHeader<'a>),
    Added(&'a str),
    Removed(&'a str),
    Context(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HunkHeader<'a> {
    pub old_start: u32,
    pub new_start: u32,
    /// The text after the second `@@`, where git puts the enclosing declaration.
    pub function: &'a str,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Self {
        match line.as_bytes().first() {
            Some(b'+') => Self::Added(&line[1..]),
            Some(b'-') => Self::Removed(&line[1..]),
            Some(b' ') => Self::Context(&line[1..]),
            _ => HunkHeader::parse(line).map_or(Self::Context(line), Self::Header),
        }
    }
}

impl<'a> HunkHeader<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (ranges, function) = line.strip_prefix("@@ -")?.split_once(" @@")?;
        let old_start = text::leading_number(ranges)?;
        let new_start = text::leading_number(ranges.split_once('+')?.1)?;
        Some(Self { old_start, new_start, function: function.trim() })
    }
}

pub fn lines(hunks: &str) -> impl Iterator<Item = Line<'_>> {
    text::lines_at(hunks).map(|(_, line)| Line::parse(line))
}

/// Each line with its numbers in the old and the new file, where it has them.
pub fn numbered_lines(hunks: &str) -> impl Iterator<Item = (Option<u32>, Option<u32>, &str)> {
    let (mut old, mut new) = (None, None);
    let step =
        |next: &mut Option<u32>| std::mem::replace(next, next.and_then(|n| n.checked_add(1)));
    text::lines_at(hunks).map(move |(_, line)| match Line::parse(line) {
        Line::Header(header) => {
            (old, new) = (Some(header.old_start), Some(header.new_start));
            (None, None, line)
        }
        Line::Added(_) => (None, step(&mut new), line),
        Line::Removed(_) => (step(&mut old), None, line),
        Line::Context(_) if line.starts_with('\\') => (None, None, line),
        Line::Context(_) => (step(&mut old), step(&mut new), line),
    })
}

/// The lines that a header covers in the old and the new file, counted from 0.
/// `@@ -5,2 +4,0 @@` gives `4..6` and `4..4`.
pub fn line_ranges(header: &str) -> Option<[Range<usize>; 2]> {
    let [old, new] = starts_and_counts(header)?.map(|(start, count)| {
        // For an empty range, a header names the line above it.
        let start = text::number::<u32>(start)?.saturating_sub(u32::from(count > 0)) as usize;
        Some(start..start + count as usize)
    });
    Some([old?, new?])
}

/// The starts stay text, since a diff that is pasted into a mail may have `XX` for them.
fn starts_and_counts(header: &str) -> Option<[(&str, u32); 2]> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let [old, new] = [old, new].map(|range| range.split_once(',').unwrap_or((range, "1")));
    Some([(old.0, text::number(old.1)?), (new.0, text::number(new.1)?)])
}

pub struct Extent {
    pub bytes: usize,
    /// Whether the hunk has exactly the lines that its header counts.
    pub is_intact: bool,
}

/// Finds the end of the hunk that `text` starts with, even if mail wrapped it or cut it short.
pub fn extent(text: &str) -> Option<Extent> {
    let mut lines = text::lines_at(text);
    let [(_, mut old), (_, mut new)] = starts_and_counts(lines.next()?.1)?;
    let (mut is_intact, mut follows_blank) = (true, false);
    for (at, line) in lines {
        match line.chars().next() {
            // `\ No newline at end of file` is not counted, and may follow the last line.
            Some('\\') => is_intact &= line.starts_with("\\ ") || old > 0 || new > 0,
            _ if old == 0 && new == 0 => return Some(Extent { bytes: at, is_intact }),
            Some('-') if old > 0 => old -= 1,
            Some('+') if new > 0 => new -= 1,
            first @ (None | Some(' ' | '\u{a0}')) => {
                is_intact &= old > 0 && new > 0 && first != Some('\u{a0}');
                (old, new) = (old.saturating_sub(1), new.saturating_sub(1));
            }
            // The writer cut the hunk short, and goes on in prose.
            _ if follows_blank || line == "-- " => {
                return Some(Extent { bytes: at, is_intact: false });
            }
            // The mail program wrapped the line above.
            _ => is_intact = false,
        }
        follows_blank = line.trim().is_empty();
    }
    Some(Extent { bytes: text.len(), is_intact: is_intact && old == 0 && new == 0 })
}
