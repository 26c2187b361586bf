//! Reads the line below a saved page's title that names its sender.

/// How many lines, such as a browser's own heading, may come before the page's title.
pub const MAX_LEADING_LINES: usize = 3;

/// The name in a line such as `[Ada Moss]`.
pub fn byline(line: &str) -> Option<&str> {
    let name = line.trim().strip_prefix('[')?.strip_suffix(']')?;
    (!name.is_empty() && !name.contains("] [")).then_some(name)
}
