//! The raw mail, in SQLite: the only data that cannot be made again.
//!
//! Neighbouring mail is compressed together, since one diff is mailed many times over. Every copy
//! has an arrival number, which is never used twice. `index/README.md` describes the format.

mod block;
mod bookmark;
mod forget;
mod schema;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

pub use self::block::Block;
use self::block::Unpacker;
pub use self::bookmark::{Bookmark, Version};
pub use self::schema::{FORMAT, copy_database, open_database};
use crate::mail::{CopyHash, RawMail};

pub const FILE: &str = "mail.sqlite";

pub struct Store {
    db: Connection,
    unpacker: Unpacker,
    /// The block that the unpacker holds.
    unpacked: Option<i64>,
}

/// Where a copy lies, and what is known of it beside its bytes.
struct Entry {
    block: i64,
    start: usize,
    length: usize,
    list: Option<String>,
    delivered: Option<Timestamp>,
}

impl Store {
    /// Creates the store or brings its format up to date.
    pub fn open_for_writing(folder: &Path) -> Result<Self> {
        schema::open_for_writing(&folder.join(FILE)).map(Self::new)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        schema::open_for_reading(&folder.join(FILE)).map(Self::new)
    }

    fn new(db: Connection) -> Self {
        Self { db, unpacker: Unpacker::default(), unpacked: None }
    }

    /// The arrival number of the latest copy, or 0.
    pub fn cursor(&self) -> Result<u64> {
        let last: i64 =
            self.db
                .query_row("SELECT coalesce(max(arrival), 0) FROM copies", [], |row| row.get(0))?;
        Ok(last as u64)
    }

    pub fn count(&self) -> Result<usize> {
        Ok(self.db.query_row("SELECT count(*) FROM copies", [], |row| row.get::<_, i64>(0))?
            as usize)
    }

    /// Which of the copies are stored already.
    pub fn holds(&self, hashes: &[CopyHash]) -> Result<Vec<bool>> {
        let snapshot = Transaction::new_unchecked(&self.db, TransactionBehavior::Deferred)?;
        let mut query = snapshot.prepare_cached("SELECT 1 FROM copies WHERE hash = ?")?;
        hashes.iter().map(|hash| Ok(query.exists([hash.0])?)).collect()
    }

    /// Stores blocks durably, and returns the arrival number of the first copy. The rest follow it.
    pub fn append(&mut self, blocks: &[Block]) -> Result<u64> {
        let transaction = self.db.transaction()?;
        let last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'copies'";
        let first = transaction.query_row(last, [], |row| row.get::<_, i64>(0))? + 1;
        let mut arrivals = first..;
        for block in blocks.iter().filter(|block| !block.members.is_empty()) {
            transaction
                .prepare_cached("INSERT INTO blocks (zstd) VALUES (?)")?
                .execute([&block.packed])?;
            let id = transaction.last_insert_rowid();
            let mut insert =
                transaction.prepare_cached("INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?, ?)")?;
            for (member, arrival) in block.members.iter().zip(&mut arrivals) {
                let (start, length) = (member.range.start as i64, member.range.len() as i64);
                let delivered = member.delivered.map(Timestamp::as_second);
                insert.execute(params![
                    arrival,
                    member.hash.0,
                    id,
                    start,
                    length,
                    member.list,
                    delivered
                ])?;
            }
        }
        transaction.commit()?;
        Ok(first as u64)
    }

    /// None if that copy was forgotten.
    pub fn read(&mut self, arrival: u64) -> Result<Option<RawMail>> {
        let Some(entry) = self.entry(arrival)? else { return Ok(None) };
        let block = self.unpack(entry.block)?;
        let bytes = block.get(entry.start..entry.start + entry.length);
        let bytes = bytes.with_context(|| {
            format!("the store is damaged: copy {arrival} lies outside its block")
        })?;
        Ok(Some(RawMail { bytes: bytes.to_vec(), list: entry.list, delivered: entry.delivered }))
    }

    /// The next copies after `cursor`, until they hold `bytes` or there are no more.
    pub fn read_after(&mut self, cursor: u64, bytes: usize) -> Result<Vec<(u64, RawMail)>> {
        let (mut copies, mut size, mut last) = (Vec::new(), 0, cursor as i64);
        while size < bytes {
            let mut next =
                self.db.prepare_cached("SELECT min(arrival) FROM copies WHERE arrival > ?")?;
            let Some(arrival) = next.query_row([last], |row| row.get::<_, Option<i64>>(0))? else {
                break;
            };
            drop(next);
            if let Some(raw) = self.read(arrival as u64)? {
                size += raw.weight();
                copies.push((arrival as u64, raw));
            }
            last = arrival;
        }
        Ok(copies)
    }

    fn entry(&self, arrival: u64) -> Result<Option<Entry>> {
        let mut query = self.db.prepare_cached(
            "SELECT block, start, length, list, delivered FROM copies WHERE arrival = ?",
        )?;
        let entry = query.query_row([arrival as i64], |row| {
            Ok(Entry {
                block: row.get(0)?,
                start: row.get::<_, u32>(1)? as usize,
                length: row.get::<_, u32>(2)? as usize,
                list: row.get(3)?,
                delivered: row
                    .get::<_, Option<i64>>(4)?
                    .and_then(|second| Timestamp::from_second(second).ok()),
            })
        });
        Ok(entry.optional()?)
    }

    fn unpack(&mut self, block: i64) -> Result<&[u8]> {
        if self.unpacked.take() != Some(block) {
            let mut query = self.db.prepare_cached("SELECT zstd FROM blocks WHERE id = ?")?;
            query
                .query_row([block], |row| Ok(self.unpacker.unpack(row.get_ref(0)?.as_blob()?)))?
                .with_context(|| format!("the store is damaged: block {block} does not unpack"))?;
        }
        self.unpacked = Some(block);
        Ok(self.unpacker.bytes())
    }

    /// The hash that a copy had when it was stored.
    pub fn hash_of(&self, arrival: u64) -> Result<CopyHash> {
        let mut query = self.db.prepare_cached("SELECT hash FROM copies WHERE arrival = ?")?;
        Ok(CopyHash(query.query_row([arrival as i64], |row| row.get(0))?))
    }

    pub fn arrivals(&self) -> Result<Vec<u64>> {
        let mut query = self.db.prepare("SELECT arrival FROM copies ORDER BY arrival")?;
        let arrivals = query.query_map([], |row| Ok(row.get::<_, i64>(0)? as u64))?;
        Ok(arrivals.collect::<Result<_, _>>()?)
    }

    /// Has SQLite check its own structures.
    pub fn check_structure(&self) -> Result<()> {
        let verdict: String =
            self.db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "{}", verdict.replace('\n', " "));
        Ok(())
    }
}
