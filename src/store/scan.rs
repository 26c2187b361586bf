//! Tells sound mail from damaged, so that damage costs only the copies that it hit.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::damage::{Damaged, sound};
use super::{Entry, Store, last_given};
use crate::limits::MIB;
use crate::raw::{CopyHash, RawItem};

/// How much mail a scan hands on at a time.
const SCAN_BYTES: usize = 8 * MIB;

/// A copy that is not as it was stored.
pub struct Lost {
    pub arrival: u64,
    /// None if that too is damaged.
    pub(super) entry: Option<Entry>,
}

impl Lost {
    pub fn list(&self) -> Option<&str> {
        self.entry.as_ref()?.list.as_deref()
    }

    pub fn date(&self) -> Option<Timestamp> {
        self.entry.as_ref()?.delivered
    }
}

/// What the store has of a copy, and under which arrival number.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    No,
    Sound(u64),
    Damaged(u64),
}

impl Store {
    /// What it has of each of the copies. Those that it knows are read, to be sure of them.
    pub fn holds(&mut self, hashes: &[CopyHash]) -> Result<Vec<Held>> {
        // One transaction spares each look-up a round of locking.
        self.db.execute_batch("BEGIN DEFERRED")?;
        let held = self.look_up(hashes);
        let ended = self.db.execute_batch("ROLLBACK");
        held.and_then(|held| Ok(ended.map(|()| held)?))
    }

    fn look_up(&mut self, hashes: &[CopyHash]) -> Result<Vec<Held>> {
        let mut known = Vec::new();
        for (at, hash) in hashes.iter().enumerate() {
            let mut query = self.db.prepare_cached("SELECT arrival FROM copies WHERE hash = ?")?;
            let arrival = query.query_row([hash.0], |row| row.get::<_, i64>(0)).optional()?;
            known.extend(arrival.map(|arrival| (arrival as u64, at)));
        }
        // In this order, each block is unpacked once.
        known.sort_unstable();
        let mut held = vec![Held::No; hashes.len()];
        for (arrival, at) in known {
            let is_sound = self.read_if_sound(arrival)?.is_some();
            held[at] = if is_sound { Held::Sound(arrival) } else { Held::Damaged(arrival) };
        }
        Ok(held)
    }

    /// None if the copy is damaged or gone.
    pub fn read_if_sound(&mut self, arrival: u64) -> Result<Option<RawItem>> {
        match self.read(arrival) {
            Err(error) if error.downcast_ref() == Some(&Damaged::Copy) => Ok(None),
            read => read,
        }
    }

    /// Gives all the sound copies to `visit`, in order and some at a time, and returns the others.
    pub fn scan(
        &mut self,
        mut visit: impl FnMut(Vec<(u64, RawItem)>) -> Result<()>,
    ) -> Result<Vec<Lost>> {
        let mut arrivals = self.arrivals_after(0)?;
        // A row that the table has lost in silence is still in the index of hashes.
        self.list_arrivals("copies INDEXED BY sqlite_autoindex_copies_1", 0, &mut arrivals)?;
        let (mut lost, mut copies, mut weight) = (Vec::new(), Vec::new(), 0);
        for arrival in arrivals {
            let Some(raw) = self.read_if_sound(arrival)? else {
                lost.push(Lost { arrival, entry: sound(self.entry(arrival))?.flatten() });
                continue;
            };
            weight += raw.weight();
            copies.push((arrival, raw));
            if weight >= SCAN_BYTES {
                visit(std::mem::take(&mut copies))?;
                weight = 0;
            }
        }
        visit(copies)?;
        Ok(lost)
    }

    /// The copies that are not as they were stored.
    pub fn lost(&mut self) -> Result<Vec<Lost>> {
        self.scan(|_| Ok(()))
    }

    /// The arrival numbers of the copies after `cursor`, sound or not, in order.
    pub fn arrivals_after(&self, cursor: u64) -> Result<Vec<u64>> {
        let mut arrivals = Vec::new();
        if !self.list_arrivals("copies NOT INDEXED", cursor, &mut arrivals)? {
            // The rows beyond a damaged page can still be looked up one by one.
            for arrival in arrivals.last().unwrap_or(&cursor) + 1..=last_given(&self.db)? {
                let is_forgotten = matches!(sound(self.entry(arrival))?, Some(None));
                arrivals.extend((!is_forgotten).then_some(arrival));
            }
        }
        Ok(arrivals)
    }

    /// Adds to a sorted set as many numbers as `source` gives, and returns whether that was all.
    fn list_arrivals(&self, source: &str, after: u64, arrivals: &mut Vec<u64>) -> Result<bool> {
        let mut list = || {
            let mut query =
                self.db.prepare(&format!("SELECT arrival FROM {source} WHERE arrival > ?"))?;
            let mut rows = query.query_map([after as i64], |row| row.get::<_, i64>(0))?;
            rows.try_for_each(|arrival| arrival.map(|arrival| arrivals.push(arrival as u64)))
        };
        let is_whole = sound(list())?.is_some();
        arrivals.sort_unstable();
        arrivals.dedup();
        Ok(is_whole)
    }
}
