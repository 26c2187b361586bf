//! A relation between two changes, as one of them shows it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::ChangeId;
use crate::mail::Person;
use crate::project;
use crate::record::{CommitId, Reference, Relation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub relation: Relation,
    pub basis: Basis,
    pub evidence: String,
    /// The other change, if the archive has it.
    pub change: Option<ChangeId>,
    pub pr: Option<u32>,
    pub differential: Option<u32>,
    /// Which of the other change's commits the link is to.
    pub commit: Option<CommitId>,
    pub title: Option<String>,
    pub author: Option<Person>,
    /// Where and when that commit landed. A backport that was reverted has no branch.
    pub branches: Vec<String>,
    pub date: Option<Timestamp>,
    /// The other change was closed, and is not known to have landed.
    pub is_closed: bool,
}

/// Whether the evidence for a link is in the change's words, in its diff, or in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Words,
    Diff,
    Both,
}

impl Link {
    /// The short name of the other change.
    pub fn label(&self) -> String {
        let name = (self.pr.map(Reference::pr))
            .or(self.differential.map(Reference::Differential))
            .or_else(|| self.commit.clone().map(Reference::Commit));
        let of_absent = || name.map(|name| name.to_string());
        self.change.as_ref().map(ChangeId::short).or_else(of_absent).unwrap_or_default()
    }

    pub fn is_on_main(&self) -> bool {
        self.branches.iter().any(|branch| project::is_main(branch))
    }

    /// Whether the other change is committed to a branch that its mail does not name.
    pub fn is_on_unnamed_branch(&self) -> bool {
        self.change.is_some() && self.commit.is_some() && self.branches.is_empty()
    }

    pub fn is_stack(&self) -> bool {
        matches!(self.relation, Relation::StackedOn | Relation::StackedUnder)
    }

    /// Whether the other change reverts or relands this one, or relands what this one reverted.
    pub fn is_revert_or_reland(&self) -> bool {
        use Relation::{OverturnedBy, RelandedBy, RevertedBy};
        matches!(self.relation, RevertedBy | RelandedBy | OverturnedBy)
    }

    /// The relation in words, which say "proposed" if the other change has not landed.
    pub fn phrase(&self) -> &'static str {
        use Relation::*;
        let has_landed = !self.branches.is_empty();
        let is_closed = self.is_closed && self.commit.is_none();
        match self.relation {
            RevertedBy if is_closed => "revert proposed, then closed, in",
            RelandedBy if is_closed => "reland proposed, then closed, in",
            OverturnedBy if is_closed => "reland of what it reverts proposed, then closed, in",
            BackportedBy if is_closed => "backport proposed, then closed, in",
            FollowedUpBy if is_closed => "follow-up proposed, then closed, in",
            Reverts => "reverts",
            RevertedBy if self.is_on_main() => "reverted by",
            RevertedBy if has_landed => "reverted on a release branch by",
            RevertedBy if self.is_on_unnamed_branch() => "reverted on an unnamed branch by",
            RevertedBy => "revert proposed in",
            Relands => "relands",
            RelandedBy if self.is_on_main() => "relanded by",
            RelandedBy if has_landed => "relanded on a release branch by",
            RelandedBy => "reland proposed in",
            Overturns => "relands what was reverted in",
            OverturnedBy if has_landed => "what it reverts is relanded by",
            OverturnedBy => "reland of what it reverts proposed in",
            Backports => "backports",
            BackportedBy if self.commit.is_some() => "backported by",
            BackportedBy => "backport proposed in",
            FollowsUp => "follows up",
            FollowedUpBy if has_landed => "followed up by",
            FollowedUpBy => "follow-up proposed in",
            StackedOn => "stacked on",
            StackedUnder => "stacked under",
            Mentions => "mentions",
            MentionedBy => "mentioned by",
        }
    }
}
