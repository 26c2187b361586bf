//! Records how far `sync` has read each pipermail volume. The bookmarks are in the same file as the
//! mail, so that a backup never has the one without the other.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::ToSpan;
use rusqlite::params;

use super::{DamagedCopy, Entry, Store};

/// The default bookmark stands for a volume that is wanted but not yet read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bookmark {
    /// Where in the plain text the last message that was stored starts.
    pub start: u64,
    /// A hash of that message's headers, to tell whether it still starts there.
    pub headers: Option<[u8; 16]>,
    /// How much of the plain text was read.
    pub length: u64,
    /// Whether the text came from the `.txt` rather than the `.txt.gz`.
    pub is_plain: bool,
    /// The version of that file, if it was read to its end.
    pub version: Version,
}

impl Bookmark {
    /// Marks an attachment that the site does not have. Stores hold this value, so it must not change.
    pub fn of_absent_file() -> Self {
        Self { length: 1, ..Self::default() }
    }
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

    /// Makes `sync` read again the volumes that a damaged copy may have come from.
    pub fn rewind_bookmarks(&self, damaged: &DamagedCopy) -> Result<()> {
        // `sync` stores a list with every copy, so a copy without one did not come from `sync`.
        let list = match &damaged.entry {
            Some(Entry { list: None, .. }) => return Ok(()),
            Some(Entry { list: Some(list), .. }) => format!("%/{list}/"),
            None => "%".to_owned(),
        };
        let mut rewind = self.db.prepare_cached(
            "UPDATE bookmarks SET start = 0, headers = NULL, length = 0, is_plain = FALSE,
             etag = NULL, modified = NULL WHERE list_url LIKE ? AND instr(volume, ?)",
        )?;
        // A volume's name has the year of its first day, which for a week may be the year before.
        let mut rewound = 0;
        for days in [-8, 1] {
            let date = damaged.date().and_then(|date| date.checked_add((days * 24).hours()).ok());
            let year = date.map(|date| date.strftime("%Y").to_string());
            rewound += rewind.execute(params![list, year])?;
        }
        if rewound == 0 {
            rewind.execute(params![list, ""])?;
        }
        Ok(())
    }

    pub fn set_bookmarks(
        &mut self,
        list_url: &str,
        bookmarks: &BTreeMap<String, Bookmark>,
    ) -> Result<()> {
        let transaction = self.db.transaction()?;
        let insert = "INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        for (volume, Bookmark { start, headers, length, is_plain, version }) in bookmarks {
            let (start, length) = (*start as i64, *length as i64);
            let Version { etag, modified } = version;
            let row = (list_url, volume, start, headers, length, is_plain, etag, modified);
            transaction.prepare_cached(insert)?.execute(row)?;
        }
        Ok(transaction.commit()?)
    }
}
