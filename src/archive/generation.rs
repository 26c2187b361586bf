//! The folders of the index. A new one is filled beside the current one, then swapped in whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::text;

const FOLDER: &str = "search";
const POINTER: &str = "CURRENT";

pub(super) fn current(archive: &Path) -> Result<PathBuf> {
    let folder = archive.join(FOLDER);
    let name = fs::read_to_string(folder.join(POINTER)).context("it is missing")?;
    Ok(folder
        .join(text::number::<u64>(name.trim()).context("its CURRENT file is damaged")?.to_string()))
}

/// An empty folder, with a name that no reader has open.
pub(super) fn start(archive: &Path) -> Result<PathBuf> {
    let name = jiff::Timestamp::now().as_microsecond().unsigned_abs();
    let folder = archive.join(FOLDER).join(name.to_string());
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

pub(super) fn make_current(generation: &Path) -> Result<()> {
    let (folder, name) =
        generation.parent().zip(generation.file_name()).context("a generation has a parent")?;
    let draft = folder.join("CURRENT.new");
    let mut file = File::create(&draft)?;
    writeln!(file, "{}", name.display())?;
    file.sync_all()?;
    fs::rename(draft, folder.join(POINTER))?;
    sync_folder(folder)?;
    remove_others(generation);
    Ok(())
}

/// Makes the names in a folder durable. Windows has no way to, and no need.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Removes old and abandoned generations. What cannot be removed now is tried again next time.
pub(super) fn remove_others(generation: &Path) {
    let entries = generation.parent().and_then(|folder| fs::read_dir(folder).ok());
    for other in entries.into_iter().flatten().flatten().map(|entry| entry.path()) {
        if other.is_dir()
            && other != generation
            && let Err(error) = fs::remove_dir_all(&other)
        {
            tracing::warn!("cannot remove the old index {}: {error}", other.display());
        }
    }
}
