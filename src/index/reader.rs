//! Follows an index from commit to commit.
//!
//! Segments are opened directly, because tantivy's own reader writes a lock file, which a
//! read-only archive does not allow.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use tantivy::Index;

use super::progress::Progress;
use super::snapshot::Snapshot;

pub struct Reader {
    folder: PathBuf,
    index: Index,
    /// The latest snapshot, and the `meta.json` that it was opened for.
    latest: Option<(Vec<u8>, Arc<Snapshot>)>,
}

impl Reader {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), index: Index::open_in_dir(folder)?, latest: None })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the latest commit says of itself. It opens no segment.
    pub fn progress(&self) -> Result<Progress> {
        Progress::of(&self.index.load_metas()?)
    }

    /// The latest commit, whichever process made it.
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>> {
        let read_meta = || std::fs::read(self.folder.join("meta.json"));
        loop {
            let meta = read_meta()?;
            if let Some((_, snapshot)) = self.latest.as_ref().filter(|(known, _)| *known == meta) {
                return Ok(Arc::clone(snapshot));
            }
            match Snapshot::open(&self.index, self.latest.as_ref().map(|(_, snapshot)| &**snapshot))
            {
                Ok(snapshot) => {
                    return Ok(Arc::clone(&self.latest.insert((meta, Arc::new(snapshot))).1));
                }
                // A writer merged segments away while they were being opened.
                Err(_) if read_meta()? != meta => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Fails if a file does not match its checksum.
    pub fn check_files(&self) -> Result<()> {
        let damaged = self.index.validate_checksum()?;
        ensure!(damaged.is_empty(), "{} of its files fail their checksums", damaged.len());
        Ok(())
    }
}
