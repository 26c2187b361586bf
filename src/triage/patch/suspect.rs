//! The lines that mail may have changed, and what they may have been.

use regex::regex;

use super::file::Line;
use crate::mail::Alteration;

const AT: &str = " at ";

/// What may have happened to the lines of one diff.
#[derive(Clone, Copy)]
pub(super) struct Suspicion {
    pub harm: Alteration,
    /// The archive that it comes from is not known to keep more than ASCII.
    pub may_lack_unicode: bool,
    /// Spaces were taken off the ends of lines.
    pub is_trimmed: bool,
}

/// A ` at ` that pipermail may have written for `@`.
pub(super) struct At<'a> {
    pub offset: usize,
    /// The words on both sides. Those that agree in these were likely all the same.
    pub between: (&'a str, &'a str),
    pub is_likely_a_sign: bool,
}

impl Suspicion {
    /// Why `line` may not be as it was written.
    pub fn of(&self, line: &Line) -> Option<&'static str> {
        if self.harm.is_archived && has_at(&line.signed()) {
            Some("\" at \" may have been \"@\"")
        } else if self.may_lack_unicode && line.text.contains('?') {
            Some("\"?\" may have been a character that is not ASCII")
        } else if line.text.contains('\u{fffd}') {
            Some("it had bytes that are not UTF-8")
        } else if self.harm.is_recoded && !line.text.is_ascii() {
            Some("the mail's charset may not be the file's")
        } else {
            None
        }
    }

    /// Why any line may have other white space than it had.
    pub fn of_spacing(&self) -> Option<String> {
        let reshaped = |form| format!("it came as {form}, which may change white space");
        let trimmed = || "the mail has lost the spaces at the ends of its lines".to_owned();
        self.harm.reshaped_as.map(reshaped).or_else(|| self.is_trimmed.then(trimmed))
    }
}

pub(super) fn has_at(text: &str) -> bool {
    ats(text).next().is_some()
}

/// `signed` has its sign, which pipermail takes for a part of an address.
pub(super) fn ats(signed: &str) -> impl Iterator<Item = At<'_>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c);
    // Two may share a space, so the search is for less than the whole.
    signed.match_indices(" at").filter_map(move |(offset, _)| {
        let (before, after) = (&signed[..offset], signed[offset..].strip_prefix(AT)?);
        let above = before.trim_end_matches(|c| is_name(c) || c == ',');
        let below = after.trim_start_matches(is_name);
        let (left, right) = (&before[above.len()..], &after[..after.len() - below.len()]);
        let is_in_prose =
            regex!(r"(?-u)[A-Za-z,.] $").is_match(above) || regex!(r"(?-u)^ [a-z]").is_match(below);
        let is_code = offset == 1
            || regex!(r"(?-u)\w\.\w|^[A-Z][A-Z0-9_]+$|^v[0-9]").is_match(right)
            || regex!("^(function|object|progbits|nobits|plt|got|toc|ha|l)$").is_match(right);
        let is_likely_a_sign = is_code || !is_in_prose;
        (!left.is_empty() && !right.is_empty()).then_some(At {
            offset,
            between: (left, right),
            is_likely_a_sign,
        })
    })
}

/// `text` with `@` at those of the ascending offsets that do not overlap.
pub(super) fn with_signs(text: &str, offsets: impl IntoIterator<Item = usize>) -> String {
    let (mut restored, mut copied) = (String::new(), 0);
    for offset in offsets {
        if let Some(before) = text.get(copied..offset) {
            restored.extend([before, "@"]);
            copied = offset + AT.len();
        }
    }
    restored + &text[copied..]
}

/// Whether mail can have made `mailed` of `actual`.
pub(super) fn resembles(mailed: &str, actual: &str) -> bool {
    let bare = |text: &str| {
        let mut text = text.replace('@', "at");
        text.retain(|c| c.is_ascii_graphic() && c != '?');
        text
    };
    mailed == actual || bare(mailed) == bare(actual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_pipermail_would_write_is_suspect() {
        for (line, guess) in [
            ("+ at g = global", Some("+@g = global")),
            ("+  .type f, at function", Some("+  .type f,@function")),
            (" call foo at PLT", Some(" call foo@PLT")),
            ("+// Look at the cog.", Some("+// Look at the cog.")),
            ("+a at at b", Some("+a at at b")),
            (" at most", None),
            ("+// (x) at once, or at (y)", None),
        ] {
            let likely = ats(line).filter(|at| at.is_likely_a_sign).map(|at| at.offset);
            assert_eq!(has_at(line).then(|| with_signs(line, likely)).as_deref(), guess);
        }
        assert_eq!(with_signs("+a at at b", [2, 5]), "+a@at b");
    }
}
