//! The dates of mail headers and mbox separators.

mod spelling;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Timestamp, fmt::rfc2822};

const RFC_2822: rfc2822::DateTimeParser = rfc2822::DateTimeParser::new().relaxed_weekday(true);

/// Reads RFC 2822, the `ctime` and ISO forms that archives hold, and old mailers' spellings of
/// those. No zone, or one that is not known, means UTC.
pub fn parse(text: &str) -> Option<Timestamp> {
    let ends_in_offset =
        text.rsplit(' ').next().is_some_and(|zone| zone.starts_with(['+', '-']) && zone.len() > 3);
    if ends_in_offset && RFC_2822.parse_timestamp(text.trim()).is_ok() {
        return parse_as_first_release(text);
    }
    parse_as_first_release(&spelling::usual(text)).or_else(|| parse_as_first_release(text))
}

/// Former ids and the hashes of stored copies hold what this gives, so it must never change.
/// Teach [`spelling`] instead.
pub fn parse_as_first_release(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let date =
        RFC_2822.parse_timestamp(text).or_else(|_| text.parse()).ok().or_else(|| loose(text))?;
    // Exports write the epoch where they have no date.
    (date.as_second() > 0).then_some(date)
}

/// Recognises each word by its shape, since old mailers agree on the words but not their order.
fn loose(text: &str) -> Option<Timestamp> {
    if let Ok(iso) = text.parse::<DateTime>() {
        return Offset::UTC.to_timestamp(iso).ok();
    }
    let (mut day, mut month, mut year, mut time, mut zone) = (None, None, None, None, None);
    let before_comment = text.split('(').next()?;
    for word in before_comment.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty()) {
        match word.as_bytes() {
            [b'+' | b'-', ..] => zone = Some(numeric_zone(word)?),
            [b'0'..=b'9', ..] if word.contains(':') => time = Some(clock(word)?),
            [b'0'..=b'9', _, _, _] => year = Some(word.parse().ok()?),
            [b'0'..=b'9', ..] if day.is_none() => day = Some(word.parse().ok()?),
            [b'0'..=b'9', ..] => return None,
            _ => {
                month = month.or_else(|| month_number(word));
                zone = zone.or_else(|| spelling::named_zone(word));
            }
        }
    }
    let (hour, minute, second) = time?;
    let civil = DateTime::new(year?, month?, day?, hour, minute, second, 0).ok()?;
    zone.unwrap_or(Offset::UTC).to_timestamp(civil).ok()
}

fn clock(word: &str) -> Option<(i8, i8, i8)> {
    let mut numbers = word.split(':').map(|part| part.parse().ok());
    Some((numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(0))?))
}

fn month_number(word: &str) -> Option<i8> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let start = word.get(..3)?;
    (1..).zip(MONTHS).find_map(|(number, name)| start.eq_ignore_ascii_case(name).then_some(number))
}

fn numeric_zone(word: &str) -> Option<Offset> {
    let hhmm = i32::from(word.replace(':', "").parse::<i16>().ok()?);
    Offset::from_seconds(hhmm / 100 * 3600 + hhmm % 100 * 60).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_gives_the_same_instant() {
        for spelling in [
            "Fri, 02 Apr 2004 02:39:26 +0000",
            "Mon, 2 Apr 2004 2:39:26 +0000 (UTC)",
            "Fri Apr  2 02:39:26 2004",
            "Fri Apr 02 04:39:26 +0200 2004",
            "2 April 2004 03:39:26 CET",
            "thu, 1 apr 2004 18:39:26 PST",
            "2004-04-02T02:39:26Z",
            "2004-04-02 02:39:26",
            "Fri, 02 Apr 2004 04:39:26 CEST",
            "Fri, 02 Apr 2004 04:39:26 MET DST",
            "Fri, 02 Apr 2004 12:09:26 ACST",
            "Thu, 01 Apr 2004 23:09:26 NST",
            "Fri, 02 Apr 2004 04:39:26 +0200 CET",
            "Fri, 02 Apr 2004 08:09:26 GMT+5:30",
            "Fri, 02 Apr 2004 04:39:26 UTC+2 (Oslo)",
            "Fri, 02 Apr 2004 02:39:26 XYZ",
            "Fri Apr  2 05:39:26 MSK 2004",
            "Fri, 2 Apr 2004 04.39.26 +0200",
            "Thu, 1 Apr 2004 10:39:26 PM -0400",
            "Fri, 2 Apr 2004 12:39:26 am -0200",
            "Fri, 2 Apr 104 02:39:26",
            "Fri, 2 Apr 04 02:39:26",
        ] {
            let date = super::parse(spelling).map(|date| date.to_string());
            assert_eq!(date.as_deref(), Some("2004-04-02T02:39:26Z"), "{spelling}");
        }
    }

    #[test]
    fn impossible_dates_are_no_dates() {
        for text in ["", "soon", "31 Feb 2004 02:39:26 +0000", "33 Jan 2004 02:39", "01/02/2024"] {
            assert_eq!(super::parse(text), None, "{text}");
        }
    }
}
