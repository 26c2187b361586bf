//! Reads the dates of mail headers and mbox separators.
//!
//! A message's id holds its date. Reading a spelling differently, even one that is not read at all
//! today, changes the id of all mail that has it.

use std::collections::VecDeque;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::rfc2822;
use jiff::tz::Offset;

use crate::text;

const RFC_2822: rfc2822::DateTimeParser = rfc2822::DateTimeParser::new().relaxed_weekday(true);

#[derive(Clone, Copy, PartialEq)]
enum Spellings {
    OfFirstRelease,
    All,
}

/// Reads RFC 2822, the `ctime` and ISO forms that archives hold, and old mailers' spellings of
/// those. A missing or unknown zone means UTC.
pub fn parse(text: &str) -> Option<Timestamp> {
    read(without_comment(text), Spellings::All)
}

/// Knows fewer spellings, and takes most named zones for UTC. Former ids and the hashes of stored
/// copies hold what this gives, so it must never change.
pub fn parse_as_first_release(text: &str) -> Option<Timestamp> {
    read(text.trim(), Spellings::OfFirstRelease)
}

fn read(text: &str, spellings: Spellings) -> Option<Timestamp> {
    // jiff takes a name such as `CET` for UTC, as RFC 2822 asks.
    let suits_jiff =
        spellings == Spellings::OfFirstRelease || text.rsplit(' ').next().is_some_and(is_signed);
    let date = (suits_jiff.then(|| RFC_2822.parse_timestamp(text).ok()).flatten())
        .or_else(|| text.parse().ok())
        .or_else(|| Offset::UTC.to_timestamp(text.parse().ok()?).ok())
        .or_else(|| read_words(without_comment(text), spellings))?;
    // Exports write the epoch where they have no date.
    (date.as_second() > 0).then_some(date)
}

fn without_comment(text: &str) -> &str {
    text.split('(').next().unwrap_or_default().trim()
}

/// Recognises each word by its shape, since old mailers agree on the words but not on their order.
fn read_words(text: &str, spellings: Spellings) -> Option<Timestamp> {
    let mut words: Words<'_> =
        text.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty()).collect();
    let mut fields = Fields::default();
    while let Some(word) = words.pop_front() {
        if spellings == Spellings::OfFirstRelease || fields.take_odd(word, &mut words).is_none() {
            fields.take_usual(word)?;
        }
    }
    let Fields { year, month, day, time, zone } = fields;
    let (hour, minute, second) = time?;
    let civil = DateTime::new(year?, month?, day?, hour, minute, second, 0).ok()?;
    zone.unwrap_or(Offset::UTC).to_timestamp(civil).ok()
}

type Words<'a> = VecDeque<&'a str>;

#[derive(Default)]
struct Fields {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    time: Option<(i8, i8, i8)>,
    zone: Option<Offset>,
}

impl Fields {
    /// None if the word shows that the text is not a date.
    fn take_usual(&mut self, word: &str) -> Option<()> {
        match word.as_bytes() {
            [b'+' | b'-', ..] => self.zone = Some(from_hhmm(signed_number(word)?)?),
            [b'0'..=b'9', ..] if word.contains(':') => self.time = Some(clock(word, ':')?),
            [b'0'..=b'9', _, _, _] => self.year = Some(word.parse().ok()?),
            [b'0'..=b'9', ..] if self.day.is_none() => self.day = Some(word.parse().ok()?),
            [b'0'..=b'9', ..] => return None,
            _ => {
                self.month = self.month.or_else(|| month_number(word));
                self.zone = self.zone.or_else(|| common_zone(word));
            }
        }
        Some(())
    }

