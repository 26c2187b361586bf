//! Verifies the store against its hashes and the index against the store, and repairs what it can.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use rayon::prelude::*;

use crate::archive::recovery::errors;
use crate::archive::recovery::loss::{self, Loss};
use crate::archive::recovery::omitted::Omitted;
use crate::archive::write::writer::Writer;
use crate::archive::{folder, generation, lock};
use crate::index::Reader;
use crate::mail::MessageId;
use crate::record::Item;
use crate::store::{self, Damaged};
use crate::text;

pub struct Checked {
    pub copies: usize,
    pub messages: usize,
    /// A sentence for each problem that was repaired, and for each message that is set aside.
    pub remarks: Vec<String>,
    pub loss: Loss,
    /// Whether ingesting the lost mail again would repair the store.
    pub is_mendable: bool,
}

/// The message id of each copy, by arrival number.
type Copies = BTreeMap<u64, MessageId>;

/// Repairs whatever can be repaired without giving anything up.
pub fn check(folder: &Path) -> Result<Checked> {
    folder::require(folder)?;
    let shared_lock = lock::take_shared(folder)?;
    let mut store = loss::open_store(folder)?;
    let is_well_formed = store::passes_integrity_check(&folder.join(store::FILE))?;
    let (omitted, mut stored, mut copies) = (omitted_in(folder), Copies::new(), 0);
    let lost = store.scan(|mut intact| {
        copies += intact.len();
        // Copies that are set aside are counted, but are not expected in the index.
        intact.retain(|&(arrival, _)| !omitted.is_set_aside(arrival));
        stored.par_extend(intact.par_iter().map(|(arrival, raw)| {
            (*arrival, catch_unwind(|| Item::decode(raw).id()).unwrap_or_default())
        }));
        Ok(())
    })?;
    let loss = Loss::of(&lost, folder);
    let index_error = check_index(folder, &stored, &loss, store.forgotten_count()?).err();
    loss::fetch_again_on_sync(&lost, folder);
    drop((store, shared_lock));

    let mut remarks = Vec::new();
    if !is_well_formed && loss.is_empty() {
        let rewritten =
            lock::take(folder).and_then(|lock| Writer::with_lock(folder, lock).rewrite_store());
        rewritten.context("the store is malformed, and cannot be rewritten here")?;
        remarks
            .push("the store was malformed, and has been rewritten with all its mail".to_owned());
    }
    if let Some(index_error) = index_error {
        if index_error.is::<Damaged>() {
            return Err(index_error);
        }
        let problem = errors::describe_index_error(&index_error);
        Writer::reindex(folder).and_then(Writer::close).with_context(|| {
            format!("the index is faulty ({problem}) and cannot be rebuilt here")
        })?;
        remarks
            .push(format!("the index was faulty and has been rebuilt from the store: {problem}"));
    }
    for (name, cause) in omitted_in(folder).set_aside() {
        remarks.push(format!("set aside {name}: {cause}; `listlens reindex` tries it again, and `listlens forget` removes it"));
    }
    check_private_databases(folder)?;
    let (copies, messages) = (copies + loss.len(), count_messages(&stored));
    Ok(Checked { copies, messages, remarks, loss, is_mendable: is_well_formed })
}

fn omitted_in(folder: &Path) -> Omitted {
    generation::current(folder).and_then(|current| Omitted::load(&current)).unwrap_or_default()
}

pub fn check_private_databases(folder: &Path) -> Result<()> {
    for path in folder::PRIVATE_DATABASES.map(|name| folder.join(name)) {
        let is_intact = !path.exists() || store::passes_integrity_check(&path)?;
        ensure!(is_intact, "{} is damaged; restore that file from a backup", path.display());
    }
    Ok(())
}

/// The index may keep what it read from a copy that has since been damaged.
fn check_index(folder: &Path, stored: &Copies, loss: &Loss, forgotten: u64) -> Result<()> {
    let generation = generation::current(folder)?;
    let mut reader = Reader::open(&generation)?;
    // The checksums are verified first, because tantivy trusts what it reads.
    reader.check_files()?;
    let (index, omitted) = (reader.snapshot()?, Omitted::load(&generation)?);
    ensure!(index.progress.forgotten == forgotten, "it held forgotten mail");

    let (mut indexed, mut records) = (Copies::new(), 0);
    loss::each_record(&index, |record| {
        records += 1;
        for source in &record.sources {
            indexed.extend(source.copies.iter().map(|&arrival| (arrival, source.message)));
        }
    })?;
    let messages = count_messages(&indexed);
    indexed.retain(|&arrival, _| !loss.contains(arrival));
    ensure!(indexed.keys().all(|arrival| stored.contains_key(arrival)), loss::STORE_IS_BEHIND);
    let lacking = stored.keys().filter(|arrival| !indexed.contains_key(arrival)).count();
    ensure!(lacking == 0, "it lacked {} of the stored copies", text::grouped(lacking));
    ensure!(indexed == *stored, "it held mail that the store lacks");
    ensure!(
        index.progress.messages == messages as u64
            && index.record_count() == records
            && omitted.lost().all(|(arrival, _)| loss.contains(arrival)),
        "its counts did not add up"
    );
    Ok(())
}

fn count_messages(copies: &Copies) -> usize {
    copies.values().collect::<HashSet<_>>().len()
}
