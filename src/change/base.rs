//! The release that a pull request is for. Its mail never names its base, so that is inferred.

use serde::{Deserialize, Serialize};

use crate::project;
use crate::record::{Kind, Record};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Base {
    Release(String),
    /// It picks a commit of main for a branch that it does not name. That is taken to be the latest
    /// release of its time.
    LatestRelease,
}

impl Base {
    /// What stands for [`Self::LatestRelease`] in the index. No branch can have this name.
    pub const UNNAMED: &str = "?";

    pub fn branch(&self) -> Option<&str> {
        match self {
            Self::Release(branch) => Some(branch),
            Self::LatestRelease => None,
        }
    }
}

/// Whether a pull request's base is not main, going by the list that its latest mail went to. That
/// holds for backports, and also for stacked changes. None if the list is not known.
pub(super) fn is_off_main(records: &[Record]) -> Option<bool> {
    let is_its_own = |record: &&Record| !matches!(record.kind, Kind::Commit | Kind::Message);
    let latest = records.iter().filter(is_its_own).rfind(|record| !record.lists.is_empty())?;
    Some(latest.lists.iter().any(|list| list == project::BRANCH_COMMITS))
}
