//! Records which git checkouts were ingested, so that `sync` can read their new commits.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;

use super::{Store, time_in};

#[derive(Clone, Debug, PartialEq)]
pub struct Remembered {
    pub folder: PathBuf,
    /// The remote to read. None means the one that points to LLVM's repository, whatever its name.
    pub remote: Option<String>,
    pub since: Option<Timestamp>,
}

impl Store {
    pub fn checkouts(&self) -> Result<Vec<Remembered>> {
        if !self.db.table_exists(None, "checkouts")? {
            return Ok(Vec::new());
        }
        let mut query =
            self.db.prepare("SELECT folder, remote, since FROM checkouts ORDER BY folder")?;
        let rows = query.query_map([], |row| {
            let folder = row.get::<_, String>(0)?.into();
            Ok(Remembered { folder, remote: row.get(1)?, since: time_in(row, 2)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_checkouts(&mut self, checkouts: &[Remembered]) -> Result<()> {
        let transaction = self.db.transaction()?;
        transaction.execute("DELETE FROM checkouts", [])?;
        for Remembered { folder, remote, since } in checkouts {
            let folder = folder.to_str().context("the checkout's path is not valid UTF-8")?;
            let values = params![folder, remote, since.map(Timestamp::as_second)];
            transaction.execute("INSERT INTO checkouts VALUES (?, ?, ?)", values)?;
        }
        Ok(transaction.commit()?)
    }
}
