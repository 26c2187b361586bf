//! The operator's view of the outbox. It has no whole address, so it may be shown to a monitor.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::Subscribers;
use super::database::{Trouble, read_time, read_trouble};
use crate::text;

#[derive(Default, Serialize)]
pub struct Backlog {
    /// The mails that await delivery, less the digests of paused subscriptions.
    pub waiting: usize,
    /// When the oldest of them was queued, and how long ago that is.
    pub oldest: Option<Timestamp>,
    pub age_seconds: Option<i64>,
    /// The addresses that are sent nothing, because a server said that they are gone.
    pub suspended: usize,
    /// It stays after mail flows again.
    pub last_error: Option<Trouble>,
}

impl Backlog {
    /// None if nobody has ever subscribed.
    pub fn of(folder: &Path, now: Timestamp) -> Result<Option<Self>> {
        Subscribers::open_existing(folder)?.map(|subscribers| subscribers.backlog(now)).transpose()
    }
}

impl Subscribers {
    pub(super) fn backlog(&self, now: Timestamp) -> Result<Backlog> {
        let sql = "SELECT count(*) AS waiting, min(queued) AS oldest,
                          (SELECT count(suspension) FROM subscribers) AS suspended,
                          (SELECT time FROM last_error) AS time,
                          (SELECT error FROM last_error) AS error
                   FROM queue";
        let mut found = self.select(sql, [], |row| {
            let count = |column| row.get::<_, u32>(column).map(|count| count as usize);
            let waiting = count("waiting")?;
            let oldest = (waiting > 0).then(|| read_time(row, "oldest")).transpose()?;
            Ok(Backlog {
                waiting,
                oldest,
                age_seconds: oldest.map(|oldest| now.duration_since(oldest).as_secs().max(0)),
                suspended: count("suspended")?,
                last_error: read_trouble(row, "time")?,
            })
        })?;
        Ok(found.pop().unwrap_or_default())
    }

    pub(super) fn note_error(&self, error: &str, now: Timestamp) -> Result<()> {
        let line = text::field(&text::inert(&text::masked(error)));
        let sql = "REPLACE INTO last_error (id, time, error) VALUES (1, ?1, ?2)";
        self.db.execute(sql, params![now.as_second(), line])?;
        Ok(())
    }
}
