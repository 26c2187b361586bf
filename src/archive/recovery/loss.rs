//! Detects that the store has lost mail, and names that mail. The index often still knows the
//! subject and the id of a copy that can no longer be read.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};

use super::omitted::{Description, Omission, Omitted, Reason};
use crate::archive::generation;
use crate::index::{Progress, Reader, Snapshot};
use crate::record::{Record, Source};
use crate::store::{Damaged, DamagedCopy, Store};
use crate::text;

/// Damaged copies, by arrival number.
#[derive(Debug, Default)]
pub struct Loss(BTreeMap<u64, Description>);

impl Loss {
    pub(in crate::archive) fn of(lost: &[DamagedCopy], folder: &Path) -> Self {
        let unnamed = |lost: &DamagedCopy| {
            let list = lost.list().map(str::to_owned);
            (lost.arrival, Description { list, date: lost.date(), ..Description::default() })
        };
        let mut loss = Self(lost.iter().map(unnamed).collect());
        if !loss.is_empty() {
            // If the index cannot be read either, the list and the date must do.
            _ = loss.take_names_from_index(folder);
        }
        loss
    }

    pub(in crate::archive) fn omitted_from(omitted: &Omitted) -> Self {
        Self(omitted.lost().map(|(arrival, name)| (arrival, name.clone())).collect())
    }

    fn take_names_from_index(&mut self, folder: &Path) -> Result<()> {
        let generation = generation::current(folder)?;
        for (arrival, omission) in Omitted::load(&generation)?.0 {
            self.0.entry(arrival).and_modify(|name| *name = omission.name);
        }
        let mut reader = Reader::open(&generation)?;
        reader.check_files()?;
        each_record(&*reader.snapshot()?, |record| {
            for source @ Source { message, header_id, date, .. } in &record.sources {
                for arrival in &source.copies {
                    let Some(name) = self.0.get_mut(arrival) else { continue };
                    (name.id, name.header_id) = (Some(*message), header_id.clone());
                    (name.title, name.date) = (Some(record.title.clone()), date.or(name.date));
                    name.list = name.list.take().or_else(|| record.lists.first().cloned());
                }
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub(in crate::archive) fn contains(&self, arrival: u64) -> bool {
        self.0.contains_key(&arrival)
    }

    pub(in crate::archive) fn to_omitted(&self) -> Omitted {
        let omission = |(&arrival, name): (&u64, &Description)| {
            (arrival, Omission { name: name.clone(), reason: Reason::Lost })
        };
        Omitted(self.0.iter().map(omission).collect())
    }
}

/// A line for each copy.
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} damaged in the store:", text::counted(self.len(), "message"))?;
        self.0.iter().try_for_each(|(arrival, name)| write!(f, "\n  copy {arrival}: {name}"))
    }
}

pub fn each_record(index: &Snapshot, mut visit: impl FnMut(&Record)) -> Result<()> {
    for address in index.changes() {
        index.change_at(address)?.records.iter().for_each(&mut visit);
    }
    Ok(())
}

pub const STORE_IS_BEHIND: Damaged = Damaged::File("lacks mail that its index has seen");

/// Opens the store, but fails if it is behind its index, which is then the only evidence of lost
/// mail.
pub fn open_store(folder: &Path) -> Result<Store> {
    // The index is read first, since writers commit to it second.
    let indexed = generation::current(folder).and_then(|current| generation::progress(&current));
    let Ok(indexed) = indexed else { return Store::open(folder) };
    let store =
        Store::open(folder).and_then(|store| ensure_not_behind(&store, indexed).map(|()| store));
    store.map_err(|error| with_message_count(error, indexed))
}

/// Fails if the store is behind an index whose progress is `indexed`.
pub fn ensure_not_behind(store: &Store, indexed: Progress) -> Result<()> {
    // Forgetting the latest mail moves the store's cursor back, so the count of forgotten mail is
    // compared first.
    let stored = (store.forgotten_count()?, store.cursor()?);
    ensure!(stored >= (indexed.forgotten, indexed.cursor), STORE_IS_BEHIND);
    Ok(())
}

/// Adds to an error about a damaged store how much mail is at stake.
pub fn with_message_count(error: anyhow::Error, indexed: Progress) -> anyhow::Error {
    let messages = text::counted(indexed.messages as usize, "message");
    if error.is::<Damaged>() {
        error.context(format!("the index knows of {messages}"))
    } else {
        error
    }
}

/// Makes `sync` fetch the damaged copies again, which repairs them.
pub fn fetch_again_on_sync(lost: &[DamagedCopy], folder: &Path) {
    let rewind = || {
        let store = Store::open_for_writing(folder)?;
        lost.iter().try_for_each(|lost| store.rewind_bookmarks(lost))
    };
    if !lost.is_empty() && rewind().is_err() {
        tracing::warn!("the store cannot be written, so `sync` will not look for the damaged mail");
    }
}
