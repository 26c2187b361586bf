//! Double opt-in: a request from the sign-up form becomes a subscription only through the link in a
//! confirmation mail. Requests are rate-limited by client and by inbox.

use std::net::IpAddr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Row, params};

use super::compose::{Composer, HOURS_TO_CONFIRM};
use super::database::{read_plan, read_recipient};
use super::outbox::Owner;
use super::{Checkpoint, Plan, Recipient, Subscribers, Token};
use crate::digest::zone_name;

const HOUR: i64 = 3600;
/// A number of attempts, and the period in seconds for which each counts.
struct Quota(i64, i64);

const PER_CLIENT: Quota = Quota(10, HOUR);
const PER_INBOX: Quota = Quota(3, 24 * HOUR);

/// The answer to the sign-up form. It must not reveal anything about the address.
#[derive(PartialEq)]
pub enum SignupOutcome {
    /// A confirmation mail is queued, unless that inbox is over its quota.
    Accepted,
    TooManyFromClient,
}

impl Subscribers {
    /// Stores a request and queues its confirmation mail. This never checks whether the address is
    /// subscribed, so neither the answer nor its timing can reveal that.
    pub fn sign_up(
        &self,
        composer: &Composer,
        recipient: &Recipient,
        Plan { query, schedule }: &Plan,
        client: IpAddr,
        now: Timestamp,
    ) -> Result<SignupOutcome> {
        let token = Token::generate()?;
        let message = composer.confirmation(recipient, &token, now)?;
        self.transaction(|| {
            self.delete_expired_attempts(now)?;
            if !self.count_attempt(&network(client), PER_CLIENT, now)? {
                return Ok(SignupOutcome::TooManyFromClient);
            }
            if self.count_attempt(&recipient.inbox(), PER_INBOX, now)? {
                let (cadence, zone) = (schedule.cadence.name(), zone_name(&schedule.zone));
                let expires = now.as_second() + HOURS_TO_CONFIRM * HOUR;
                let address = recipient.as_str();
                self.execute(
                    "INSERT INTO requests VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                    params![token, address, query, cadence, schedule.hour, zone, expires],
                )?;
                self.enqueue(Owner::Request(&token), recipient, &message, now)?;
            }
            Ok(SignupOutcome::Accepted)
        })
    }

    /// The request that `token` would confirm, unless it has expired.
    pub fn request(&self, token: &Token, now: Timestamp) -> Result<Option<(Recipient, Plan)>> {
        let sql = "SELECT * FROM requests WHERE token = ?1 AND expires > ?2";
        let read = |row: &Row| Ok((read_recipient(row)?, read_plan(row)?));
        self.select_one(sql, params![token, now.as_second()], read)
    }

    /// Turns a request into a subscription, and queues the welcome mail. A repeat does nothing.
    pub fn confirm(&self, composer: &Composer, token: &Token, start: Checkpoint) -> Result<()> {
        self.transaction(|| {
            let Some((recipient, plan)) = self.request(token, start.time)? else { return Ok(()) };
            // The inbox's owner wanted this confirmation mail, so it is taken off the quota.
            self.execute(
                "DELETE FROM attempts WHERE rowid = (SELECT max(rowid) FROM attempts WHERE who = ?1)",
                [hashed(&recipient.inbox())],
            )?;
            self.insert(&recipient, &plan, start)?;
            let new = self.by_address_and_query(&recipient, &plan)?.context("the subscription was not stored")?;
            self.close_request(token, Some(new.id))?;
            let welcome = composer.welcome(&new, token, start.time)?;
            self.enqueue(Owner::Welcome(new.id), &recipient, &welcome, start.time)
        })
    }

    /// Deletes expired requests. Returns a warning for each whose mail was never delivered.
    pub(super) fn delete_expired(&self, now: Timestamp) -> Result<Vec<String>> {
        let sql = "SELECT outbox.address, coalesce(error, 'it was never tried') AS error
                   FROM outbox JOIN requests ON token = request WHERE expires <= ?1";
        let undelivered = self.select(sql, [now.as_second()], |row| {
            let (to, error) = (read_recipient(row)?, row.get::<_, String>("error")?);
            Ok(format!("a confirmation to {to} has expired undelivered, and is given up: {error}"))
        })?;
        undelivered.iter().try_for_each(|problem| self.record_error(problem, now))?;
        self.execute("DELETE FROM requests WHERE expires <= ?1", [now.as_second()])?;
        self.delete_expired_attempts(now).map(|()| undelivered)
    }

    fn delete_expired_attempts(&self, now: Timestamp) -> Result<()> {
        self.execute("DELETE FROM attempts WHERE expires <= ?1", [now.as_second()])
    }

    /// Counts an attempt by `who`. Returns false, without counting it, if the quota is used up.
    fn count_attempt(&self, who: &str, quota: Quota, now: Timestamp) -> Result<bool> {
        let Quota(most, seconds) = quota;
        let counted = self.db.execute(
            "INSERT INTO attempts SELECT ?1, ?2
             WHERE (SELECT count(*) FROM attempts WHERE who = ?1) < ?3",
            params![hashed(who), now.as_second() + seconds, most],
        )?;
        Ok(counted > 0)
    }
}

fn hashed(who: &str) -> String {
    blake3::hash(who.as_bytes()).to_hex().to_string()
}

/// The key by which a client is rate-limited. One IPv6 customer has a whole /64 of addresses.
fn network(client: IpAddr) -> String {
    match client.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:x}/64", address.to_bits() >> 64),
    }
}
