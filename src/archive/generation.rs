//! Keeps each build of the index, a *generation*, in a folder of its own under `search/`.
//!
//! The file `search/CURRENT` names the generation in use. A rebuild fills a new folder while
//! readers use the old one, and then replaces `CURRENT` with one rename.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::index::{Progress, Reader};
use crate::{files, text};

pub(super) const FOLDER: &str = "search";
const POINTER: &str = "CURRENT";
/// The next `CURRENT`. It is written into the new generation at the start, so that switching needs
/// no free space.
const NEXT_POINTER: &str = "NEXT";

pub fn exists(archive: &Path) -> bool {
    archive.join(FOLDER).join(POINTER).exists()
}

pub fn current(archive: &Path) -> Result<PathBuf> {
    let folder = archive.join(FOLDER);
    let name = fs::read_to_string(folder.join(POINTER)).context("it is missing")?;
    let number: u64 = text::number(name.trim()).context("its CURRENT file is damaged")?;
    Ok(folder.join(number.to_string()))
}

pub fn progress(generation: &Path) -> Result<Progress> {
    Reader::open(generation)?.progress()
}

/// A generation that is being filled. It is removed unless it is made current, because the likely
/// cause of a failure is a full disk, which half an index would keep full.
pub struct NewGeneration {
    pub path: PathBuf,
    is_current: bool,
}

impl NewGeneration {
    /// Creates an empty folder, with a name that no reader has open.
    pub fn start(archive: &Path) -> Result<Self> {
        let name = jiff::Timestamp::now().as_microsecond().unsigned_abs();
        let new = Self { path: archive.join(FOLDER).join(name.to_string()), is_current: false };
        let pointer = new.path.join(NEXT_POINTER);
        fs::create_dir_all(&new.path)
            .and_then(|()| files::write_durably(&pointer, format!("{name}\n").as_bytes()))
            .with_context(|| format!("cannot create {}", new.path.display()))?;
        Ok(new)
    }

    pub fn make_current(mut self) -> Result<PathBuf> {
        files::sync_folder(&self.path)?;
        self.is_current = true;
        files::replace(&self.path.with_file_name(POINTER), &self.path.join(NEXT_POINTER))?;
        remove_others(&self.path);
        Ok(self.path.clone())
    }
}

impl Drop for NewGeneration {
    fn drop(&mut self) {
        if !self.is_current {
            _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// Removes old and abandoned generations. What cannot be removed now is tried again next time.
pub fn remove_others(generation: &Path) {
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
