//! Reads and writes how far `sync` has come in each volume of a list.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::archive::folder;
use crate::archive::write::writer::Writer;
use crate::store::Store;
pub use crate::store::{Bookmark, Version};

/// The bookmarks of one list, by the name of the volume.
pub type Bookmarks = BTreeMap<String, Bookmark>;

pub fn load(folder: &Path, list_url: &str) -> Result<Bookmarks> {
    if !folder::exists(folder) {
        return Ok(Bookmarks::new());
    }
    Store::open(folder)?.bookmarks(list_url)
}

/// Call this only after the mail that the bookmarks cover is stored, or a crash would lose that
/// mail.
pub fn save(folder: &Path, list_url: &str, bookmarks: &Bookmarks) -> Result<()> {
    let _writer = Writer::lock(folder)?;
    Store::open_for_writing(folder)?.set_bookmarks(list_url, bookmarks)
}
