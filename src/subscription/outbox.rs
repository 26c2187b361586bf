//! Finished mail, kept on disk until a server has taken it.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::database::{read_recipient, read_time};
use super::{Recipient, Subscribers, Token};

/// The wait after a first failure, which doubles up to the longest.
const FIRST_WAIT_SECONDS: i64 = 60;
const LONGEST_WAIT_SECONDS: i64 = 3600;

/// What a mail is for. When that is deleted, so is the mail.
pub enum Reason<'a> {
    Request(&'a Token),
    /// These two have the id of a subscription.
    Welcome(i64),
    Digest(i64),
}

pub struct Outgoing {
    pub id: i64,
    pub recipient: Recipient,
    pub queued: Timestamp,
    pub message: Vec<u8>,
}

/// Why a mail was not delivered.
#[derive(Debug, PartialEq)]
pub enum Undelivered {
    /// No mail can go now: the server is down, or will not have us.
    Outage(String),
    /// This mail was not taken, or not known to be, but may be later.
    Refused(String),
    /// The server read this mail and will not have it. It may take the next to that address.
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
            Reason::Welcome(id) | Reason::Digest(id) => (Some(id), None),
        };
        let (is_digest, queued) = (matches!(reason, Reason::Digest(_)), now.as_second());
        // Somebody is waiting for any other mail, so a round that began earlier takes it too.
        let due = if is_digest { queued } else { 0 };
        self.db.execute(
            "INSERT INTO outbox
             (subscription, request, is_digest, holds_up, address, queued, due, message)
             VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?6, ?7)",
            params![subscription, request, is_digest, recipient.as_str(), queued, due, message],
        )?;
        Ok(())
    }

    /// Digests go last, and among them those that failed, lest one stand in the way of all.
    pub(super) fn next_outgoing(&self, now: Timestamp, busy: &[i64]) -> Result<Option<Outgoing>> {
        let sql = "SELECT * FROM outbox WHERE id = (
                       SELECT id FROM queue
                       WHERE due <= ?1 AND id NOT IN (SELECT value FROM json_each(?2))
                       ORDER BY is_digest, failed, id LIMIT 1)";
        let mut found =
            self.select(sql, (now.as_second(), serde_json::to_string(busy)?), |row| {
                Ok(Outgoing {
                    id: row.get("id")?,
                    recipient: read_recipient(row)?,
                    queued: read_time(row, "queued")?,
                    message: row.get("message")?,
                })
            })?;
        Ok(found.pop())
    }

    pub(super) fn dequeue(&self, mail: &Outgoing) -> Result<()> {
        self.db.execute("DELETE FROM outbox WHERE id = ?1", [mail.id])?;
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

    /// Lets its subscription have further digests while this one is tried again.
    pub(super) fn set_aside(&self, mail: &Outgoing) -> Result<()> {
        self.db.execute("UPDATE outbox SET holds_up = FALSE WHERE id = ?1", [mail.id])?;
        Ok(())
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
