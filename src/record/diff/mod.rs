//! Splits a unified diff, as git, Subversion or Phabricator writes it, into its files.

pub mod fingerprint;
pub mod function;
pub(super) mod pasted;
mod path;
pub mod rename;

use std::collections::BTreeMap;

pub use self::path::{PathChange, PathStatus};
pub use crate::text::hunk::{Line, lines, numbered_lines};
use crate::{limits, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileDiff {
    pub change: PathChange,
    /// The text from the first `@@` line on. It is empty for a binary file or a plain rename.
    pub hunks: String,
}

impl FileDiff {
    /// Reads the hunks that follow a file's headers in `section`.
    pub(super) fn new(mut change: PathChange, section: &str) -> Self {
        let hunks = text::split_at_line(section, "@@ ").1.trim_end();
        let bytes = hunks.as_bytes();
        for at in memchr::memchr_iter(b'\n', bytes) {
            change.added += u32::from(bytes.get(at + 1) == Some(&b'+'));
            change.removed += u32::from(bytes.get(at + 1) == Some(&b'-'));
        }
        Self { change, hunks: hunks.to_owned() }
    }
}

pub(super) fn parse(diff: &str) -> Vec<FileDiff> {
    text::pieces(diff, &file_starts(diff)).map(parse_file).collect()
}

/// The offsets of the `diff --git` lines, or if there are none, of the `Index:` lines.
pub(super) fn file_starts(diff: &str) -> Vec<usize> {
    let starts: Vec<usize> = text::lines_starting(diff, "diff --git ").collect();
    if starts.is_empty() { index_lines(diff).collect() } else { starts }
}

pub(super) fn parse_file(section: &str) -> FileDiff {
    if section.starts_with("Index: ") { indexed_file(section) } else { git_file(section) }
}

/// The offsets of the `Index:` lines that start a file.
pub(super) fn index_lines(diff: &str) -> impl Iterator<Item = usize> {
    text::lines_starting(diff, "Index: ")
        .filter(|&at| text::split_line(&diff[at..]).1.starts_with("====="))
}

fn git_file(section: &str) -> FileDiff {
    let (first, rest) = text::split_line(section);
    let path = new_name(&first["diff --git ".len()..]);
    let mut change = PathChange::new(PathStatus::Modified, &path);
    let is_header = |line: &&str| !line.starts_with("@@") && !line.starts_with("--- ");
    for header in rest.lines().take_while(is_header) {
        if let Some(new) = header.strip_prefix("rename to ").or(header.strip_prefix("copy to ")) {
            change.path = text::field(&unquote(new.trim_end()));
        }
        if header.starts_with("new file mode") || header.starts_with("copy to ") {
            change.status = PathStatus::Added;
        } else if header.starts_with("deleted file mode") {
            change.status = PathStatus::Removed;
        } else if let Some(old) = header.strip_prefix("rename from ") {
            change.status = PathStatus::Renamed;
            change.renamed_from = Some(text::field(&unquote(old)));
        }
    }
    FileDiff::new(change, section)
}

fn indexed_file(section: &str) -> FileDiff {
    let (first, rest) = text::split_line(section);
    let has = |header: &str| rest.lines().take(3).any(|line| line.starts_with(header));
    let status = match (has("--- /dev/null"), has("+++ /dev/null")) {
        (true, _) => PathStatus::Added,
        (_, true) => PathStatus::Removed,
        _ => PathStatus::Modified,
    };
    FileDiff::new(PathChange::new(status, first["Index: ".len()..].trim()), section)
}

/// The second name of `a/old b/new`. Names may hold spaces, and git may write any prefixes or none.
fn new_name(names: &str) -> String {
    let names = text::head(names, 4 * limits::FIELD_BYTES).trim_end();
    let mut splits = names.match_indices(' ').map(|(at, _)| (&names[..at], &names[at + 1..]));
    let same = splits.find_map(|(old, new)| {
        let (_, bare) = new.split_once('/').filter(|_| old != new).unwrap_or(("", new));
        let is_same = old == new || old.split_once('/').is_some_and(|(_, old)| old == bare);
        let quote = if new.starts_with('"') && bare != new { "\"" } else { "" };
        is_same.then(|| unquote(&format!("{quote}{bare}")))
    });
    let other =
        || names.rsplit_once(" b/").map(|(_, new)| new).or_else(|| names.rsplit(' ').next());
    same.unwrap_or_else(|| other().unwrap_or(names).to_owned())
}

/// Undoes git's quoting of names that are not plain ASCII.
pub fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"') else { return name.to_owned() };
    let mut rest = quoted.strip_suffix('"').unwrap_or(quoted).as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = after;
    }
}

/// Sums up what a series of diffs does to each path.
pub(super) fn net_paths<'a>(files: impl Iterator<Item = &'a FileDiff>) -> Vec<PathChange> {
    let mut paths = BTreeMap::<&str, PathChange>::new();
    for FileDiff { change, .. } in files {
        let Some(net) = paths.get_mut(&*change.path) else {
            paths.insert(&change.path, change.clone());
            continue;
        };
        net.added = net.added.saturating_add(change.added);
        net.removed = net.removed.saturating_add(change.removed);
        net.status = match (net.status, change.status) {
            (PathStatus::Removed, PathStatus::Added) => PathStatus::Modified,
            (earlier, PathStatus::Modified) => earlier,
            (_, later) => later,
        };
    }
    paths.into_values().collect()
}

/// Copies the counts of added and removed lines from `files` to the same `paths`.
pub(super) fn count_lines(paths: &mut [PathChange], files: &[FileDiff]) {
    let counted: BTreeMap<&str, &PathChange> =
        files.iter().map(|file| (&*file.change.path, &file.change)).collect();
    for path in paths {
        if let Some(change) = counted.get(&*path.path) {
            (path.added, path.removed) = (change.added, change.removed);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_with_spaces_and_quotes() {
        assert_eq!(super::new_name("a/x b/y.s b/x b/y.s"), "x b/y.s");
        assert_eq!(super::new_name("a/old name.s b/new.s"), "new.s");
        assert_eq!(super::new_name(r#""a/b\303\244r.c" "b/b\303\244r.c""#), "bär.c");
    }
}
