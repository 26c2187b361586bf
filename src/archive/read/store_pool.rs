//! Reads the store without waiting for a writer, through a pool of connections.
//!
//! SQLite makes readers wait while a writer commits, except in WAL mode, which does not open in a
//! read-only folder. So these connections take no lock. That is safe because every copy is verified
//! against its hash: a read that meets half a commit gives the right copy or fails. A read that
//! fails is done again with the lock.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use anyhow::{Context, Result};

use crate::once::lock;
use crate::raw::RawItem;
use crate::store::{Damaged, Store};

/// On Windows an open connection would keep `forget` from replacing the file.
const KEEPS_IDLE: bool = !cfg!(windows);

pub struct StorePool {
    pub folder: PathBuf,
    /// Connections without locks, kept for the next reader.
    idle: Mutex<Vec<Store>>,
    damage_warning: Once,
}

impl StorePool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), idle: Mutex::default(), damage_warning: Once::new() }
    }

    pub fn warn_of_damage(&self) {
        self.damage_warning.call_once(|| tracing::warn!("{}", Damaged::Copy));
    }

    /// None if that copy was forgotten.
    pub fn read(&self, arrival: u64) -> Result<Option<RawItem>> {
        let found = self.without_lock(|store| store.read(arrival)?.context("it is not there"));
        found.map(Some).or_else(|_| Store::open(&self.folder)?.read(arrival))
    }

    /// Runs `work` on the store. It must either verify what it reads, or be harmless if it sees
    /// half a commit.
    pub fn with<T>(&self, work: impl Fn(&mut Store) -> Result<T>) -> Result<T> {
        self.without_lock(&work).or_else(|_| work(&mut Store::open(&self.folder)?))
    }

    fn without_lock<T>(&self, work: impl Fn(&mut Store) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle).pop();
        let mut store = match idle.filter(Store::is_unchanged) {
            Some(store) => store,
            None => {
                // The other idle connections could keep a replaced file, with forgotten mail in it,
                // on the disk.
                lock(&self.idle).clear();
                Store::open_without_lock(&self.folder)?
            }
        };
        let result = work(&mut store)?;
        lock(&self.idle).extend(KEEPS_IDLE.then_some(store));
        Ok(result)
    }
}
