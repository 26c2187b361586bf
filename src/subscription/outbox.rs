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
    Subscription(i64),
    Request(&'a Token),
}

pub struct Outgoing {
    pub id: i64,
    pub recipient: Recipient,
    pub queued: Timestamp,
    pub message: Vec<u8>,
}

/// Why a mail was not delivered.
pub enum Undelivered {
    /// No mail can go now: the server is down, or will not have us.
    Outage(String),
    /// This mail was not taken, but may be later.
    Refused(String),
    /// The server says that there is no such recipient.
    Rejected(String),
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
            Reason::Subscription(id) => (Some(id), None),
            Reason::Request(token) => (None, Some(token)),
        };
        self.db.execute(
            "INSERT INTO outbox (subscription, request, address, queued, due, message)
             VALUES (?1, ?2, ?3, ?4, ?4, ?5)",
            params![subscription, request, recipient.as_str(), now.as_second(), message],
        )?;
        Ok(())
    }

    /// Confirmations go first, since somebody is waiting for them.
    pub(super) fn next_outgoing(&self, now: Timestamp) -> Result<Option<Outgoing>> {
        let sql = "SELECT * FROM outbox WHERE id =
                   (SELECT id FROM outbox WHERE due <= ?1 ORDER BY request IS NULL, id LIMIT 1)";
        let mut found = self.select(sql, [now.as_second()], |row| {
            Ok(Outgoing {
                id: row.get("id")?,
                recipient: read_recipient(row)?,
                queued: read_time(row, "queued")?,
                message: row.get("message")?,
            })
        })?;
        Ok(found.pop())
    }

    pub(super) fn waiting(&self) -> Result<usize> {
        let count: u32 = self.db.query_row("SELECT count(*) FROM outbox", [], |row| row.get(0))?;
        Ok(count as usize)
    }

    pub(super) fn dequeue(&self, mail: &Outgoing) -> Result<()> {
        self.db.execute("DELETE FROM outbox WHERE id = ?1", [mail.id])?;
        Ok(())
    }

    /// Puts off one mail, or without one, all that are due.
    pub(super) fn defer(&self, mail: Option<&Outgoing>, error: &str, now: Timestamp) -> Result<()> {
        let id = mail.map(|mail| mail.id);
        self.db.execute(
            "UPDATE outbox SET due = ?2 + min(?4 << min(failures, 16), ?5),
                               failures = failures + 1, error = ?3
             WHERE due <= ?2 AND (?1 IS NULL OR id = ?1)",
            params![id, now.as_second(), error, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS],
        )?;
        Ok(())
    }

    /// Stops all mail to an address, until it subscribes again.
    pub(super) fn suspend(&self, recipient: &Recipient, reply: &str) -> Result<()> {
        let address = recipient.as_str();
        self.atomically(|| {
            let sql = "UPDATE subscribers SET suspension = ?2 WHERE address = ?1";
            self.db.execute(sql, [address, reply])?;
            self.db.execute("DELETE FROM outbox WHERE address = ?1", [address])?;
            Ok(())
        })
    }
}
