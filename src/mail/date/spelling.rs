//! Rewrites the odd spellings of a date's parts as the usual ones.

use jiff::tz::Offset;
use regex::{Captures, regex};

pub fn usual(date: &str) -> String {
    let date = date.split('(').next().unwrap_or_default();
    let date = regex!(r"(?-u) (\d\d?)\.(\d\d)\.(\d\d)\b").replace(date, " $1:$2:$3");
    let date = regex!(r"(?i-u)\b(\d\d?)(:\d\d(?::\d\d)?) ?([AP])M\b").replace(&date, full_hour);
    let date = regex!(r"(?i-u)\b(\d\d? [a-z]{3,9}) (\d\d\d?) +(\d\d?:)").replace(&date, full_year);
    let date = regex!(r"(?i-u)\b(?:GMT|UTC?) ?([+-])(\d\d?):?(\d\d)?\b").replace(&date, offset);
    let date = regex!(r"(?-u)(:\d\d) ?([+-]\d\d)\s*$").replace(&date, "$1 ${2}00");
    if regex!(r"(?-u) [+-]\d").is_match(&date) {
        return date.into_owned();
    }
    regex!(r"(?i-u)(:\d\d) +([a-z]{3,4})( DST)?\b").replace(&date, zone).into_owned()
}

fn number(found: &Captures<'_>, group: usize) -> i32 {
    found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

/// `9:00 PM`
fn full_hour(found: &Captures<'_>) -> String {
    let hour = match (number(found, 1), found[3].eq_ignore_ascii_case("P")) {
        (12, false) => 0,
        (hour @ ..12, true) => hour + 12,
        (hour, _) => hour,
    };
    format!("{hour:02}{}", &found[2])
}

/// `04` and `102`, as RFC 2822 reads them.
fn full_year(found: &Captures<'_>) -> String {
    let year = number(found, 2);
    format!("{} {} {}", &found[1], year + if year < 50 { 2000 } else { 1900 }, &found[3])
}

/// `GMT+2`
fn offset(found: &Captures<'_>) -> String {
    format!("{}{:02}{:02}", &found[1], number(found, 2), number(found, 3))
}

/// `CET` and `MET DST`
fn zone(found: &Captures<'_>) -> String {
    let summer = if found.get(3).is_some() { 100 } else { 0 };
    let usual = named_zone(&found[2]).map(|zone| zone.seconds() / 36);
    match usual.or_else(|| rarer_zone(&found[2])) {
        Some(hhmm) => format!("{} {:+05}", &found[1], hhmm + summer),
        None => found[0].to_owned(),
    }
}

/// Names with several meanings, such as `IST`, are left out.
fn rarer_zone(name: &str) -> Option<i32> {
    Some(match name.to_ascii_uppercase().as_str() {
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

pub fn named_zone(word: &str) -> Option<Offset> {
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
