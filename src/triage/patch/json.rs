//! The JSON output of `patch`. The doc comments here are published in the OpenAPI description.

use serde::Serialize;
use utoipa::ToSchema;

use super::doubt::Doubt;
use super::model::{self, Series};
use crate::record::CommitId;

/// The commits of one push, or one that landed.
#[derive(Serialize, ToSchema)]
#[schema(as = PatchSeries)]
pub struct PatchJson {
    change: String,
    /// Absent for what landed.
    push: Option<usize>,
    /// How many pushes the archive has.
    pushes: usize,
    /// Whether there are no doubts.
    vouched: bool,
    doubts: Vec<Doubt>,
    notes: Vec<String>,
    commits: Vec<PatchCommit>,
    /// With doubts: where the code can be had intact.
    intact_copy: Option<String>,
    /// For `git am`. With doubts it is absent, unless those are allowed.
    mbox: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PatchCommit {
    sha: Option<String>,
    revision: Option<String>,
    author: Option<String>,
    date: Option<String>,
    title: String,
    message: String,
    paths: Vec<String>,
}

impl PatchJson {
    pub fn new(series: &Series, allows_doubts: bool) -> Self {
        let read_date = |date: &str| date.parse().ok().or_else(|| crate::mail::parse_date(date));
        let commit = |commit: &model::Commit| PatchCommit {
            sha: commit.id.as_ref().and_then(CommitId::sha).map(|sha| sha.as_str().to_owned()),
            revision: (commit.id.as_ref().filter(|id| matches!(id, CommitId::Svn(_))))
                .map(ToString::to_string),
            author: commit.author.name.as_deref().or(commit.author.handle()).map(str::to_owned),
            date: commit.date.as_deref().and_then(read_date).map(|date| date.to_string()),
            title: commit.title.clone(),
            message: commit.message.clone(),
            paths: commit.files.iter().map(|file| file.change.path.clone()).collect(),
        };
        let doubts = series.doubts();
        Self {
            change: series.change.to_string(),
            push: series.push,
            pushes: series.pushes,
            vouched: doubts.is_empty(),
            intact_copy: series.intact_copy().filter(|_| !doubts.is_empty()),
            mbox: (doubts.is_empty() || allows_doubts).then(|| series.mailbox()),
            doubts,
            notes: series.notes.clone(),
            commits: series.commits.iter().map(commit).collect(),
        }
    }
}
