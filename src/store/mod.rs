//! Keeps the raw mail and the commits from git in SQLite. This is the only data that cannot be
//! rebuilt.
//!
//! Neighbouring mail is compressed together, since one diff is mailed many times over. Each stored
//! copy has an arrival number, which counts up and is never used twice, and a hash, against which
//! every read is verified. `index/README.md` describes the tables.

mod block;
mod bookmarks;
mod checkouts;
mod damage;
mod draft;
mod forgotten;
mod migration;
mod scan;
mod schema;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, Row, Transaction};

pub use self::block::Block;
use self::block::{Entry, Unpacker};
pub use self::bookmarks::{Bookmark, Version};
pub use self::checkouts::Remembered;
use self::damage::unless_damaged;
pub use self::damage::{Damaged, FILE, is_corruption};
pub use self::draft::Draft;
pub use self::forgotten::Forgotten;
pub use self::migration::FormerIds;
pub use self::scan::{DamagedCopy, Lookup};
pub use self::schema::{copy_database, open_database, passes_integrity_check};
use crate::files;
use crate::raw::{CopyHash, RawItem};

pub struct Store {
    db: Connection,
    path: PathBuf,
    /// Identifies the file that was at `path` when the store was opened.
    stamp: Option<files::Stamp>,
    unpacker: Unpacker,
    /// The block that the unpacker holds.
    unpacked: Option<i64>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_file(&folder.join(FILE))
    }

    /// Opens the store without ever waiting for a writer. A read may then see half a commit, and
    /// may miss later commits.
    pub fn open_without_lock(folder: &Path) -> Result<Self> {
        Self::connect(&folder.join(FILE), schema::open_without_lock)
    }

    pub fn open_file(path: &Path) -> Result<Self> {
        Self::connect(path, schema::open_for_reading)
    }

    fn connect(path: &Path, open: fn(&Path) -> Result<Connection>) -> Result<Self> {
        let (stamp, unpacker) = (files::Stamp::of(path), Unpacker::default());
        Ok(Self { db: open(path)?, path: path.to_owned(), stamp, unpacker, unpacked: None })
    }

    /// Whether the file is still as it was when the store was opened.
    pub fn is_unchanged(&self) -> bool {
        files::Stamp::of(&self.path) == self.stamp
    }

    pub fn format(&self) -> Result<usize> {
        schema::format_of(&self.db, &self.path, schema::FORMAT)
    }

    /// The arrival number of the latest copy, or 0.
    pub fn cursor(&self) -> Result<u64> {
        let last = "SELECT coalesce(max(arrival), 0) FROM copies";
        let last = unless_damaged(self.db.query_row(last, [], |row| row.get::<_, i64>(0)))?;
        last.map_or_else(|| last_assigned_arrival(&self.db), |last| Ok(last as u64))
    }

    /// Stores blocks durably, and returns the arrival number of the first copy. The rest follow it.
    pub fn append(&mut self, blocks: &[Block]) -> Result<u64> {
        let transaction = self.db.transaction()?;
        let first = last_assigned_arrival(&transaction)? + 1;
        insert(&transaction, "INSERT", blocks, first..)?;
        transaction.commit()?;
        Ok(first)
    }

    /// Stores copies under arrival numbers that they had before, replacing any damaged rows.
    pub fn restore(&mut self, copies: Vec<(u64, RawItem)>) -> Result<()> {
        let (arrivals, mails): (Vec<u64>, Vec<RawItem>) = copies.into_iter().unzip();
        let groups = Block::group(mails.into_iter().map(|raw| (raw.hash(), raw)));
        let blocks: Vec<_> =
            groups.into_par_iter().map(|it| Block::pack(&it)).collect::<Result<_, _>>()?;
        let transaction = self.db.transaction()?;
        insert(&transaction, "REPLACE", &blocks, arrivals.into_iter())?;
        Ok(transaction.commit()?)
    }

    /// None if that copy was forgotten, and [`Damaged::Copy`] if it is not as it was stored.
    pub fn read(&mut self, arrival: u64) -> Result<Option<RawItem>> {
        match self.read_verified(arrival) {
            Err(error) if schema::is_hot_journal(&error) => {
                *self = Self::open_file(&self.path)?;
                self.read_verified(arrival)
            }
            read => read,
        }
    }

    fn read_verified(&mut self, arrival: u64) -> Result<Option<RawItem>> {
        let entry = unless_damaged(self.entry(arrival))?.ok_or(Damaged::Copy)?;
        let Some((block, Entry { hash, range, list, delivered })) = entry else {
            return Ok(None);
        };
        let block = unless_damaged(self.unpack(block))?.unwrap_or_default();
        let bytes = block.get(range).unwrap_or_default().to_vec();
        let raw = RawItem { bytes, list, delivered };
        ensure!(raw.hash() == hash, Damaged::Copy);
        Ok(Some(raw))
    }

    /// The id of a copy's block, and the rest of its row.
    fn entry(&self, arrival: u64) -> rusqlite::Result<Option<(i64, Entry)>> {
        let mut query = self.db.prepare_cached(
            "SELECT hash, block, start, length, list, delivered FROM copies WHERE arrival = ?",
        )?;
        let entry = query.query_row([arrival as i64], |row| {
            let (hash, start) = (CopyHash(row.get(0)?), row.get::<_, u32>(2)? as usize);
            let range = start..start + row.get::<_, u32>(3)? as usize;
            Ok((row.get(1)?, Entry { hash, range, list: row.get(4)?, delivered: time_in(row, 5)? }))
        });
        entry.optional()
    }

    fn unpack(&mut self, block: i64) -> rusqlite::Result<&[u8]> {
        if self.unpacked.take() != Some(block) {
            let mut query = self.db.prepare_cached("SELECT zstd FROM blocks WHERE id = ?")?;
            query.query_row([block], |row| {
                self.unpacker.unpack(row.get_ref(0)?.as_blob()?);
                Ok(())
            })?;
        }
        self.unpacked = Some(block);
        Ok(self.unpacker.bytes())
    }
}

/// Reads a column that holds a Unix time or NULL.
pub fn time_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.and_then(|second| Timestamp::from_second(second).ok()))
}

/// The highest arrival number that was ever given out, or 0.
fn last_assigned_arrival(db: &Connection) -> Result<u64> {
    let last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'copies'";
    Ok(db.query_row(last, [], |row| row.get::<_, i64>(0))? as u64)
}

fn insert(
    transaction: &Transaction<'_>,
    verb: &str,
    blocks: &[Block],
    mut arrivals: impl Iterator<Item = u64>,
) -> Result<()> {
    let mut insert_block = transaction.prepare_cached("INSERT INTO blocks (zstd) VALUES (?)")?;
    let mut insert_copy =
        transaction.prepare_cached(&format!("{verb} INTO copies VALUES (?, ?, ?, ?, ?, ?, ?)"))?;
    for block in blocks.iter().filter(|block| !block.members.is_empty()) {
        let id = insert_block.insert([&block.packed])?;
        for (member, arrival) in block.members.iter().zip(&mut arrivals) {
            let Entry { hash, range, list, delivered } = member;
            let (start, length) = (range.start as i64, range.len() as i64);
            let delivered = delivered.map(Timestamp::as_second);
            insert_copy.execute((arrival as i64, hash.0, id, start, length, list, delivered))?;
        }
    }
    Ok(())
}
