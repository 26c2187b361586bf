//! Verifies the store against its hashes, and the index against the store.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use rayon::prelude::*;

use super::{Archive, Writer, generation, writer};
use crate::mail::{Message, MessageId};
use crate::search::index::Reader;
use crate::search::{Grouping, Query};
use crate::store::Store;
use crate::text;

/// How many copies are decoded at once.
const BATCH: usize = 256;

pub struct Checked {
    pub copies: usize,
    pub messages: usize,
    /// What was wrong with the index, which has been rebuilt.
    pub repaired: Option<anyhow::Error>,
}

/// The message that each copy is of, by arrival number.
type Copies = BTreeMap<u64, MessageId>;

/// Fails if the store is damaged, and then leaves the index alone: it may be all that still works.
pub fn check(folder: &Path) -> Result<Checked> {
    Archive::require(folder)?;
    let stillness = writer::hold_still(folder)?;
    let mut store = Store::open(folder)?;
    let stored = read_store(&mut store).context(
        "the store is damaged; restore it from a backup, then sync or ingest what came later",
    )?;
    let fault = check_index(folder, &stored, store.forgotten_count()?).err();
    drop(stillness);

    if let Some(fault) = &fault {
        Writer::reindex(folder).and_then(Writer::close).with_context(|| {
            format!("the index is faulty ({fault:#}) and cannot be rebuilt here")
        })?;
    }
    Ok(Checked { copies: stored.len(), messages: count_messages(&stored), repaired: fault })
}

fn read_store(store: &mut Store) -> Result<Copies> {
    store.check_structure()?;
    let (mut copies, mut damaged) = (Copies::new(), Vec::new());
    for arrivals in store.arrivals()?.chunks(BATCH) {
        let mut batch = Vec::new();
        for &arrival in arrivals {
            match store.read(arrival) {
                Ok(Some(raw)) if raw.hash() == store.hash_of(arrival)? => {
                    batch.push((arrival, raw))
                }
                _ => damaged.push(arrival),
            }
        }
        copies
            .par_extend(batch.par_iter().map(|(arrival, raw)| (*arrival, Message::decode(raw).id)));
    }
    if let Some(first) = damaged.first() {
        let (count, all) = (damaged.len(), damaged.len() + copies.len());
        bail!(
            "{} of {} copies are not as they were stored, starting with number {first}",
            text::grouped(count),
            text::grouped(all)
        );
    }
    Ok(copies)
}

fn check_index(folder: &Path, stored: &Copies, forgotten: u64) -> Result<()> {
    let mut reader = Reader::open(&generation::current(folder)?)?;
    // First, because tantivy trusts what it reads.
    reader.check_files()?;
    let index = reader.snapshot()?;
    ensure!(index.progress.forgotten == forgotten, "it held forgotten mail");

    let (mut indexed, mut records) = (Copies::new(), 0);
    for address in index.changes()? {
        let change = index.change_at(address)?;
        records += change.records.len();
        for source in change.records.iter().flat_map(|record| &record.sources) {
            indexed.extend(source.copies.iter().map(|&arrival| (arrival, source.message)));
        }
    }
    let lacking = stored.keys().filter(|arrival| !indexed.contains_key(arrival)).count();
    ensure!(lacking == 0, "it lacked {} of the stored copies", text::grouped(lacking));
    ensure!(indexed == *stored, "it held mail that the store lacks");
    ensure!(
        index.progress.messages == count_messages(stored) as u64
            && index.find(&Query::everything(), Grouping::Records)?.count() == records,
        "its counts did not add up"
    );
    Ok(())
}

fn count_messages(copies: &Copies) -> usize {
    copies.values().collect::<HashSet<_>>().len()
}
