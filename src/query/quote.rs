//! Writes terms so that they are read back as meant.

use regex::regex;

/// `qualifier:value`, quoted if it must be.
pub fn term(qualifier: &str, value: &str) -> String {
    let is_syntax = |c: char| c.is_whitespace() || "\"()*?[{,“”".contains(c);
    if value.starts_with(':') || value.contains(is_syntax) {
        format!("{qualifier}:\"{}\"", regex!(r#"[\\"”]"#).replace_all(value, r"\$0"))
    } else {
        format!("{qualifier}:{value}")
    }
}

pub(super) fn regex(pattern: &str) -> String {
    format!("re:\"{}\"", regex!(r#"["”]"#).replace_all(pattern, r"\$0"))
}
