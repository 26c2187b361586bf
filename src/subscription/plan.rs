//! The validated parts of a subscription: the recipient's address, and the query with its schedule.

use std::fmt;
use std::str::FromStr;

use jiff::{Timestamp, ZonedDateTime};
use lettre::Address;
use regex::regex;

use super::Schedule;
use crate::query::{Query, QueryError};

/// An address that is safe in a header and in an SMTP command.
#[derive(Clone, Debug)]
pub struct Recipient(pub(super) Address);

/// What a subscription sends, and when.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The query as the subscriber typed it.
    pub query: String,
    pub schedule: Schedule,
}

impl FromStr for Recipient {
    type Err = &'static str;

    /// Accepts only plain addresses. The standard also allows quotes, routes and numeric hosts, but
    /// only abusers need those.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let plain = regex!(r"^[A-Za-z0-9_.+'=-]+@[A-Za-z0-9.-]+\.[A-Za-z][A-Za-z0-9-]+$");
        let typed = Some(typed.trim()).filter(|typed| typed.len() <= 254 && plain.is_match(typed));
        let address = typed.and_then(|typed| typed.parse().ok());
        address.map(Self).ok_or("that is not an e-mail address like ada@example.org")
    }
}

impl Recipient {
    /// The address without dots, `+tag` and capitals, which providers ignore when they deliver.
    pub(super) fn inbox(&self) -> String {
        let user = self.0.user().split('+').next().unwrap_or_default().replace('.', "");
        format!("{user}@{}", self.0.domain()).to_lowercase()
    }

    pub fn as_str(&self) -> &str {
        self.0.as_ref()
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Plan {
    /// Fails if the query does not parse, or would send nothing from `start` on.
    pub fn new(query: &str, schedule: Schedule, start: Timestamp) -> Result<Self, QueryError> {
        let plan = Self { query: query.trim().replace(char::is_control, " "), schedule };
        plan.check(start).map(|()| plan)
    }

    /// Checks that the query can match from `start` on, which it cannot once its dates have passed.
    pub fn check(&self, start: Timestamp) -> Result<(), QueryError> {
        let start = start.to_zoned_datetime(self.schedule.zone.clone());
        Query::check_for_subscription(&self.query, &start)
    }

    pub fn parse(&self, now: Timestamp) -> Result<Query, QueryError> {
        Self::read(&self.query, &now.to_zoned_datetime(self.schedule.zone.clone()))
    }

    /// Parses `query` as a subscription's. A stored query that [`Self::check`] would now refuse is
    /// parsed as an ordinary search, which is how the release that accepted it read it.
    pub fn read(query: &str, now: &ZonedDateTime) -> Result<Query, QueryError> {
        Query::parse_for_subscription(query, now).or_else(|_| Query::parse(query, now))
    }
}

#[cfg(test)]
mod tests {
    use super::Recipient;

    #[test]
    fn only_a_plain_address_is_a_recipient() {
        for typed in [
            "ada",
            "ada@localhost",
            "ada@[127.0.0.1]",
            "ada..moss@example.org",
            "\"a b\"@example.org",
            "ada%example.com@example.org",
            "ada@example.org, bo@example.org",
            "ada@example.org\r\nBcc: bo@example.org",
        ] {
            assert!(typed.parse::<Recipient>().is_err(), "{typed}");
        }
        let tagged: Recipient = " Ada.Moss+llvm@Example.org ".parse().unwrap();
        assert_eq!(tagged.inbox(), "adamoss@example.org");
    }
}
