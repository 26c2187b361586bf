//! Groups records into changes, which do not yet know of each other.

mod assign;
pub mod locate;
mod summary;
mod thread;

use std::collections::BTreeMap;

pub use self::summary::infer_base;
use super::{Change, ChangeId};
use crate::record::{Kind, Record};

/// The changes are sorted by id.
pub fn group(mut records: Vec<Record>) -> Vec<Change> {
    records.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    let mut groups = BTreeMap::<ChangeId, Vec<Record>>::new();
    for (id, record) in assign::change_ids(&records).into_iter().zip(records) {
        groups.entry(id).or_default().push(record);
    }
    groups.values_mut().for_each(absorb_copied_pages);
    groups.into_iter().map(|(id, records)| summary::summarise(id, records)).collect()
}

/// Merges text that was copied from a list archive's web page into the record of the same mail.
/// Such text has no `Message-ID`, so it is matched by its sender and the second of its date.
fn absorb_copied_pages(records: &mut Vec<Record>) {
    let is_copied = |it: &Record| it.kind != Kind::Commit && it.header_ids().next().is_none();
    for at in (0..records.len()).rev() {
        let page = &records[at];
        if !is_copied(page) || page.date.is_none() {
            continue;
        }
        let is_tied = |&it: &usize| (records[it].date, records[it].kind) == (page.date, page.kind);
        let tied = (0..at).rev().take_while(is_tied).chain((at..records.len()).take_while(is_tied));
        let mut mails = tied.filter(|&other| {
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