    /// Takes an odd spelling that starts at `word` and may go on in `rest`. None if there is none.
    fn take_odd<'a>(&mut self, word: &'a str, rest: &mut Words<'a>) -> Option<()> {
        let after_gmt =
            ["GMT", "UTC", "UT"].iter().find_map(|gmt| text::strip_prefix_any_case(word, gmt));
        if let Some(attached) = after_gmt {
            // The offset in `GMT+2` or `UTC +5:30` may be in hours.
            let offset = Some(attached).filter(|attached| is_signed(attached));
            let offset = offset.or_else(|| rest.pop_front_if(|next| is_signed(next)))?;
            let scale = if offset.len() <= 3 { 100 } else { 1 };
            self.zone = Some(from_hhmm(signed_number(offset)? * scale)?);
        } else if self.day.is_some()
            && let Some(month) = month_number(word)
        {
            // The year in `2 Apr 04` or `2 Apr 104` is read as RFC 2822 says.
            let is_short =
                |year: &str| matches!(year.len(), 2 | 3) && text::number::<i16>(year).is_some();
            let year: i16 = rest.pop_front_if(|next| is_short(next))?.parse().ok()?;
            self.month = Some(month);
            self.year = Some(year + if year < 50 { 2000 } else { 1900 });
        } else if word.len() == 10
            && let Ok(date) = word.parse::<Date>()
        {
            // An ISO date is read with a time such as `10:39 PM`, but not with a zone after it.
            let time = rest.pop_front()?;
            let is_plain = rest.is_empty() && time.bytes().all(|b| b.is_ascii_digit() || b == b':');
            self.take_time(time, rest)
                .filter(|()| !is_plain && rest.is_empty() && self.zone.is_none())?;
            (self.year, self.month, self.day) =
                (Some(date.year()), Some(date.month()), Some(date.day()));
        } else {
            self.take_time(word, rest)?;
        }
        Some(())
    }

    /// Takes `04:39:26`, `04.39.26` or `4:39 PM`, and then a zone such as `+02` or `MET DST`.
    fn take_time<'a>(&mut self, word: &'a str, rest: &mut Words<'a>) -> Option<()> {
        let suffix = word.trim_start_matches(|c| matches!(c, '0'..='9' | ':' | '.'));
        let digits = &word[..word.len() - suffix.len()];
        let separator = if digits.matches('.').count() == 2 { '.' } else { ':' };
        let (hour, minute, second) = clock(digits, separator)?;
        let is_am_or_pm = |word: &str| ["AM", "PM"].iter().any(|it| word.eq_ignore_ascii_case(it));
        let is_hours = |word: &str| is_signed(word) && word.len() == 3;
        if is_am_or_pm(suffix) || is_hours(suffix) && rest.is_empty() {
            rest.push_front(suffix);
        } else if !suffix.is_empty() {
            return None;
        }
        let is_pm =
            rest.pop_front_if(|next| is_am_or_pm(next)).map(|it| it.starts_with(['P', 'p']));
        let hour = match (hour, is_pm) {
            (12, Some(false)) => 0,
            (..12, Some(true)) => hour + 12,
            _ => hour,
        };
        // jiff has no leap seconds.
        self.time = Some((hour, minute, if second == 60 { 59 } else { second }));

        let Some(&next) = rest.front() else { return Some(()) };
        if rest.len() == 1 && is_hours(next) {
            self.zone = Some(from_hhmm(signed_number(next)? * 100)?);
            rest.clear();
        } else if let Some(zone) = common_zone(next).or_else(|| rare_zone(next)) {
            let is_summer = rest.get(1).is_some_and(|word| word.eq_ignore_ascii_case("DST"));
            let seconds = zone.seconds() + if is_summer { 3600 } else { 0 };
            self.zone = self.zone.or(Offset::from_seconds(seconds).ok());
        }
        Some(())
    }
}

fn clock(word: &str, separator: char) -> Option<(i8, i8, i8)> {
    let mut numbers = word.split(separator).map(|part| part.parse().ok());
    Some((numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(0))?))
}

fn month_number(word: &str) -> Option<i8> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let start = word.get(..3)?;
    (1..).zip(MONTHS).find_map(|(number, name)| start.eq_ignore_ascii_case(name).then_some(number))
}

fn is_signed(word: &str) -> bool {
    word.starts_with(['+', '-'])
}

/// Reads `+0530` or `+05:30` as 530.
fn signed_number(word: &str) -> Option<i32> {
    word.replace(':', "").parse::<i16>().ok().map(i32::from)
}

fn from_hhmm(hhmm: i32) -> Option<Offset> {
    Offset::from_seconds(hhmm / 100 * 3600 + hhmm % 100 * 60).ok()
}

fn common_zone(word: &str) -> Option<Offset> {
    Some(Offset::constant(match word.to_ascii_uppercase().as_str() {
        "PST" => -8,
        "PDT" | "MST" => -7,
        "MDT" | "CST" => -6,
        "CDT" | "EST" => -5,
        "EDT" => -4,
        "CET" | "BST" => 1,
        "CEST" | "EET" => 2,
        "JST" | "KST" => 9,
        _ => return None,
    }))
}

/// The zones that the first release did not know. Ambiguous names, such as `IST`, are left out.
fn rare_zone(name: &str) -> Option<Offset> {
    from_hhmm(match name.to_ascii_uppercase().as_str() {
        "HST" => -1000,
        "AKST" => -900,
        "AKDT" => -800,
        "NST" => -330,
        "ADT" | "BRT" | "ART" => -300,
        "NDT" => -230,
        "BRST" => -200,
        "WET" => 0,
        "MET" | "MEZ" | "WEST" | "WAT" => 100,
        "MEST" | "MESZ" | "SAST" | "CAT" => 200,
        "EEST" | "MSK" | "IDT" | "EAT" => 300,
        "MSD" => 400,
        "PKT" => 500,
        "ICT" | "WIB" => 700,
        "HKT" | "SGT" | "AWST" => 800,
        "ACST" => 930,
        "AEST" => 1000,
        "ACDT" => 1030,
        "AEDT" => 1100,
        "NZST" => 1200,
        "NZDT" => 1300,
        _ => return None,
    })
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
            "Fri, 2 Apr 2004 04:39:26 +02",
            "2004-04-02 2:39:26 AM",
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
