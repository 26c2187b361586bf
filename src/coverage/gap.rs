//! A period for which the archive lacks mail or commits, and the warnings about it.

use std::fmt;
use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{project, sorted, text};

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Gap {
    #[serde(skip)]
    pub repo: Option<String>,
    /// The branch whose commits are missing. Absent for the silence of a whole list.
    pub branch: Option<String>,
    /// The list that should have had the mail. Absent for a gap between commits from git.
    pub list: Option<String>,
    /// What is missing lies between `after` and `before`.
    #[schema(value_type = String, format = DateTime)]
    pub after: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub before: Timestamp,
    /// The chain of pushes or commits is broken there. Otherwise it is only a long silence.
    pub proved: bool,
    /// False where git has given the commits, so that only reviews and replies are missing.
    #[serde(skip)]
    pub lacks_commits: bool,
}

impl Gap {
    /// Whether the gap overlaps `period`.
    pub fn meets(&self, period: &Range<Timestamp>) -> bool {
        self.after < period.end && period.start < self.before
    }

    /// A sentence that names the latest few of `gaps`, and one on how to fill them.
    pub fn warning(gaps: &[Self]) -> Option<String> {
        const MAX_NAMED: usize = 3;
        let unnamed = gaps.len().saturating_sub(MAX_NAMED);
        let mut named = Vec::from_iter(gaps[unnamed..].iter().map(Self::to_string));
        if unnamed > 0 {
            let earlier = text::counted(unnamed, "earlier gap");
            named.push(format!("and there are {earlier}, which `listlens status` lists"));
        }
        let what = if gaps.len() == 1 { "a gap" } else { "gaps" };
        Some(format!("This archive has {what}: {}. {}", named.join("; "), Self::advice(gaps)?))
    }

    /// A sentence on how to fill `gaps`, if there are any.
    pub fn advice(gaps: &[Self]) -> Option<String> {
        let lists = sorted::in_order(gaps.iter().filter_map(|gap| gap.list.as_deref()).collect());
        let by_sync = (!lists.is_empty()).then(|| format!("`listlens sync {}`", lists.join(" ")));
        let by_git =
            gaps.iter().any(|gap| gap.lacks_commits).then_some("`listlens ingest --git DIR`");
        let ways = Vec::from_iter(by_sync.as_deref().into_iter().chain(by_git)).join(" or ");
        let them = if gaps.len() == 1 { "it" } else { "them" };
        gaps.first().map(|_| format!("To fill {them}, run {ways}."))
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [after, before] = [self.after, self.before].map(|date| date.strftime("%F %R"));
        let repo = self.repo.as_deref().filter(|&repo| repo != project::REPO);
        let repo = repo.map(|repo| format!(" of {repo}")).unwrap_or_default();
        match (&self.branch, &self.list) {
            (Some(branch), _) => {
                let missing = if self.proved { "missing" } else { "likely missing" };
                write!(f, "commits to {branch}{repo} are {missing} between {after} and {before}")
            }
            (None, list) => {
                let what = if self.lacks_commits { "mail is" } else { "reviews are" };
                let list = list.as_deref().unwrap_or_default();
                write!(f, "{list} is silent between {after} and {before}, so {what} likely missing")
            }
        }
    }
}
