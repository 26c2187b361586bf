//! Replays what landed on main, in order, to learn what is reverted and what is back.

use super::link::Edge;
use super::{Change, Status, Trait};
use crate::record::{Relation, tree};

/// How far a reland of a reland is followed.
const MOST_RELANDS: usize = 64;

pub(super) fn apply_reverts(changes: &mut [Change], edges: &[Vec<Edge>]) {
    let mut events = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let on_main = change
            .landings()
            .into_iter()
            .filter(|(_, branches, _)| branches.iter().any(|branch| tree::is_main(branch)));
        events.extend(on_main.enumerate().map(|(nth, (_, _, record))| {
            (record.date.is_none(), record.date, change.intent(), index, nth)
        }));
    }
    events.sort_unstable();

    for (_, _, _, landed, nth) in events {
        if nth > 0 && changes[landed].status == Some(Status::Reverted) {
            changes[landed].status = Some(Status::Relanded);
        }
        for edge in &edges[landed] {
            let status = match edge.relation {
                Relation::Reverts => Status::Reverted,
                Relation::Relands => Status::Relanded,
                _ => continue,
            };
            for affected in with_what_it_relands(edge.to, edges) {
                let change = &changes[affected];
                // People also "reland" a pull request that was closed unmerged.
                let was_in = status == Status::Reverted || change.has(Trait::Landed);
                if was_in && may_have_been_on_main(change) && affected != landed {
                    changes[affected].status = Some(status);
                }
            }
        }
    }
}

/// Takes a release branch off the link to a backport that was reverted there.
pub(super) fn withdraw_backports(changes: &mut [Change], edges: &[Vec<Edge>]) {
    for (backport, edges) in edges.iter().enumerate() {
        let on = |relation| changes[backport].links_of(relation).flat_map(|link| &link.branches);
        let undone = on(Relation::RevertedBy)
            .filter(|&branch| on(Relation::RelandedBy).all(|back| back != branch));
        let (undone, id): (Vec<String>, _) =
            (undone.cloned().collect(), Some(changes[backport].id.clone()));
        for original in edges
            .iter()
            .filter(|edge| edge.relation == Relation::Backports)
            .filter_map(|edge| edge.to)
        {
            for link in changes[original]
                .links
                .iter_mut()
                .filter(|link| link.relation == Relation::BackportedBy && link.change == id)
            {
                link.branches.retain(|branch| !undone.contains(branch));
            }
        }
    }
}

/// A review's landing may be missing from the archive. A commit shows where it is.
fn may_have_been_on_main(change: &Change) -> bool {
    change.is_on_main() || change.id.is_review() && change.landings().is_empty()
}

fn with_what_it_relands(change: Option<usize>, edges: &[Vec<Edge>]) -> Vec<usize> {
    let mut found = Vec::from_iter(change);
    let mut next = 0;
    while let Some(&at) = found.get(next).filter(|_| next < MOST_RELANDS) {
        for original in edges[at]
            .iter()
            .filter(|edge| edge.relation == Relation::Relands)
            .filter_map(|edge| edge.to)
        {
            found.extend(Some(original).filter(|original| !found.contains(original)));
        }
        next += 1;
    }
    found
}
