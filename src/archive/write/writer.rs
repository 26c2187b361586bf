//! The holder of the lock, whose duty is an index that has all the store's mail.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::backlog::{Backlog, Unsound};
use super::folder;
use super::generation::{self, Fresh};
use super::indexer::Indexer;
use super::lock;
use super::loss::{self, Loss};
use super::omitted::Omitted;
use crate::change::merge::Reading;
use crate::index;
use crate::store::{self, Draft, Store};

pub struct Writer {
    pub(super) folder: PathBuf,
    /// The current one.
    pub(super) generation: PathBuf,
    /// The last arrival number that is indexed or omitted.
    covered: u64,
    /// Opened when there is something to add.
    indexer: Option<Indexer>,
    /// Last, so that it is released last.
    lock: File,
}

impl Writer {
    /// Waits for any other writer, and creates the archive if there is none.
    pub fn lock(folder: &Path) -> Result<Self> {
        Self::holding(folder, lock::take(folder)?).started()
    }

    /// None if another writer is at work.
    pub(super) fn try_lock(folder: &Path) -> Result<Option<Self>> {
        lock::try_take(folder)?.map(|lock| Self::holding(folder, lock).started()).transpose()
    }

    /// Builds a new index from the store. Readers go on using the old one until it is whole.
    pub fn reindex(folder: &Path) -> Result<Self> {
        let mut writer = Self::holding(folder, lock::take(folder)?);
        loss::open_store(folder)?;
        writer.rebuild()?;
        Ok(writer)
    }

    /// One that has not looked at the archive, and must first rebuild the index.
    pub(super) fn holding(folder: &Path, lock: File) -> Self {
        Draft::remove_abandoned(folder);
        let generation = generation::current(folder).unwrap_or_default();
        Self { folder: folder.to_owned(), generation, covered: 0, indexer: None, lock }
    }

    fn started(mut self) -> Result<Self> {
        if !folder::exists(&self.folder) {
            let created = Draft::start(&self.folder, &self.folder).and_then(Draft::finish);
            created.with_context(|| format!("cannot write to {}", self.folder.display()))?;
        }
        let is_empty = loss::open_store(&self.folder)?.cursor()? == 0;
        match self.examine_index() {
            Ok(()) => self.catch_up()?,
            Err(_) if is_empty => self.rebuild()?,
            Err(fault) => self.rebuild_because(&fault)?,
        }
        Ok(self)
    }

    /// Fails with the reason why the index must be rebuilt.
    pub(super) fn examine_index(&self) -> Result<()> {
        generation::remove_others(&generation::current(&self.folder)?);
        let mut store = Store::open(&self.folder)?;
        let forgotten = index::Reader::open(&self.generation)?.snapshot()?.progress.forgotten;
        ensure!(forgotten == store.forgotten_count()?, "it holds forgotten mail");
        for (arrival, _) in Omitted::load(&self.generation)?.lost() {
            ensure!(store.read_if_intact(arrival)?.is_none(), "it lacks mail that has been mended");
        }
        Ok(())
    }

    /// Indexes the copies that were just stored, up to the arrival number `last`. If they have no
    /// readings, or if adding those fails, they are left to the backlog, which finds out why.
    pub(super) fn index(&mut self, last: u64, readings: Option<Vec<Reading>>) -> Result<()> {
        if last <= self.covered {
            return Ok(());
        }
        let added = readings.map(|readings| catch_unwind(AssertUnwindSafe(|| self.add(readings))));
        if matches!(added, Some(Ok(Ok(())))) {
            self.covered = last;
            return Ok(());
        }
        self.catch_up()
    }

    fn add(&mut self, readings: Vec<Reading>) -> Result<()> {
        let mut indexer = match self.indexer.take() {
            Some(indexer) => indexer,
            None => Indexer::open(&self.generation, Store::open(&self.folder)?)?,
        };
        indexer.add(readings)?;
        self.indexer = Some(indexer);
        Ok(())
    }

    fn catch_up(&mut self) -> Result<()> {
        self.close_indexer()?;
        let store = &self.folder.join(store::FILE);
        match (Backlog { store, generation: &self.generation, lock: &self.lock }).clear() {
            Ok(covered) => self.covered = covered,
            Err(fault) if fault.is::<Unsound>() => self.rebuild_because(&fault)?,
            Err(error) => return Err(error.context("cannot write the index")),
        }
        Ok(())
    }

    pub(super) fn rebuild_because(&mut self, fault: &anyhow::Error) -> Result<()> {
        tracing::warn!(
            "rebuilding the index from the stored mail, because {}",
            super::fault::of_index(fault)
        );
        self.rebuild()
    }

    fn rebuild(&mut self) -> Result<()> {
        let lost = Store::open(&self.folder)?.damaged_copies()?;
        let loss = Loss::of(&lost, &self.folder);
        let built = self.build_index(&self.folder.join(store::FILE), &loss)?;
        loss::seek_again(&lost, &self.folder);
        self.adopt(built)
    }

    /// Replaces the store and the index together. If either cannot be made, nothing has changed.
    pub(super) fn replace_store(&mut self, draft: Draft, loss: &Loss) -> Result<()> {
        let built = self.build_index(draft.path(), loss)?;
        draft.finish()?;
        self.adopt(built)
    }

    /// Replaces the store by one with the same mail, and nothing else, in it.
    pub(super) fn rewrite_store(&mut self) -> Result<()> {
        let mut draft = Draft::start(&self.folder, &self.folder)?;
        draft.fill(&mut Store::open(&self.folder)?, &[])?;
        draft.finish()
    }

    /// A whole index of the store in the file `store`, and the last arrival number that it covers.
    fn build_index(&mut self, store: &Path, loss: &Loss) -> Result<(Fresh, u64)> {
        self.close_indexer()?;
        let build = || {
            let fresh = Fresh::start(&self.folder)?;
            index::Writer::create(&fresh.path, Store::open_file(store)?.forgotten_count()?)?;
            if !loss.is_empty() {
                loss.to_omitted().save(&fresh.path)?;
            }
            let covered = Backlog { store, generation: &fresh.path, lock: &self.lock }.clear()?;
            anyhow::Ok((fresh, covered))
        };
        build().context("cannot build the index")
    }

    fn adopt(&mut self, (fresh, covered): (Fresh, u64)) -> Result<()> {
        (self.generation, self.covered) = (fresh.make_current()?, covered);
        Ok(())
    }

    fn close_indexer(&mut self) -> Result<()> {
        let closed = self.indexer.take().map_or(Ok(()), Indexer::close);
        closed.with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// Lets the index finish merging, and releases the lock.
    pub fn close(mut self) -> Result<()> {
        let has_written = self.indexer.is_some();
        self.close_indexer()?;
        // A merge reads much that nothing else does, and so may have found damage.
        if has_written {
            self.examine_index().or_else(|fault| self.rebuild_because(&fault))?;
        }
        Ok(())
    }
}
