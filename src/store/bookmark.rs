//! How far `sync` has read each volume. It is kept with the mail, so that the two never part.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;

use super::Store;

/// The default is that of a volume that is wanted and not yet read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bookmark {
    /// Where in the plain text the last message that was stored starts.
    pub start: u64,
    /// A hash of that message's headers, to tell whether it still starts there.
    pub headers: Option<[u8; 16]>,
    /// How much of the plain text was read.
    pub length: u64,
    /// Whether it came from the `.txt` and not the `.txt.gz`.
    pub is_plain: bool,
    /// Of that file, if it was read to its end.
    pub version: Version,
}

/// The validators by which an HTTP server tells whether a file has changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Version {
    pub etag: Option<String>,
    pub modified: Option<String>,
}

impl Version {
    pub fn is_known(&self) -> bool {
        self.etag.is_some() || self.modified.is_some()
    }
}

impl Store {
    /// The bookmarks of one list, by volume.
    pub fn bookmarks(&self, list_url: &str) -> Result<BTreeMap<String, Bookmark>> {
        let mut query = self.db.prepare(
            "SELECT volume, start, headers, length, is_plain, etag, modified
             FROM bookmarks WHERE list_url = ?",
        )?;
        let rows = query.query_map([list_url], |row| {
            let bookmark = Bookmark {
                start: row.get::<_, i64>(1)? as u64,
                headers: row.get(2)?,
                length: row.get::<_, i64>(3)? as u64,
                is_plain: row.get(4)?,
                version: Version { etag: row.get(5)?, modified: row.get(6)? },
            };
            Ok((row.get(0)?, bookmark))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_bookmarks(
        &mut self,
        list_url: &str,
        bookmarks: &BTreeMap<String, Bookmark>,
    ) -> Result<()> {
        let transaction = self.db.transaction()?;
        for (volume, Bookmark { start, headers, length, is_plain, version }) in bookmarks {
            transaction
                .prepare_cached("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![
                    list_url,
                    volume,
                    *start as i64,
                    headers,
                    *length as i64,
                    is_plain,
                    version.etag,
                    version.modified
                ])?;
        }
        Ok(transaction.commit()?)
    }
}
