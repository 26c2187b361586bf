//! A window says which mail a digest covers: that of some days, of a range of commits, or whatever
//! a subscriber has not been sent yet.

use std::cmp::Ordering;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::idleness::idle_lengths;
use super::range::CommitRange;
use super::zone::zone_name;
use crate::archive::View;
use crate::change::Flag;
use crate::query::{self, Filter, Grouping, Query};
use crate::record::Record;

/// How long before a subscription began a record may be dated, and still be mailed.
const GRACE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Where to look first for the nearest mail, so as not to visit every record.
const NEARBY: SignedDuration = SignedDuration::from_hours(48);

/// The length of a window in days.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Length(i64);

impl Length {
    pub const DAY: Self = Self(1);
    pub const WEEK: Self = Self(7);

    pub fn of_week(is_week: bool) -> Self {
        if is_week { Self::WEEK } else { Self::DAY }
    }
}

#[derive(Clone, Debug)]
pub struct Window {
    pub zone: TimeZone,
    pub period: Range<Timestamp>,
    /// The time up to which a healthy feed would have brought mail.
    pub fed_until: Timestamp,
    /// Whether changes are judged as they stood at its end, as for a subscriber, and not as today.
    pub is_mailed: bool,
    /// The end of its period, or the present if that is earlier.
    closed: Timestamp,
    dates: Range<Timestamp>,
    extent: Extent,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Extent {
    Days { last: Date, length: Length },
    Arrivals { after: Option<u64>, through: u64 },
    Commits(CommitRange),
}

/// A cache key that is equal for windows that hold the same mail and time.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Bounds(Range<Timestamp>, Range<Timestamp>, Extent);

impl Window {
    fn new(period: Range<Timestamp>, extent: Extent, zone: TimeZone, now: Timestamp) -> Self {
        let (closed, dates) = (period.end.min(now), period.clone());
        Self { zone, period, fed_until: closed, is_mailed: false, closed, dates, extent }
    }

    /// The day or the week that ends with `last`.
    pub fn days(last: Date, length: Length, zone: TimeZone, now: Timestamp) -> Result<Self> {
        let midnight = |offset: i64| {
            let day = last.checked_add(offset.days()).ok()?;
            Some(day.to_zoned_datetime(zone.clone()).ok()?.timestamp())
        };
        let (start, end) = (midnight(1 - length.0).zip(midnight(1)))
            .with_context(|| format!("{last} is out of range"))?;
        Ok(Self::new(start..end, Extent::Days { last, length }, zone, now))
    }

    /// The days that are `written`, or with `is_week` the week that ends with the one day that is.
    pub fn written(written: &str, is_week: bool, zone: TimeZone, now: Timestamp) -> Result<Self> {
        let days = query::parse_days(written, &now.to_zoned_datetime(zone.clone()));
        let (first, last) = days.map_err(anyhow::Error::msg)?;
        ensure!(first == last || !is_week, "a week ends with one day, and {written} has several");
        let length = Length(1 + i64::from(last.since(first)?.get_days()));
        Self::days(last, length.max(Length::of_week(is_week)), zone, now)
    }

    /// The commits of the range `typed`. `name_of` gives what the archive calls a commit in it.
    pub fn between(
        view: &View,
        typed: &str,
        name_of: impl Fn(&str) -> Result<String>,
        zone: TimeZone,
        now: Timestamp,
    ) -> Result<Self> {
        let range = CommitRange::new(view, typed, name_of)?;
        Ok(Self::new(range.period(), Extent::Commits(range), zone, now))
    }

    /// Whether the window's digest is a draft of release notes.
    pub fn is_long(&self) -> bool {
        match self.extent {
            Extent::Days { length, .. } => length > Length::WEEK,
            Extent::Arrivals { .. } => false,
            Extent::Commits(_) => true,
        }
    }

    /// Whether a commit on `branch` is dated within it.
    pub(super) fn has_landing(&self, branch: &str, date: Option<Timestamp>) -> bool {
        date.is_some_and(|date| match &self.extent {
            Extent::Commits(range) => range.has(branch, date),
            _ => self.dates.contains(&date),
        })
    }

    /// The window that ends with the latest day on which `query` finds mail, or else with today.
    /// Mail that is dated in the future does not count.
    pub fn latest(
        view: &View,
        query: &Query,
        length: Length,
        zone: TimeZone,
        now: Timestamp,
    ) -> Result<Self> {
        // A change that goes idle has no mail on that day.
        let query = if idle_lengths(query).is_empty() { query } else { &Query::everything() };
        let latest = last_before(view, query, moved(now, SignedDuration::from_hours(1)))?;
        let day = zone.to_datetime(latest.unwrap_or(now)).date();
        // `fed_until` is the present, so that the reader is warned if the latest day is long past.
        Ok(Self { fed_until: now, ..Self::days(day, length, zone, now)? })
    }

