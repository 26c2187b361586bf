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
    /// The commit of the other change that is meant.
    pub commit: Option<CommitId>,
    pub title: Option<String>,
    pub author: Option<Person>,
    /// Where and when that commit landed. A backport that was reverted has no branch.
    pub branches: Vec<String>,
    pub date: Option<Timestamp>,
    /// The other change was closed, and is not known to have landed.
    pub is_closed: bool,
}

/// What shows that there is a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Words,
    Diff,
    Both,
}

impl Link {
    /// What to call the other change.
    pub fn label(&self) -> String {
        let named = || {
            self.pr
                .map(Reference::pr)
                .or(self.differential.map(Reference::Differential))
                .or(self.commit.clone().map(Reference::Commit))
        };
        self.change
            .as_ref()
            .map(ChangeId::short)
            .or_else(|| named().map(|named| named.to_string()))
            .unwrap_or_default()
    }

    pub fn is_on_main(&self) -> bool {
        self.branches.iter().any(|branch| project::is_main(branch))
    }

    /// Whether the other change is committed to a branch that its mail does not name.
    pub fn is_unplaced(&self) -> bool {
        self.change.is_some() && self.commit.is_some() && self.branches.is_empty()
    }

    pub fn is_stack(&self) -> bool {
        matches!(self.relation, Relation::StackedOn | Relation::StackedUnder)
    }

    /// The relation in words. One that has not landed is only a proposal.
    pub fn phrase(&self) -> &'static str {
        let has_landed = !self.branches.is_empty();
        let is_closed = self.is_closed && self.commit.is_none();
        match self.relation {
            Relation::RevertedBy if is_closed => "revert proposed, then closed, in",
            Relation::RelandedBy if is_closed => "reland proposed, then closed, in",
            Relation::OverturnedBy if is_closed => {
                "reland of what it reverts proposed, then closed, in"
            }
            Relation::BackportedBy if is_closed => "backport proposed, then closed, in",
            Relation::FollowedUpBy if is_closed => "follow-up proposed, then closed, in",
            Relation::Reverts => "reverts",
            Relation::RevertedBy if self.is_on_main() => "reverted by",
            Relation::RevertedBy if has_landed => "reverted on a release branch by",
            Relation::RevertedBy if self.is_unplaced() => "reverted on an unnamed branch by",
            Relation::RevertedBy => "revert proposed in",
            Relation::Relands => "relands",
            Relation::RelandedBy if self.is_on_main() => "relanded by",
            Relation::RelandedBy if has_landed => "relanded on a release branch by",
            Relation::RelandedBy => "reland proposed in",
            Relation::Overturns => "relands what was reverted in",
            Relation::OverturnedBy if has_landed => "what it reverts is relanded by",
            Relation::OverturnedBy => "reland of what it reverts proposed in",
            Relation::Backports => "backports",
            Relation::BackportedBy if self.commit.is_some() => "backported by",
            Relation::BackportedBy => "backport proposed in",
            Relation::FollowsUp => "follows up",
            Relation::FollowedUpBy if has_landed => "followed up by",
            Relation::FollowedUpBy => "follow-up proposed in",
            Relation::StackedOn => "stacked on",
            Relation::StackedUnder => "stacked under",
            Relation::Mentions => "mentions",
            Relation::MentionedBy => "mentioned by",
        }
    }
}
