//! Reads and writes the list of git checkouts that `sync` follows.

use std::path::Path;

use anyhow::Result;

use super::folder;
use super::stores::Stores;
use super::writer::Writer;
pub use crate::store::Remembered;
use crate::store::Store;

pub fn load(folder: &Path) -> Result<Vec<Remembered>> {
    if folder::exists(folder) {
        Stores::new(folder).with(|store| store.checkouts())
    } else {
        Ok(Vec::new())
    }
}

/// Adds a checkout, and drops those that are gone.
pub fn remember(folder: &Path, checkout: &Remembered) -> Result<()> {
    let with_it = |mut all: Vec<Remembered>| {
        let earlier = all.extract_if(.., |known| known.folder == checkout.folder).next();
        let since = earlier.map_or(checkout.since, |earlier| earlier.since.min(checkout.since));
        all.retain(|known| known.folder.exists());
        all.push(Remembered { since, ..checkout.clone() });
        all.sort_by(|a, b| a.folder.cmp(&b.folder));
        all
    };
    let known = load(folder)?;
    if with_it(known.clone()) == known {
        return Ok(());
    }
    let _writer = Writer::lock(folder)?;
    let mut store = Store::open_for_writing(folder)?;
    store.set_checkouts(&with_it(store.checkouts()?))
}
