//! Opens and migrates `subscribers.sqlite`, which holds every address and token and the outbox. It
//! is separate from the archive's mail. Other files of this module add the queries to
//! [`Subscribers`].
//!
//! The tables:
//! - `subscribers`, `subscriptions`: confirmed addresses, and the queries that each gets.
//! - `requests`, `attempts`: unconfirmed sign-ups, and the counts that limit their rate.
//! - `outbox`: mail to deliver. The view `queue` leaves out the digests of paused subscriptions.
//! - `digests`: what each queued digest covers, so that it can be made again.
//! - `handovers`: the deliveries that were started, and whether a server accepted the mail.
//! - `spent`: hashes of the tokens that were used.
//! - `last_error`: the latest failure, for `status`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use jiff::Timestamp;
use rusqlite::{Connection, Row, Transaction, TransactionBehavior};

use super::{Plan, Recipient, Schedule};
use crate::{digest, files, store};

const FILE: &str = "subscribers.sqlite";

/// Step `n` makes format `n` from the one before. A released step is never edited.
const STEPS: &[&str] = &[FORMAT_1, FORMAT_2, FORMAT_3];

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
    -- Format 1 did not make a digest on pausing, and suspended for refusals that pass.
    ALTER TABLE subscriptions ADD COLUMN is_owed INTEGER NOT NULL DEFAULT FALSE;
    UPDATE subscriptions SET is_owed = paused;
    UPDATE subscribers SET suspension = NULL
        WHERE suspension GLOB '* 5.[3-7].[0-9]*' OR suspension GLOB '* 5.2.[2-9]*'
           OR suspension LIKE '%quota%';
";

const FORMAT_3: &str = "
    ALTER TABLE subscriptions ADD COLUMN started INTEGER NOT NULL DEFAULT 0;
    UPDATE subscriptions SET started = covered;
    ALTER TABLE subscriptions ADD COLUMN witness BLOB;
    ALTER TABLE subscriptions ADD COLUMN missed INTEGER;
    ALTER TABLE outbox ADD COLUMN refused INTEGER;
    ALTER TABLE outbox DROP COLUMN holds_up;
    CREATE TABLE digests (
        mail INTEGER PRIMARY KEY REFERENCES outbox ON DELETE CASCADE,
        query TEXT NOT NULL,
        covered INTEGER NOT NULL,
        cursor INTEGER,
        through INTEGER NOT NULL
    ) STRICT;
    -- Format 2 did not keep where a digest began, so that is taken to be one period earlier.
    INSERT INTO digests
        SELECT outbox.id, query, queued - 86400 * iif(cadence = 'weekly', 7, 1), NULL,
            coalesce(cursor, 0)
        FROM outbox JOIN subscriptions ON subscriptions.id = subscription WHERE is_digest;
    CREATE TABLE handovers (
        mail INTEGER PRIMARY KEY REFERENCES outbox ON DELETE CASCADE,
        is_taken INTEGER NOT NULL
    ) STRICT;
";

pub struct Subscribers {
    pub(super) db: Connection,
    folder: PathBuf,
}

impl Subscribers {
    /// Opens the database. A new file is made readable only by its owner.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        // An existing file is not opened here, since closing it would drop SQLite's locks on it.
        if !path.exists() {
            files::create_private(&path)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let db = store::open_database(&path, STEPS).map_err(explain)?;
        db.pragma_update(None, "foreign_keys", true)?;
        // An address that is deleted must not linger in a free page.
        db.pragma_update(None, "secure_delete", true)?;
        Ok(Self { db, folder: folder.to_owned() })
    }

    /// Returns None if nobody has ever subscribed.
    pub fn open_existing(folder: &Path) -> Result<Option<Self>> {
        folder.join(FILE).exists().then(|| Self::open(folder)).transpose()
    }

    /// Runs `work` in a transaction that locks other writers out from its start.
    pub(super) fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let done = work()?;
        transaction.commit()?;
        Ok(done)
    }

    /// Waits for the lock that lets one process send at a time. A crash releases the lock.
    pub(super) fn lock_for_sending(&self) -> Result<File> {
        let path = self.folder.join("send.lock");
        let locked = files::create_private(&path).and_then(|file| file.lock().map(|()| file));
        locked.with_context(|| format!("cannot lock {}", path.display()))
    }

    pub(super) fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.db.execute(sql, parameters)?;
        Ok(())
    }

    pub(super) fn select<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows = || self.db.prepare_cached(sql)?.query_and_then(parameters, read)?.collect();
        Result::map_err(rows(), explain)
    }

    /// Runs a query that gives at most one row.
    pub(super) fn select_one<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.select(sql, parameters, read)?.pop())
    }
}

/// Advises a restore if the file is corrupt, since it cannot be rebuilt as the index can.
fn explain(error: Error) -> Error {
    if !store::is_corruption(&error) {
        return error;
    }
    anyhow!("{FILE} is damaged; stop listlens and copy that file from a backup")
}

pub(super) fn read_time(row: &Row, column: &str) -> Result<Timestamp> {
    Ok(Timestamp::from_second(row.get(column)?)?)
}

pub(super) fn read_optional_time(row: &Row, column: &str) -> Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Timestamp::from_second).transpose()?)
}

