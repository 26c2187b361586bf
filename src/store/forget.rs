//! Removes mail from the store for good.

use anyhow::{Context, Result};
use foldhash::HashSet;
use rusqlite::params;

use super::{Store, block};
use crate::mail::MessageId;

impl Store {
    /// The ids of the messages that must never be stored again.
    pub fn forgotten(&self) -> Result<HashSet<MessageId>> {
        let mut query = self.db.prepare_cached("SELECT message FROM forgotten")?;
        let ids = query.query_map([], |row| Ok(MessageId(u64::from_be_bytes(row.get(0)?))))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// How many messages were forgotten. An index that has seen fewer still holds their words.
    pub fn forgotten_count(&self) -> Result<u64> {
        let count: i64 =
            self.db.query_row("SELECT count(*) FROM forgotten", [], |row| row.get(0))?;
        Ok(count as u64)
    }

    /// Removes the copies of a message, and keeps only its id. [`Self::scrub`] must follow.
    pub fn forget(&mut self, message: MessageId, arrivals: &[u64]) -> Result<()> {
        self.unpacked = None;
        self.db.pragma_update(None, "secure_delete", true)?;
        let transaction = self.db.unchecked_transaction()?;
        let remember = "INSERT OR IGNORE INTO forgotten (message) VALUES (?)";
        transaction.execute(remember, [message.0.to_be_bytes()])?;
        for &arrival in arrivals {
            let Some(entry) = self.entry(arrival)? else { continue };
            let select = "SELECT zstd FROM blocks WHERE id = ?";
            let packed: Vec<u8> = transaction.query_row(select, [entry.block], |row| row.get(0))?;
            // Blanking keeps its neighbours where readers expect them.
            let blanked = block::blank(&packed, entry.start..entry.start + entry.length)?;
            let update = "UPDATE blocks SET zstd = ? WHERE id = ?";
            transaction.execute(update, params![blanked, entry.block])?;
            transaction.execute("DELETE FROM copies WHERE arrival = ?", [arrival as i64])?;
        }
        Ok(transaction.commit()?)
    }

    /// Rewrites the file, if mail was forgotten since that was last done: pages that SQLite once
    /// reorganised may hold old bytes in their unused space.
    pub fn scrub(&self) -> Result<()> {
        if self.db.prepare("SELECT 1 FROM forgotten WHERE NOT is_scrubbed")?.exists([])? {
            self.db
                .execute_batch("VACUUM; UPDATE forgotten SET is_scrubbed = TRUE")
                .context("cannot clear the traces of forgotten mail from the store")?;
        }
        Ok(())
    }
}
