//! Follows an index from commit to commit.
//!
//! Segments are opened directly, because tantivy's own reader writes a lock file, which a
//! read-only archive does not allow.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tantivy::Index;

use super::folder::Folder;
use super::progress::{self, Progress};
use super::snapshot::Snapshot;

/// A snapshot verifies each block once, but the disk can fail later. So it is replaced this often.
const SNAPSHOT_LIFE: Duration = Duration::from_secs(1);

pub struct Reader {
    folder: Folder,
    index: Index,
    latest: Option<Latest>,
}

struct Latest {
    snapshot: Arc<Snapshot>,
    /// The `meta.json` that it was opened for.
    commit: Vec<u8>,
    opened: Instant,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        progress::ensure_same_layout(&read_commit(path)?)?;
        let folder = Folder::open(path)?;
        Ok(Self { index: Index::open(folder.clone())?, folder, latest: None })
    }

    pub fn folder(&self) -> &Path {
        &self.folder.path
    }

    /// Reads the latest commit's payload, without opening any segment.
    pub fn progress(&self) -> Result<Progress> {
        Progress::of(&self.index.load_metas()?)
    }

    /// The latest commit, whichever process made it. Fails once damage has been found.
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>> {
        self.folder.marker.ensure_unset()?;
        loop {
            let commit = read_commit(self.folder())?;
            if let Some(latest) = &self.latest
                && latest.commit == commit
                && latest.opened.elapsed() < SNAPSHOT_LIFE
            {
                return Ok(Arc::clone(&latest.snapshot));
            }
            let previous = self.latest.as_ref().map(|latest| &*latest.snapshot);
            match Snapshot::open(&self.index, &self.folder, previous).map(Arc::new) {
                Ok(snapshot) => {
                    let opened = Instant::now();
                    self.latest = Some(Latest { snapshot: Arc::clone(&snapshot), commit, opened });
                    return Ok(snapshot);
                }
                // A writer merged segments away while they were being opened.
                Err(_) if read_commit(self.folder())? != commit => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Verifies every block of every file.
    pub fn check_files(&self) -> Result<()> {
        let damaged = self.index.validate_checksum();
        self.folder.marker.ensure_unset()?;
        ensure!(damaged?.is_empty(), "some of its files fail their checksums");
        Ok(())
    }
}

fn read_commit(folder: &Path) -> Result<Vec<u8>> {
    fs::read(folder.join("meta.json")).context("its meta.json cannot be read")
}
