//! Notices damage to the index, at a cost that every command can pay.
//!
//! tantivy trusts its files, so a damaged one can give a wrong answer. Checksumming them all takes
//! too long. But a segment never changes after the commit that names it, so a file that is missing
//! or is newer than the commit is suspect.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use foldhash::HashSet;
use tantivy::Index;

/// Fails if a file is missing, or was written to since the commit and fails its checksum.
pub fn verify_touched(folder: &Path) -> Result<()> {
    let meta = folder.join("meta.json");
    loop {
        let commit = fs::read(&meta)?;
        match verify(folder, &meta) {
            // A writer merged segments away while they were being looked at.
            Err(_) if fs::read(&meta)? != commit => {}
            verdict => return verdict,
        }
    }
}

fn verify(folder: &Path, meta: &Path) -> Result<()> {
    let index = Index::open_in_dir(folder)?;
    let (files, committed) = (files_of(&index)?, meta.metadata()?.modified()?);
    let mut is_touched = false;
    for file in files {
        let Ok(modified) = folder.join(&file).metadata().and_then(|file| file.modified()) else {
            anyhow::bail!("its file {} is missing", file.display());
        };
        if modified > committed {
            let is_sound = index.directory().validate_checksum(&file).unwrap_or(false);
            ensure!(is_sound, "its file {} is damaged", file.display());
            is_touched = true;
        }
    }
    // The archive was copied, perhaps. The next command need not read it all again.
    if is_touched {
        _ = File::open(meta).and_then(|meta| meta.set_modified(SystemTime::now()));
    }
    Ok(())
}

/// The files of the latest commit: `SEGMENT.KIND`, and `SEGMENT.OPSTAMP.del` for deletions.
fn files_of(index: &Index) -> Result<Vec<PathBuf>> {
    let mut stems = HashSet::default();
    for segment in index.searchable_segment_metas()? {
        let id = segment.id().uuid_string();
        stems.extend(segment.delete_opstamp().map(|opstamp| format!("{id}.{opstamp}")));
        stems.insert(id);
    }
    let is_in_use = |file: &PathBuf| {
        file.file_stem().is_some_and(|stem| stems.contains(&*stem.to_string_lossy()))
    };
    Ok(index.directory().list_managed_files().into_iter().filter(is_in_use).collect())
}
