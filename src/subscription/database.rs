//! The file that holds every address and token, apart from the archive's mail.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Error, Result};
use jiff::Timestamp;
use rusqlite::{Connection, Row, TransactionBehavior};

use super::{Plan, Recipient, Schedule, Trouble};
use crate::{digest, store};

const FILE: &str = "subscribers.sqlite";

/// Step `n` makes format `n` from the one before. A released step is never edited.
const STEPS: &[&str] = &[FORMAT_1, FORMAT_2];

const FORMAT_1: &str = "
    CREATE TABLE subscribers (
        address TEXT PRIMARY KEY COLLATE NOCASE,
        token TEXT NOT NULL UNIQUE,
        suspension TEXT
    ) STRICT;
    CREATE TABLE subscriptions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        address TEXT NOT NULL COLLATE NOCASE REFERENCES subscribers ON DELETE CASCADE,
        token TEXT NOT NULL UNIQUE,
        query TEXT NOT NULL,
        cadence TEXT NOT NULL,
        hour INTEGER NOT NULL,
        zone TEXT NOT NULL,
        paused INTEGER NOT NULL DEFAULT FALSE,
        covered INTEGER NOT NULL,
        cursor INTEGER,
        UNIQUE (address, query)
    ) STRICT;
    CREATE TABLE requests (
        token TEXT PRIMARY KEY,
        address TEXT NOT NULL COLLATE NOCASE,
        query TEXT NOT NULL,
        cadence TEXT NOT NULL,
        hour INTEGER NOT NULL,
        zone TEXT NOT NULL,
        expires INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE attempts (who TEXT NOT NULL, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX attempts_by_who ON attempts (who);
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        subscription INTEGER UNIQUE REFERENCES subscriptions ON DELETE CASCADE,
        request TEXT UNIQUE REFERENCES requests ON DELETE CASCADE,
        address TEXT NOT NULL COLLATE NOCASE,
        queued INTEGER NOT NULL,
        due INTEGER NOT NULL,
        failures INTEGER NOT NULL DEFAULT 0,
        error TEXT,
        message BLOB NOT NULL
    ) STRICT;
";

const FORMAT_2: &str = "
    PRAGMA secure_delete = TRUE;
    ALTER TABLE outbox RENAME TO old_outbox;
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        subscription INTEGER REFERENCES subscriptions ON DELETE CASCADE,
        request TEXT UNIQUE REFERENCES requests ON DELETE CASCADE,
        is_digest INTEGER NOT NULL,
        holds_up INTEGER NOT NULL,
        address TEXT NOT NULL COLLATE NOCASE,
        queued INTEGER NOT NULL,
        due INTEGER NOT NULL,
        failures INTEGER NOT NULL DEFAULT 0,
        failed INTEGER,
        error TEXT,
        message BLOB NOT NULL
    ) STRICT;
    INSERT INTO outbox
        SELECT id, subscription, request, request IS NULL, request IS NULL, address, queued, due,
               failures, NULL, error, message
        FROM old_outbox;
    DROP TABLE old_outbox;
    CREATE INDEX outbox_by_subscription ON outbox (subscription);
    CREATE VIEW queue AS SELECT * FROM outbox
        WHERE NOT (is_digest AND (SELECT paused FROM subscriptions WHERE id = subscription));
    CREATE TABLE spent (
        hash TEXT PRIMARY KEY,
        subscription INTEGER REFERENCES subscriptions ON DELETE SET NULL,
        expires INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE last_error (
        id INTEGER PRIMARY KEY CHECK (id = 1),
        time INTEGER NOT NULL,
        error TEXT NOT NULL
    ) STRICT;
";

pub struct Subscribers {
    pub(super) db: Connection,
}

impl Subscribers {
    /// Creates the file, for its owner's eyes only, if there is none.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        // Closing a file drops the locks that SQLite holds on it, so one that exists is left alone.
        if !path.exists() {
            create_private(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let db = store::open_database(&path, STEPS)?;
        db.pragma_update(None, "foreign_keys", true)?;
        // An address that is deleted must not linger in a free page.
        db.pragma_update(None, "secure_delete", true)?;
        Ok(Self { db })
    }

    /// None if nobody has ever subscribed.
    pub fn open_existing(folder: &Path) -> Result<Option<Self>> {
        folder.join(FILE).exists().then(|| Self::open(folder)).transpose()
    }

    /// Does all of `work` or none, with other writers shut out from the start.
    pub(super) fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let done = work()?;
        transaction.commit()?;
        Ok(done)
    }

    pub(super) fn select<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db.prepare_cached(sql)?.query_and_then(parameters, read)?.collect()
    }
}

/// Opens a file for appending. If it is new, only its owner may read it.
pub(super) fn create_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

pub(super) fn read_time(row: &Row, column: &str) -> Result<Timestamp> {
    Ok(Timestamp::from_second(row.get(column)?)?)
}

/// The column `error`, if it has a value, with the time in another.
pub(super) fn read_trouble(row: &Row, time: &str) -> Result<Option<Trouble>> {
    let message: Option<String> = row.get("error")?;
    message.map(|message| Ok(Trouble { date: read_time(row, time)?, message })).transpose()
}

pub(super) fn read_recipient(row: &Row) -> Result<Recipient> {
    row.get::<_, String>("address")?.parse().map_err(Error::msg)
}

pub(super) fn read_plan(row: &Row) -> Result<Plan> {
    let schedule = Schedule {
        cadence: row.get::<_, String>("cadence")?.parse()?,
        hour: row.get("hour")?,
        zone: digest::parse_zone(&row.get::<_, String>("zone")?).map_err(Error::msg)?,
    };
    Ok(Plan { query: row.get("query")?, schedule })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_keeps_the_mail_that_it_had_queued() {
        let folder = tempfile::tempdir().unwrap();
        let rows = "
            INSERT INTO subscribers VALUES ('ada@example.org', 'manage', NULL);
            INSERT INTO subscriptions
                VALUES (7, 'ada@example.org', 'leave', 'lld', 'daily', 8, 'UTC', FALSE, 100, 5);
            INSERT INTO requests VALUES ('confirm', 'bo@example.org', '', 'daily', 8, 'UTC', 900);
            INSERT INTO outbox
                VALUES (1, 7, NULL, 'ada@example.org', 100, 160, 1, 'Later', CAST('digest' AS BLOB)),
                       (2, NULL, 'confirm', 'bo@example.org', 120, 120, 0, NULL, CAST('ask' AS BLOB));";
        let old = store::open_database(&folder.path().join(FILE), &[FORMAT_1]).unwrap();
        old.execute_batch(rows).unwrap();
        drop(old);

        let subscribers = Subscribers::open(folder.path()).unwrap();
        let one = subscribers.all().unwrap().remove(0);
        assert!(one.is_held_up && one.mark.cursor == Some(5));
        assert_eq!(one.trouble.as_ref().unwrap().message, "Later");
        let next = |second, busy: &[i64]| {
            let now = Timestamp::from_second(second).unwrap();
            subscribers.next_outgoing(now, busy).unwrap().map(|mail| mail.message)
        };
        assert_eq!(next(160, &[]).unwrap(), b"ask");
        assert_eq!(next(159, &[2]), None);
        assert_eq!(next(160, &[2]).unwrap(), b"digest");
        subscribers.remove(&one).unwrap();
        assert_eq!(next(160, &[2]), None);
    }
}
