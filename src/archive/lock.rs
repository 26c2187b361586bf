//! The file lock that lets one writer at a time into an archive. The system releases it if its
//! holder dies.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result};

pub const FILE: &str = "lock";
const WAITING: &str = "waiting for another listlens to finish writing";

fn open(folder: &Path) -> Result<File> {
    let opened = fs::create_dir_all(folder).and_then(|()| {
        File::options().create(true).read(true).append(true).open(folder.join(FILE))
    });
    opened.with_context(|| format!("cannot write to {}", folder.display()))
}

/// Waits for any other writer.
pub fn take(folder: &Path) -> Result<File> {
    let lock = open(folder)?;
    if lock.try_lock().is_err() {
        tracing::info!("{WAITING}");
        lock.lock().with_context(|| format!("cannot lock {}", folder.display()))?;
    }
    Ok(lock)
}

/// None if another writer is at work.
pub fn try_take(folder: &Path) -> Result<Option<File>> {
    let lock = open(folder)?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Makes writers wait until the result is dropped. It works in a read-only folder too.
pub fn take_shared(folder: &Path) -> Result<Option<File>> {
    let Ok(lock) = open(folder).or_else(|_| File::open(folder.join(FILE))) else {
        return Ok(None);
    };
    if lock.try_lock_shared().is_err() {
        tracing::info!("{WAITING}");
        lock.lock_shared().with_context(|| format!("cannot lock {}", folder.display()))?;
    }
    Ok(Some(lock))
}
