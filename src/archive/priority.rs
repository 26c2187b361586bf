//! Makes the upkeep of an archive give way to the site that serves it, since there people are waiting.
//!
//! A site holds a shared lock on the folder of the index, which is how another process knows of it. With no
//! site, upkeep keeps its priority, so that it does not crawl beside a compiler.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::generation;

/// Says that a site serves `archive`, until the result is dropped. None where a folder cannot be locked.
pub fn claim_for_site(archive: &Path) -> Option<File> {
    File::open(archive.join(generation::FOLDER)).ok().filter(|it| it.lock_shared().is_ok())
}

pub fn is_claimed(archive: &Path) -> bool {
    let folder = File::open(archive.join(generation::FOLDER));
    folder.is_ok_and(|it| matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
}

/// Lowers the priority of this thread, and of the threads and processes that it starts, as `nice` does.
/// Only Linux has a priority for each thread.
pub fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}
