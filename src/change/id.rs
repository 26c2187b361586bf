//! The public id of a change, which follows from the content of its mail alone.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::mail::MessageId;
use crate::record::{CommitId, LLVM};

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
    pub fn pr(&self) -> Option<u32> {
        match self {
            Self::Pr { number, .. } => Some(*number),
            _ => None,
        }
    }

    /// Whether it is a pull request or a Phabricator revision.
    pub fn is_review(&self) -> bool {
        matches!(self, Self::Pr { .. } | Self::Differential(_))
    }

    pub fn repo(&self) -> Option<&str> {
        match self {
            Self::Pr { repo, .. } | Self::Commit { repo, .. } => Some(repo),
            Self::Differential(_) => Some(LLVM),
            Self::Ref(_) | Self::Thread(_) => None,
        }
    }

    /// What people call it. `show` accepts this too.
    pub fn short(&self) -> String {
        match self {
            Self::Pr { repo, number } if repo == LLVM => format!("#{number}"),
            Self::Commit { repo, commit: CommitId::Svn(_) } if repo != LLVM => self.to_string(),
            Self::Commit { commit, .. } => commit.short(),
            _ => self.to_string(),
        }
    }

    /// Its place on this site.
    pub fn route(&self) -> String {
        match self {
            Self::Pr { repo, number } if repo == LLVM => format!("/pr/{number}"),
            Self::Pr { repo, number } => format!("/pr/{number}?repo={repo}"),
            Self::Differential(number) => format!("/D{number}"),
            Self::Commit { repo, commit } if repo == LLVM => format!("/commit/{commit}"),
            Self::Commit { repo, commit } => format!("/commit/{commit}?repo={repo}"),
            Self::Ref(_) | Self::Thread(_) => format!("/change/{self}"),
        }
    }

    /// Its place on GitHub or Phabricator, built from the id and never from a link in the mail.
    pub fn upstream_url(&self) -> Option<String> {
        Some(match self {
            Self::Pr { repo, number } => format!("https://github.com/{repo}/pull/{number}"),
            Self::Differential(number) => format!("https://reviews.llvm.org/D{number}"),
            Self::Commit { repo, commit: CommitId::Git(sha) } => {
                format!("https://github.com/{repo}/commit/{}", sha.as_str())
            }
            Self::Commit { repo, commit: CommitId::Svn(revision) } if repo == LLVM => {
                format!("https://reviews.llvm.org/rL{revision}")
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
            Self::Commit { repo, commit } if repo == LLVM && commit.sha().is_none() => {
                write!(f, "{commit}")
            }
            Self::Commit { repo, commit } => write!(f, "{repo}@{commit}"),
            Self::Ref(hash) => write!(f, "ref-{hash}"),
            Self::Thread(hash) => write!(f, "thread-{hash}"),
        }
    }
}
