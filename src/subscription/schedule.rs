//! When a subscription's digests are due.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use strum::{EnumString, IntoStaticStr};

use crate::digest;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cadence {
    Daily,
    /// On Mondays.
    Weekly,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub cadence: Cadence,
    pub hour: i8,
    pub zone: TimeZone,
}

impl Cadence {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Schedule {
    /// The first time after `time` at which a digest is due.
    ///
    /// Daylight saving time neither drops nor doubles a digest. If the clocks skip the hour, the
    /// digest is due in the next, and if they repeat it, at its first occurrence.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let today = self.zone.to_datetime(time).date();
        let clock = jiff::civil::Time::new(self.hour, 0, 0, 0).ok()?;
        std::iter::successors(Some(today), |day| day.tomorrow().ok())
            .filter(|day| self.cadence == Cadence::Daily || day.weekday() == Weekday::Monday)
            .map_while(|day| self.zone.to_timestamp(day.to_datetime(clock)).ok())
            .find(|&due| due > time)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days = if self.cadence == Cadence::Daily { "daily" } else { "on Mondays" };
        write!(f, "{days} at {:02}:00 {}", self.hour, digest::zone_name(&self.zone))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_three(cadence: Cadence, hour: i8, zone: &str, start: &str) -> Vec<String> {
        let schedule = Schedule { cadence, hour, zone: TimeZone::get(zone).unwrap() };
        let times = std::iter::successors(start.parse().ok(), |&time| schedule.next_after(time));
        times.skip(1).take(3).map(|time| time.strftime("%m-%d %R").to_string()).collect()
    }

    #[test]
    fn an_hour_that_the_clocks_skip_comes_once() {
        let times = next_three(Cadence::Daily, 2, "America/New_York", "2026-03-07T00:00Z");
        assert_eq!(times, ["03-07 07:00", "03-08 07:00", "03-09 06:00"]);
    }

    #[test]
    fn an_hour_that_the_clocks_repeat_comes_once() {
        let times = next_three(Cadence::Daily, 1, "America/New_York", "2026-10-31T00:00Z");
        assert_eq!(times, ["10-31 05:00", "11-01 05:00", "11-02 06:00"]);
    }

    #[test]
    fn a_week_starts_on_the_subscribers_monday() {
        let times = next_three(Cadence::Weekly, 8, "Asia/Tokyo", "2026-03-03T00:00Z");
        assert_eq!(times, ["03-08 23:00", "03-15 23:00", "03-22 23:00"]);
    }
}
