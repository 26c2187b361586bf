//! Loads what a change's summary needs from its linked changes, such as why it was reverted, and
//! what happened to a backport's original.

use anyhow::Result;
use jiff::Timestamp;

use super::View;
use crate::change::{self, Base, Change, Link};
use crate::present::quotation;
use crate::present::verdict::{self, LaterChange, LinkedFacts};
use crate::record::{Kind, Record, Relation};

/// How many linked changes are loaded at most, for each kind of link that is followed.
const MAX_LINKS: usize = 50;

impl View<'_> {
    pub fn linked_facts(&self, change: &Change) -> Result<LinkedFacts> {
        Ok(LinkedFacts {
            reason: verdict::last_revert(change)
                .map_or(Ok(None), |link| self.revert_reason(link))?,
            first_release: self.releases.first_holding(&self.index, change)?.map(str::to_owned),
            first_version: self.releases.first_version(&self.index, change)?,
            later_changes: self.later_changes(change)?,
            warning: self.search().gaps_in_story(change)?,
        })
    }

    /// For a backport: what reverted, relanded or repaired its originals on main, oldest first.
    pub fn later_changes(&self, backport: &Change) -> Result<Vec<LaterChange>> {
        use Relation::*;
        let proposed = backport.base.as_ref().and_then(Base::branch);
        let branches = Vec::from_iter(backport.releases().into_iter().chain(proposed));
        let mut later_changes = Vec::<LaterChange>::new();
        // If the backport picks a reland, an earlier revert no longer matters.
        let concerns = |link: &Link, own: &Link| {
            own.change != link.change && (link.relation != RevertedBy || own.date <= link.date)
        };
        let is_later = |link: &Link| {
            matches!(link.relation, RevertedBy | RelandedBy | FollowedUpBy)
                && link.is_on_main()
                && backport.links_of(Backports).all(|own| concerns(link, own))
        };
        let is_in_release = |later: Change| branches.iter().any(|it| later.releases().contains(it));
        for picked in backport.links_of(Backports).take(MAX_LINKS) {
            let Some(original) = self.linked(picked)? else { continue };
            for link in original.links.into_iter().filter(is_later).take(MAX_LINKS) {
                if later_changes.iter().all(|known| known.link.change != link.change) {
                    let is_backported = self.linked(&link)?.is_some_and(is_in_release);
                    later_changes.push(LaterChange { link, is_backported });
                }
            }
        }
        later_changes.sort_by_key(|later_change| later_change.link.date);
        Ok(later_changes)
    }

    /// `change` as it was at `time`, joined again from the records that it and its linked changes
    /// had by then. None if it had no records yet.
    pub fn as_it_stood(&self, change: &Change, time: Timestamp) -> Result<Option<Change>> {
        let was_there = |record: &&Record| record.date.is_some_and(|date| date <= time);
        let Some(first) = change.records.iter().find(was_there) else { return Ok(None) };
        let linked = change.amendments().chain(change.links_of(Relation::BackportedBy));
        let linked = linked.filter_map(|link| link.change.as_ref()).take(MAX_LINKS);
        let linked = self.changes(self.index.change_numbers(linked)?)?;
        let records = linked.iter().chain([change]).flat_map(|change| &change.records);
        let joined = change::join(records.filter(was_there).cloned().collect());
        Ok(joined.into_iter().find(|change| change.records.iter().any(|it| it.id == first.id)))
    }

    pub fn linked(&self, link: &Link) -> Result<Option<Change>> {
        let numbers = self.index.change_numbers(link.change.iter())?;
        numbers.first().map(|&number| self.index.change(number)).transpose()
    }

    /// Tries the revert's commit message before its description, since a reason is often added on
    /// merging, and edits to a description are not mailed.
    fn revert_reason(&self, link: &Link) -> Result<Option<String>> {
        let Some(revert) = self.linked(link)? else { return Ok(None) };
        let commit = revert.commits().find(|record| record.commit == link.commit);
        let opening = revert.description().filter(|record| record.kind != Kind::Commit);
        for record in commit.into_iter().chain(opening) {
            if let Some(reason) = quotation::reason(&record.title, &self.body(record)?.text) {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }
}
