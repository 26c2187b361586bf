//! Confirmed subscriptions: adding, finding, changing and ending them.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Params, Row, params};

use super::database::{
    read_delivery_error, read_optional_time, read_plan, read_recipient, read_time,
};
use super::{DeliveryError, Plan, Recipient, Subscribers, Token};
use crate::archive::View;
use crate::digest::zone_name;

pub struct Subscription {
    pub id: i64,
    pub recipient: Recipient,
    pub plan: Plan,
    pub is_paused: bool,
    /// The reply with which a server rejected the address, if mail to it is suspended.
    pub suspension: Option<String>,
    pub checkpoint: Checkpoint,
    /// When the subscription began or last resumed. Mail dated well before that is not sent, even
    /// if it reaches the archive later.
    pub started: Timestamp,
    /// The start of a digest that was given up, if none has been delivered since.
    pub missed: Option<Timestamp>,
    /// Whether a digest is still in the outbox, in which case no new one is made.
    pub has_queued_digest: bool,
    /// Why the oldest undelivered mail failed, and when that mail was queued.
    pub trouble: Option<DeliveryError>,
    /// The token of the unsubscribe link. Mail providers see it, so it can do nothing else.
    pub token: Token,
    /// The token of the page that manages all subscriptions of this address.
    pub subscriber_token: Token,
}

/// How far into the archive a subscription's digests have got.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub time: Timestamp,
    /// The last arrival number covered. If None, the next digest has all mail dated from `time` on.
    pub cursor: Option<u64>,
    /// The hash of the stored mail with that number. An archive that is restored from a backup
    /// reuses numbers, which a different hash reveals.
    pub(super) mail_hash: Option<[u8; 16]>,
}

impl Checkpoint {
    /// A checkpoint after all the mail that the archive has.
    pub fn present(view: &View, now: Timestamp) -> Self {
        let cursor = view.index.progress.cursor;
        Self { time: now, cursor: Some(cursor), mail_hash: hash_of_mail(view, cursor) }
    }

    /// A checkpoint before all the mail that is dated from `time` on.
    pub fn dated(time: Timestamp) -> Self {
        Self { time, cursor: None, mail_hash: None }
    }

    /// Whether the arrival number comes from another archive, or from before a restore.
    pub(super) fn is_foreign_to(self, view: &View) -> bool {
        let Some(cursor) = self.cursor else { return false };
        let both = self.mail_hash.and_then(|own| Some((own, hash_of_mail(view, cursor)?)));
        cursor > view.index.progress.cursor || both.is_some_and(|(own, theirs)| own != theirs)
    }

    /// The values of the columns `covered` and `cursor`.
    pub(super) fn columns(self) -> (i64, Option<i64>) {
        (self.time.as_second(), self.cursor.map(u64::cast_signed))
    }

    /// Reads the columns `covered` and `cursor`.
    pub(super) fn read(row: &Row) -> Result<Self> {
        let cursor = row.get::<_, Option<i64>>("cursor")?.map(i64::cast_unsigned);
        Ok(Self { cursor, ..Self::dated(read_time(row, "covered")?) })
    }
}

/// Returns None if that mail is forgotten or damaged, which is no sign of a restore.
fn hash_of_mail(view: &View, arrival: u64) -> Option<[u8; 16]> {
    Some(view.raw(arrival).ok()??.hash().0)
}

impl Subscription {
    pub fn is_active(&self) -> bool {
        !self.is_paused && self.suspension.is_none()
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.plan.schedule.next_after(self.checkpoint.time).filter(|_| self.is_active())
    }

    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            recipient: read_recipient(row)?,
            plan: read_plan(row)?,
            is_paused: row.get("paused")?,
            suspension: row.get("suspension")?,
            checkpoint: Checkpoint { mail_hash: row.get("witness")?, ..Checkpoint::read(row)? },
            started: read_time(row, "started")?,
            missed: read_optional_time(row, "missed")?,
            has_queued_digest: row.get("held_up")?,
            trouble: read_delivery_error(row, "queued")?,
            token: row.get("token")?,
            subscriber_token: row.get("subscriber_token")?,
        })
    }
}

impl Subscribers {
    pub fn all(&self) -> Result<Vec<Subscription>> {
        self.matching("TRUE", [])
    }

    /// Like [`Self::all`], but a row that cannot be read does not fail the others. That happens
    /// when its time zone no longer exists.
    pub(super) fn all_with_errors(&self) -> Result<Vec<Result<Subscription>>> {
        self.matching_with_errors("TRUE", [])
    }

    pub fn by_subscriber_token(&self, token: &Token) -> Result<Vec<Subscription>> {
        self.matching("subscribers.token = ?1", [token])
    }

    pub(super) fn by_unsubscribe_token(&self, token: &Token) -> Result<Option<Subscription>> {
        Ok(self.matching("subscriptions.token = ?1", [token])?.pop())
    }

    pub(super) fn by_id(&self, id: i64) -> Result<Option<Subscription>> {
        Ok(self.matching("subscriptions.id = ?1", [id])?.pop())
    }

    pub(super) fn by_address_and_query(
        &self,
        recipient: &Recipient,
        plan: &Plan,
    ) -> Result<Option<Subscription>> {
        let condition = "subscriptions.address = ?1 AND query = ?2";
        Ok(self.matching(condition, [recipient.as_str(), &plan.query])?.pop())
    }

    fn matching(&self, condition: &str, values: impl Params) -> Result<Vec<Subscription>> {
        self.matching_with_errors(condition, values)?.into_iter().collect()
    }

