//! Finds follow-ups and mentions: the links to a change that is named, and whose code is not moved.

use foldhash::{HashMap, HashSet};

use super::ChangeFinder;
use crate::change::{Basis, Change, ChangeId, Link, Status};
use crate::record::{PathChange, Record, Reference, Relation};

/// Links each change to the changes that it names and has no other link to. The changes from
/// `first_neighbour` on already have their links among themselves.
pub fn add_citations(changes: &mut [Change], first_neighbour: usize) {
    let finder = ChangeFinder::new(changes);
    let (mut links, mut no_longer_absent) = (Vec::new(), Vec::new());
    // Commits on personal branches have no status. They are skipped, as each rebase repeats them.
    for (from, change) in changes.iter().enumerate().filter(|(_, it)| it.status.is_some()) {
        let linked = change.links.iter().filter(|link| !link.is_stack());
        let linked: HashSet<&ChangeId> = linked.filter_map(|link| link.change.as_ref()).collect();
        let mut cited = HashMap::<usize, (Link, Link)>::default();
        // A revert or a backport repeats the words of its original, so it follows nothing up.
        let has = |relation| change.links_of(relation).next().is_some();
        let is_copy = has(Relation::Backports) || has(Relation::Reverts) && !has(Relation::Relands);
        let claims = change.records.iter().flat_map(|it| std::iter::repeat(it).zip(&it.claims));
        for (record, claim) in claims {
            let Some(name) = claim.reference() else { continue };
            let says_follow_up = claim.relation == Relation::FollowsUp && !is_copy;
            let Some((to, commit)) = finder.find(name, change) else {
                // An unknown number may be an issue, but an unknown sha is certainly a commit.
                let is_commit = matches!(name, Reference::Commit(_));
                if says_follow_up && is_commit && from < first_neighbour {
                    links.push((from, Link::to_absent(claim.relation, &[name], &claim.evidence)));
                }
                continue;
            };
            if to == from || from.min(to) >= first_neighbour {
                continue;
            }
            no_longer_absent.extend((from >= first_neighbour).then(|| (from, name.clone())));
            let other = &changes[to];
            let by_files = claim.may_follow_up.then(|| reworks(record, commit, other)).flatten();
            let follows_up = (says_follow_up || by_files.is_some() && !is_copy)
                && other.status != Some(Status::Open);
            let relation = if follows_up { Relation::FollowsUp } else { Relation::Mentions };
            let basis = by_files.filter(|_| follows_up).unwrap_or(Basis::Words);
            let is_strongest = cited.get(&to).is_none_or(|(known, _)| relation < known.relation);
            if is_strongest && !linked.contains(&other.id) {
                let there = Link::to(relation, other, commit, &claim.evidence);
                let back = Link::to(relation.inverse(), change, Some(record), &claim.evidence);
                cited.insert(to, (Link { basis, ..there }, Link { basis, ..back }));
            }
        }
        links.extend(cited.into_iter().flat_map(|(to, (there, back))| [(from, there), (to, back)]));
    }
    // A neighbour may have a link to an absent commit that has now arrived.
    for (from, name) in no_longer_absent {
        let is_absent = |link: &Link| link.change.is_none() && link.relation == Relation::FollowsUp;
        let is_named =
            |link: &Link| link.commit.clone().map(Reference::Commit).as_ref() == Some(&name);
        changes[from].links.retain(|link| !(is_absent(link) && is_named(link)));
    }
    links.into_iter().for_each(|(index, link)| changes[index].links.push(link));
}

/// The basis for a follow-up, if `record` comes after `other` (or its named `commit`) and changes
/// one of the same files. The diff is part of the basis only if it undoes one of the other's lines.
fn reworks(record: &Record, commit: Option<&Record>, other: &Change) -> Option<Basis> {
    let earlier = commit.filter(|commit| commit.has_diff).or_else(|| other.latest_diff())?;
    let is_shared =
        |file: &PathChange| earlier.paths.binary_search_by(|it| it.path.cmp(&file.path)).is_ok();
    if !record.has_diff || record.date < earlier.date || !record.paths.iter().any(is_shared) {
        return None;
    }
    let (_, undone) = record.fingerprint.compare(&earlier.fingerprint);
    Some(if undone.is_empty() { Basis::Words } else { Basis::Both })
}
