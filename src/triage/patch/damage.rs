//! Recognises the lines of a diff that mail may have changed, such as a ` at ` that pipermail wrote
//! for `@`, or a `?` that it wrote for a character outside its charset.

use regex::regex;

use super::file::Line;
use crate::mail::Alteration;

const AT: &str = " at ";

/// What may have happened to the lines of one diff.
#[derive(Clone, Copy)]
pub(super) struct PossibleDamage {
    pub alteration: Alteration,
    /// The diff comes from an archive that is not known to keep more than ASCII.
    pub may_lack_unicode: bool,
    /// Spaces were taken off the ends of lines.
    pub is_trimmed: bool,
}

/// A ` at ` that pipermail may have written for `@`.
pub(super) struct SpelledAt<'a> {
    pub offset: usize,
    /// The words before and after the ` at `.
    pub between: (&'a str, &'a str),
    pub is_likely_at_sign: bool,
}

impl PossibleDamage {
    /// Why `line` may not be as it was written.
    pub fn of(&self, line: &Line) -> Option<&'static str> {
        if self.alteration.is_archived && may_hide_at_sign(&line.signed()) {
            Some("\" at \" may have been \"@\"")
        } else if self.may_lack_unicode && line.text.contains('?') {
            Some("\"?\" may have been a character that is not ASCII")
        } else if line.text.contains('\u{fffd}') {
            Some("it had bytes that are not UTF-8")
        } else if self.alteration.is_recoded && !line.text.is_ascii() {
            Some("the mail's charset may not be the file's")
        } else {
            None
        }
    }

    /// Why the white space of any line may have changed.
    pub fn of_spacing(&self) -> Option<String> {
        let reshaped = |form| format!("it came as {form}, which may change white space");
        let trimmed = || "the mail has lost the spaces at the ends of its lines".to_owned();
        self.alteration.reshaped_as.map(reshaped).or_else(|| self.is_trimmed.then(trimmed))
    }
}

pub(super) fn may_hide_at_sign(text: &str) -> bool {
    spelled_ats(text).next().is_some()
}

/// Finds each ` at ` that may have been `@`. `signed` includes its leading `+` or `-`, since
/// pipermail takes that for the start of an address.
pub(super) fn spelled_ats(signed: &str) -> impl Iterator<Item = SpelledAt<'_>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c);
    // In `a at at b` two matches share a space, so the search leaves out the last space.
    signed.match_indices(" at").filter_map(move |(offset, _)| {
        let (before, after) = (&signed[..offset], signed[offset..].strip_prefix(AT)?);
        let before_left = before.trim_end_matches(|c| is_name(c) || c == ',');
        let after_right = after.trim_start_matches(is_name);
        let left = &before[before_left.len()..];
        let right = &after[..after.len() - after_right.len()];
        let is_in_prose = regex!(r"(?-u)[A-Za-z,.] $").is_match(before_left)
            || regex!(r"(?-u)^ [a-z]").is_match(after_right);
        let is_code = offset == 1
            || regex!(r"(?-u)\w\.\w|^[A-Z][A-Z0-9_]+$|^v[0-9]").is_match(right)
            || regex!("^(function|object|progbits|nobits|plt|got|toc|ha|l)$").is_match(right);
        let is_likely_at_sign = is_code || !is_in_prose;
        let spelled = SpelledAt { offset, between: (left, right), is_likely_at_sign };
        (!left.is_empty() && !right.is_empty()).then_some(spelled)
    })
}

/// Puts `@` for the ` at ` at each of the ascending offsets, skipping any that overlap.
pub(super) fn restore_at_signs(text: &str, offsets: impl IntoIterator<Item = usize>) -> String {
    let (mut restored, mut copied) = (String::new(), 0);
    for offset in offsets {
        if let Some(before) = text.get(copied..offset) {
            restored.extend([before, "@"]);
            copied = offset + AT.len();
        }
    }
    restored + &text[copied..]
}

/// Whether `mailed` can be a damaged copy of `actual`.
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
            let likely = spelled_ats(line).filter(|at| at.is_likely_at_sign).map(|at| at.offset);
            let restored = may_hide_at_sign(line).then(|| restore_at_signs(line, likely));
            assert_eq!(restored.as_deref(), guess);
        }
        assert_eq!(restore_at_signs("+a at at b", [2, 5]), "+a@at b");
    }
}
