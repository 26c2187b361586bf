//! The properties of a change that `is:` can ask for.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr, VariantNames};

use super::{Change, ChangeId, Status};
use crate::record::Relation;
use crate::record::title::{self, Intent};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Flag {
    Open,
    Closed,
    Landed,
    Reverted,
    Relanded,
    Backported,
    Revert,
    Reland,
    Backport,
    Stacked,
    Approved,
    Draft,
    Unreviewed,
    Nfc,
    FollowUp,
    FollowedUp,
}

impl Change {
    pub fn has(&self, wanted: Flag) -> bool {
        use Status::{Landed, Relanded, Reverted};
        let is_linked = |relation| self.links_of(relation).next().is_some();
        match wanted {
            Flag::Open => self.status == Some(Status::Open),
            Flag::Closed => self.status == Some(Status::Closed),
            Flag::Landed => matches!(self.status, Some(Landed | Reverted | Relanded)),
            Flag::Reverted => self.status == Some(Status::Reverted),
            Flag::Relanded => self.status == Some(Status::Relanded),
            Flag::Backported => {
                self.links_of(Relation::BackportedBy).any(|link| link.commit.is_some())
            }
            Flag::Reland => self.intent() == Intent::Reland || is_linked(Relation::Relands),
            Flag::Revert => {
                // An unknown sha is not enough: a squashed series may revert its own commits.
                let mut reverted = self.links_of(Relation::Reverts);
                let undoes_known = reverted.any(|link| link.change.is_some() || link.pr.is_some());
                let says_so = self.title.contains("Revert ") && is_linked(Relation::Reverts);
                let is_partial = is_linked(Relation::FollowsUp) && !is_linked(Relation::Reverts);
                (self.intent() == Intent::Revert && !is_partial || undoes_known || says_so)
                    && !self.has(Flag::Reland)
            }
            Flag::Backport => is_linked(Relation::Backports) || self.base.is_some(),
            Flag::Stacked => is_linked(Relation::StackedOn) || is_linked(Relation::StackedUnder),
            Flag::Approved => self.is_approved(),
            Flag::Draft => self.is_draft(),
            Flag::Unreviewed => self.is_unreviewed(),
            Flag::Nfc => title::is_nfc(&self.title),
            Flag::FollowUp => is_linked(Relation::FollowsUp),
            Flag::FollowedUp => is_linked(Relation::FollowedUpBy),
        }
    }

    pub fn flags(&self) -> impl Iterator<Item = Flag> {
        Flag::iter().filter(|&wanted| self.has(wanted))
    }

    fn intent(&self) -> Intent {
        if matches!(self.id, ChangeId::Thread(_)) { Intent::Plain } else { Intent::of(&self.title) }
    }
}
