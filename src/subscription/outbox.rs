//! The outbox: composed mail, which stays in the database until a server has accepted it.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;

use super::database::{read_optional_time, read_recipient, read_time};
use super::subscriptions::{Checkpoint, Subscription};
use super::{Recipient, Subscribers, Token};

/// The wait before the first retry. It doubles with each failure, up to the longest.
const FIRST_WAIT_SECONDS: i64 = 60;
const LONGEST_WAIT_SECONDS: i64 = 3600;

/// What a mail belongs to. Deleting that request or subscription deletes the mail too.
pub enum Owner<'a> {
    Request(&'a Token),
    /// The id of the new subscription.
    Welcome(i64),
    /// The subscription before its checkpoint moved, and the last arrival number in the digest.
    Digest(&'a Subscription, u64),
}

/// A queued digest whose text was erased. `subscription` has the query and the checkpoint from
/// which the digest was made.
pub struct ErasedDigest {
    pub mail: i64,
    pub subscription: Subscription,
    pub to: Checkpoint,
}

pub struct QueuedMail {
    pub id: i64,
    pub recipient: Recipient,
    pub queued: Timestamp,
    /// When a server first rejected the mail as a permanent failure.
    pub refused: Option<Timestamp>,
    pub message: Vec<u8>,
}

/// Why a mail was not delivered.
#[derive(Debug, PartialEq)]
pub enum Undelivered {
    /// No mail can go now, because the server is down or rejects the sender.
    Outage(String),
    /// The server deferred this mail, or did not acknowledge it.
    Deferred(String),
    /// The server says that it will never accept this mail. That is often untrue, as with a quota.
    Rejected(String),
    /// The server says that there is no such address.
    UnknownAddress(String),
}

impl Subscribers {
    pub(super) fn enqueue(
        &self,
        owner: Owner,
        recipient: &Recipient,
        message: &[u8],
        now: Timestamp,
    ) -> Result<()> {
        let (subscription, request) = match owner {
            Owner::Request(token) => (None, Some(token)),
            Owner::Welcome(id) | Owner::Digest(&Subscription { id, .. }, _) => (Some(id), None),
        };
        let (is_digest, queued) = (matches!(owner, Owner::Digest(..)), now.as_second());
        // Someone is waiting for a confirmation or a welcome, so it is due even for a run that
        // began before it was queued.
        let due = if is_digest { queued } else { 0 };
        self.execute(
            "INSERT INTO outbox
             (subscription, request, is_digest, address, queued, due, message)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![subscription, request, is_digest, recipient.as_str(), queued, due, message],
        )?;
        if let Owner::Digest(Subscription { plan, checkpoint, .. }, through) = owner {
            let (covered, cursor) = checkpoint.columns();
            self.execute(
                "INSERT INTO digests VALUES (last_insert_rowid(), ?1, ?2, ?3, ?4)",
                params![plan.query, covered, cursor, through.cast_signed()],
            )?;
        }
        Ok(())
    }

    /// Erases the text of every queued digest, since it may quote mail that `forget` has removed.
    /// The next run makes each again. Returns the number of digests.
    pub fn erase_digests(&self) -> Result<usize> {
        let _lock = self.lock_for_sending()?;
        Ok(self.db.execute("UPDATE outbox SET message = x'' WHERE is_digest", [])?)
    }

    pub(super) fn erased_digests(&self) -> Result<Vec<ErasedDigest>> {
        let sql = "SELECT digests.*, subscription, queued
                   FROM digests JOIN outbox ON id = mail WHERE length(message) = 0";
        self.select(sql, [], |row| {
            let subscription = self.by_id(row.get("subscription")?)?;
            let mut subscription = subscription.context("a digest has no subscription")?;
            subscription.plan.query = row.get("query")?;
            subscription.checkpoint = Checkpoint::read(row)?;
            let cursor = Some(row.get::<_, i64>("through")?.cast_unsigned());
            let to = Checkpoint { cursor, ..Checkpoint::dated(read_time(row, "queued")?) };
            Ok(ErasedDigest { mail: row.get("mail")?, subscription, to })
        })
    }

    /// Gives an erased digest its new text, or deletes it if it would now be empty.
    pub(super) fn replace_message(&self, mail: i64, message: Option<Vec<u8>>) -> Result<()> {
        let Some(text) = message else {
            return self.execute("DELETE FROM outbox WHERE id = ?1", [mail]);
        };
        self.execute("UPDATE outbox SET message = ?2 WHERE id = ?1", (mail, text))
    }

    /// The next mail to deliver, other than those in `busy`. Digests go last. Among them, those
    /// that failed before go last, so that one bad mail cannot block the rest.
    pub(super) fn next_queued(&self, now: Timestamp, busy: &[i64]) -> Result<Option<QueuedMail>> {
        let sql = "SELECT * FROM outbox WHERE id = (
                       SELECT id FROM queue WHERE due <= ?1 AND length(message) > 0
                           AND id NOT IN (SELECT value FROM json_each(?2))
                       ORDER BY is_digest, failed, id LIMIT 1)";
        self.select_one(sql, (now.as_second(), serde_json::to_string(busy)?), |row| {
            Ok(QueuedMail {
                id: row.get("id")?,
                recipient: read_recipient(row)?,
                queued: read_time(row, "queued")?,
                refused: read_optional_time(row, "refused")?,
                message: row.get("message")?,
            })
        })
    }

    /// Records that a delivery is about to start. On a full disk this fails and the mail stays
    /// unsent. Otherwise it would go out, its delivery could not be recorded, and every run would
    /// send it again.
    pub(super) fn record_attempt(&self, mail: &QueuedMail) -> Result<()> {
        self.execute("REPLACE INTO handovers VALUES (?1, FALSE)", [mail.id])
    }

    /// Deletes a delivered mail. That needs disk space for a journal of the mail's size. If it
    /// fails, the mail is only marked, which needs hardly any, and the next run deletes it.
    pub(super) fn dequeue(&self, mail: &QueuedMail) -> Result<()> {
        let set_delivered =
            || self.execute("UPDATE handovers SET is_taken = TRUE WHERE mail = ?1", [mail.id]);
        let deleted = self.transaction(|| set_delivered().and_then(|()| self.clear_delivered()));
        deleted.inspect_err(|_| _ = set_delivered())
    }

    pub(super) fn clear_delivered(&self) -> Result<()> {
        self.db.execute_batch(
            "UPDATE subscriptions SET missed = NULL WHERE missed IS NOT NULL AND id IN (
                 SELECT subscription FROM handovers JOIN outbox ON id = mail WHERE is_taken);
             DELETE FROM outbox WHERE id IN (SELECT mail FROM handovers WHERE is_taken);",
        )?;
        Ok(())
    }

    /// Schedules a retry for a mail that failed.
    pub(super) fn defer(&self, mail: &QueuedMail, error: &str, now: Timestamp) -> Result<()> {
        self.execute("UPDATE outbox SET failed = ?2 WHERE id = ?1", [mail.id, now.as_second()])?;
        self.schedule_retry(Some(mail.id), error, now)
    }

    /// Schedules a retry for every mail that is due.
    pub(super) fn defer_all(&self, error: &str, now: Timestamp) -> Result<()> {
        self.schedule_retry(None, error, now)
    }

    fn schedule_retry(&self, id: Option<i64>, error: &str, now: Timestamp) -> Result<()> {
        self.execute(
            "UPDATE outbox SET due = ?2 + min(?4 << min(failures, 16), ?5),
                               failures = failures + 1, error = ?3
             WHERE due <= ?2 AND (id = ?1 OR ?1 IS NULL AND id IN (SELECT id FROM queue))",
            params![id, now.as_second(), error, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS],
        )
    }

    /// Records the time of a mail's first permanent rejection.
    pub(super) fn record_rejection(&self, mail: &QueuedMail, now: Timestamp) -> Result<()> {
        let sql = "UPDATE outbox SET refused = ?2 WHERE id = ?1 AND refused IS NULL";
        self.execute(sql, [mail.id, now.as_second()])
    }

    /// Deletes a mail that cannot be delivered. Returns whether it is the second digest in a row
    /// that is given up for its subscription.
    pub(super) fn give_up(&self, mail: &QueuedMail) -> Result<bool> {
        let is_first = self.db.execute(
            "UPDATE subscriptions SET missed = digests.covered
             FROM digests JOIN outbox ON outbox.id = mail
             WHERE mail = ?1 AND subscriptions.id = subscription AND missed IS NULL",
            [mail.id],
        )?;
        let is_digest = self.db.execute("DELETE FROM digests WHERE mail = ?1", [mail.id])?;
        self.execute("DELETE FROM outbox WHERE id = ?1", [mail.id])?;
        Ok(is_digest > is_first)
    }

    /// Stops all mail to an address, until it subscribes again.
    pub(super) fn suspend(&self, recipient: &Recipient, reply: &str) -> Result<()> {
        let address = recipient.as_str();
        let sql = "UPDATE subscribers SET suspension = ?2 WHERE address = ?1";
        self.execute(sql, [address, reply])?;
        self.execute("DELETE FROM outbox WHERE address = ?1", [address])
    }
}
