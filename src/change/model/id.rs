//! The public id of a change, which follows from the content of its mail alone.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::mail::MessageId;
use crate::project;
use crate::record::{CommitId, Record};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ChangeId {
    Pr {
        repo: String,
        number: u32,
    },
    Differential(u32),
    /// A commit that no review is known for.
    Commit {
        repo: String,
        commit: CommitId,
    },
    /// The creation and deletion of one branch or tag, under a hash of its name.
    Ref(MessageId),
    /// Plain mail, under a hash of its root's `Message-ID`.
    Thread(MessageId),
}

impl ChangeId {
    /// The pull request or Phabricator revision that a record names as its own.
    pub fn of_review(record: &Record) -> Option<Self> {
        let pr = record.pr.map(|number| Self::pr_in_repo_of(record, number));
        pr.or(record.differential.map(Self::Differential))
    }

    pub fn pr_in_repo_of(record: &Record, number: u32) -> Self {
        Self::Pr { repo: record.repository().to_owned(), number }
    }

    pub fn pr(&self) -> Option<u32> {
        match self {
            Self::Pr { number, .. } => Some(*number),
            _ => None,
        }
    }

    /// Whether the change is a pull request or a Phabricator revision.
    pub fn is_review(&self) -> bool {
        matches!(self, Self::Pr { .. } | Self::Differential(_))
    }

    pub fn repo(&self) -> Option<&str> {
        match self {
            Self::Pr { repo, .. } | Self::Commit { repo, .. } => Some(repo),
            Self::Differential(_) => Some(project::REPO),
            Self::Ref(_) | Self::Thread(_) => None,
        }
    }

    /// The name that people use, such as `#123` or a short sha. `show` accepts it too.
    pub fn short(&self) -> String {
        match self {
            Self::Pr { repo, number } if repo == project::REPO => format!("#{number}"),
            Self::Commit { repo, commit: CommitId::Svn(_) } if repo != project::REPO => {
                self.to_string()
            }
            Self::Commit { commit, .. } => commit.short(),
            _ => self.to_string(),
        }
    }

    /// The path of the change's page on this site.
    pub fn route(&self) -> String {
        match self {
            Self::Pr { repo, number } if repo == project::REPO => format!("/pr/{number}"),
            Self::Pr { repo, number } => format!("/pr/{number}?repo={repo}"),
            Self::Differential(number) => format!("/D{number}"),
            Self::Commit { repo, commit } if repo == project::REPO => format!("/commit/{commit}"),
            Self::Commit { repo, commit } => format!("/commit/{commit}?repo={repo}"),
            Self::Ref(_) | Self::Thread(_) => format!("/change/{self}"),
        }
    }

    /// The URL on GitHub or Phabricator. Mail is untrusted, so this is built from the id alone.
    pub fn upstream_url(&self) -> Option<String> {
        Some(match self {
            Self::Pr { repo, number } => format!("https://github.com/{repo}/pull/{number}"),
            Self::Differential(number) => format!("{}/D{number}", project::PHABRICATOR),
            Self::Commit { repo, commit: CommitId::Git(sha) } => {
                format!("https://github.com/{repo}/commit/{}", sha.as_str())
            }
            Self::Commit { repo, commit: CommitId::Svn(revision) } if repo == project::REPO => {
                format!("{}/rL{revision}", project::PHABRICATOR)
            }
            Self::Commit { .. } | Self::Ref(_) | Self::Thread(_) => return None,
        })
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pr { repo, number } => write!(f, "{repo}#{number}"),
            Self::Differential(number) => write!(f, "D{number}"),
            Self::Commit { repo, commit } if repo == project::REPO && commit.sha().is_none() => {
                write!(f, "{commit}")
            }
            Self::Commit { repo, commit } => write!(f, "{repo}@{commit}"),
            Self::Ref(hash) => write!(f, "ref-{hash}"),
            Self::Thread(hash) => write!(f, "thread-{hash}"),
        }
    }
}
