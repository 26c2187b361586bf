//! An archive, open for reading.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::follower::Follower;
use super::omitted::Omitted;
use super::stores::Stores;
use super::{Rebuilding, View, Writer, fault, folder, generation, loss};
use crate::index::catch_damage;
use crate::once::lock;
use crate::text;

/// It follows what writers commit.
pub struct Archive {
    follower: Mutex<Follower>,
    stores: Stores,
}

impl Archive {
    /// An index that is unusable is rebuilt first, and one that is behind is brought up to date.
    pub fn open(folder: &Path) -> Result<Self> {
        folder::require(folder)?;
        let mut follower = Follower::default();
        let mut look = || {
            let indexed = follower.snapshot(folder)?.progress;
            anyhow::Ok((indexed, Omitted::load(&generation::current(folder)?)?))
        };
        let (indexed, omitted) = look().or_else(|fault| {
            loss::open_store(folder)?;
            Writer::lock(folder).and_then(Writer::close).with_context(|| {
                format!(
                    "the index is unusable ({}) and cannot be rebuilt here",
                    fault::of_index(&fault)
                )
            })?;
            look()
        })?;
        let stores = Stores::new(folder);
        let is_behind = stores.with(|store| {
            loss::ensure_has_all(store, indexed)?;
            Ok(indexed.forgotten != store.forgotten_count()?
                || !omitted.pending(store, indexed.cursor)?.is_empty())
        });
        let is_behind = is_behind.map_err(|error| loss::with_count(error, indexed))?;
        // If the lock is taken, its holder is at work on just this.
        if is_behind
            && let Err(error) =
                Writer::try_lock(folder).and_then(|writer| writer.map_or(Ok(()), Writer::close))
        {
            tracing::warn!(
                "the index lacks the latest mail, and cannot be brought up to date: {error:#}"
            );
        }
        if !omitted.0.is_empty() {
            let messages = text::counted(omitted.0.len(), "stored message");
            tracing::warn!("the index leaves out {messages}; `listlens check` says which and why");
        }
        Ok(Self { follower: Mutex::new(follower), stores })
    }

    /// Opens the archive, making an empty one first if there is none.
    pub fn open_or_create(folder: &Path) -> Result<Self> {
        if !folder::exists(folder) {
            Writer::lock(folder)?.close()?;
        }
        Self::open(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.stores.folder
    }

    /// Runs `work` on the latest state. A process that outlives its answer must read this way, since
    /// damage to the index is then an error, and starts a rebuild.
    pub fn read<T, E: From<anyhow::Error>>(
        &self,
        work: impl FnOnce(View<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let view = self.view()?;
        let result =
            catch_damage(|| work(view)).map_err(|it| anyhow::Error::from(it).into()).flatten();
        result.map_err(|error| self.view().err().map_or(error, E::from))
    }

    /// The latest state, without waiting. If the index has become unusable, this fails with
    /// [`Rebuilding`] until a thread has rebuilt it.
    pub fn view(&self) -> Result<View<'_>> {
        self.stores.with(|_| Ok(()))?;
        let mut follower = lock(&self.follower);
        // The first try may meet the moment at which one generation takes over from another.
        let index = follower.snapshot(self.folder()).or_else(|_| follower.snapshot(self.folder()));
        let index =
            index.map_err(|_| Rebuilding).inspect_err(|_| follower.start_repair(self.folder()))?;
        Ok(View::new(index, &self.stores))
    }
}
