//! The state of the outbox, for `status` and `/metrics`. Addresses in it are masked, so that it can
//! be shown to a monitoring system.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::Subscribers;
use super::database::{DeliveryError, read_delivery_error, read_optional_time};
use crate::text;

#[derive(Default, Serialize)]
pub struct OutboxStatus {
    /// How many mails await delivery, not counting the digests of paused subscriptions.
    pub waiting: usize,
    /// When the oldest of those mails was queued.
    pub oldest: Option<Timestamp>,
    pub age_seconds: Option<i64>,
    /// How many addresses are sent nothing, because mail to them bounced.
    pub suspended: usize,
    /// The latest failure, which is kept even after mail goes out again.
    pub last_error: Option<DeliveryError>,
}

impl OutboxStatus {
    /// None if nobody has ever subscribed.
    pub fn of(folder: &Path, now: Timestamp) -> Result<Option<Self>> {
        let Some(subscribers) = Subscribers::open_existing(folder)? else { return Ok(None) };
        subscribers.outbox_status(now).map(Some)
    }
}

impl Subscribers {
    pub(super) fn outbox_status(&self, now: Timestamp) -> Result<OutboxStatus> {
        let sql = "SELECT count(*) AS waiting, min(queued) AS oldest,
                          (SELECT count(suspension) FROM subscribers) AS suspended,
                          (SELECT time FROM last_error) AS time,
                          (SELECT error FROM last_error) AS error
                   FROM queue";
        let status = self.select_one(sql, [], |row| {
            let count = |column| row.get::<_, u32>(column).map(|count| count as usize);
            let oldest = read_optional_time(row, "oldest")?;
            Ok(OutboxStatus {
                waiting: count("waiting")?,
                oldest,
                age_seconds: oldest.map(|oldest| now.duration_since(oldest).as_secs().max(0)),
                suspended: count("suspended")?,
                last_error: read_delivery_error(row, "time")?,
            })
        })?;
        Ok(status.unwrap_or_default())
    }

    pub(super) fn record_error(&self, error: &str, now: Timestamp) -> Result<()> {
        let line = text::field(&text::inert(&text::masked(error)));
        let sql = "REPLACE INTO last_error (id, time, error) VALUES (1, ?1, ?2)";
        self.execute(sql, params![now.as_second(), line])
    }
}
