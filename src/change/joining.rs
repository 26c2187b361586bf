//! The steps from records to linked changes.

use std::collections::BTreeMap;

use super::finder::Finder;
use super::replay::Replay;
use super::statement::Cast;
use super::{Change, ChangeId, citation, home, judge, linking, outcome, stack, summary};
use crate::record::{Kind, Record};

/// Groups records, each with a different id, into changes, and links those.
pub fn join(records: Vec<Record>) -> Vec<Change> {
    join_among(records, Vec::new())
}

/// As [`join`], where `neighbours` cite some of the records or are cited by them. They must come
/// without their links to those, and are given back last, with the links that now hold.
pub fn join_among(mut records: Vec<Record>, neighbours: Vec<Change>) -> Vec<Change> {
    records.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    let mut groups = BTreeMap::<ChangeId, Vec<Record>>::new();
    for (home, record) in home::assign(&records).into_iter().zip(records) {
        groups.entry(home).or_default().push(record);
    }
    groups.values_mut().for_each(|records| mark_replaced(records));
    let mut changes: Vec<Change> =
        groups.into_iter().map(|(id, records)| summary::describe(id, records)).collect();
    follow_history(&mut changes);

    let first_neighbour = changes.len();
    changes.extend(neighbours);
    citation::cite(&mut changes, first_neighbour);
    changes.iter_mut().for_each(|change| linking::tidy(&mut change.links));
    changes
}

fn mark_replaced(records: &mut [Record]) {
    let mut is_pushed_later = false;
    for record in records.iter_mut().rev() {
        let is_proposal = matches!(record.kind, Kind::Pr | Kind::Update | Kind::Bot);
        record.is_replaced = is_pushed_later && is_proposal && !record.paths.is_empty();
        is_pushed_later |= record.kind == Kind::Update && record.has_diff;
    }
}

fn follow_history(changes: &mut [Change]) {
    let finder = Finder::new(changes);
    let cast = Cast::new(changes, &finder);
    let replay = Replay::of(&cast, judge::deeds);
    let links = [linking::from_deeds(&replay), stack::links(changes, &finder)];
    let outcomes: Vec<_> = (0..changes.len()).map(|at| outcome::of(&replay, at)).collect();

    links.into_iter().flatten().for_each(|(at, link)| changes[at].links.push(link));
    for (change, (presence, status)) in changes.iter_mut().zip(outcomes) {
        change.presence = presence;
        change.status = status.or(change.status);
        change.base = summary::base_of(change);
    }
}
