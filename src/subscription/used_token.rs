//! Remembers the tokens that have been used. Their links stay in people's mail and are followed
//! again, and should then get a better answer than "not found". Only a hash of each is kept.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::database::read_time;
use super::{Subscribers, Subscription, Token};

pub struct UsedToken {
    /// The subscription that the token confirmed, if that still exists.
    pub subscription: Option<Subscription>,
    /// Until this time the token's link still leads to the subscriber's page.
    pub expires: Timestamp,
}

impl Subscribers {
    pub fn used_token(&self, token: &Token) -> Result<Option<UsedToken>> {
        self.select_one("SELECT * FROM spent WHERE hash = ?1", [hash(token)], |row| {
            let id: Option<i64> = row.get("subscription")?;
            let subscription = id.map_or(Ok(None), |id| self.by_id(id))?;
            Ok(UsedToken { subscription, expires: read_time(row, "expires")? })
        })
    }

    /// Deletes the request of `token`, if there is one, and records which subscription it led to.
    pub(super) fn close_request(&self, token: &Token, subscription: Option<i64>) -> Result<()> {
        self.execute(
            "INSERT INTO spent SELECT ?2, ?3, expires FROM requests WHERE token = ?1",
            params![token, hash(token), subscription],
        )?;
        self.execute("DELETE FROM requests WHERE token = ?1", [token])
    }

    /// Records the token of a subscription or subscriber that was deleted.
    pub(super) fn mark_token_used(&self, token: &Token) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO spent VALUES (?1, NULL, 0)", [hash(token)])
    }
}

fn hash(token: &Token) -> String {
    token.derive("spent")
}