    /// The window of what arrived after the arrival number `after`, up to `through`, unless it is
    /// dated long before `period`. Without `after`, it has all that is dated from the start of
    /// `period` on.
    pub fn arrivals(
        period: Range<Timestamp>,
        after: Option<u64>,
        through: u64,
        zone: TimeZone,
    ) -> Self {
        let grace = after.map_or(SignedDuration::ZERO, |_| GRACE);
        // Mail that is dated in the future is taken now, since no later window has its arrival
        // number.
        let (dates, now) = (moved(period.start, -grace)..Timestamp::MAX, period.end);
        Self { dates, ..Self::new(period, Extent::Arrivals { after, through }, zone, now).mailed() }
    }

    /// Also takes in what has arrived late, unless that is dated long before `started`.
    pub fn with_late_mail(self, view: &View, started: Timestamp) -> Result<Self> {
        let Extent::Arrivals { after: Some(after), .. } = self.extent else { return Ok(self) };
        let earlier = moved(started, -GRACE)..self.dates.start;
        if earlier.is_empty() {
            return Ok(self);
        }
        // The window reaches no further back than it must, so that most subscribers share one.
        let late = Query::all_of([Filter::NewsAfter(after), Filter::Date(earlier)]);
        let first = view.find(&late, Grouping::Changes)?.period()?.map(|(first, _)| first);
        Ok(self.dated_from(first))
    }

    pub fn dated_from(self, start: Option<Timestamp>) -> Self {
        Self { dates: start.unwrap_or(self.dates.start)..self.dates.end, ..self }
    }

    /// Leaves out what is dated long after the period, which bounds the work that a URL can ask for.
    pub fn bounded(self) -> Self {
        Self { dates: self.dates.start..self.dates.end.min(moved(self.period.end, GRACE)), ..self }
    }

    /// The same window, with changes judged as a subscriber's mail would have judged them.
    pub fn mailed(self) -> Self {
        Self { is_mailed: true, ..self }
    }

    /// Splits off the first part of the window, from `start` on, that has at most `most` changes.
    /// Also returns the date at which the next part starts, if there is one.
    pub fn part(
        mut self,
        view: &View,
        query: &Query,
        start: Option<Timestamp>,
        most: usize,
    ) -> Result<(Self, Option<Timestamp>)> {
        let everything = Query::everything();
        let read = if self.needs_history(query) { &everything } else { query };
        self.dates.start = self.dates.start.max(start.unwrap_or(Timestamp::MIN));
        let mut next = None;
        loop {
            let found = view.find(&self.narrow(read), Grouping::Changes)?;
            let is_too_large = found.count()? > most;
            let to_split = found.period()?.filter(|(first, last)| first < last && is_too_large);
            let Some((first, last)) = to_split else { return Ok((self, next)) };
            let half = SignedDuration::from_secs(last.duration_since(first).as_secs() / 2);
            self.dates.end = *next.insert(moved(last, -half));
        }
    }

    /// How many changes the window's digest reads.
    pub fn size(&self, view: &View, query: &Query) -> Result<usize> {
        view.find(&self.narrow(query), Grouping::Changes)?.count()
    }

    pub fn last_day(&self) -> Date {
        match self.extent {
            Extent::Days { last, .. } => last,
            _ => self.zone.to_datetime(self.period.end).date(),
        }
    }

    pub(super) fn narrow(&self, query: &Query) -> Query {
        let dated = query.and(Filter::Date(self.dates.clone()));
        match self.extent {
            _ if self.is_long() => dated.and(Filter::is(Flag::Landed)),
            Extent::Arrivals { after: Some(after), .. } => dated.and(Filter::NewsAfter(after)),
            _ => dated,
        }
    }

    pub(super) fn admits(&self, arrival: u64) -> bool {
        match self.extent {
            Extent::Days { .. } | Extent::Commits(_) => true,
            Extent::Arrivals { after, through } => after < Some(arrival) && arrival <= through,
        }
    }

    /// Whether what `record` brought under an arrival number came before, within or after it.
    pub(super) fn position(&self, record: &Record, arrival: u64) -> Ordering {
        match (&self.extent, record.date) {
            (&Extent::Arrivals { after, .. }, _) if Some(arrival) <= after => Ordering::Less,
            _ if !self.admits(arrival) => Ordering::Greater,
            (_, Some(date)) if date >= self.dates.end => Ordering::Greater,
            (_, Some(date)) if date >= self.dates.start => Ordering::Equal,
            _ => Ordering::Less,
        }
    }

    pub(super) fn needs_history(&self, query: &Query) -> bool {
        self.is_mailed && query.asks_about_state()
            || query.asks_for_landings_by_other_records() && !self.is_long()
            || !idle_lengths(query).is_empty()
    }

    /// The time that passes in the window, for `idle:`. Each part of a window has its own share.
    pub(super) fn clock(&self) -> Range<Timestamp> {
        let end = self.closed.min(self.dates.end);
        self.period.start.max(self.dates.start).min(end)..end
    }

    pub(super) fn bounds(&self) -> Bounds {
        Bounds(self.dates.clone(), self.clock(), self.extent.clone())
    }

