//! The one writer of an archive. It holds the lock, and makes sure that the index has all of the
//! store's mail.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::indexer::Indexer;
use crate::archive::generation::{self, NewGeneration};
use crate::archive::recovery::backlog::{Backlog, NeedsRebuild};
use crate::archive::recovery::errors;
use crate::archive::recovery::loss::{self, Loss};
use crate::archive::recovery::omitted::Omitted;
use crate::archive::{folder, lock};
use crate::change::merge::Reading;
use crate::index;
use crate::store::{self, Draft, Store};

pub struct Writer {
    folder: PathBuf,
    /// The folder of the index in use.
    pub generation: PathBuf,
    /// The last arrival number that is indexed or omitted.
    covered: u64,
    /// Opened when there is something to add.
    indexer: Option<Indexer>,
    /// This field is last, so that the lock is released after all else is dropped.
    lock: File,
}

impl Writer {
    /// Waits for any other writer, and creates the archive if there is none.
    pub fn lock(folder: &Path) -> Result<Self> {
        Self::with_lock(folder, lock::take(folder)?).prepare()
    }

    /// None if another writer is at work.
    pub fn try_lock(folder: &Path) -> Result<Option<Self>> {
        lock::try_take(folder)?.map(|lock| Self::with_lock(folder, lock).prepare()).transpose()
    }

    /// Builds a new index from the store. Readers go on using the old one until it is whole.
    pub fn reindex(folder: &Path) -> Result<Self> {
        let mut writer = Self::with_lock(folder, lock::take(folder)?);
        loss::open_store(folder)?;
        writer.rebuild()?;
        Ok(writer)
    }

    /// A writer that has not examined the archive, for callers that go on to replace the store or
    /// the index.
    pub fn with_lock(folder: &Path, lock: File) -> Self {
        Draft::remove_abandoned(folder);
        let generation = generation::current(folder).unwrap_or_default();
        Self { folder: folder.to_owned(), generation, covered: 0, indexer: None, lock }
    }

    /// Creates the archive if there is none, and rebuilds or catches up the index if it needs that.
    fn prepare(mut self) -> Result<Self> {
        if !folder::exists(&self.folder) {
            let created = Draft::start(&self.folder, &self.folder).and_then(Draft::finish);
            created.with_context(|| format!("cannot write to {}", self.folder.display()))?;
        }
        let is_empty = loss::open_store(&self.folder)?.cursor()? == 0;
        match self.verify_index() {
            Ok(()) => self.catch_up()?,
            Err(_) if is_empty => self.rebuild()?,
            Err(cause) => self.rebuild_because(&cause)?,
        }
        Ok(self)
    }

    /// Fails with the reason why the index must be rebuilt.
    pub fn verify_index(&self) -> Result<()> {
        generation::remove_others(&generation::current(&self.folder)?);
        let mut store = Store::open(&self.folder)?;
        let forgotten = index::Reader::open(&self.generation)?.snapshot()?.progress.forgotten;
        ensure!(forgotten == store.forgotten_count()?, "it holds forgotten mail");
        for (arrival, _) in Omitted::load(&self.generation)?.lost() {
            ensure!(store.read_if_intact(arrival)?.is_none(), "it lacks mail that has been mended");
        }
        Ok(())
    }

    /// Indexes the copies that were just stored, up to the arrival number `last`. If they were not
    /// parsed, or if adding them fails, they are left to the backlog, which finds the mail that is
    /// at fault.
    pub fn index(&mut self, last: u64, readings: Option<Vec<Reading>>) -> Result<()> {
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
            Err(cause) if cause.is::<NeedsRebuild>() => self.rebuild_because(&cause)?,
            Err(error) => return Err(error.context("cannot write the index")),
        }
        Ok(())
    }

    pub fn rebuild_because(&mut self, cause: &anyhow::Error) -> Result<()> {
        let why = errors::describe_index_error(cause);
        tracing::warn!("rebuilding the index from the stored mail, because {why}");
        self.rebuild()
    }

    fn rebuild(&mut self) -> Result<()> {
        let damaged = Store::open(&self.folder)?.damaged_copies()?;
        let loss = Loss::of(&damaged, &self.folder);
        let built = self.build_index(&self.folder.join(store::FILE), &loss)?;
        loss::fetch_again_on_sync(&damaged, &self.folder);
        self.switch_to(built)
    }

    /// Replaces the store and the index together. If either cannot be made, nothing has changed.
    pub fn replace_store(&mut self, draft: Draft, loss: &Loss) -> Result<()> {
        let built = self.build_index(draft.path(), loss)?;
        draft.finish()?;
        self.switch_to(built)
    }

    /// Replaces the store by a fresh file with the same mail, which cures a malformed database.
    pub fn rewrite_store(&mut self) -> Result<()> {
        let mut draft = Draft::start(&self.folder, &self.folder)?;
        draft.copy_all_except(&mut Store::open(&self.folder)?, &[])?;
        draft.finish()
    }

    /// Builds an index of the store in the file `store`. Also returns the last arrival number that
    /// it covers.
    fn build_index(&mut self, store: &Path, loss: &Loss) -> Result<(NewGeneration, u64)> {
        self.close_indexer()?;
        let build = || {
            let new = NewGeneration::start(&self.folder)?;
            index::Writer::create(&new.path, Store::open_file(store)?.forgotten_count()?)?;
            if !loss.is_empty() {
                loss.to_omitted().save(&new.path)?;
            }
            let covered = Backlog { store, generation: &new.path, lock: &self.lock }.clear()?;
            anyhow::Ok((new, covered))
        };
        build().context("cannot build the index")
    }

    fn switch_to(&mut self, (new, covered): (NewGeneration, u64)) -> Result<()> {
        (self.generation, self.covered) = (new.make_current()?, covered);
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
        // Merging segments reads files that nothing else reads, and so may have found damage.
        if has_written {
            self.verify_index().or_else(|cause| self.rebuild_because(&cause))?;
        }
        Ok(())
    }
}
