//! Reads the list of forgotten mail, which must never be stored again. Removing the mail itself is
//! done by leaving it out of a [`super::Draft`].

use anyhow::Result;
use foldhash::HashSet;

use super::Store;
use crate::mail::{self, MessageId};
use crate::raw::RawItem;
use crate::record::Item;

#[derive(Default)]
pub struct Forgotten {
    ids: HashSet<MessageId>,
    /// Whether some of the ids were written to a format 1 store. See `migration.rs`.
    may_have_former_ids: bool,
}

impl Forgotten {
    /// `item` is `raw`, decoded.
    pub fn contains(&self, raw: &RawItem, item: &Item<'_>) -> bool {
        item.is_among(&self.ids)
            || self.may_have_former_ids
                && mail::former_id(raw).is_some_and(|id| self.ids.contains(&id))
    }
}

impl Store {
    /// The store must have been opened for writing, so that it has the latest format.
    pub fn forgotten(&self) -> Result<Forgotten> {
        let mut query = self.db.prepare("SELECT * FROM forgotten")?;
        let (mut rows, mut forgotten) = (query.query([])?, Forgotten::default());
        while let Some(row) = rows.next()? {
            forgotten.ids.insert(MessageId(u64::from_be_bytes(row.get(0)?)));
            forgotten.may_have_former_ids |= row.get::<_, bool>(1)?;
        }
        Ok(forgotten)
    }

    /// How many ids are forgotten. An index that has seen fewer still holds forgotten words.
    pub fn forgotten_count(&self) -> Result<u64> {
        let count: i64 =
            self.db.query_row("SELECT count(*) FROM forgotten", [], |row| row.get(0))?;
        Ok(count as u64)
    }
}
