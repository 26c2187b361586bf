//! The lock on an archive, and what its holder must do first: bring the index up to date.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::generation;
use super::indexer::{BATCH_BYTES, Indexer};
use crate::change::merge::Reading;
use crate::search::index;
use crate::store::Store;

const LOCK: &str = "lock";

pub struct Writer {
    pub(super) store: Store,
    pub(super) indexer: Indexer,
    folder: PathBuf,
    /// Last, so that it is released last. The system releases it if the process dies.
    _lock: File,
}

impl Writer {
    /// Waits for any other writer, and creates the archive if there is none.
    pub fn lock(folder: &Path) -> Result<Self> {
        Self::start(folder, wait_for_lock(folder)?, false)
    }

    /// None if another writer is at work.
    pub(super) fn try_lock(folder: &Path) -> Result<Option<Self>> {
        let lock = lock_file(folder)?;
        match lock.try_lock() {
            Ok(()) => Self::start(folder, lock, false).map(Some),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Builds a new index from the store. Readers go on using the old one until it is whole.
    pub fn reindex(folder: &Path) -> Result<Self> {
        Self::start(folder, wait_for_lock(folder)?, true)
    }

    fn start(folder: &Path, lock: File, must_rebuild: bool) -> Result<Self> {
        let mut store = Store::open_for_writing(folder)?;
        let usable = (!must_rebuild).then(|| open_current(folder, &store));
        if let Some(Err(damage)) = &usable
            && store.cursor()? > 0
        {
            tracing::warn!("rebuilding the index from the stored mail, because {damage:#}");
        }
        let indexer = match usable.and_then(Result::ok) {
            Some(mut indexer) => {
                catch_up(&mut store, &mut indexer)?;
                indexer
            }
            None => rebuild(folder, &mut store)?,
        };
        // A `forget` may have been killed before this step. New mail need not wait for it.
        if let Err(error) = store.scrub() {
            tracing::warn!("{error:#}");
        }
        Ok(Self { store, indexer, folder: folder.to_owned(), _lock: lock })
    }

    /// Builds a new index without letting go of the lock.
    pub(super) fn rebuilt(mut self) -> Result<Self> {
        self.indexer.close()?;
        self.indexer = rebuild(&self.folder, &mut self.store)?;
        Ok(self)
    }

    /// Lets the index finish tidying itself, and releases the lock.
    pub fn close(self) -> Result<()> {
        self.indexer.close().with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}

fn lock_file(folder: &Path) -> Result<File> {
    let opened = fs::create_dir_all(folder).and_then(|()| {
        File::options().create(true).read(true).append(true).open(folder.join(LOCK))
    });
    opened.with_context(|| format!("cannot write to {}", folder.display()))
}

pub(super) fn wait_for_lock(folder: &Path) -> Result<File> {
    let lock = lock_file(folder)?;
    if lock.try_lock().is_err() {
        tracing::info!("waiting for another listlens to finish writing");
        lock.lock().with_context(|| format!("cannot lock {}", folder.display()))?;
    }
    Ok(lock)
}

/// Makes writers wait until the result is dropped. It works in a read-only folder too.
pub(super) fn hold_still(folder: &Path) -> Result<Option<File>> {
    let Ok(lock) = lock_file(folder).or_else(|_| File::open(folder.join(LOCK))) else {
        return Ok(None);
    };
    if lock.try_lock_shared().is_err() {
        tracing::info!("waiting for another listlens to finish writing");
        lock.lock_shared().with_context(|| format!("cannot lock {}", folder.display()))?;
    }
    Ok(Some(lock))
}

fn open_current(folder: &Path, store: &Store) -> Result<Indexer> {
    let current = generation::current(folder)?;
    generation::remove_others(&current);
    let indexer = Indexer::open(&current, Store::open(folder)?)?;
    ensure!(indexer.progress().forgotten == store.forgotten_count()?, "it holds forgotten mail");
    ensure!(indexer.progress().cursor <= store.cursor()?, "it has mail that the store lacks");
    Ok(indexer)
}

fn rebuild(folder: &Path, store: &mut Store) -> Result<Indexer> {
    let fresh = generation::start(folder)?;
    let mut fill = || {
        index::Writer::create(&fresh, store.forgotten_count()?)?;
        let mut indexer = Indexer::open(&fresh, Store::open(folder)?)?;
        catch_up(store, &mut indexer).map(|()| indexer)
    };
    // The likely cause is a full disk, which half an index would keep full.
    let indexer =
        fill().inspect_err(|_| _ = fs::remove_dir_all(&fresh)).context("cannot build the index")?;
    generation::make_current(&fresh)?;
    Ok(indexer)
}

fn catch_up(store: &mut Store, indexer: &mut Indexer) -> Result<()> {
    loop {
        let copies = store.read_after(indexer.progress().cursor, BATCH_BYTES)?;
        if copies.is_empty() {
            return Ok(());
        }
        indexer.add(
            copies.into_par_iter().map(|(arrival, raw)| Reading::of(&raw, arrival)).collect(),
        )?;
    }
}
