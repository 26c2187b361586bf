//! Reads the short form in which the stories write their diffs.
//!
//! ```text
//! M llvm/lib/IR/Type.cpp            A adds the file, M modifies it and D deletes it
//! @@ 120 bool Type::isSized() {     a hunk's first line and function; only after M
//!  context
//! -old
//! +new
//! ```
//!
//! Line counts are worked out later, so that a story can edit a patch as plain text.

use anyhow::{Context, Result, bail};

use super::templates::{FileDiff, Hunk, Status};

pub fn parse(patch: &str) -> Result<Vec<FileDiff>> {
    let mut files: Vec<(&str, Status, Vec<Hunk>)> = Vec::new();
    let empty_hunk =
        |start, function: &str| Hunk { start, function: function.to_owned(), lines: String::new() };
    for line in patch.lines() {
        match line.split_once(' ') {
            Some(("A", path)) => files.push((path, Status::Added, vec![empty_hunk(1, "")])),
            Some(("D", path)) => files.push((path, Status::Removed, vec![empty_hunk(1, "")])),
            Some(("M", path)) => files.push((path, Status::Modified, Vec::new())),
            Some(("@@", header)) => {
                let (start, function) = header.split_once(' ').unwrap_or((header, ""));
                let (_, _, hunks) = files.last_mut().context("a hunk comes before any file")?;
                hunks.push(empty_hunk(start.parse()?, function));
            }
            _ if line.is_empty() || line.starts_with([' ', '+', '-']) => {
                let hunk = files.last_mut().and_then(|(_, _, hunks)| hunks.last_mut());
                let hunk = hunk.with_context(|| format!("{line:?} is outside any hunk"))?;
                // Editors strip the space that marks an empty line of context.
                hunk.lines += if line.is_empty() { " " } else { line };
                hunk.lines.push('\n');
            }
            _ => bail!("{line:?} has no sign"),
        }
    }
    Ok(files.into_iter().map(|(path, status, hunks)| FileDiff::new(path, status, hunks)).collect())
}
