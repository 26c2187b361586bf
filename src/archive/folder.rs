//! Tells whether a folder holds an archive, and names the archive's private files.

use std::path::Path;

use anyhow::{Result, ensure};

use super::generation;
use crate::store;

pub const MARKS: &str = "marks.sqlite";
/// The databases of what people have asked for or marked, which are left out of a shared copy.
pub const PRIVATE_DATABASES: [&str; 2] = ["subscribers.sqlite", MARKS];

pub fn exists(folder: &Path) -> bool {
    folder.join(store::FILE).exists() || generation::exists(folder)
}

/// Fails, with advice, if there is no archive in `folder`.
pub fn require(folder: &Path) -> Result<()> {
    ensure!(
        exists(folder),
        "there is no archive in {}; fill one with `listlens sync` or `listlens ingest PATH`, or try `listlens demo`",
        folder.display()
    );
    Ok(())
}
