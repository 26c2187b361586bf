//! Writes terms so that they are read back as meant.

/// `qualifier:value`, quoted if it must be.
pub fn term(qualifier: &str, value: &str) -> String {
    if value.contains(|c: char| c.is_whitespace() || "\"()*?[{,“”".contains(c)) {
        format!("{qualifier}:\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        format!("{qualifier}:{value}")
    }
}

pub(super) fn regex(pattern: &str) -> String {
    format!("re:\"{}\"", pattern.replace('"', "\\\""))
}
