//! The form fields for a subscription's query and schedule. They are kept as typed, so that a form
//! with an error comes back unchanged.

use askama::Template;
use jiff::Timestamp;
use serde::Deserialize;

use crate::subscription::{Plan, Schedule};
use crate::{digest, text};

#[derive(Clone, PartialEq, Deserialize, Template)]
#[serde(default)]
#[template(path = "web/subscription/fields.html")]
pub struct Fields {
    pub q: String,
    cadence: String,
    hour: String,
    tz: String,
}

impl Default for Fields {
    fn default() -> Self {
        let [q, cadence, hour, tz] = ["", "daily", "8", "UTC"].map(str::to_owned);
        Self { q, cadence, hour, tz }
    }
}

impl Fields {
    pub fn of(Plan { query, schedule }: &Plan) -> Self {
        Self {
            q: query.clone(),
            cadence: schedule.cadence.name().to_owned(),
            hour: schedule.hour.to_string(),
            tz: digest::zone_name(&schedule.zone).to_owned(),
        }
    }

    pub fn plan(&self, now: Timestamp) -> Result<Plan, String> {
        let hour = text::number(&self.hour).filter(|&hour| hour < 24);
        let schedule = Schedule {
            cadence: self.cadence.parse().map_err(|_| "a digest is daily or weekly")?,
            hour: hour.ok_or("the hour must be from 0 to 23")?,
            zone: digest::parse_zone(&self.tz)?,
        };
        Plan::new(&self.q, schedule, now).map_err(|error| match error.corrected() {
            Some(query) => format!("{}; did you mean {query} ?", error.message),
            None => error.message,
        })
    }
}
