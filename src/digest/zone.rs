//! Reads the name of a time zone, and suggests one for a mistyped name.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::query::nearest;
use crate::text;

/// The zones that an abbreviation such as `PST` is taken to mean. Many abbreviations have several
/// meanings.
const POPULOUS: [&str; 11] = [
    "America/Los_Angeles",
    "America/Denver",
    "America/Chicago",
    "America/New_York",
    "Europe/London",
    "Europe/Paris",
    "Europe/Athens",
    "Asia/Kolkata",
    "Asia/Seoul",
    "Asia/Tokyo",
    "Australia/Sydney",
];

/// No name means UTC.
pub fn parse_zone(name: &str) -> Result<TimeZone, String> {
    let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("UTC");
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let advice = match abbreviated(name).or_else(|| misspelt(name)) {
            Some(meant) => format!("did you mean {meant}?"),
            None => "name one as in Europe/Paris".to_owned(),
        };
        format!("\"{}\" is not a time zone; {advice}", text::shorten(name, 60))
    })
}

pub fn zone_name(zone: &TimeZone) -> &str {
    zone.iana_name().unwrap_or("UTC")
}

/// The names that are worth offering.
pub fn zone_names() -> Vec<String> {
    let names = jiff::tz::db().available().map(|name| name.as_str().to_owned());
    names.filter(|name| name.contains('/') && !name.starts_with("Etc/")).collect()
}

fn abbreviated(typed: &str) -> Option<String> {
    const NEW_YEAR_2025: Timestamp = Timestamp::constant(1_735_689_600, 0);
    let seasons = [NEW_YEAR_2025, NEW_YEAR_2025 + SignedDuration::from_hours(182 * 24)];
    let is_meant = |zone: TimeZone| {
        seasons.iter().any(|&at| zone.to_offset_info(at).abbreviation().eq_ignore_ascii_case(typed))
    };
    POPULOUS.into_iter().find(|name| TimeZone::get(name).is_ok_and(is_meant)).map(str::to_owned)
}

/// The region may be wrong or missing, so the city counts too.
fn misspelt(typed: &str) -> Option<String> {
    let city = text::file_name;
    let (typed, names) = (typed.replace(' ', "_"), zone_names());
    let names = names.iter().map(String::as_str).chain(["UTC"]);
    let by_city = || {
        let meant = nearest(city(&typed), names.clone().map(city))?;
        names.clone().find(|name| city(name) == meant)
    };
    nearest(&typed, names.clone()).or_else(by_city).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mistyped_zone_gets_a_suggestion() {
        for (typed, advice) in [
            ("Europe/Pairs", "did you mean Europe/Paris?"),
            ("new york", "did you mean America/New_York?"),
            ("Europe/Tokio", "did you mean Asia/Tokyo?"),
            ("pdt", "did you mean America/Los_Angeles?"),
            ("UTV", "did you mean UTC?"),
            ("Mars/Olympus", "name one as in Europe/Paris"),
        ] {
            let fault = super::parse_zone(typed).unwrap_err();
            assert!(fault.ends_with(advice), "{fault}");
        }
    }
}