    fn matching_with_errors(
        &self,
        condition: &str,
        values: impl Params,
    ) -> Result<Vec<Result<Subscription>>> {
        let sql = format!(
            "SELECT subscriptions.*, subscribers.token AS subscriber_token, suspension, error, queued,
                    EXISTS (SELECT * FROM outbox WHERE subscription = subscriptions.id AND is_digest)
                    AS held_up
             FROM subscriptions JOIN subscribers USING (address)
             LEFT JOIN outbox AS failing ON failing.id =
                 (SELECT min(id) FROM outbox WHERE subscription = subscriptions.id AND failures > 0)
             WHERE {condition} ORDER BY subscriptions.id"
        );
        self.select(&sql, values, |row| {
            let id: i64 = row.get("id")?;
            Ok(Subscription::read(row).with_context(|| format!("subscription {id}")))
        })
    }

    /// Subscribes without confirmation, and lifts any suspension. If the address has that query
    /// already, that subscription gets the new schedule.
    pub fn add(&self, recipient: &Recipient, plan: &Plan, start: Checkpoint) -> Result<()> {
        self.transaction(|| self.insert(recipient, plan, start))
    }

    pub(super) fn insert(
        &self,
        recipient: &Recipient,
        plan: &Plan,
        start: Checkpoint,
    ) -> Result<()> {
        let (address, (time, cursor)) = (recipient.as_str(), start.columns());
        // A paused or suspended subscription restarts at `start`, and skips what it missed.
        self.execute(
            "UPDATE subscriptions SET covered = ?3, started = ?3, cursor = ?4, witness = ?5 WHERE address = ?1
             AND (paused AND NOT is_owed AND query = ?2
                  OR (SELECT suspension FROM subscribers WHERE address = ?1) IS NOT NULL)",
            params![address, plan.query, time, cursor, start.mail_hash],
        )?;
        self.execute(
            "INSERT INTO subscribers (address, token) VALUES (?1, ?2)
             ON CONFLICT (address) DO UPDATE SET suspension = NULL",
            params![address, Token::generate()?],
        )?;
        let Plan { query, schedule } = plan;
        let (cadence, zone) = (schedule.cadence.name(), zone_name(&schedule.zone));
        self.execute(
            "INSERT INTO subscriptions
                 (address, token, query, cadence, hour, zone, covered, started, cursor, witness)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9) ON CONFLICT (address, query)
             DO UPDATE SET cadence = ?4, hour = ?5, zone = ?6, paused = FALSE, is_owed = FALSE, missed = NULL",
            params![address, Token::generate()?, query, cadence, schedule.hour, zone, time, cursor, start.mail_hash],
        )
    }

    /// Changes the query and schedule. Returns false if the subscriber has that query already.
    pub fn edit(&self, id: i64, Plan { query, schedule }: &Plan) -> Result<bool> {
        let changed = self.db.execute(
            "UPDATE OR IGNORE subscriptions SET query = ?2, cadence = ?3, hour = ?4, zone = ?5
             WHERE id = ?1",
            params![id, query, schedule.cadence.name(), schedule.hour, zone_name(&schedule.zone)],
        )?;
        Ok(changed > 0)
    }

    /// Marks a subscription as paused. Its digests stay in the outbox until it resumes.
    pub(super) fn pause(&self, id: i64) -> Result<()> {
        self.execute("UPDATE subscriptions SET paused = TRUE WHERE id = ?1", [id])
    }

    /// Resumes at `start`, and skips the mail of the pause. The exception is a subscription that
    /// was paused under format 1 (`is_owed`): the time of its pause is unknown, so it keeps its
    /// checkpoint.
    pub fn resume(&self, id: i64, start: Checkpoint) -> Result<()> {
        let (time, cursor) = start.columns();
        self.execute(
            "UPDATE subscriptions SET paused = FALSE, is_owed = FALSE,
                 covered = iif(is_owed, covered, max(covered, ?2)), started = iif(is_owed, started, ?2),
                 cursor = iif(is_owed, cursor, ?3), witness = iif(is_owed, witness, ?4)
             WHERE id = ?1 AND paused",
            params![id, time, cursor, start.mail_hash],
        )
    }

    /// Deletes a subscription and its queued mail, and the address too if it has no others.
    pub fn remove(&self, subscription: &Subscription) -> Result<()> {
        self.transaction(|| self.delete(subscription))
    }

    pub(super) fn delete(&self, subscription: &Subscription) -> Result<()> {
        self.execute("DELETE FROM subscriptions WHERE id = ?1", [subscription.id])?;
        let was_last = self.db.execute(
            "DELETE FROM subscribers WHERE address = ?1
             AND NOT EXISTS (SELECT * FROM subscriptions WHERE address = ?1)",
            [subscription.recipient.as_str()],
        )?;
        if was_last > 0 {
            self.mark_token_used(&subscription.subscriber_token)?;
        }
        self.mark_token_used(&subscription.token)
    }

    /// Moves the checkpoint. Returns false, and does nothing, if the subscription was advanced,
    /// edited, paused or deleted since it was read.
    pub(super) fn advance(&self, subscription: &Subscription, to: Checkpoint) -> Result<bool> {
        let Subscription { id, checkpoint, plan, .. } = subscription;
        let ((old_time, old_cursor), (time, cursor)) = (checkpoint.columns(), to.columns());
        let changed = self.db.execute(
            "UPDATE subscriptions SET covered = ?5, cursor = ?6, witness = ?7
             WHERE id = ?1 AND covered = ?2 AND cursor IS ?3 AND query = ?4 AND NOT paused",
            params![id, old_time, old_cursor, plan.query, time, cursor, to.mail_hash],
        )?;
        Ok(changed > 0)
    }
}
