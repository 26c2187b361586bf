//! Opens an archive for reading, and repairs its index first if that is needed.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::View;
use super::follower::Follower;
use super::store_pool::StorePool;
use crate::archive::recovery::errors::{self, Rebuilding};
use crate::archive::recovery::loss;
use crate::archive::recovery::omitted::Omitted;
use crate::archive::write::writer::Writer;
use crate::archive::{folder, generation};
use crate::index::catch_damage;
use crate::once::lock;
use crate::text;

/// An open archive. Each new view shows the latest commit of any writer.
pub struct Archive {
    follower: Mutex<Follower>,
    store_pool: StorePool,
}

impl Archive {
    /// Rebuilds the index first if it is unusable, and brings it up to date if it is behind the
    /// store.
    pub fn open(folder: &Path) -> Result<Self> {
        folder::require(folder)?;
        let mut follower = Follower::default();
        let mut load_index = || {
            let indexed = follower.snapshot(folder)?.progress;
            anyhow::Ok((indexed, Omitted::load(&generation::current(folder)?)?))
        };
        let (indexed, omitted) = load_index().or_else(|index_error| {
            loss::open_store(folder)?;
            Writer::lock(folder).and_then(Writer::close).with_context(|| {
                format!(
                    "the index is unusable ({}) and cannot be rebuilt here",
                    errors::describe_index_error(&index_error)
                )
            })?;
            load_index()
        })?;
        let store_pool = StorePool::new(folder);
        let is_behind = store_pool.with(|store| {
            loss::ensure_not_behind(store, indexed)?;
            Ok(indexed.forgotten != store.forgotten_count()?
                || !omitted.pending(store, indexed.cursor)?.is_empty())
        });
        let is_behind = is_behind.map_err(|error| loss::with_message_count(error, indexed))?;
        // If another writer has the lock, that writer is already bringing the index up to date.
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
        Ok(Self { follower: Mutex::new(follower), store_pool })
    }

    /// Opens the archive, making an empty one first if there is none.
    pub fn open_or_create(folder: &Path) -> Result<Self> {
        if !folder::exists(folder) {
            Writer::lock(folder)?.close()?;
        }
        Self::open(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.store_pool.folder
    }

    /// Runs `work` on the latest state. A server must read this way, because damage to the index
    /// then gives an error and starts a rebuild, instead of ending the process.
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
        self.store_pool.with(|_| Ok(()))?;
        let mut follower = lock(&self.follower);
        // The first try can fail if it meets the moment at which a rebuild replaces the index.
        let index = follower.snapshot(self.folder()).or_else(|_| follower.snapshot(self.folder()));
        let index =
            index.map_err(|_| Rebuilding).inspect_err(|_| follower.start_repair(self.folder()))?;
        Ok(View::new(index, &self.store_pool))
    }
}
