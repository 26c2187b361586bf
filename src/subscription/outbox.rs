//! Finished mail, kept on disk until a server has taken it.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;

use super::database::{read_recipient, read_time};
use super::roster::{Mark, Subscription};
use super::{Recipient, Subscribers, Token};

/// The wait after a first failure, which doubles up to the longest.
const FIRST_WAIT_SECONDS: i64 = 60;
const LONGEST_WAIT_SECONDS: i64 = 3600;

/// What a mail is for. When that is deleted, so is the mail.
pub enum Reason<'a> {
    Request(&'a Token),
    /// With the id of its subscription.
    Welcome(i64),
    /// The subscription as it stood before, and the last arrival number that the digest covers.
    Digest(&'a Subscription, u64),
}

/// A digest whose text was erased. `subscription` has the query and the place that it was made from.
pub struct Erased {
    pub mail: i64,
    pub subscription: Subscription,
    pub to: Mark,
}

pub struct Outgoing {
    pub id: i64,
    pub recipient: Recipient,
    pub queued: Timestamp,
    /// When a server first refused it for good.
    pub refused: Option<Timestamp>,
    pub message: Vec<u8>,
}

/// Why a mail was not delivered.
#[derive(Debug, PartialEq)]
pub enum Undelivered {
    /// No mail can go now: the server is down, or will not have us.
    Outage(String),
    /// This mail was not taken, or not known to be, but may be later.
    Refused(String),
    /// The server says that it will never take this mail. That is often untrue, as of a quota.
    Unwanted(String),
    /// The server says that there is no such address.
    Gone(String),
}

impl Subscribers {
    pub(super) fn enqueue(
        &self,
        reason: Reason,
        recipient: &Recipient,
        message: &[u8],
        now: Timestamp,
    ) -> Result<()> {
        let (subscription, request) = match reason {
            Reason::Request(token) => (None, Some(token)),
            Reason::Welcome(id) | Reason::Digest(&Subscription { id, .. }, _) => (Some(id), None),
        };
        let (is_digest, queued) = (matches!(reason, Reason::Digest(..)), now.as_second());
        // Somebody is waiting for any other mail, so a round that began earlier takes it too.
        let due = if is_digest { queued } else { 0 };
        self.db.execute(
            "INSERT INTO outbox
             (subscription, request, is_digest, address, queued, due, message)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![subscription, request, is_digest, recipient.as_str(), queued, due, message],
        )?;
        if let Reason::Digest(Subscription { plan, mark, .. }, through) = reason {
            let (covered, cursor) = mark.columns();
            self.db.execute(
                "INSERT INTO digests VALUES (last_insert_rowid(), ?1, ?2, ?3, ?4)",
                params![plan.query, covered, cursor, through.cast_signed()],
            )?;
        }
        Ok(())
    }

    /// Erases the text of every digest that waits, since it may quote mail that is now forgotten.
    /// The next round makes each again. Returns how many there are.
    pub fn erase_digests(&self) -> Result<usize> {
        let _turn = self.wait_for_turn()?;
        Ok(self.db.execute("UPDATE outbox SET message = x'' WHERE is_digest", [])?)
    }

    pub(super) fn erased_digests(&self) -> Result<Vec<Erased>> {
        let sql = "SELECT digests.*, subscription, queued
                   FROM digests JOIN outbox ON id = mail WHERE length(message) = 0";
        self.select(sql, [], |row| {
            let subscription = self.numbered(row.get("subscription")?)?;
            let mut subscription = subscription.context("a digest has no subscription")?;
            (subscription.plan.query, subscription.mark) = (row.get("query")?, Mark::read(row)?);
            let cursor = Some(row.get::<_, i64>("through")?.cast_unsigned());
            let to = Mark { cursor, ..Mark::dated(read_time(row, "queued")?) };
            Ok(Erased { mail: row.get("mail")?, subscription, to })
        })
    }

    /// With no `message`, nothing is left to tell.
    pub(super) fn refill(&self, mail: i64, message: Option<Vec<u8>>) -> Result<()> {
        match message {
            Some(text) => {
                self.db.execute("UPDATE outbox SET message = ?2 WHERE id = ?1", (mail, text))
            }
            None => self.db.execute("DELETE FROM outbox WHERE id = ?1", [mail]),
        }?;
        Ok(())
    }

    /// Digests go last, and among them those that failed, lest one stand in the way of all.
    pub(super) fn next_outgoing(&self, now: Timestamp, busy: &[i64]) -> Result<Option<Outgoing>> {
        let sql = "SELECT * FROM outbox WHERE id = (
                       SELECT id FROM queue WHERE due <= ?1 AND length(message) > 0
                           AND id NOT IN (SELECT value FROM json_each(?2))
                       ORDER BY is_digest, failed, id LIMIT 1)";
        let mut found =
            self.select(sql, (now.as_second(), serde_json::to_string(busy)?), |row| {
                Ok(Outgoing {
                    id: row.get("id")?,
                    recipient: read_recipient(row)?,
                    queued: read_time(row, "queued")?,
                    refused: row
                        .get::<_, Option<i64>>("refused")?
                        .map(Timestamp::from_second)
                        .transpose()?,
                    message: row.get("message")?,
                })
            })?;
        Ok(found.pop())
    }

    /// A mail sets out only once this is on disk. On a full disk its delivery could not be noted
    /// either, and every round would send it again.
    pub(super) fn hand_over(&self, mail: &Outgoing) -> Result<()> {
        self.db.execute("REPLACE INTO handovers VALUES (?1, FALSE)", [mail.id])?;
        Ok(())
    }

    /// To delete a mail needs room for a journal of its size, and to mark it needs hardly any.
    pub(super) fn dequeue(&self, mail: &Outgoing) -> Result<()> {
        let mark =
            || self.db.execute("UPDATE handovers SET is_taken = TRUE WHERE mail = ?1", [mail.id]);
        let deleted =
            self.atomically(|| mark().map_err(Into::into).and_then(|_| self.clear_delivered()));
        deleted.inspect_err(|_| _ = mark())
    }

    pub(super) fn clear_delivered(&self) -> Result<()> {
        self.db.execute_batch(
            "UPDATE subscriptions SET missed = NULL WHERE missed IS NOT NULL AND id IN (
                 SELECT subscription FROM handovers JOIN outbox ON id = mail WHERE is_taken);
             DELETE FROM outbox WHERE id IN (SELECT mail FROM handovers WHERE is_taken);",
        )?;
        Ok(())
    }

    /// Puts off a mail that failed.
    pub(super) fn defer(&self, mail: &Outgoing, error: &str, now: Timestamp) -> Result<()> {
        self.db
            .execute("UPDATE outbox SET failed = ?2 WHERE id = ?1", [mail.id, now.as_second()])?;
        self.put_off(Some(mail.id), error, now)
    }

    /// Puts off every mail that is due.
    pub(super) fn defer_all(&self, error: &str, now: Timestamp) -> Result<()> {
        self.put_off(None, error, now)
    }

    fn put_off(&self, id: Option<i64>, error: &str, now: Timestamp) -> Result<()> {
        self.db.execute(
            "UPDATE outbox SET due = ?2 + min(?4 << min(failures, 16), ?5),
                               failures = failures + 1, error = ?3
             WHERE due <= ?2 AND (id = ?1 OR ?1 IS NULL AND id IN (SELECT id FROM queue))",
            params![id, now.as_second(), error, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS],
        )?;
        Ok(())
    }

    /// Notes a refusal that the server calls permanent, unless there was one before.
    pub(super) fn note_refusal(&self, mail: &Outgoing, now: Timestamp) -> Result<()> {
        let sql = "UPDATE outbox SET refused = ?2 WHERE id = ?1 AND refused IS NULL";
        self.db.execute(sql, [mail.id, now.as_second()])?;
        Ok(())
    }

    /// Deletes a mail that cannot be delivered. Returns whether it is a digest, and the one before
    /// it was given up too.
    pub(super) fn give_up(&self, mail: &Outgoing) -> Result<bool> {
        let is_first = self.db.execute(
            "UPDATE subscriptions SET missed = digests.covered
             FROM digests JOIN outbox ON outbox.id = mail
             WHERE mail = ?1 AND subscriptions.id = subscription AND missed IS NULL",
            [mail.id],
        )?;
        let is_digest = self.db.execute("DELETE FROM digests WHERE mail = ?1", [mail.id])?;
        self.db.execute("DELETE FROM outbox WHERE id = ?1", [mail.id])?;
        Ok(is_digest > is_first)
    }

    /// Stops all mail to an address, until it subscribes again.
    pub(super) fn suspend(&self, recipient: &Recipient, reply: &str) -> Result<()> {
        let address = recipient.as_str();
        let sql = "UPDATE subscribers SET suspension = ?2 WHERE address = ?1";
        self.db.execute(sql, [address, reply])?;
        self.db.execute("DELETE FROM outbox WHERE address = ?1", [address])?;
        Ok(())
    }
}
