//! Verifies the store against its hashes, and the index against the store.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use rayon::prelude::*;

use super::folder;
use super::loss::{self, Loss};
use super::omitted::Omitted;
use super::{Writer, fault, generation, lock};
use crate::index::{Inverse, Reader};
use crate::mail::MessageId;
use crate::record::Item;
use crate::store::{self, Damaged};
use crate::text;

pub struct Checked {
    pub copies: usize,
    pub messages: usize,
    /// What was wrong and has been put right, and what is set aside, each as a sentence.
    pub remarks: Vec<String>,
    pub loss: Loss,
    /// Whether the store takes the lost copies back.
    pub is_mendable: bool,
}

/// The message that each copy is of, by arrival number.
type Copies = BTreeMap<u64, MessageId>;

/// Repairs whatever can be repaired without giving anything up.
pub fn check(folder: &Path) -> Result<Checked> {
    folder::require(folder)?;
    let stillness = lock::hold_still(folder)?;
    let mut store = loss::open_store(folder)?;
    let passes_integrity_check = store::passes_integrity_check(&folder.join(store::FILE))?;
    let (omitted, mut stored, mut copies) = (omitted_in(folder), Copies::new(), 0);
    let lost = store.scan(|mut sound| {
        copies += sound.len();
        // A mended copy counts, though the index leaves it out.
        sound.retain(|&(arrival, _)| !omitted.is_set_aside(arrival));
        stored.par_extend(sound.par_iter().map(|(arrival, raw)| {
            (*arrival, catch_unwind(|| Item::decode(raw).id()).unwrap_or_default())
        }));
        Ok(())
    })?;
    let loss = Loss::of(&lost, folder);
    let index_fault = check_index(folder, &stored, &loss, store.forgotten_count()?).err();
    loss::seek_again(&lost, folder);
    drop((store, stillness));

    let mut remarks = Vec::new();
    if !passes_integrity_check && loss.is_empty() {
        let rewritten =
            lock::take(folder).and_then(|lock| Writer::holding(folder, lock).rewrite_store());
        rewritten.context("the store is malformed, and cannot be rewritten here")?;
        remarks
            .push("the store was malformed, and has been rewritten with all its mail".to_owned());
    }
    if let Some(index_fault) = index_fault {
        if index_fault.is::<Damaged>() {
            return Err(index_fault);
        }
        let fault = fault::of_index(&index_fault);
        Writer::reindex(folder)
            .and_then(Writer::close)
            .with_context(|| format!("the index is faulty ({fault}) and cannot be rebuilt here"))?;
        remarks.push(format!("the index was faulty and has been rebuilt from the store: {fault}"));
    }
    for (name, cause) in omitted_in(folder).set_aside() {
        remarks.push(format!("set aside {name}: {cause}; `listlens reindex` tries it again, and `listlens forget` removes it"));
    }
    check_private_databases(folder)?;
    let (copies, messages) = (copies + loss.len(), count_messages(&stored));
    Ok(Checked { copies, messages, remarks, loss, is_mendable: passes_integrity_check })
}

fn omitted_in(folder: &Path) -> Omitted {
    generation::current(folder).and_then(|current| Omitted::load(&current)).unwrap_or_default()
}

pub(super) fn check_private_databases(folder: &Path) -> Result<()> {
    for path in folder::PRIVATE_DATABASES.map(|name| folder.join(name)) {
        let is_sound = !path.exists() || store::passes_integrity_check(&path)?;
        ensure!(is_sound, "{} is damaged; restore that file from a backup", path.display());
    }
    Ok(())
}

/// The index may keep what it read from a copy that has since been damaged.
fn check_index(folder: &Path, stored: &Copies, loss: &Loss, forgotten: u64) -> Result<()> {
    let generation = generation::current(folder)?;
    let mut reader = Reader::open(&generation)?;
    // First, because tantivy trusts what it reads.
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
    ensure!(indexed.keys().all(|arrival| stored.contains_key(arrival)), loss::OUTRUN);
    let lacking = stored.keys().filter(|arrival| !indexed.contains_key(arrival)).count();
    ensure!(lacking == 0, "it lacked {} of the stored copies", text::grouped(lacking));
    ensure!(indexed == *stored, "it held mail that the store lacks");
    ensure!(
        index.progress.messages == messages as u64
            && index.all(Inverse::Records).count() == records
            && omitted.lost().all(|(arrival, _)| loss.contains(arrival)),
        "its counts did not add up"
    );
    Ok(())
}

fn count_messages(copies: &Copies) -> usize {
    copies.values().collect::<HashSet<_>>().len()
}
