//! A new store, written beside the old one and then put in its place.
//!
//! Only verified mail is copied into it, so it has no damage and no trace of what was left out.
//! Readers are not disturbed, and until the last step nothing has changed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::types::Value;
use rusqlite::{params, params_from_iter};

use super::damage::sound;
use super::{Damaged, FILE, Lost, Store, last_given, migration, schema};
use crate::files;
use crate::mail::MessageId;

pub struct Draft {
    store: Store,
    file: Unfinished,
    /// The file that it is to become.
    target: PathBuf,
}

/// A file that is removed when this is dropped.
struct Unfinished(PathBuf);

impl Drop for Unfinished {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
        _ = fs::remove_file(beside(&self.0, "-journal"));
    }
}

/// The store's own file, should its name be a link to another disk.
fn target_in(folder: &Path) -> PathBuf {
    let path = folder.join(FILE);
    path.canonicalize().unwrap_or(path)
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Draft {
    /// An empty store for `folder`, as private as the one in `origin`.
    pub fn start(folder: &Path, origin: &Path) -> Result<Self> {
        Self::remove_abandoned(folder);
        let target = target_in(folder);
        let file = Unfinished(beside(&target, ".new"));
        files::create_like(&origin.join(FILE), &file.0)?;
        let store = Store::connect(&file.0, schema::open_for_writing)?;
        // A draft that fails is thrown away, not rolled back.
        store.db.pragma_update(None, "journal_mode", "MEMORY")?;
        // Rows that are copied and then deleted must leave no bytes behind.
        store.db.pragma_update(None, "secure_delete", true)?;
        Ok(Self { store, file, target })
    }

    /// Removes what a killed writer has left.
    pub fn remove_abandoned(folder: &Path) {
        drop(Unfinished(beside(&target_in(folder), ".new")));
    }

    pub fn path(&self) -> &Path {
        &self.file.0
    }

    /// Copies all of `old` but the copies `left_out`. Returns those that are lost, whose places
    /// are kept for when they come again.
    pub fn fill(&mut self, old: &mut Store, left_out: &[u64]) -> Result<Vec<Lost>> {
        ensure!(
            self.take_notes(old)?,
            Damaged::File("has damaged lists of forgotten or synced mail")
        );
        let mut lost = self.take_mail(old, left_out)?;
        lost.retain(|lost| !left_out.contains(&lost.arrival));
        let transaction = self.store.db.transaction()?;
        for lost in &lost {
            let no_hash = u128::from(lost.arrival).to_be_bytes();
            let hash = lost.entry.as_ref().map_or(no_hash, |entry| entry.hash.0);
            let delivered = lost.date().map(Timestamp::as_second);
            transaction
                .prepare_cached("INSERT OR IGNORE INTO copies VALUES (?, ?, 0, 0, 0, ?, ?)")?
                .execute(params![lost.arrival as i64, hash, lost.list(), delivered])?;
        }
        transaction.execute("DELETE FROM former_ids WHERE hash NOT IN (SELECT hash FROM copies)", [])?;
        transaction.commit()?;
        Ok(lost)
    }

    /// Copies whatever can be read of `old`, and returns the copies that are given up.
    pub fn salvage(&mut self, old: &mut Store) -> Result<Vec<Lost>> {
        if !self.take_notes(old)? {
            tracing::warn!("the lists of forgotten and synced mail are damaged, and are cut short");
        }
        let lost = self.take_mail(old, &[])?;
        lost.iter().try_for_each(|lost| self.store.rewind_bookmarks(lost))?;
        Ok(lost)
    }

    fn take_mail(&mut self, old: &mut Store, left_out: &[u64]) -> Result<Vec<Lost>> {
        self.skip_arrivals(last_given(&old.db).or_else(|_| old.cursor())?)?;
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
    fn take_notes(&mut self, old: &Store) -> Result<bool> {
        let (transaction, mut is_whole) = (self.store.db.transaction()?, true);
        for table in ["forgotten", "bookmarks", "checkouts", "former_ids"] {
            let copy = || {
                if !old.db.table_exists(None, table)? {
                    return Ok(());
                }
                let mut query = old.db.prepare(&format!("SELECT * FROM {table}"))?;
                let width = query.column_count();
                let places = vec!["?"; width].join(", ");
                let mut insert = transaction
                    .prepare(&format!("INSERT OR IGNORE INTO {table} VALUES ({places})"))?;
                let mut rows = query.query([])?;
                while let Some(row) = rows.next()? {
                    let values = (0..width).map(|column| row.get::<_, Value>(column));
                    insert.execute(params_from_iter(values.collect::<Result<Vec<_>, _>>()?))?;
                }
                Ok(())
            };
            is_whole &= sound(copy())?.is_some();
        }
        transaction.commit()?;
        Ok(is_whole)
    }

    /// Makes sure that no arrival number up to `last` is given out again.
    pub fn skip_arrivals(&self, last: u64) -> Result<()> {
        self.store.db.execute(
            "DELETE FROM sqlite_sequence WHERE name = 'copies' AND seq < ?",
            [last as i64],
        )?;
        self.store.db.execute(
            "INSERT INTO sqlite_sequence SELECT 'copies', ?
             WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'copies')",
            [last as i64],
        )?;
        Ok(())
    }

    pub fn leave_out_checkouts(&mut self) -> Result<()> {
        self.store.set_checkouts(&[])
    }

    /// Notes that a message must never be stored again.
    pub fn forget(&self, message: MessageId) -> Result<()> {
        let remember = "INSERT OR IGNORE INTO forgotten VALUES (?, FALSE)";
        self.store.db.execute(remember, [message.0.to_be_bytes()])?;
        Ok(())
    }

    /// Gives the file that is about to be replaced a second name, unless it is empty.
    pub fn keep_the_old(&self) -> Result<Option<PathBuf>> {
        if !self.target.metadata().is_ok_and(|old| old.len() > 0) {
            return Ok(None);
        }
        let kept = beside(&self.target, &format!(".damaged-{}", Timestamp::now().as_microsecond()));
        fs::hard_link(&self.target, &kept).or_else(|_| fs::copy(&self.target, &kept).map(drop))?;
        Ok(Some(kept))
    }

    /// Makes it the store. No connection may be writing to the old one.
    pub fn finish(self) -> Result<()> {
        let Self { store, file, target } = self;
        drop(store);
        files::inherit_access(&target, &file.0)?;
        // A store too damaged to open may have left one, which must not be played into this.
        _ = fs::remove_file(beside(&target, "-journal"));
        Ok(files::replace(&target, &file.0)?)
    }
}
