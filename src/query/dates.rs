//! Days and periods as people type them.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{SignedDuration, Span, Timestamp, ToSpan, ZonedDateTime};

use crate::text;

const FORMS: &str = "2026-02-02, 2026-02, 2026, A..B, >=A, today, yesterday or 7d";

/// The present in UTC, which is the zone of a query's days unless it belongs to a digest.
pub fn now() -> ZonedDateTime {
    Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC)
}

/// The first and last day of `2026-02-02`, `2026-02`, `2026`, or `A..B` with both ends included.
pub fn parse_days(written: &str, now: &ZonedDateTime) -> Result<(Date, Date), String> {
    let (from, to) = written.split_once("..").unwrap_or((written, written));
    let ((first, _), (start, length)) = (calendar(from.trim(), now)?, calendar(to.trim(), now)?);
    let last = start.checked_add(length).and_then(Date::yesterday);
    let last = last.map_err(|_| format!("{to} is out of range"))?;
    if first > last {
        return Err("this period ends before it starts".to_owned());
    }
    Ok((first, last))
}

/// A moment that is yet to come: `3d` from now, `tomorrow`, or a day or a time in the user's zone.
pub fn parse_deadline(written: &str) -> Result<Timestamp, String> {
    let now = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
    let local = |time: jiff::civil::DateTime| {
        Some(time.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp())
    };
    let ahead = length(written).or_else(|| written.parse().ok());
    let tomorrow = now.date().tomorrow().ok().filter(|_| written.eq_ignore_ascii_case("tomorrow"));
    let moment = (ahead.and_then(|length| now.timestamp().checked_add(length).ok()))
        .or_else(|| written.parse().ok())
        .or_else(|| local(tomorrow.map(Into::into).or_else(|| written.parse().ok())?));
    let moment = moment.map_or_else(|| single(written, &now).map(|period| period.start), Ok)?;
    if moment > now.timestamp() { Ok(moment) } else { Err("that time has passed".to_owned()) }
}

/// A time with its offset, or in UTC a time or the start of a day, month or year.
pub fn parse_moment(written: &str) -> Result<Timestamp, String> {
    (written.parse().or_else(|_| format!("{written}Z").parse()))
        .or_else(|_| single(written, &now()).map(|period| period.start))
}

/// Both ends of `A..B` are included.
pub fn parse_period(written: &str, now: &ZonedDateTime) -> Result<Range<Timestamp>, String> {
    let one = |written| single(written, now);
    // As a bound, `7d` is the moment at which those days start.
    let end = |period: Range<Timestamp>| {
        if period.end == Timestamp::MAX { period.start } else { period.end }
    };
    let period = if let Some((from, to)) = written.split_once("..") {
        let bound = |end| (!matches!(end, "" | "*")).then(|| one(end)).transpose();
        let start = bound(from)?.map_or(Timestamp::MIN, |from| from.start);
        start..bound(to)?.map_or(Timestamp::MAX, end)
    } else if let Some(from) = written.strip_prefix(">=") {
        one(from)?.start..Timestamp::MAX
    } else if let Some(after) = written.strip_prefix('>') {
        end(one(after)?)..Timestamp::MAX
    } else if let Some(to) = written.strip_prefix("<=") {
        Timestamp::MIN..end(one(to)?)
    } else if let Some(before) = written.strip_prefix('<') {
        Timestamp::MIN..one(before)?.start
    } else {
        one(written)?
    };
    if period.is_empty() { Err("this period ends before it starts".to_owned()) } else { Ok(period) }
}

