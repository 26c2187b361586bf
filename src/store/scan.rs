//! Reads many copies and tells the intact ones from the damaged, so that damage costs only the
//! copies that it hit.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::damage::{Damaged, unless_damaged};
use super::{Entry, Store, last_assigned_arrival};
use crate::limits::MIB;
use crate::raw::{CopyHash, RawItem};

/// How much mail a scan hands on at a time.
const SCAN_BYTES: usize = 8 * MIB;

/// A copy that cannot be read, or that no longer has its hash.
pub struct DamagedCopy {
    pub arrival: u64,
    /// None if the copy's row is damaged too.
    pub(super) entry: Option<Entry>,
}

impl DamagedCopy {
    pub fn list(&self) -> Option<&str> {
        self.entry.as_ref()?.list.as_deref()
    }

    pub fn date(&self) -> Option<Timestamp> {
        self.entry.as_ref()?.delivered
    }
}

/// Whether the store has a copy, and under which arrival number.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Absent,
    Intact(u64),
    Damaged(u64),
}

impl Store {
    /// Looks up copies by their hashes. Each copy that is found is also read, to verify it.
    pub fn look_up_all(&mut self, hashes: &[CopyHash]) -> Result<Vec<Lookup>> {
        // One transaction spares each look-up a round of locking.
        self.db.execute_batch("BEGIN DEFERRED")?;
        let found = self.look_up(hashes);
        let ended = self.db.execute_batch("ROLLBACK");
        found.and_then(|found| Ok(ended.map(|()| found)?))
    }

    fn look_up(&mut self, hashes: &[CopyHash]) -> Result<Vec<Lookup>> {
        let mut known = Vec::new();
        for (at, hash) in hashes.iter().enumerate() {
            let mut query = self.db.prepare_cached("SELECT arrival FROM copies WHERE hash = ?")?;
            let arrival = query.query_row([hash.0], |row| row.get::<_, i64>(0)).optional()?;
            known.extend(arrival.map(|arrival| (arrival as u64, at)));
        }
        // In this order, each block is unpacked once.
        known.sort_unstable();
        let mut found = vec![Lookup::Absent; hashes.len()];
        for (arrival, at) in known {
            let is_intact = self.read_if_intact(arrival)?.is_some();
            found[at] = if is_intact { Lookup::Intact(arrival) } else { Lookup::Damaged(arrival) };
        }
        Ok(found)
    }

    /// None if the copy is damaged or gone.
    pub fn read_if_intact(&mut self, arrival: u64) -> Result<Option<RawItem>> {
        match self.read(arrival) {
            Err(error) if error.downcast_ref() == Some(&Damaged::Copy) => Ok(None),
            read => read,
        }
    }

    /// Gives all the intact copies to `visit`, in order and in batches, and returns the damaged
    /// ones.
    pub fn scan(
        &mut self,
        mut visit: impl FnMut(Vec<(u64, RawItem)>) -> Result<()>,
    ) -> Result<Vec<DamagedCopy>> {
        let mut arrivals = self.arrivals_after(0)?;
        // Damage can drop a row from the table without any error, but SQLite's index of hashes
        // still has it.
        self.list_arrivals("copies INDEXED BY sqlite_autoindex_copies_1", 0, &mut arrivals)?;
        let (mut damaged, mut copies, mut weight) = (Vec::new(), Vec::new(), 0);
        for arrival in arrivals {
            let Some(raw) = self.read_if_intact(arrival)? else {
                let row = unless_damaged(self.entry(arrival))?.flatten();
                damaged.push(DamagedCopy { arrival, entry: row.map(|(_, entry)| entry) });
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
        Ok(damaged)
    }

    pub fn damaged_copies(&mut self) -> Result<Vec<DamagedCopy>> {
        self.scan(|_| Ok(()))
    }

    /// The arrival numbers of the copies after `cursor`, intact or not, in order.
    pub fn arrivals_after(&self, cursor: u64) -> Result<Vec<u64>> {
        let mut arrivals = Vec::new();
        if self.list_arrivals("copies NOT INDEXED", cursor, &mut arrivals)? {
            return Ok(arrivals);
        }
        // The rows beyond a damaged page can still be looked up one by one.
        for arrival in arrivals.last().unwrap_or(&cursor) + 1..=last_assigned_arrival(&self.db)? {
            let is_forgotten = matches!(unless_damaged(self.entry(arrival))?, Some(None));
            arrivals.extend((!is_forgotten).then_some(arrival));
        }
        Ok(arrivals)
    }

    /// Adds the numbers in the table `source` to the sorted `arrivals`. Returns false if damage cut
    /// the listing short.
    fn list_arrivals(&self, source: &str, after: u64, arrivals: &mut Vec<u64>) -> Result<bool> {
        let mut list = || {
            let mut query =
                self.db.prepare(&format!("SELECT arrival FROM {source} WHERE arrival > ?"))?;
            let mut rows = query.query_map([after as i64], |row| row.get::<_, i64>(0))?;
            rows.try_for_each(|arrival| arrival.map(|arrival| arrivals.push(arrival as u64)))
        };
        let is_complete = unless_damaged(list())?.is_some();
        arrivals.sort_unstable();
        arrivals.dedup();
        Ok(is_complete)
    }
}
