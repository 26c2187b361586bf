//! The types for a series of commits that were recovered from mail.

use super::doubt::Doubt;
use super::file::File;
use crate::change::ChangeId;
use crate::mail::Person;
use crate::record::diff::FileDiff;
use crate::record::{Body, CommitId, Patch};

/// The commits of one push, or one that landed.
#[derive(Debug)]
pub struct Series {
    pub change: ChangeId,
    /// The number of the push, or `None` for a commit that landed.
    pub push: Option<usize>,
    /// How many pushes the archive has.
    pub pushes: usize,
    pub commits: Vec<Commit>,
    /// The doubts about the series as a whole. Commits and files have their own.
    pub(super) doubts: Vec<Doubt>,
    /// What a reader should know, though the code is not in doubt.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Commit {
    pub id: Option<CommitId>,
    pub author: Person,
    /// The text for the `Date:` header.
    pub date: Option<String>,
    pub title: String,
    pub message: String,
    pub(super) files: Vec<File>,
    pub(super) doubts: Vec<Doubt>,
}

impl Series {
    /// The doubts about the series, its commits and their files.
    pub fn doubts(&self) -> Vec<Doubt> {
        let is_several = self.commits.len() > 1;
        let of_commits = (1..).zip(&self.commits).flat_map(|(position, commit)| {
            let position = is_several.then_some(position);
            commit.all_doubts().map(move |doubt| Doubt { commit: position, ..doubt.clone() })
        });
        self.doubts.iter().cloned().chain(of_commits).collect()
    }

    /// A URL at which the code can be had without passing through mail.
    pub fn intact_copy(&self) -> Option<String> {
        let is_latest = self.push == Some(self.pushes);
        let url = self.change.upstream_url();
        let of_commit = |commit: &Commit| {
            let (repo, commit) = (self.change.repo()?.to_owned(), commit.id.clone()?);
            let extension = if commit.sha().is_some() { ".patch" } else { "" };
            Some(ChangeId::Commit { repo, commit }.upstream_url()? + extension)
        };
        match (&self.change, &self.commits[..]) {
            (ChangeId::Pr { .. }, _) if is_latest => Some(url? + ".patch"),
            (ChangeId::Differential(_), _) if is_latest => Some(url? + "?download=true"),
            (_, [only]) => of_commit(only).or(url),
            _ => url,
        }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &File> {
        self.commits.iter().flat_map(|commit| &commit.files)
    }

    /// The repaired diffs as a record's body, so that they can be shown like any other.
    pub fn body(&self) -> Body {
        let diff = |file: &File| FileDiff {
            change: file.change.clone(),
            hunks: file.hunks_text().trim_end_matches('\n').to_owned(),
        };
        let patch = Patch { files: self.files().map(diff).collect(), ..Patch::default() };
        Body { patches: vec![patch], ..Body::default() }
    }
}

impl Commit {
    pub(super) fn all_doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.doubts.iter().chain(self.files.iter().flat_map(|file| &file.doubts))
    }

    pub fn diff(&self) -> String {
        self.files.iter().map(File::text).collect()
    }
}