    /// `Mon 2 Feb 2026`, or its two ends.
    pub fn title(&self) -> String {
        let [start, end] = [self.period.start, self.period.end].map(|at| self.zone.to_datetime(at));
        match self.extent {
            Extent::Days { last, length: Length::DAY } => last.strftime("%a %-d %b %Y").to_string(),
            Extent::Days { last, .. } => {
                let shows_year = self.is_long() && start.year() != last.year();
                let first = start.strftime(if shows_year { "%a %-d %b %Y" } else { "%a %-d %b" });
                format!("{first} to {}", last.strftime("%a %-d %b %Y"))
            }
            Extent::Commits(ref range) => range.name.clone(),
            Extent::Arrivals { .. } => {
                format!("{} to {}", start.strftime("%a %-d %b %R"), end.strftime("%a %-d %b %Y %R"))
            }
        }
    }

    /// The route on this site of the window's digest for `query`. With `all`, no entry is left out.
    pub fn route(&self, query: &str, all: bool) -> String {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        pairs.extend_pairs(Some(("q", query)).filter(|_| !query.is_empty()));
        pairs.extend_pairs(Some(("tz", zone_name(&self.zone))).filter(|&(_, name)| name != "UTC"));
        let path = match self.extent {
            Extent::Days { last, length } => {
                pairs.extend_pairs((length == Length::WEEK).then_some(("week", "1")));
                pairs.extend_pairs(self.is_mailed.then_some(("mailed", "1")));
                let first = self.zone.to_datetime(self.period.start).date();
                match length {
                    Length::DAY | Length::WEEK => format!("/digest/{last}"),
                    _ => format!("/digest/{first}..{last}"),
                }
            }
            Extent::Commits(ref range) => {
                pairs.append_pair("range", &range.name);
                "/digest".to_owned()
            }
            Extent::Arrivals { after, through } => {
                pairs.append_pair("from", &self.period.start.as_second().to_string());
                pairs.append_pair("to", &self.period.end.as_second().to_string());
                pairs.extend_pairs(after.map(|after| ("after", after.to_string())));
                pairs.append_pair("through", &through.to_string());
                if self.dates.start < moved(self.period.start, -GRACE) {
                    pairs.append_pair("since", &self.dates.start.as_second().to_string());
                }
                "/digest".to_owned()
            }
        };
        let pairs = pairs.extend_pairs(all.then_some(("all", "1"))).finish();
        if pairs.is_empty() { path } else { format!("{path}?{pairs}") }
    }
}

/// The last days of the nearest days or weeks before and after `window` in which `query` finds mail.
pub fn neighbours(view: &View, query: &Query, window: &Window) -> Result<[Option<Date>; 2]> {
    let Extent::Days { last, length } = window.extent else { return Ok([None; 2]) };
    if window.is_mailed || ![Length::DAY, Length::WEEK].contains(&length) {
        return Ok([None; 2]);
    }
    let Range { start, end } = window.period;
    if !idle_lengths(query).is_empty() {
        let step = |sign: i64| last.checked_add((sign * length.0).days()).ok();
        return Ok([step(-1), step(1).filter(|_| window.closed == end)]);
    }
    let day = |at| window.zone.to_datetime(at).date();
    let next = first_period(view, query, [end..moved(end, NEARBY), end..Timestamp::MAX])?;
    let next = next.map(|(first, _)| day(first).saturating_add((length.0 - 1).days()));
    Ok([last_before(view, query, start)?.map(day), next])
}

fn last_before(view: &View, query: &Query, end: Timestamp) -> Result<Option<Timestamp>> {
    let found = first_period(view, query, [moved(end, -NEARBY)..end, Timestamp::MIN..end])?;
    Ok(found.map(|(_, last)| last))
}

/// The dates of the first and last match, in the first of `ranges` that has any.
fn first_period(
    view: &View,
    query: &Query,
    ranges: [Range<Timestamp>; 2],
) -> Result<Option<(Timestamp, Timestamp)>> {
    let period = |range| view.find(&query.and(Filter::Date(range)), Grouping::Changes)?.period();
    ranges.into_iter().find_map(|range| period(range).transpose()).transpose()
}

fn moved(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::{Editor, Request};
    use crate::testing::sample_archive;

    #[test]
    fn the_parts_of_a_window_are_small_and_make_up_the_whole() {
        let (_folder, archive) = sample_archive();
        let (view, query) = (archive.view().unwrap(), Query::of(Filter::list("llvm-commits")));
        let totals = |window: &Window| {
            let request = Request { query: &query, typed: "", window, all: true };
            Editor::new(&view, None).digest(&request).unwrap().totals
        };
        let ever = Timestamp::UNIX_EPOCH..Timestamp::MAX;
        let whole = Window::arrivals(ever, None, view.index.progress.cursor, TimeZone::UTC);

        let (mut start, mut parts) = (Some(Timestamp::MIN), Vec::new());
        while start.is_some() {
            let (part, next) = whole.clone().part(&view, &query, start, 5).unwrap();
            parts.push(totals(&part));
            start = next;
        }
        assert!(parts.len() > 1 && parts.iter().all(|part| part.changes <= 5), "{parts:?}");
        assert_eq!(parts.iter().map(|part| part.records).sum::<usize>(), totals(&whole).records);
    }
}
