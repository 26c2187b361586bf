//! What `reviewers` and `similar` are asked about: a change, a local patch, or some paths.

use anyhow::Result;

use crate::archive::View;
use crate::change::Change;
use crate::record::diff::FileDiff;
use crate::record::{Fingerprint, LocalPatch};
use crate::{project, query, sorted};

#[derive(Default)]
pub struct ChangeOrPatch {
    pub(super) change: Option<Change>,
    pub(super) title: String,
    /// The names, logins and addresses of the authors.
    pub(super) authors: Vec<String>,
    /// The touched paths, with source files before tests and mirrored build files.
    pub(super) paths: Vec<String>,
    pub(super) files: Vec<FileDiff>,
    pub(super) fingerprint: Fingerprint,
}

impl ChangeOrPatch {
    pub fn of_change(view: &View<'_>, change: &Change) -> Result<Self> {
        let body = change.latest_diff().map(|record| view.body(record)).transpose()?;
        let patches = body.into_iter().flat_map(|body| body.patches);
        let files = Vec::from_iter(patches.flat_map(|patch| patch.files));
        let paths = match change.latest_with_paths() {
            Some(patch) => patch.touched().map(str::to_owned).collect(),
            None => change.paths.clone(),
        };
        Ok(Self {
            change: Some(change.clone()),
            title: change.title.clone(),
            authors: change.author.handle().map(str::to_owned).into_iter().collect(),
            ..Self::new(paths, files)
        })
    }

    pub fn of_patch(LocalPatch { title, author, files }: LocalPatch) -> Self {
        let changes = files.iter().map(|file| &file.change);
        let paths = changes.flat_map(|file| file.renamed_from.iter().chain([&file.path]));
        let authors = author.name.into_iter().chain(author.address).collect();
        Self { title, authors, ..Self::new(paths.cloned().collect(), files) }
    }

    pub fn of_paths(typed: &[String]) -> Self {
        Self::new(typed.iter().map(|path| query::in_tree(path)).collect(), Vec::new())
    }

    /// Adds an author whom the user has named.
    pub fn also_by(mut self, author: Option<&str>) -> Self {
        self.authors.extend(author.map(|author| author.trim().trim_start_matches('@').to_owned()));
        self
    }

    fn new(paths: Vec<String>, files: Vec<FileDiff>) -> Self {
        let mut paths = sorted::in_order(paths);
        paths.retain(|path| !path.is_empty());
        paths.sort_by_key(|path| (project::is_mirrored_build(path), project::is_test(path)));
        Self { paths, fingerprint: Fingerprint::of(files.iter()), files, ..Self::default() }
    }

    pub(super) fn is(&self, other: &Change) -> bool {
        self.change.as_ref().is_some_and(|own| own.id == other.id)
    }
}
