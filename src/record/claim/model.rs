//! The types for one claim about another change, such as "this reverts #12".

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::record::Reference;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub relation: Relation,
    pub target: Target,
    /// The sentence or title that makes the claim.
    pub evidence: String,
    /// The wording is that of a revert, reland or backport, or comes close to it.
    pub may_move_code: bool,
    /// The wording does not rule out a follow-up, so the diffs may decide.
    pub may_follow_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Named(Reference),
    /// The title that a revert or reland quotes.
    Titled(String),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Relation {
    Reverts,
    RevertedBy,
    Relands,
    RelandedBy,
    /// Links a reland to the revert that it undoes, fully or partly.
    Overturns,
    OverturnedBy,
    Backports,
    BackportedBy,
    FollowsUp,
    FollowedUpBy,
    StackedOn,
    StackedUnder,
    Mentions,
    MentionedBy,
}

impl Relation {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The same link, seen from its other end.
    pub fn inverse(self) -> Self {
        match self {
            Self::Reverts => Self::RevertedBy,
            Self::RevertedBy => Self::Reverts,
            Self::Relands => Self::RelandedBy,
            Self::RelandedBy => Self::Relands,
            Self::Overturns => Self::OverturnedBy,
            Self::OverturnedBy => Self::Overturns,
            Self::Backports => Self::BackportedBy,
            Self::BackportedBy => Self::Backports,
            Self::FollowsUp => Self::FollowedUpBy,
            Self::FollowedUpBy => Self::FollowsUp,
            Self::StackedOn => Self::StackedUnder,
            Self::StackedUnder => Self::StackedOn,
            Self::Mentions => Self::MentionedBy,
            Self::MentionedBy => Self::Mentions,
        }
    }

    /// Whether the relation adds a change to a branch or removes one.
    pub fn moves_code(self) -> bool {
        matches!(self, Self::Reverts | Self::Relands | Self::Backports)
    }

    pub fn is_mention(self) -> bool {
        matches!(self, Self::Mentions | Self::MentionedBy)
    }
}

impl Claim {
    pub(in crate::record) fn new(relation: Relation, target: Target, evidence: &str) -> Self {
        let evidence = text::shorten(&text::field(evidence), 240).into_owned();
        Self { relation, target, evidence, may_move_code: true, may_follow_up: true }
    }

    pub fn reference(&self) -> Option<&Reference> {
        match &self.target {
            Target::Named(reference) => Some(reference),
            Target::Titled(_) => None,
        }
    }
}
