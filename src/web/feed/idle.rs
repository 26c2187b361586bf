//! Feed entries for the changes that match an `idle:` query because time has passed. No mail marks
//! that moment, so these entries are found and paged separately, by when each change went idle.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::entry::Entry;
use crate::archive::View;
use crate::digest::idle_lengths;
use crate::index::ChangeNumber;
use crate::query::{Filter, Grouping, Node, Query, idle_cutoff};
use crate::search::Matches;
use crate::web::{Result, privacy};

/// Narrows `query` to the changes that it would also find if none were idle.
pub fn without_idle_matches(query: &Query) -> Query {
    if idle_lengths(query).is_empty() {
        return query.clone();
    }
    Node::All(vec![query.root.clone(), only_shorter(&query.root, SignedDuration::ZERO)]).into()
}

/// Returns entries for the latest `limit` changes that went idle no later than `until`, and the
/// `until` of the next page. Changes that went idle in the same second stay on one page.
pub fn entries(
    view: &View,
    query: &Query,
    until: Option<Timestamp>,
    limit: usize,
) -> Result<(Vec<Entry>, Option<Timestamp>)> {
    const SECOND: SignedDuration = SignedDuration::from_secs(1);
    let mut idle = Vec::new();
    for length in idle_lengths(query) {
        let as_of = until.unwrap_or_else(Timestamp::now);
        let through_this_length = Node::All(vec![
            Node::Filter(Filter::Idle { length, as_of }),
            query.root.clone(),
            only_shorter(&query.root, length + SECOND),
            Node::Not(only_shorter(&query.root, length).into()),
        ]);
        let found = view.find(&through_this_length.into(), Grouping::Changes)?;
        for number in latest_active(&found, idle_cutoff(length, as_of), limit + 1)? {
            let change = view.change(number)?;
            let went_idle = change.idle_since().and_then(|since| since.checked_add(length).ok());
            idle.extend(went_idle.map(|went_idle| (went_idle, change)));
        }
    }
    idle.sort_by_key(|&(went_idle, _)| Reverse(went_idle));
    let last = idle.get(limit - 1).map(|&(went_idle, _)| went_idle);
    let rest = idle.split_off(idle.partition_point(|&(went_idle, _)| Some(went_idle) >= last));
    let next = last.filter(|_| !rest.is_empty() || idle.len() > limit).map(|last| last - SECOND);
    let entry = |(went_idle, change)| Entry::of_idleness(view, &privacy::change(change), went_idle);
    Ok((idle.into_iter().map(entry).collect::<Result<_>>()?, next))
}

/// Copies `node`, and makes each `idle:` of `length` or more match nothing.
fn only_shorter(node: &Node, length: SignedDuration) -> Node {
    let each = |nodes: &[Node]| nodes.iter().map(|node| only_shorter(node, length)).collect();
    match node {
        Node::All(nodes) => Node::All(each(nodes)),
        Node::Any(nodes) => Node::Any(each(nodes)),
        Node::Not(inner) => Node::Not(only_shorter(inner, length).into()),
        Node::Filter(Filter::Idle { length: own, .. }) if *own >= length => {
            Node::Filter(Filter::Idle { length: *own, as_of: Timestamp::MIN })
        }
        other => other.clone(),
    }
}

/// Returns the changes of `found` with the latest activity: at least `least` if there are that
/// many, and not many more. None has activity after `end`. The index can filter by the time of the
/// last activity but not sort by it, so the cutoff is found by bisection.
fn latest_active(found: &Matches, end: Timestamp, least: usize) -> Result<Vec<ChangeNumber>> {
    let (all, mut older) = (found.change_numbers(), Vec::new());
    let (mut early, mut late) = (0, end.as_second());
    while all.len() - older.len() > 2 * least && late - early > 1 {
        let middle = early.midpoint(late);
        let as_of = Timestamp::from_second(middle).map_err(anyhow::Error::from)?;
        let before = found.and(&Filter::Idle { length: SignedDuration::ZERO, as_of })?;
        match before.change_numbers() {
            before if all.len() - before.len() >= least => (early, older) = (middle, before),
            _ => late = middle,
        }
    }
    Ok(all.into_iter().filter(|number| older.binary_search(number).is_err()).collect())
}
