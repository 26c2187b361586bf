//! The hours in which a list had mail, and the silences that are too long for it.
//!
//! A silence is compared with the four weeks on each side. If three in four weekdays have mail
//! between 17:00 and 18:00, that hour is empty with a chance of 1/4. The chances of all the silent
//! hours are multiplied, and the silence is a likely gap if the product is tiny.
//! docs/coverage.md says how the thresholds do on real history.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Weekday::{Friday, Thursday};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// Hours since 1970.
type Hour = i64;

const SHORTEST_SILENCE: Hour = 9;
const SURROUNDINGS: Hour = 28 * 24;
/// A list with mail in a smaller share of hours comes in bursts, so its silences mean nothing.
const MIN_BUSY_SHARE: f64 = 0.15;
/// A list with mail in this share of hours is steady enough to notice one missing working day.
const STEADY_SHARE: f64 = 0.3;
/// A silence is a gap if -ln(its chance) reaches the first on a steady list, or else the second.
const UNLIKELY: f64 = 11.5;
const VERY_UNLIKELY: f64 = 30.0;
/// Days begin at midnight in California, where most of the mail has been written.
const DAY_STARTS: Hour = 8;
/// The bit after a day's 24 hours is set if the day had mail other than commits.
const HAS_DISCUSSION: u32 = 1 << 24;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Activity {
    /// Each day with mail, in order, and a bit for each of its hours.
    days: Vec<(i32, u32)>,
    /// The unusually long silences are stored, so that a search need not find them again.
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

impl Activity {
    pub fn mark(&mut self, date: Timestamp, is_discussion: bool) {
        let hour = hour_of(date);
        let bits = 1 << hour.rem_euclid(24) | if is_discussion { HAS_DISCUSSION } else { 0 };
        match self.days.binary_search_by_key(&day_of(hour), |&(day, _)| day) {
            Ok(at) => self.days[at].1 |= bits,
            Err(at) => self.days.insert(at, (day_of(hour), bits)),
        }
    }

    /// Must be called after the last [`Self::mark`] of a batch.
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
        let index = |hour| self.days.partition_point(|&(day, _)| Hour::from(day) * 24 < hour);
        &self.days[index(hours.start - 23)..index(hours.end.max(hours.start))]
    }

    fn busy(&self, hours: Range<Hour>) -> impl DoubleEndedIterator<Item = Hour> {
        let all = self.days_of(&hours).iter().flat_map(|&(day, bits)| {
            let midnight = Hour::from(day) * 24;
            (0..24).filter(move |bit| bits >> bit & 1 != 0).map(move |bit| midnight + bit)
        });
        all.filter(move |hour| hours.contains(hour))
    }

    /// Whether there is mail in an hour that lies wholly between the two times.
    pub fn has_mail_between(&self, after: Timestamp, before: Timestamp) -> bool {
        self.busy(hour_of(after) + 1..hour_of(before)).next().is_some()
    }

    /// Whether the list carried more than commits in the weeks around a silence.
    pub fn has_discussion_around(&self, silence: &Range<Timestamp>) -> bool {
        let around = hour_of(silence.start) - SURROUNDINGS..hour_of(silence.end) + SURROUNDINGS;
        self.days_of(&around).iter().any(|(_, bits)| bits & HAS_DISCUSSION != 0)
    }

    /// The start of the first hour with mail.
    pub fn first(&self) -> Option<Timestamp> {
        self.busy(Hour::MIN / 2..Hour::MAX / 2).next().map(start_of)
    }

    /// The last second of the last hour with mail, up to `limit`.
    pub fn last(&self, limit: Timestamp) -> Option<Timestamp> {
        let hour = self.busy(Hour::MIN / 2..hour_of(limit) + 1).next_back()?;
        Timestamp::from_second(hour * 3600 + 3599).ok().map(|end| end.min(limit))
    }
}

/// Whether the silence between the `earlier` and the `later` busy hours is too long for chance.
fn is_unlikely(earlier: &[Hour], later: &[Hour]) -> bool {
    let (last, next) = (earlier[earlier.len() - 1], later[0]);
    let before = earlier[0].max(last - SURROUNDINGS)..last + 1;
    let after = next..later[later.len() - 1].min(next + SURROUNDINGS) + 1;
    let earlier = &earlier[earlier.partition_point(|&hour| hour < before.start)..];
    let later = &later[..later.partition_point(|&hour| hour < after.end)];
    // At least a day is counted, or one mail with a wrong date would look like a busy period.
    let lengths = [(before.end - before.start).max(24), after.end - after.start];
    let share = |busy: usize, hours: Hour| busy as f64 / hours as f64;
    if share(earlier.len(), lengths[0]).min(share(later.len(), lengths[1])) < MIN_BUSY_SHARE {
        return false;
    }

    let (mut seen, mut busy) = ([0_u32; 48], [0_u32; 48]);
    before.chain(after).for_each(|hour| seen[slot(hour)] += 1);
    earlier.iter().chain(later).for_each(|&hour| busy[slot(hour)] += 1);
    // The `+ 1` keeps a few busy samples from making mail in that hour certain.
    let surprise =
        |hour| -(1.0 - f64::from(busy[slot(hour)]) / f64::from(seen[slot(hour)] + 1)).ln();
    let working = (last + 1..next).take(SURROUNDINGS as usize).filter(|&hour| !is_holiday(hour));
    let is_steady = share(earlier.len() + later.len(), lengths[0] + lengths[1]) >= STEADY_SHARE;
    working.map(surprise).sum::<f64>() >= if is_steady { UNLIKELY } else { VERY_UNLIKELY }
}

/// The hour of the day, plus 24 on weekends. The year 1970 began on a Thursday.
fn slot(hour: Hour) -> usize {
    let is_weekend = matches!((hour - DAY_STARTS).div_euclid(24).rem_euclid(7), 2 | 3);
    hour.rem_euclid(24) as usize + 24 * usize::from(is_weekend)
}

/// The lists have fallen silent around New Year, on Independence Day and at Thanksgiving.
fn is_holiday(hour: Hour) -> bool {
    let day = Offset::UTC.to_datetime(start_of(hour - DAY_STARTS)).date();
    match day.month() {
        12 => day.day() >= 22,
        1 => day.day() <= 2,
        7 => matches!(day.day(), 3 | 4),
        11 => matches!((day.day(), day.weekday()), (22..=28, Thursday) | (23..=29, Friday)),
        _ => false,
    }
}