/// A period as it was written, less any end that moves with the clock: `2026..today` is `2026..`.
pub(super) fn without_moving_ends(written: &str, now: &ZonedDateTime) -> Result<String, String> {
    /// `yesterday` ended no longer ago than this, even on the day that the clocks go back.
    const LONGEST_DAY: SignedDuration = SignedDuration::from_hours(25);
    let moves = |end: &str| {
        length(end).is_some()
            || ["today", "yesterday"].iter().any(|day| day.eq_ignore_ascii_case(end))
    };
    let only = written.trim_start_matches(['<', '>', '=']);
    let ends = <[&str; 2]>::from(written.split_once("..").unwrap_or((only, only)));
    if !ends.into_iter().any(moves) {
        return Ok(written.to_owned());
    }
    let fixed = ends.map(|end| if moves(end) { "" } else { end }).join("..");
    let keeps_away = parse_period(written, now).is_ok_and(|period| {
        let now = now.timestamp();
        period.start > now || moves(ends[1]) && now.duration_since(period.end) > LONGEST_DAY
    });
    if keeps_away {
        return Err(format!("date:{written} never has the latest mail, which is all that is sent"));
    }
    Ok(fixed)
}

/// `12h`, `7d` or `2w`.
pub(super) fn length(written: &str) -> Option<SignedDuration> {
    let units = [(['h', 'H'], 1), (['d', 'D'], 24), (['w', 'W'], 7 * 24)];
    units.into_iter().find_map(|(unit, hours)| {
        let count: u16 = text::number(written.strip_suffix(unit)?)?;
        Some(SignedDuration::from_hours(i64::from(count) * hours))
    })
}

fn single(written: &str, now: &ZonedDateTime) -> Result<Range<Timestamp>, String> {
    let out_of_range = |_| format!("\"{written}\" is out of range");
    if let Some(length) = length(written) {
        return Ok(now.timestamp().checked_sub(length).map_err(out_of_range)?..Timestamp::MAX);
    }
    let (first, length) = calendar(written, now)?;
    let start =
        |day: Date| day.to_zoned_datetime(now.time_zone().clone()).map(|start| start.timestamp());
    start(first).and_then(|from| Ok(from..start(first.checked_add(length)?)?)).map_err(out_of_range)
}

/// The first day of a day, month or year, and its length.
fn calendar(written: &str, now: &ZonedDateTime) -> Result<(Date, Span), String> {
    let unknown = || format!("\"{written}\" is not a date; the forms are {FORMS}");
    match written.to_lowercase().as_str() {
        "today" => return Ok((now.date(), 1.day())),
        "yesterday" => return Ok((now.date().yesterday().map_err(|_| unknown())?, 1.day())),
        _ => {}
    }
    let parts: Vec<&str> = written.split(['-', '/', '.']).collect();
    if parts.len() == 3 && parts[2].len() == 4 {
        return Err(format!(
            "\"{written}\" could be day first or month first; write the year first, as 2026-02-01"
        ));
    }
    let (year, month, day, length) = match parts[..] {
        [year] => (year, "1", "1", 1.year()),
        [year, month] => (year, month, "1", 1.month()),
        [year, month, day] => (year, month, day, 1.day()),
        _ => return Err(unknown()),
    };
    let year = text::number(year).filter(|_| year.len() == 4);
    let ((year, month), day) =
        year.zip(text::number(month)).zip(text::number(day)).ok_or_else(unknown)?;
    Ok((Date::new(year, month, day).map_err(|_| format!("the calendar has no {written}"))?, length))
}

/// The nearest valid form of a faulty date.
pub(super) fn repair(written: &str, now: &ZonedDateTime) -> Option<String> {
    let swapped = written.split_once("..").map(|(from, to)| format!("{to}..{from}"));
    let dashed = (written.len() == 8 && written.is_ascii())
        .then(|| format!("{}-{}-{}", &written[..4], &written[4..6], &written[6..]));
    let month = written.rsplit_once('-').and_then(|(month, _)| calendar(month, now).ok());
    let month = month.filter(|(_, length)| length.get_months() == 1);
    let last_of_month = month.map(|(first, _)| first.last_of_month().to_string());
    let relative = text::leading_number(written)
        .filter(|&count| count < 1000 && !written.contains(['/', '.', '-']))
        .map(|count| format!("{count}d"));
    let word = super::nearest(written, ["today", "yesterday"]).map(str::to_owned);
    let mut repairs = [swapped, dashed, last_of_month, relative, word].into_iter().flatten();
    repairs.find(|repaired| parse_period(repaired, now).is_ok())
}
