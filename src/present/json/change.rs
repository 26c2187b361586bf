//! A change as JSON.

use serde::Serialize;
use utoipa::ToSchema;

use super::{FailureSpread, Record, Snippet, date, label, non_empty, repo, revision, sha};
use crate::change::failure::Occurrences;
use crate::present::verdict::LinkedFacts;
use crate::record::{self, Body};
use crate::search::snippet;
use crate::{change, project};

/// A pull request, revision, direct commit or thread.
#[derive(Default, Serialize, ToSchema)]
pub struct Change {
    id: String,
    repo: Option<String>,
    pr: Option<u32>,
    title: String,
    author: Option<String>,
    /// open, closed, landed, reverted or relanded.
    status: Option<&'static str>,
    /// The date of its latest record.
    date: Option<String>,
    url: Option<String>,
    paths: Vec<String>,
    commits: Vec<Commit>,
    /// The release branches that hold it.
    releases: Option<Vec<String>>,
    /// Only where one change is shown: the first tagged release that had it, as in 22.1.3.
    first_released_in: Option<String>,
    /// Only where one change is shown: gaps in the archive that may hide some of its history.
    warnings: Option<Vec<String>>,
    reviewers: Option<Vec<String>>,
    links: Vec<Link>,
    /// Only where one change is shown.
    failures: Option<Vec<FailureSpread>>,
    records: Option<Vec<Record>>,
    snippet: Option<Snippet>,
    /// The latest diff, where it is asked for.
    diff: Option<Vec<FileDiff>>,
}

#[derive(Serialize, ToSchema)]
struct FileDiff {
    path: String,
    /// added, modified, removed or renamed.
    status: &'static str,
    renamed_from: Option<String>,
    /// From the first `@@` line on. Empty for a binary file or a plain rename.
    hunks: String,
}

#[derive(Serialize, ToSchema)]
struct Commit {
    sha: Option<String>,
    revision: Option<String>,
    branches: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Link {
    relation: &'static str,
    /// The kind of evidence: words, diff or both.
    basis: &'static str,
    /// Absent if the archive lacks the other change.
    change: Option<String>,
    pr: Option<u32>,
    differential: Option<String>,
    sha: Option<String>,
    revision: Option<String>,
    title: Option<String>,
    author: Option<String>,
    /// The branches that the linked commit landed on.
    branches: Option<Vec<String>>,
    date: Option<String>,
    evidence: String,
}

impl Change {
    pub fn with_snippet(self, snippet: Option<snippet::Snippet>) -> Self {
        Self { snippet: snippet.map(Into::into), ..self }
    }

    pub fn with_diff(self, body: Option<Body>) -> Self {
        let file = |record::diff::FileDiff { change, hunks }| FileDiff {
            path: change.path,
            status: change.status.name(),
            renamed_from: change.renamed_from,
            hunks,
        };
        let files = |body: Body| body.patches.into_iter().flat_map(|patch| patch.files).map(file);
        Self { diff: body.map(|body| files(body).collect()), ..self }
    }

    pub fn without_addresses(self) -> Self {
        let strip = |all: Vec<Record>| all.into_iter().map(Record::without_address).collect();
        Self { records: self.records.map(strip), ..self }
    }

    pub fn new(change: &change::Change) -> Self {
        let mut commits = Vec::from_iter(change.commits().map(|record| Commit {
            sha: super::sha_of(record),
            revision: revision(record.commit.as_ref()),
            branches: record.branches.clone(),
        }));
        if commits.is_empty() {
            for (id, ..) in change.landings() {
                let branches = vec![project::MAIN.to_owned()];
                commits.push(Commit { sha: sha(Some(id)), revision: revision(Some(id)), branches });
            }
        }
        Self {
            id: change.id.to_string(),
            repo: repo(change.repo()),
            pr: change.id.pr(),
            title: change.title.clone(),
            author: label(&change.author),
            status: change.status.map(change::Status::name),
            date: date(change.last_date()),
            url: change.id.upstream_url(),
            paths: change.paths.clone(),
            commits,
            releases: non_empty(change.releases().into_iter().map(str::to_owned)),
            reviewers: non_empty(change.reviewer_labels()),
            links: change.links.iter().map(Link::new).collect(),
            ..Self::default()
        }
    }

    /// The change with its records and its failures. `body` loads the text of a record.
    pub fn whole(
        change: &change::Change,
        linked_facts: LinkedFacts,
        failures: impl IntoIterator<Item = Occurrences>,
        body: impl Fn(&record::Record) -> anyhow::Result<Body>,
    ) -> anyhow::Result<Self> {
        let records =
            change.records.iter().map(|record| Ok(Record::new(record, &body(record)?, &change.id)));
        let mut failures = Vec::from_iter(failures.into_iter().map(|it| FailureSpread::new(&it)));
        failures.sort_by(|a, b| (&a.key, &a.signature).cmp(&(&b.key, &b.signature)));
        Ok(Self {
            records: Some(records.collect::<anyhow::Result<_>>()?),
            failures: non_empty(failures),
            first_released_in: linked_facts.first_version,
            warnings: linked_facts.warning.map(|warning| vec![warning]),
            ..Self::new(change)
        })
    }
}

impl Link {
    fn new(link: &change::Link) -> Self {
        Self {
            relation: link.relation.name(),
            basis: link.basis.into(),
            change: link.change.as_ref().map(ToString::to_string),
            pr: link.pr,
            differential: link.differential.map(|number| format!("D{number}")),
            sha: sha(link.commit.as_ref()),
            revision: revision(link.commit.as_ref()),
            title: link.title.clone(),
            branches: non_empty(link.branches.clone()),
            author: link.author.as_ref().and_then(label),
            date: date(link.date),
            evidence: link.evidence.clone(),
        }
    }
}
