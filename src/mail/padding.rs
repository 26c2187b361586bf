//! Removes the spaces that an editor, a terminal or a gateway put at the end of every line.
//!
//! Spaces at the end of only some lines are the writer's, and matter in a diff.

use std::borrow::Cow;

use super::line_ends;

/// Stops at the first line that has no padding, so ordinary mail costs almost nothing.
pub fn strip(text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    // Editors spare a line that a backslash continues.
    let counts = |line: &&[u8]| !line.trim_ascii().is_empty() && !line.ends_with(b"\\");
    let mut paddings = text.split(|&b| b == b'\n').filter(counts).map(padding);
    let common = paddings.try_fold(usize::MAX, |least, own| (own > 0).then(|| least.min(own)));
    let Some(common) = common else { return text };
    line_ends::trim_lines(&text, |line| padding(line).min(common)).into()
}

fn padding(line: &[u8]) -> usize {
    line.iter().rev().take_while(|&&b| b == b' ' || b == b'\t').count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_every_line_has_is_padding() {
        let strip = |text: &'static str| super::strip(text.as_bytes().into());
        assert_eq!(strip("-a   \n+a  \n   \n\n"), "-a \n+a\n \n\n".as_bytes());
        assert_eq!(strip("-a \n+a\n"), "-a \n+a\n".as_bytes());
    }
}
