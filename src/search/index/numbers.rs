//! From the public ids of changes to their dense numbers.

use anyhow::Result;

use super::Snapshot;
use super::document::change_id;
use crate::change::ChangeId;

impl Snapshot {
    /// The numbers of those that the index has, in no order.
    pub fn change_numbers<'a>(&self, ids: impl Iterator<Item = &'a ChangeId>) -> Result<Vec<u32>> {
        Ok(self.numbers_of(ids.map(change_id))?.into_values().collect())
    }
}
