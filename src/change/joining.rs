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
    for records in groups.values_mut() {
        absorb_copied_pages(records);
        mark_replaced(records);
    }
    let mut changes: Vec<Change> =
        groups.into_iter().map(|(id, records)| summary::describe(id, records)).collect();
    follow_history(&mut changes);

    let first_neighbour = changes.len();
    changes.extend(neighbours);
    citation::cite(&mut changes, first_neighbour);
    changes.iter_mut().for_each(|change| linking::tidy(&mut change.links));
    changes
}

/// Text that was copied from an archive's page has no `Message-ID`, so it is known for its mail
/// only by its sender and its second. `records` are in order.
fn absorb_copied_pages(records: &mut Vec<Record>) {
    let is_copied = |record: &Record| {
        record.kind != Kind::Commit && record.sources.iter().all(|it| it.header_id.is_none())
    };
    for at in (0..records.len()).rev() {
        let page = &records[at];
        if !is_copied(page) || page.date.is_none() {
            continue;
        }
        let is_beside =
            |&other: &usize| (records[other].date, records[other].kind) == (page.date, page.kind);
        let beside =
            (0..at).rev().take_while(is_beside).chain((at..records.len()).take_while(is_beside));
        let mut mails = beside.filter(|&other| {
            !is_copied(&records[other]) && records[other].actor.label() == page.actor.label()
        });
        if let (Some(mail), None) = (mails.next(), mails.next()) {
            let sources = page.sources.clone();
            records[mail].sources.extend(sources);
            records[mail].sources[1..].sort_by_key(|source| source.message);
            records.remove(at);
        }
    }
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
    for (change, (branch_history, status)) in changes.iter_mut().zip(outcomes) {
        change.branch_history = branch_history;
        change.status = status.or(change.status);
        change.base = summary::base_of(change);
    }
}
