//! Reads and writes the list of git checkouts that `sync` follows.

use std::path::Path;

use anyhow::Result;

use crate::archive::folder;
use crate::archive::read::store_pool::StorePool;
use crate::archive::write::writer::Writer;
pub use crate::store::Remembered;
use crate::store::Store;

pub fn load(folder: &Path) -> Result<Vec<Remembered>> {
    if !folder::exists(folder) {
        return Ok(Vec::new());
    }
    StorePool::new(folder).with(|store| store.checkouts())
}

/// Adds a checkout, and drops any whose folder is gone.
pub fn remember(folder: &Path, checkout: &Remembered) -> Result<()> {
    let updated = |mut all: Vec<Remembered>| {
        let earlier = all.extract_if(.., |known| known.folder == checkout.folder).next();
        let since = earlier.map_or(checkout.since, |earlier| earlier.since.min(checkout.since));
        all.retain(|known| known.folder.exists());
        all.push(Remembered { since, ..checkout.clone() });
        all.sort_by(|a, b| a.folder.cmp(&b.folder));
        all
    };
    let known = load(folder)?;
    if updated(known.clone()) == known {
        return Ok(());
    }
    let _writer = Writer::lock(folder)?;
    let mut store = Store::open_for_writing(folder)?;
    store.set_checkouts(&updated(store.checkouts()?))
}
