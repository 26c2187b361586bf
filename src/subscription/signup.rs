//! Double opt-in: a request from the form becomes a subscription only through a link in a mail.

use std::net::IpAddr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;

use super::database::{read_plan, read_recipient};
use super::letter::{HOURS_TO_CONFIRM, Letterhead};
use super::outbox::Reason;
use super::{Mark, Plan, Recipient, Subscribers, Token};
use crate::digest::zone_name;

const HOUR: i64 = 3600;
/// So many attempts in so many seconds.
struct Quota(i64, i64);

const PER_CLIENT: Quota = Quota(10, HOUR);
const PER_INBOX: Quota = Quota(3, 24 * HOUR);

/// All that whoever filled in the form may learn.
#[derive(PartialEq)]
pub enum Application {
    /// A mail is on its way, unless that inbox has had its share.
    Taken,
    TooManyFromClient,
}

impl Subscribers {
    /// It never looks whether the address is known, so neither its answer nor its time can tell.
    pub(super) fn apply(
        &self,
        letterhead: &Letterhead,
        recipient: &Recipient,
        Plan { query, schedule }: &Plan,
        client: IpAddr,
        now: Timestamp,
    ) -> Result<Application> {
        let token = Token::generate()?;
        let message = letterhead.confirmation(recipient, &token, now)?;
        self.atomically(|| {
            self.forget_attempts(now)?;
            if !self.spend(&network(client), PER_CLIENT, now)? {
                return Ok(Application::TooManyFromClient);
            }
            if self.spend(&recipient.inbox(), PER_INBOX, now)? {
                let (cadence, zone) = (schedule.cadence.name(), zone_name(&schedule.zone));
                let expires = now.as_second() + HOURS_TO_CONFIRM * HOUR;
                self.db.execute(
                    "INSERT INTO requests VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                    params![
                        token,
                        recipient.as_str(),
                        query,
                        cadence,
                        schedule.hour,
                        zone,
                        expires
                    ],
                )?;
                self.enqueue(Reason::Request(&token), recipient, &message, now)?;
            }
            Ok(Application::Taken)
        })
    }

    /// What the token would confirm, if it is still good.
    pub fn request(&self, token: &Token, now: Timestamp) -> Result<Option<(Recipient, Plan)>> {
        let mut found = self.select(
            "SELECT * FROM requests WHERE token = ?1 AND expires > ?2",
            params![token, now.as_second()],
            |row| Ok((read_recipient(row)?, read_plan(row)?)),
        )?;
        Ok(found.pop())
    }

    /// Does nothing the second time.
    pub(super) fn confirm(
        &self,
        letterhead: &Letterhead,
        token: &Token,
        start: Mark,
    ) -> Result<()> {
        self.atomically(|| {
            let Some((recipient, plan)) = self.request(token, start.time)? else { return Ok(()) };
            // The inbox's owner wanted that mail, so it does not count against them.
            self.db.execute(
                "DELETE FROM attempts WHERE rowid = (SELECT max(rowid) FROM attempts WHERE who = ?1)",
                [pseudonym(&recipient.inbox())],
            )?;
            self.insert(&recipient, &plan, start)?;
            let new = self.held_by(&recipient, &plan)?.context("the subscription was not stored")?;
            self.retire_request(token, Some(new.id))?;
            let welcome = letterhead.welcome(&new, token, start.time)?;
            self.enqueue(Reason::Welcome(new.id), &recipient, &welcome, start.time)
        })
    }

    /// Returns what to tell the operator of the confirmations that expired undelivered.
    pub(super) fn forget_expired(&self, now: Timestamp) -> Result<Vec<String>> {
        let sql = "SELECT outbox.address, coalesce(error, 'it was never tried') AS error
                   FROM outbox JOIN requests ON token = request WHERE expires <= ?1";
        let undelivered = self.select(sql, [now.as_second()], |row| {
            let (to, error) = (read_recipient(row)?, row.get::<_, String>("error")?);
            Ok(format!("a confirmation to {to} has expired undelivered, and is given up: {error}"))
        })?;
        undelivered.iter().try_for_each(|problem| self.note_error(problem, now))?;
        self.db.execute("DELETE FROM requests WHERE expires <= ?1", [now.as_second()])?;
        self.forget_attempts(now).map(|()| undelivered)
    }

    fn forget_attempts(&self, now: Timestamp) -> Result<()> {
        self.db.execute("DELETE FROM attempts WHERE expires <= ?1", [now.as_second()])?;
        Ok(())
    }

    /// Counts an attempt, unless `who` has used up the quota.
    fn spend(&self, who: &str, Quota(most, seconds): Quota, now: Timestamp) -> Result<bool> {
        let counted = self.db.execute(
            "INSERT INTO attempts SELECT ?1, ?2
             WHERE (SELECT count(*) FROM attempts WHERE who = ?1) < ?3",
            params![pseudonym(who), now.as_second() + seconds, most],
        )?;
        Ok(counted > 0)
    }
}

fn pseudonym(who: &str) -> String {
    blake3::hash(who.as_bytes()).to_hex().to_string()
}

/// One IPv6 customer has a whole /64 to pick addresses from.
fn network(client: IpAddr) -> String {
    match client.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:x}/64", address.to_bits() >> 64),
    }
}
