//! Rebuilds the index from the store. With `--accept-loss`, it also rebuilds a damaged store.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::archive::recovery::loss::Loss;
use crate::archive::recovery::omitted::Omitted;
use crate::archive::write::writer::Writer;
use crate::archive::{folder, generation, lock};
use crate::store::{Damaged, Draft, Store};

pub struct Reindexed {
    pub messages: usize,
    pub loss: Loss,
    /// Where the replaced store was kept.
    pub old_store: Option<PathBuf>,
}

pub fn reindex(folder: &Path) -> Result<Reindexed> {
    folder::require(folder)?;
    let writer = Writer::reindex(folder)?;
    let loss = Loss::omitted_from(&Omitted::load(&writer.generation)?);
    finish(writer, loss, None)
}

/// Makes an intact archive of whatever can still be read, and gives up the rest.
pub fn salvage(folder: &Path) -> Result<Reindexed> {
    folder::require(folder)?;
    let mut writer = Writer::with_lock(folder, lock::take(folder)?);
    let mut draft = Draft::start(folder, folder)?;
    let lost = match Store::open(folder) {
        Err(error) if error.is::<Damaged>() => Vec::new(),
        store => draft.salvage(&mut store?)?,
    };
    let indexed = generation::progress(&writer.generation).unwrap_or_default();
    // Subscriptions have passed those numbers, and would miss mail that got one of them.
    draft.skip_arrivals(indexed.cursor)?;
    if Store::open_file(draft.path())?.forgotten_count()? < indexed.forgotten {
        tracing::warn!(
            "the list of forgotten mail is lost; if such mail comes back, forget it again"
        );
    }
    let (loss, old_store) = (Loss::of(&lost, folder), draft.keep_old_store()?);
    writer.replace_store(draft, &Loss::default())?;
    finish(writer, loss, old_store)
}

fn finish(writer: Writer, loss: Loss, old_store: Option<PathBuf>) -> Result<Reindexed> {
    let messages = generation::progress(&writer.generation)?.messages as usize;
    writer.close().map(|()| Reindexed { messages, loss, old_store })
}
