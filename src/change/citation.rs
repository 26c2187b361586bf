//! Follow-ups and mentions: the links that move no code, and so reach no further than two changes.

use foldhash::{HashMap, HashSet};

use super::finder::Finder;
use super::{Basis, Change, ChangeId, Link, Status};
use crate::record::{Claim, PathChange, Record, Reference, Relation};

/// Links each change to those that it names and has no other link to.
///
/// Those from `first_neighbour` on are already linked to all but the ones before it.
pub(super) fn cite(changes: &mut [Change], first_neighbour: usize) {
    let finder = Finder::new(changes);
    let (mut links, mut arrived) = (Vec::new(), Vec::new());
    // Personal branches tell of each commit again at every rebase.
    for (from, change) in changes.iter().enumerate().filter(|(_, one)| one.status.is_some()) {
        let linked = change.links.iter().filter(|link| !link.is_stack());
        let linked: HashSet<&ChangeId> = linked.filter_map(|link| link.change.as_ref()).collect();
        let mut cited = HashMap::<usize, (Link, Link)>::default();
        // A revert or a backport repeats the words of its original.
        let has = |relation| change.links_of(relation).next().is_some();
        let is_copy = has(Relation::Backports) || has(Relation::Reverts) && !has(Relation::Relands);
        for (record, claim, named) in claims(change) {
            let follows_up = claim.relation == Relation::FollowsUp && !is_copy;
            let Some((to, meant)) = finder.find(named, change) else {
                // A number may be an issue's, but a commit is one wherever it is.
                if follows_up && matches!(named, Reference::Commit(_)) && from < first_neighbour {
                    links.push((from, Link::to_absent(claim.relation, &[named], &claim.evidence)));
                }
                continue;
            };
            if to == from || from.min(to) >= first_neighbour {
                continue;
            }
            arrived.extend((from >= first_neighbour).then(|| (from, named.clone())));
            let shown = claim.may_follow_up.then(|| reworks(record, meant, &changes[to])).flatten();
            let is_repair = (follows_up || shown.is_some() && !is_copy)
                && changes[to].status != Some(Status::Open);
            let relation = if is_repair { Relation::FollowsUp } else { Relation::Mentions };
            let basis = shown.filter(|_| is_repair).unwrap_or(Basis::Words);
            let is_best = cited.get(&to).is_none_or(|(known, _)| relation < known.relation);
            if is_best && !linked.contains(&changes[to].id) {
                let link = |relation, other, record| Link {
                    basis,
                    ..Link::to(relation, other, record, &claim.evidence)
                };
                let back = link(relation.inverse(), change, Some(record));
                cited.insert(to, (link(relation, &changes[to], meant), back));
            }
        }
        for (to, (there, back)) in cited {
            links.extend([(from, there), (to, back)]);
        }
    }
    for (from, named) in arrived {
        changes[from].links.retain(|link| {
            link.change.is_some()
                || link.relation != Relation::FollowsUp
                || link.commit.clone().map(Reference::Commit).as_ref() != Some(&named)
        });
    }
    links.into_iter().for_each(|(at, link)| changes[at].links.push(link));
}

/// Some if `record` is later and changes a file of `other`, or of its commit that is `meant`. The diff is
/// part of the basis only if it changes the same lines.
fn reworks(record: &Record, meant: Option<&Record>, other: &Change) -> Option<Basis> {
    let theirs = meant.filter(|meant| meant.has_diff).or_else(|| other.latest_diff())?;
    let is_theirs = |path: &PathChange| {
        theirs.paths.binary_search_by(|theirs| theirs.path.cmp(&path.path)).is_ok()
    };
    (record.has_diff && theirs.date <= record.date && record.paths.iter().any(is_theirs)).then(
        || {
            let (_, opposite) = record.fingerprint.compare(&theirs.fingerprint);
            if opposite.is_empty() { Basis::Words } else { Basis::Both }
        },
    )
}

fn claims(change: &Change) -> impl Iterator<Item = (&Record, &Claim, &Reference)> {
    change.records.iter().flat_map(|record| {
        record.claims.iter().filter_map(move |claim| Some((record, claim, claim.reference()?)))
    })
}
