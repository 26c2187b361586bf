//! Finds the backports whose originals were reverted or repaired on main, which the digest of a
//! release must mention.

use std::sync::Arc;

use anyhow::Result;

use super::Window;
use super::activity::Activity;
use crate::change::{Change, Link};
use crate::index::ChangeNumber;
use crate::query::{Grouping, Query};
use crate::record::Relation;
use crate::search::Searcher;
use crate::{project, sorted};

/// The numbers of the backports whose original was reverted or repaired in `window`.
pub fn backports_affected(
    search: Searcher<'_>,
    window: &Window,
    load: impl Fn(ChangeNumber) -> Result<Arc<Change>>,
) -> Result<Vec<ChangeNumber>> {
    let linked = |links: Vec<&Link>| {
        search.index.change_numbers(links.into_iter().filter_map(|link| link.change.as_ref()))
    };
    let found = search.find(&window.narrow(&Query::later_changes()), Grouping::Changes)?;
    let mut backports = Vec::new();
    for number in found.change_numbers() {
        let change = load(number)?;
        let landings = Activity::new(&change, |_| true, window).map(|activity| activity.landings);
        if !landings.into_iter().flatten().any(|landing| project::is_main(landing.branch)) {
            continue;
        }
        let repaired =
            change.links_of(Relation::Reverts).chain(change.links_of(Relation::FollowsUp));
        for original in linked(repaired.collect())? {
            let original = load(original)?;
            let held = original.links_of(Relation::BackportedBy);
            backports.extend(linked(held.filter(|link| !link.branches.is_empty()).collect())?);
        }
    }
    Ok(sorted::in_order(backports))
}
