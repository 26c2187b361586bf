//! The top of a saved page.

/// How many lines may stand above the page's own title.
pub const LINES_ON_TOP: usize = 3;

/// The name in a line such as `[Ada Moss]`.
pub fn byline(line: &str) -> Option<&str> {
    let name = line.trim().strip_prefix('[')?.strip_suffix(']')?;
    (!name.is_empty() && !name.contains("] [")).then_some(name)
}
