//! What a subscriber asks for, checked: who, what and when.

use std::fmt;
use std::str::FromStr;

use jiff::{Timestamp, ZonedDateTime};
use lettre::Address;
use regex::regex;

use super::Schedule;
use crate::query::Query;
use crate::query::QueryError;

/// An address that is safe in a header and in an SMTP command.
#[derive(Clone, Debug)]
pub struct Recipient(pub(super) Address);

#[derive(Clone, Debug)]
pub struct Plan {
    /// As typed.
    pub query: String,
    pub schedule: Schedule,
}

impl FromStr for Recipient {
    type Err = &'static str;

    /// The standard also allows quotes, routes and numeric hosts, which only abuse has a use for.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let plain = regex!(r"^[A-Za-z0-9_.+'=-]+@[A-Za-z0-9.-]+\.[A-Za-z][A-Za-z0-9-]+$");
        let typed = Some(typed.trim()).filter(|typed| typed.len() <= 254 && plain.is_match(typed));
        let address = typed.and_then(|typed| typed.parse().ok());
        address.map(Self).ok_or("that is not an e-mail address like ada@example.org")
    }
}

impl Recipient {
    /// The same for the spellings that providers deliver to one inbox.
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

    /// A query that was good may cease to be, since its dates pass.
    pub fn check(&self, start: Timestamp) -> Result<(), QueryError> {
        Query::check_lasting(&self.query, &start.to_zoned_datetime(self.schedule.zone.clone()))
    }

    pub fn parse(&self, now: Timestamp) -> Result<Query, QueryError> {
        Self::read(&self.query, &now.to_zoned_datetime(self.schedule.zone.clone()))
    }

    /// What a subscription means by `query`. One that an earlier version took, though
    /// [`Self::check`] would not, means what it did then.
    pub fn read(query: &str, now: &ZonedDateTime) -> Result<Query, QueryError> {
        Query::parse_lasting(query, now).or_else(|_| Query::parse(query, now))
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
