//! What the store knows of forgotten mail. A [`super::Draft`] does the forgetting.

use anyhow::Result;
use foldhash::HashSet;

use super::Store;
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

    /// Whether the file may hold traces of forgotten mail, as when listlens 0.1 was killed in `forget`.
    pub fn has_traces(&self) -> Result<bool> {
        Ok(self.db.prepare("SELECT 1 FROM forgotten WHERE NOT is_scrubbed")?.exists([])?)
    }
}
