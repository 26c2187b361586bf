//! A change's relation to branches: when it was on each, and which release it is proposed for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// When a change went into and out of one branch, by its own commit or by a reland or backport.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchHistory {
    pub branch: String,
    pub events: Vec<BranchEvent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchEvent {
    pub date: Option<Timestamp>,
    pub is_in: bool,
}

impl BranchHistory {
    pub fn is_in(&self) -> bool {
        self.events.last().is_some_and(|event| event.is_in)
    }

    /// Each time that the change went in, with the time that it next went out.
    pub fn times_on_branch(&self) -> impl Iterator<Item = (Timestamp, Option<Timestamp>)> {
        let mut dated = self.events.iter().filter_map(|event| Some((event.date?, event.is_in)));
        let mut next = move |is_in| dated.find(|it| it.1 == is_in).map(|(date, _)| date);
        std::iter::from_fn(move || Some((next(true)?, next(false))))
    }
}

/// The release that a pull request is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Base {
    Release(String),
    /// The pull request backports a commit of main without naming a branch, so it is taken to be
    /// for the latest release of its time.
    LatestRelease,
}

impl Base {
    /// Stands for [`Self::LatestRelease`] in the index. No branch can have this name.
    pub const UNNAMED: &str = "?";

    pub fn branch(&self) -> Option<&str> {
        match self {
            Self::Release(branch) => Some(branch),
            Self::LatestRelease => None,
        }
    }
}
