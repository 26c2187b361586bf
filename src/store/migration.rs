//! Upgrades a store of format 1, which is what the first releases wrote.
//!
//! Beside adding tables, the upgrade settles two things that those releases left:
//!
//! - The first release gave some mail another id than it has today, and saved links hold that id.
//!   The upgrade reads all stored mail once, and keeps such ids in the table `former_ids`.
//!   Forgotten mail has no text to read, so its ids are only marked `may_be_former_id`. Only a
//!   store that has such a mark computes the former id of new mail, in order to refuse it.
//! - A `forget` that was killed could leave bytes of the mail in the file's unused space.
//!
//! Only a write upgrades a store, so that an old one opens where it is read-only or damaged.

use std::panic::catch_unwind;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;
use rusqlite::Connection;

use super::{FILE, Store, schema};
use crate::mail::{self, MessageId};
use crate::raw::{CopyHash, RawItem};
use crate::record::Item;

/// The rows of `former_ids`. A copy that was damaged at the upgrade has no id, since it could not
/// be read. Its former id is computed whenever it is indexed after it has been repaired.
type Rows = HashMap<CopyHash, Option<MessageId>>;

/// The former ids of a store's mail, for the index to keep old links working.
pub enum FormerIds {
    Stored(Rows),
    /// The store still has format 1, so any of its mail may have a former id.
    NotYetStored,
}

impl FormerIds {
    /// Decodes a stored copy, and gives it its former id.
    pub fn decode<'a>(&self, raw: &'a RawItem, hash: CopyHash) -> Item<'a> {
        let mut item = Item::decode(raw);
        if let Item::Mail(message) = &mut item {
            let compute = || mail::former_id(raw);
            message.former_id = match self {
                Self::Stored(rows) => rows.get(&hash).and_then(|id| id.or_else(compute)),
                Self::NotYetStored => compute(),
            };
        }
        item
    }
}

impl Store {
    /// Opens a store that exists, and upgrades it if it is old. A [`super::Draft`] makes a new one.
    pub fn open_for_writing(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let store = Self::open_file(&path)?;
        if store.format()? == 1 {
            upgrade(store).with_context(|| format!("cannot upgrade {}", path.display()))?;
        }
        Self::connect(&path, schema::open_for_writing)
    }

    pub fn former_ids(&self) -> Result<FormerIds> {
        if !self.db.table_exists(None, "former_ids")? {
            return Ok(FormerIds::NotYetStored);
        }
        let mut query = self.db.prepare("SELECT hash, message FROM former_ids")?;
        let rows = query.query_map([], |row| {
            let id = row.get::<_, Option<[u8; 8]>>(1)?.map(u64::from_be_bytes);
            Ok((CopyHash(row.get(0)?), id.map(MessageId)))
        })?;
        Ok(FormerIds::Stored(rows.collect::<Result<_, _>>()?))
    }
}

fn upgrade(mut old: Store) -> Result<()> {
    let rows = find_former_ids(&mut old)?;
    let mut db = schema::open_database(&old.path, &schema::STEPS[..1])?;
    drop(old);
    if db.prepare("SELECT 1 FROM forgotten WHERE NOT is_scrubbed")?.exists([])? {
        db.execute_batch("VACUUM").context("cannot clear the traces of forgotten mail")?;
    }
    let transaction = db.transaction()?;
    transaction.execute_batch(schema::STEPS[1])?;
    save_former_ids(&transaction, &rows)?;
    transaction.pragma_update(None, "user_version", 2)?;
    Ok(transaction.commit()?)
}

/// Reads all the mail of a format 1 store.
pub(super) fn find_former_ids(old: &mut Store) -> Result<Rows> {
    let mut rows = Rows::default();
    let damaged = old.scan(|copies| {
        rows.par_extend(copies.par_iter().filter_map(|(_, raw)| {
            // Mail that makes the parser panic was never indexed, so it has no links.
            let id = catch_unwind(|| mail::former_id(raw)).ok()??;
            Some((raw.hash(), Some(id)))
        }));
        Ok(())
    })?;
    rows.extend(damaged.into_iter().filter_map(|copy| Some((copy.entry?.hash, None))));
    Ok(rows)
}

/// Fills the tables of format 2 in a store whose contents came from format 1.
pub(super) fn save_former_ids(db: &Connection, rows: &Rows) -> Result<()> {
    let mut insert = db.prepare("INSERT INTO former_ids VALUES (?, ?)")?;
    for (hash, id) in rows {
        insert.execute((hash.0, id.map(|id| id.0.to_be_bytes())))?;
    }
    db.execute("UPDATE forgotten SET may_be_former_id = TRUE", [])?;
    Ok(())
}
