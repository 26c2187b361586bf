//! Writes a new store beside the old one, and then renames it into place.
//!
//! `forget`, `backup` and repairs all work this way. Only verified mail is copied, so the new file
//! has no damage, and no trace of mail that was left out. Readers are not disturbed, and nothing
//! changes until the rename.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::types::Value;
use rusqlite::{params, params_from_iter};

use super::damage::unless_damaged;
use super::{Damaged, DamagedCopy, FILE, Store, last_assigned_arrival, migration, schema};
use crate::files;
use crate::mail::MessageId;

pub struct Draft {
    store: Store,
    file: TemporaryFile,
    /// The path that the draft gets when it is finished.
    target: PathBuf,
}

/// A file that is removed when this is dropped.
struct TemporaryFile(PathBuf);

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
        _ = fs::remove_file(with_suffix(&self.0, "-journal"));
    }
}

/// The store's real path, since its name may be a symbolic link to another disk.
fn real_path(folder: &Path) -> PathBuf {
    let path = folder.join(FILE);
    path.canonicalize().unwrap_or(path)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Draft {
    /// Starts an empty store for `folder`, with the permissions of the store in the folder
    /// `origin`.
    pub fn start(folder: &Path, origin: &Path) -> Result<Self> {
        Self::remove_abandoned(folder);
        let target = real_path(folder);
        let file = TemporaryFile(with_suffix(&target, ".new"));
        files::create_like(&origin.join(FILE), &file.0)?;
        let store = Store::connect(&file.0, schema::open_for_writing)?;
        // A draft that fails is thrown away, not rolled back.
        store.db.pragma_update(None, "journal_mode", "MEMORY")?;
        // Rows that are copied and then deleted must leave no bytes behind.
        store.db.pragma_update(None, "secure_delete", true)?;
        Ok(Self { store, file, target })
    }

    /// Removes the draft that a killed writer has left.
    pub fn remove_abandoned(folder: &Path) {
        drop(TemporaryFile(with_suffix(&real_path(folder), ".new")));
    }

    pub fn path(&self) -> &Path {
        &self.file.0
    }

    /// Copies all of `old` except the copies `left_out`, and returns the damaged copies. Each of
    /// those keeps an empty row, so that ingesting the same mail repairs it under the same arrival
    /// number.
    pub fn copy_all_except(
        &mut self,
        old: &mut Store,
        left_out: &[u64],
    ) -> Result<Vec<DamagedCopy>> {
        let is_complete = self.copy_small_tables(old)?;
        ensure!(is_complete, Damaged::File("has damaged lists of forgotten or synced mail"));
        let mut damaged = self.copy_mail(old, left_out)?;
        damaged.retain(|damaged| !left_out.contains(&damaged.arrival));
        let transaction = self.store.db.transaction()?;
        for damaged in &damaged {
            let placeholder_hash = u128::from(damaged.arrival).to_be_bytes();
            let hash = damaged.entry.as_ref().map_or(placeholder_hash, |entry| entry.hash.0);
            let delivered = damaged.date().map(Timestamp::as_second);
            transaction
                .prepare_cached("INSERT OR IGNORE INTO copies VALUES (?, ?, 0, 0, 0, ?, ?)")?
                .execute(params![damaged.arrival as i64, hash, damaged.list(), delivered])?;
        }
        transaction
            .execute("DELETE FROM former_ids WHERE hash NOT IN (SELECT hash FROM copies)", [])?;
        transaction.commit()?;
        Ok(damaged)
    }

    /// Copies whatever can be read of `old`, and returns the damaged copies, which are given up.
    pub fn salvage(&mut self, old: &mut Store) -> Result<Vec<DamagedCopy>> {
        if !self.copy_small_tables(old)? {
            tracing::warn!("the lists of forgotten and synced mail are damaged, and are cut short");
        }
        let damaged = self.copy_mail(old, &[])?;
        damaged.iter().try_for_each(|damaged| self.store.rewind_bookmarks(damaged))?;
        Ok(damaged)
    }

    fn copy_mail(&mut self, old: &mut Store, left_out: &[u64]) -> Result<Vec<DamagedCopy>> {
        self.skip_arrivals(last_assigned_arrival(&old.db).or_else(|_| old.cursor())?)?;
        if old.format()? == 1 {
            let rows = migration::find_former_ids(old)?;
            let transaction = self.store.db.transaction()?;
            migration::save_former_ids(&transaction, &rows)?;
            transaction.commit()?;
        }
        old.scan(|mut copies| {
            copies.retain(|(arrival, _)| !left_out.contains(arrival));
            self.store.restore(copies)
        })
    }

    /// Copies the tables that hold no mail, and returns whether they could be read to their ends.
    fn copy_small_tables(&mut self, old: &Store) -> Result<bool> {
        let (transaction, mut is_complete) = (self.store.db.transaction()?, true);
        for table in ["forgotten", "bookmarks", "checkouts", "former_ids"] {
            let copy = || {
                if !old.db.table_exists(None, table)? {
                    return Ok(());
                }
                let mut query = old.db.prepare(&format!("SELECT * FROM {table}"))?;
                let width = query.column_count();
                let placeholders = vec!["?"; width].join(", ");
                let mut insert = transaction
                    .prepare(&format!("INSERT OR IGNORE INTO {table} VALUES ({placeholders})"))?;
                let mut rows = query.query([])?;
                while let Some(row) = rows.next()? {
                    let values = (0..width).map(|column| row.get::<_, Value>(column));
                    insert.execute(params_from_iter(values.collect::<Result<Vec<_>, _>>()?))?;
                }
                Ok(())
            };
            is_complete &= unless_damaged(copy())?.is_some();
        }
        transaction.commit()?;
        Ok(is_complete)
    }

    /// Makes sure that no arrival number up to `last` is given out again.
    pub fn skip_arrivals(&self, last: u64) -> Result<()> {
        let remove = "DELETE FROM sqlite_sequence WHERE name = 'copies' AND seq < ?";
        let insert = "INSERT INTO sqlite_sequence SELECT 'copies', ?
            WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'copies')";
        self.store.db.execute(remove, [last as i64])?;
        self.store.db.execute(insert, [last as i64])?;
        Ok(())
    }

    pub fn leave_out_checkouts(&mut self) -> Result<()> {
        self.store.set_checkouts(&[])
    }

    /// Records that a message must never be stored again.
    pub fn forget(&self, message: MessageId) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO forgotten VALUES (?, FALSE)";
        self.store.db.execute(insert, [message.0.to_be_bytes()])?;
        Ok(())
    }

    /// Keeps the store that is about to be replaced under another name, unless it is empty.
    pub fn keep_old_store(&self) -> Result<Option<PathBuf>> {
        if !self.target.metadata().is_ok_and(|old| old.len() > 0) {
            return Ok(None);
        }
        let kept =
            with_suffix(&self.target, &format!(".damaged-{}", Timestamp::now().as_microsecond()));
        fs::hard_link(&self.target, &kept).or_else(|_| fs::copy(&self.target, &kept).map(drop))?;
        Ok(Some(kept))
    }

    /// Renames the draft into place. No connection may be writing to the old store.
    pub fn finish(self) -> Result<()> {
        let Self { store, file, target } = self;
        drop(store);
        files::inherit_access(&target, &file.0)?;
        // A store that was too damaged to open may have left a journal, which SQLite would apply to
        // the new file.
        _ = fs::remove_file(with_suffix(&target, "-journal"));
        Ok(files::replace(&target, &file.0)?)
    }
}