/// Reads the column `error`, if it is not null, with its date from the column `time`.
pub(super) fn read_delivery_error(row: &Row, time: &str) -> Result<Option<DeliveryError>> {
    let message: Option<String> = row.get("error")?;
    message.map(|message| Ok(DeliveryError { date: read_time(row, time)?, message })).transpose()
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

#[derive(serde::Serialize)]
pub struct DeliveryError {
    pub date: Timestamp,
    pub message: String,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subscription::{Checkpoint, Subscription};

    fn upgraded(format: usize, rows: &str) -> (tempfile::TempDir, Subscribers) {
        let folder = tempfile::tempdir().unwrap();
        let old = store::open_database(&folder.path().join(FILE), &STEPS[..format]).unwrap();
        old.execute_batch(rows).unwrap();
        drop(old);
        let subscribers = Subscribers::open(folder.path()).unwrap();
        (folder, subscribers)
    }

    #[test]
    fn a_digest_that_format_2_queued_is_kept_and_can_be_made_again() {
        let (_folder, subscribers) = upgraded(
            2,
            "INSERT INTO subscribers VALUES ('ada@example.org', 'a', NULL);
             INSERT INTO subscriptions
                 VALUES (1, 'ada@example.org', 'c', 'lld', 'daily', 8, 'UTC', FALSE, 90000, 5, FALSE);
             INSERT INTO outbox VALUES
                 (7, 1, NULL, TRUE, TRUE, 'ada@example.org', 90000, 90000, 0, NULL, NULL, x'6869');",
        );
        let next = || subscribers.next_queued(Timestamp::MAX, &[]).unwrap();
        assert_eq!(next().unwrap().message, b"hi");
        assert_eq!(subscribers.erase_digests().unwrap(), 1);
        assert!(next().is_none());
        let erased = subscribers.erased_digests().unwrap().remove(0);
        let (from, query) = (erased.subscription.checkpoint, erased.subscription.plan.query);
        assert_eq!((from.time.as_second(), erased.to.cursor, &*query), (3600, Some(5), "lld"));
    }

    #[test]
    fn upgrading_format_1_keeps_paused_checkpoints_and_lifts_wrong_suspensions() {
        let (_folder, subscribers) = upgraded(
            1,
            "INSERT INTO subscribers VALUES
                 ('ada@example.org', 'a', 'permanent error (550): 5.4.5 Limit exceeded'),
                 ('bo@example.org', 'b', 'permanent error (550): 5.1.1 User unknown');
             INSERT INTO subscriptions VALUES
                 (1, 'ada@example.org', 'c', '', 'daily', 8, 'UTC', TRUE, 100, 5),
                 (2, 'bo@example.org', 'd', '', 'daily', 8, 'UTC', FALSE, 100, 5);",
        );
        let resumed = |cursor| {
            let start =
                Checkpoint { cursor: Some(cursor), ..Checkpoint::dated(Timestamp::UNIX_EPOCH) };
            subscribers.resume(1, start).unwrap();
            subscribers.all().unwrap()[0].checkpoint.cursor
        };
        assert_eq!(resumed(9), Some(5));
        let active = Vec::from_iter(subscribers.all().unwrap().iter().map(Subscription::is_active));
        assert_eq!(active, [true, false]);
        subscribers.pause(1).unwrap();
        assert_eq!(resumed(12), Some(12));
    }

    #[test]
    fn a_row_that_cannot_be_read_is_named_and_spares_the_others() {
        let (folder, subscribers) = upgraded(
            1,
            "INSERT INTO subscribers VALUES ('ada@example.org', 'a', NULL);
             INSERT INTO subscriptions VALUES
                 (1, 'ada@example.org', 'c', 'x', 'daily', 8, 'Mars/Base', FALSE, 100, 5),
                 (2, 'ada@example.org', 'd', 'y', 'daily', 8, 'UTC', FALSE, 100, 5);",
        );
        let all_with_errors = subscribers.all_with_errors().unwrap();
        assert_eq!(all_with_errors[0].as_ref().err().unwrap().to_string(), "subscription 1");
        assert_eq!(all_with_errors[1].as_ref().ok().unwrap().id, 2);

        std::fs::write(folder.path().join(FILE), [7; 4096]).unwrap();
        let error = Subscribers::open(folder.path()).err().unwrap().to_string();
        assert!(error.ends_with("from a backup"), "{error}");
    }

    #[test]
    fn format_1_keeps_the_mail_that_it_had_queued() {
        let rows = "
            INSERT INTO subscribers VALUES ('ada@example.org', 'manage', NULL);
            INSERT INTO subscriptions
                VALUES (7, 'ada@example.org', 'leave', 'lld', 'daily', 8, 'UTC', FALSE, 100, 5);
            INSERT INTO requests VALUES ('confirm', 'bo@example.org', '', 'daily', 8, 'UTC', 900);
            INSERT INTO outbox
                VALUES (1, 7, NULL, 'ada@example.org', 100, 160, 1, 'Later', CAST('digest' AS BLOB)),
                       (2, NULL, 'confirm', 'bo@example.org', 120, 120, 0, NULL, CAST('ask' AS BLOB));";
        let (_folder, subscribers) = upgraded(1, rows);
        let subscription = subscribers.all().unwrap().remove(0);
        assert!(subscription.has_queued_digest && subscription.checkpoint.cursor == Some(5));
        assert_eq!(subscription.trouble.as_ref().unwrap().message, "Later");
        let next = |second, busy: &[i64]| {
            let now = Timestamp::from_second(second).unwrap();
            subscribers.next_queued(now, busy).unwrap().map(|mail| mail.message)
        };
        assert_eq!(next(160, &[]).unwrap(), b"ask");
        assert_eq!(next(159, &[2]), None);
        assert_eq!(next(160, &[2]).unwrap(), b"digest");
        subscribers.remove(&subscription).unwrap();
        assert_eq!(next(160, &[2]), None);
    }
}
