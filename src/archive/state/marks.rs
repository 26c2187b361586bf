//! Keeps what a user has marked as done or snoozed in their queue, and when they last looked at it.
//!
//! This is private, so it has a database of its own. Only its owner can read the file, and the site
//! never does. It names changes by their ids, so a rebuild of the index does not affect it.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::archive::folder::MARKS;
use crate::{files, store};

/// Step `n` makes format `n` from the one before. A released step is never edited.
const STEPS: &[&str] = &["
    CREATE TABLE marks (
        person TEXT NOT NULL COLLATE NOCASE,
        change TEXT NOT NULL,
        arrival INTEGER NOT NULL,
        until INTEGER,
        PRIMARY KEY (person, change)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE looks (
        person TEXT PRIMARY KEY COLLATE NOCASE,
        arrival INTEGER NOT NULL,
        time INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID;
"];

#[derive(Clone, Copy)]
pub struct Mark {
    /// The archive's last arrival number when the mark was made.
    pub arrival: u64,
    /// The end of a snooze. Without one, the entry is done.
    pub until: Option<Timestamp>,
}

/// The state of the archive, and the time, when a user last looked at their queue.
#[derive(Clone, Copy)]
pub struct Visit {
    pub arrival: u64,
    pub time: Timestamp,
}

pub struct Marks(Connection);

impl Marks {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(MARKS);
        if !path.exists() {
            files::create_private(&path)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        // If two commands both find the file new, one fails to make the tables that the other just
        // made.
        let open = || store::open_database(&path, STEPS);
        Ok(Self(open().or_else(|_| open())?))
    }

    /// The marks under any of a person's `handles`, oldest first, each with the id that its change
    /// had then.
    pub fn of(&self, handles: &[String]) -> Result<Vec<(String, Mark)>> {
        let mut query =
            self.0.prepare("SELECT change, arrival, until FROM marks WHERE person = ?")?;
        let mut marks = Vec::new();
        for handle in handles {
            let rows = query.query_map([handle], |row| {
                let until = store::time_in(row, 2)?;
                Ok((row.get(0)?, Mark { arrival: row.get::<_, i64>(1)? as u64, until }))
            })?;
            marks.extend(rows.collect::<Result<Vec<_>, _>>()?);
        }
        marks.sort_by_key(|(_, mark)| mark.arrival);
        Ok(marks)
    }

    /// Removes the marks on the changes `old` and adds `new`, in one transaction.
    pub fn replace(
        &mut self,
        handles: &[String],
        old: &[String],
        new: &[(String, Mark)],
    ) -> Result<()> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (handle, change) in handles.iter().flat_map(|it| old.iter().map(move |old| (it, old))) {
            transaction
                .execute("DELETE FROM marks WHERE person = ? AND change = ?", [handle, change])?;
        }
        for (change, Mark { arrival, until }) in new {
            let values =
                params![handles.first(), change, *arrival as i64, until.map(Timestamp::as_second)];
            transaction.execute("REPLACE INTO marks VALUES (?, ?, ?, ?)", values)?;
        }
        Ok(transaction.commit()?)
    }

    pub fn last_visit(&self, handles: &[String]) -> Result<Option<Visit>> {
        let mut query = self.0.prepare("SELECT time, arrival FROM looks WHERE person = ?")?;
        let mut last = None::<(i64, i64)>;
        for handle in handles {
            last = last.max(query.query_row([handle], |row| row.try_into()).optional()?);
        }
        let visit = |(time, arrival)| {
            Ok(Visit { arrival: arrival as u64, time: Timestamp::from_second(time)? })
        };
        last.map(visit).transpose()
    }

    pub fn record_visit(&self, person: &str, Visit { arrival, time }: Visit) -> Result<()> {
        let values = params![person, arrival as i64, time.as_second()];
        self.0.execute("REPLACE INTO looks VALUES (?, ?, ?)", values)?;
        Ok(())
    }
}
