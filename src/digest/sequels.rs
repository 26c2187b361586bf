//! The backports that a window's landings on main bear on, for the digest of a release.

use std::sync::Arc;

use anyhow::Result;

use super::Window;
use super::activity::Activity;
use crate::change::{Change, Link};
use crate::record::{Relation, tree};
use crate::search::{Query, Snapshot};

/// The numbers of the backports whose original was reverted or repaired in `window`.
pub fn backports_affected(
    index: &Snapshot,
    window: &Window,
    load: impl Fn(u32) -> Result<Arc<Change>>,
) -> Result<Vec<u32>> {
    let linked = |links: Vec<&Link>| {
        index.change_numbers(links.into_iter().filter_map(|link| link.change.as_ref()))
    };
    let mut backports = Vec::new();
    for number in index.find_numbers(&window.narrow(&Query::sequels()))?.ones() {
        let change = load(number as u32)?;
        let landings = Activity::new(&change, |_| true, window).map(|activity| activity.landings);
        if !landings.into_iter().flatten().any(|landing| tree::is_main(landing.branch)) {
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
    backports.sort_unstable();
    backports.dedup();
    Ok(backports)
}
