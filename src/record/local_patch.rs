//! Parses a patch that the user gives on the command line, as `git diff`, `git show`,
//! `git format-patch` or `svn diff` wrote it.

use super::diff::FileDiff;
use super::formats::patch_series;
use crate::mail::Person;
use crate::text;

pub struct LocalPatch {
    /// The title is empty for a bare diff.
    pub title: String,
    pub author: Person,
    pub files: Vec<FileDiff>,
}

#[derive(Debug, thiserror::Error)]
#[error("this is no patch: no line starts with `diff --git` or `Index:`")]
pub struct NoPatch;

impl LocalPatch {
    pub fn parse(text: &str) -> Result<Self, NoPatch> {
        let (above, patches) = patch_series::parse_attached(&text::as_pasted(text));
        let (title, author) = match patches.iter().find(|patch| patch.sha.is_some()) {
            Some(first) => (first.title.clone(), first.author.clone()),
            None => shown_commit(&above).unwrap_or_default(),
        };
        let files = Vec::from_iter(patches.into_iter().flat_map(|patch| patch.files));
        if files.is_empty() { Err(NoPatch) } else { Ok(Self { title, author, files }) }
    }
}

/// The title and author in what `git show` prints above a diff.
fn shown_commit(above: &str) -> Option<(String, Person)> {
    let author = above.lines().find_map(|line| line.strip_prefix("Author:"))?;
    let title = above.lines().find_map(|line| line.strip_prefix("    "))?;
    Some((title.to_owned(), Person::parse(author)))
}
