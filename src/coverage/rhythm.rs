//! The hours in which a list had mail, and the silences that are too long for it.
//!
//! A silence is held against the four weeks on each side. If three in four weekdays have mail
//! between 17:00 and 18:00, that hour is empty with a chance of 1/4. The chances of all the silent
//! hours are multiplied, and the silence is a likely gap if the product is tiny.
//! docs/coverage.md says how the thresholds do on real history.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// Hours since 1970.
type Hour = i64;

const SHORTEST_SILENCE: Hour = 9;
const SURROUNDINGS: Hour = 28 * 24;
/// The share of hours with mail below which a list comes in bursts, and has no rhythm.
const LEAST_BUSY: f64 = 0.15;
/// From this share on it is steady enough for a single working day to be missed.
const STEADY: f64 = 0.3;
/// The negative logarithm of the chance at which a silence is a gap: on a steady list, and on others.
const UNLIKELY: f64 = 11.5;
const VERY_UNLIKELY: f64 = 30.0;
/// Days begin as in California, where most of the mail has been written.
const DAY_STARTS: Hour = 8;
/// Beside a day's 24 bits, this one says that it had mail other than commits.
const HAS_TALK: u32 = 1 << 24;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rhythm {
    /// Each day with mail, in order, and a bit for each of its hours.
    days: Vec<(i32, u32)>,
    /// Kept here, so that no reader has to look for them.
    silences: Vec<Range<Hour>>,
}

fn hour_of(date: Timestamp) -> Hour {
    date.as_second().div_euclid(3600)
}

fn start_of(hour: Hour) -> Timestamp {
    Timestamp::from_second(hour * 3600).unwrap_or(Timestamp::MAX)
}

fn day_of(hour: Hour) -> i32 {
    hour.div_euclid(24) as i32
}

impl Rhythm {
    pub fn mark(&mut self, date: Timestamp, is_talk: bool) {
        let hour = hour_of(date);
        let bits = 1 << hour.rem_euclid(24) | if is_talk { HAS_TALK } else { 0 };
        match self.days.binary_search_by_key(&day_of(hour), |&(day, _)| day) {
            Ok(at) => self.days[at].1 |= bits,
            Err(at) => self.days.insert(at, (day_of(hour), bits)),
        }
    }

    /// To be called after marking.
    pub fn find_silences(&mut self) {
        let busy = Vec::from_iter(self.busy(Hour::MIN / 2..Hour::MAX / 2));
        let long = (1..busy.len()).filter(|&at| busy[at] - busy[at - 1] > SHORTEST_SILENCE);
        let unlikely = long.filter(|&at| is_unlikely(&busy[..at], &busy[at..]));
        self.silences = unlikely.map(|at| busy[at - 1] + 1..busy[at]).collect();
    }

    pub fn silences(&self) -> impl Iterator<Item = Range<Timestamp>> {
        self.silences.iter().map(|hours| start_of(hours.start)..start_of(hours.end))
    }

    fn days_of(&self, hours: &Range<Hour>) -> &[(i32, u32)] {
        let place = |hour| self.days.partition_point(|&(day, _)| Hour::from(day) * 24 < hour);
        &self.days[place(hours.start - 23)..place(hours.end.max(hours.start))]
    }

    fn busy(&self, hours: Range<Hour>) -> impl DoubleEndedIterator<Item = Hour> {
        let all = self.days_of(&hours).iter().flat_map(|&(day, bits)| {
            (0..24)
                .filter(move |bit| bits >> bit & 1 != 0)
                .map(move |bit| Hour::from(day) * 24 + bit)
        });
        all.filter(move |hour| hours.contains(hour))
    }

    /// Whether it has mail in an hour between those of the two.
    pub fn has_mail_between(&self, after: Timestamp, before: Timestamp) -> bool {
        self.busy(hour_of(after) + 1..hour_of(before)).next().is_some()
    }

    /// Whether it carried more than commits in the weeks around a silence.
    pub fn has_talk_around(&self, silence: &Range<Timestamp>) -> bool {
        let around = hour_of(silence.start) - SURROUNDINGS..hour_of(silence.end) + SURROUNDINGS;
        self.days_of(&around).iter().any(|(_, bits)| bits & HAS_TALK != 0)
    }

    /// The start of its first hour with mail.
    pub fn first(&self) -> Option<Timestamp> {
        self.busy(Hour::MIN / 2..Hour::MAX / 2).next().map(start_of)
    }

    /// The last second of its last hour with mail, up to `limit`.
    pub fn last(&self, limit: Timestamp) -> Option<Timestamp> {
        let hour = self.busy(Hour::MIN / 2..hour_of(limit) + 1).next_back()?;
        Timestamp::from_second(hour * 3600 + 3599).ok().map(|end| end.min(limit))
    }
}

/// Judges the silence between two runs of busy hours.
fn is_unlikely(earlier: &[Hour], later: &[Hour]) -> bool {
    let (last, next) = (earlier[earlier.len() - 1], later[0]);
    let before = earlier[0].max(last - SURROUNDINGS)..last + 1;
    let after = next..later[later.len() - 1].min(next + SURROUNDINGS) + 1;
    let earlier = &earlier[earlier.partition_point(|&hour| hour < before.start)..];
    let later = &later[..later.partition_point(|&hour| hour < after.end)];
    // One mail with a wrong date, long before the rest, is no busy start.
    let lengths = [(before.end - before.start).max(24), after.end - after.start];
    let share = |busy: usize, hours: Hour| busy as f64 / hours as f64;
    if share(earlier.len(), lengths[0]).min(share(later.len(), lengths[1])) < LEAST_BUSY {
        return false;
    }

    let (mut seen, mut busy) = ([0_u32; 48], [0_u32; 48]);
    before.chain(after).for_each(|hour| seen[slot(hour)] += 1);
    earlier.iter().chain(later).for_each(|&hour| busy[slot(hour)] += 1);
    // The one that is added keeps a few busy samples from making an hour certain.
    let surprise =
        |hour| -(1.0 - f64::from(busy[slot(hour)]) / f64::from(seen[slot(hour)] + 1)).ln();
    let working = (last + 1..next).take(SURROUNDINGS as usize).filter(|&hour| !is_holiday(hour));
    let is_steady = share(earlier.len() + later.len(), lengths[0] + lengths[1]) >= STEADY;
    working.map(surprise).sum::<f64>() >= if is_steady { UNLIKELY } else { VERY_UNLIKELY }
}

/// The hour of the day, counted apart for weekends. 1970 began on a Thursday.
fn slot(hour: Hour) -> usize {
    let is_weekend = matches!((hour - DAY_STARTS).div_euclid(24).rem_euclid(7), 2 | 3);
    hour.rem_euclid(24) as usize + 24 * usize::from(is_weekend)
}

/// The turn of the year, and the two American holidays on which the lists have fallen silent.
fn is_holiday(hour: Hour) -> bool {
    let day = Offset::UTC.to_datetime(start_of(hour - DAY_STARTS)).date();
    matches!(
        (day.month(), day.day(), day.weekday()),
        (12, 22.., _)
            | (1, ..=2, _)
            | (7, 3 | 4, _)
            | (11, 22..=28, Weekday::Thursday)
            | (11, 23..=29, Weekday::Friday)
    )
}
