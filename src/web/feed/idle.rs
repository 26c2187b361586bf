//! Entries for the changes that a query finds only because they have gone idle. No mail tells of
//! that, so they are put in order by when it happened.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::entry::Entry;
use crate::archive::View;
use crate::digest::idle_lengths;
use crate::index::ChangeNumber;
use crate::query::{Filter, Grouping, Node, Query, idle_cutoff};
use crate::search::Matches;
use crate::web::{Result, privacy};

/// What `query` finds, and would if nothing were idle.
pub fn regardless(query: &Query) -> Query {
    if idle_lengths(query).is_empty() {
        return query.clone();
    }
    Node::All(vec![query.root.clone(), only_shorter(&query.root, SignedDuration::ZERO)]).into()
}

/// The latest `limit` that went idle no later than `until`, and the `until` of the next page.
/// Those of one second stay on one page.
pub fn entries(
    view: &View,
    query: &Query,
    until: Option<Timestamp>,
    limit: usize,
) -> Result<(Vec<Entry>, Option<Timestamp>)> {
    const SECOND: SignedDuration = SignedDuration::from_secs(1);
    let mut gone = Vec::new();
    for length in idle_lengths(query) {
        let as_of = until.unwrap_or_else(Timestamp::now);
        let through_this_length = Node::All(vec![
            Node::Filter(Filter::Idle { length, as_of }),
            query.root.clone(),
            only_shorter(&query.root, length + SECOND),
            Node::Not(only_shorter(&query.root, length).into()),
        ]);
        let found = view.find(&through_this_length.into(), Grouping::Changes)?;
        for number in latest_to_rest(&found, idle_cutoff(length, as_of), limit + 1)? {
            let change = view.change(number)?;
            let went = change.idle_since().and_then(|since| since.checked_add(length).ok());
            gone.extend(went.map(|went| (went, change)));
        }
    }
    gone.sort_by_key(|&(went, _)| Reverse(went));
    let last = gone.get(limit - 1).map(|&(went, _)| went);
    let rest = gone.split_off(gone.partition_point(|&(went, _)| Some(went) >= last));
    let next = last.filter(|_| !rest.is_empty() || gone.len() > limit).map(|last| last - SECOND);
    let entry = |(went, change)| Entry::of_idleness(view, &privacy::change(change), went);
    Ok((gone.into_iter().map(entry).collect::<Result<_>>()?, next))
}

/// `node`, where each `idle:` of `length` or more matches nothing.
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

/// At least `least` of `found`, if there are as many, and few more: those last acted on, which none
/// was after `end`. The index can filter by that time but not sort by it, so it is bisected.
fn latest_to_rest(found: &Matches, end: Timestamp, least: usize) -> Result<Vec<ChangeNumber>> {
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
