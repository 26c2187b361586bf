//! Confirmed subscriptions: adding, finding, changing and ending them.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Params, Row, params};

use super::database::{read_plan, read_recipient, read_time, read_trouble};
use super::{Plan, Recipient, Subscribers, Token, Trouble};
use crate::archive::View;
use crate::digest::zone_name;

pub struct Subscription {
    pub id: i64,
    pub recipient: Recipient,
    pub plan: Plan,
    pub is_paused: bool,
    /// The reply with which a server rejected the address.
    pub suspension: Option<String>,
    pub mark: Mark,
    /// When it began, or last resumed. Mail that is dated well before that is history, and no news.
    pub started: Timestamp,
    /// The start of a digest that was given up, if none has been delivered since.
    pub missed: Option<Timestamp>,
    /// Whether its next digest must wait for one that is in the outbox.
    pub is_held_up: bool,
    /// Why its oldest undelivered mail failed, and when that was queued.
    pub trouble: Option<Trouble>,
    /// Ends this subscription, and can do nothing else: mail providers are handed it.
    pub token: Token,
    /// Manages all of the subscriber's.
    pub subscriber_token: Token,
}

/// How far a subscription has been served.
#[derive(Clone, Copy)]
pub struct Mark {
    pub time: Timestamp,
    /// The last arrival number. Without one, all that is dated from `time` on is still to come.
    pub cursor: Option<u64>,
    /// The hash of the copy with that number. An archive that was restored gives numbers out again.
    pub(super) witness: Option<[u8; 16]>,
}

impl Mark {
    /// Past all the mail that the archive has.
    pub fn present(view: &View, now: Timestamp) -> Self {
        let cursor = view.index.progress.cursor;
        Self { time: now, cursor: Some(cursor), witness: witness(view, cursor) }
    }

    /// Before all the mail that is dated from `time` on.
    pub fn dated(time: Timestamp) -> Self {
        Self { time, cursor: None, witness: None }
    }

    /// Whether its arrival number is that of another archive, or from before a restore.
    pub(super) fn is_foreign_to(self, view: &View) -> bool {
        self.cursor.is_some_and(|cursor| {
            let both = self.witness.and_then(|own| Some((own, witness(view, cursor)?)));
            cursor > view.index.progress.cursor || both.is_some_and(|(own, theirs)| own != theirs)
        })
    }

    pub(super) fn columns(self) -> (i64, Option<i64>) {
        (self.time.as_second(), self.cursor.map(u64::cast_signed))
    }

    /// From the columns `covered` and `cursor`.
    pub(super) fn read(row: &Row) -> Result<Self> {
        let cursor = row.get::<_, Option<i64>>("cursor")?.map(i64::cast_unsigned);
        Ok(Self { cursor, ..Self::dated(read_time(row, "covered")?) })
    }
}

/// None if that copy is forgotten or damaged, which says nothing either way.
fn witness(view: &View, arrival: u64) -> Option<[u8; 16]> {
    Some(view.raw(arrival).ok()??.hash().0)
}

impl Subscription {
    pub fn is_active(&self) -> bool {
        !self.is_paused && self.suspension.is_none()
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.plan.schedule.next_after(self.mark.time).filter(|_| self.is_active())
    }

    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            recipient: read_recipient(row)?,
            plan: read_plan(row)?,
            is_paused: row.get("paused")?,
            suspension: row.get("suspension")?,
            mark: Mark { witness: row.get("witness")?, ..Mark::read(row)? },
            started: read_time(row, "started")?,
            missed: row.get::<_, Option<i64>>("missed")?.map(Timestamp::from_second).transpose()?,
            is_held_up: row.get("held_up")?,
            trouble: read_trouble(row, "queued")?,
            token: row.get("token")?,
            subscriber_token: row.get("subscriber_token")?,
        })
    }
}

impl Subscribers {
    pub fn all(&self) -> Result<Vec<Subscription>> {
        self.matching("TRUE", [])
    }

    /// As [`Self::all`], but one that cannot be read, as when its time zone is gone, fails alone.
    pub(super) fn each(&self) -> Result<Vec<Result<Subscription>>> {
        self.each_matching("TRUE", [])
    }

    /// All those of the subscriber with this token.
    pub fn managed_by(&self, token: &Token) -> Result<Vec<Subscription>> {
        self.matching("subscribers.token = ?1", [token])
    }

    pub(super) fn ended_by(&self, token: &Token) -> Result<Option<Subscription>> {
        Ok(self.matching("subscriptions.token = ?1", [token])?.pop())
    }

    pub(super) fn numbered(&self, id: i64) -> Result<Option<Subscription>> {
        Ok(self.matching("subscriptions.id = ?1", [id])?.pop())
    }

    /// The one that `recipient` has to the query of `plan`.
    pub(super) fn held_by(
        &self,
        recipient: &Recipient,
        plan: &Plan,
    ) -> Result<Option<Subscription>> {
        let condition = "subscriptions.address = ?1 AND query = ?2";
        Ok(self.matching(condition, [recipient.as_str(), &plan.query])?.pop())
    }

