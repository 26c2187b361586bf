//! The tokens that have done their work. Their links are still in people's mail, and get pressed
//! again. Only a hash of each is kept.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::database::read_time;
use super::{Subscribers, Subscription, Token};

pub struct Spent {
    /// The one that it confirmed, as long as that lasts.
    pub subscription: Option<Subscription>,
    /// Until then it opens the subscriber's page, as it did when it confirmed.
    pub expires: Timestamp,
}

impl Subscribers {
    pub fn spent(&self, token: &Token) -> Result<Option<Spent>> {
        let mut found =
            self.select("SELECT * FROM spent WHERE hash = ?1", [hash(token)], |row| {
                let id: Option<i64> = row.get("subscription")?;
                Ok(Spent {
                    subscription: id.map_or(Ok(None), |id| self.numbered(id))?,
                    expires: read_time(row, "expires")?,
                })
            })?;
        Ok(found.pop())
    }

    /// Deletes a request, if there is one, and notes which subscription came of it.
    pub(super) fn retire_request(&self, token: &Token, subscription: Option<i64>) -> Result<()> {
        self.db.execute(
            "INSERT INTO spent SELECT ?2, ?3, expires FROM requests WHERE token = ?1",
            params![token, hash(token), subscription],
        )?;
        self.db.execute("DELETE FROM requests WHERE token = ?1", [token])?;
        Ok(())
    }

    /// Notes the token of a subscription that has ended.
    pub(super) fn retire(&self, token: &Token) -> Result<()> {
        self.db.execute("INSERT OR IGNORE INTO spent VALUES (?1, NULL, 0)", [hash(token)])?;
        Ok(())
    }
}

fn hash(token: &Token) -> String {
    token.derive("spent")
}