    fn matching(&self, condition: &str, values: impl Params) -> Result<Vec<Subscription>> {
        self.each_matching(condition, values)?.into_iter().collect()
    }

    fn each_matching(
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

    /// Subscribes without asking, and lifts any suspension. If the address has that query already,
    /// it gets the new schedule.
    pub fn add(&self, recipient: &Recipient, plan: &Plan, start: Mark) -> Result<()> {
        self.atomically(|| self.insert(recipient, plan, start))
    }

    pub(super) fn insert(&self, recipient: &Recipient, plan: &Plan, start: Mark) -> Result<()> {
        let (address, (time, cursor)) = (recipient.as_str(), start.columns());
        // What was missed while it was stopped is not sent.
        self.db.execute(
            "UPDATE subscriptions SET covered = ?3, started = ?3, cursor = ?4, witness = ?5 WHERE address = ?1
             AND (paused AND NOT is_owed AND query = ?2
                  OR (SELECT suspension FROM subscribers WHERE address = ?1) IS NOT NULL)",
            params![address, plan.query, time, cursor, start.witness],
        )?;
        self.db.execute(
            "INSERT INTO subscribers (address, token) VALUES (?1, ?2)
             ON CONFLICT (address) DO UPDATE SET suspension = NULL",
            params![address, Token::generate()?],
        )?;
        let Plan { query, schedule } = plan;
        let (cadence, zone) = (schedule.cadence.name(), zone_name(&schedule.zone));
        self.db.execute(
            "INSERT INTO subscriptions
                 (address, token, query, cadence, hour, zone, covered, started, cursor, witness)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9) ON CONFLICT (address, query)
             DO UPDATE SET cadence = ?4, hour = ?5, zone = ?6, paused = FALSE, is_owed = FALSE, missed = NULL",
            params![address, Token::generate()?, query, cadence, schedule.hour, zone, time, cursor, start.witness],
        )?;
        Ok(())
    }

    /// False if the subscriber has another subscription with that query.
    pub fn edit(&self, id: i64, Plan { query, schedule }: &Plan) -> Result<bool> {
        let changed = self.db.execute(
            "UPDATE OR IGNORE subscriptions SET query = ?2, cadence = ?3, hour = ?4, zone = ?5
             WHERE id = ?1",
            params![id, query, schedule.cadence.name(), schedule.hour, zone_name(&schedule.zone)],
        )?;
        Ok(changed > 0)
    }

    /// Its digests in the outbox stay there until it resumes.
    pub(super) fn pause(&self, id: i64) -> Result<()> {
        self.db.execute("UPDATE subscriptions SET paused = TRUE WHERE id = ?1", [id])?;
        Ok(())
    }

    /// What came between the pause and `start` is not sent, unless the time of the pause is unknown.
    pub fn resume(&self, id: i64, start: Mark) -> Result<()> {
        let (time, cursor) = start.columns();
        self.db.execute(
            "UPDATE subscriptions SET paused = FALSE, is_owed = FALSE,
                 covered = iif(is_owed, covered, max(covered, ?2)), started = iif(is_owed, started, ?2),
                 cursor = iif(is_owed, cursor, ?3), witness = iif(is_owed, witness, ?4)
             WHERE id = ?1 AND paused",
            params![id, time, cursor, start.witness],
        )?;
        Ok(())
    }

    /// Its waiting mail goes with it, and so does the address with its last subscription.
    pub fn remove(&self, subscription: &Subscription) -> Result<()> {
        self.atomically(|| self.delete(subscription))
    }

    pub(super) fn delete(&self, subscription: &Subscription) -> Result<()> {
        self.db.execute("DELETE FROM subscriptions WHERE id = ?1", [subscription.id])?;
        let was_last = self.db.execute(
            "DELETE FROM subscribers WHERE address = ?1
             AND NOT EXISTS (SELECT * FROM subscriptions WHERE address = ?1)",
            [subscription.recipient.as_str()],
        )?;
        if was_last > 0 {
            self.retire(&subscription.subscriber_token)?;
        }
        self.retire(&subscription.token)
    }

    /// False if it has been served, changed, paused or ended since it was read.
    pub(super) fn advance(&self, subscription: &Subscription, to: Mark) -> Result<bool> {
        let Subscription { id, mark, plan, .. } = subscription;
        let ((old_time, old_cursor), (time, cursor)) = (mark.columns(), to.columns());
        let changed = self.db.execute(
            "UPDATE subscriptions SET covered = ?5, cursor = ?6, witness = ?7
             WHERE id = ?1 AND covered = ?2 AND cursor IS ?3 AND query = ?4 AND NOT paused",
            params![id, old_time, old_cursor, plan.query, time, cursor, to.witness],
        )?;
        Ok(changed > 0)
    }
}
