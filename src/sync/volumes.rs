//! Reads the index page of a list's pipermail archive. The page links to volumes: text files that
//! each hold the mail of one period, such as `2026-April.txt.gz`.

use std::cmp::Reverse;
use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::regex;

use crate::text;

#[derive(Clone, Debug)]
pub struct Volume {
    pub name: String,
    /// The name under which the volume's bookmark is stored.
    pub key: String,
    pub has_gzip: bool,
    /// None if the name is of no form that Mailman uses.
    pub period: Option<Range<Date>>,
    /// Whether the volume may still get mail. The `.txt` then has mail that the `.gz` lacks, since
    /// Mailman compresses it only once a night.
    pub is_open: bool,
}

impl Volume {
    pub fn ends_after(&self, day: Date) -> bool {
        self.period.as_ref().is_none_or(|period| period.end > day)
    }

    /// The server cuts its volumes in its own time zone, so a day is allowed on each side.
    pub fn may_have_mail_of(&self, times: &Range<Timestamp>) -> bool {
        let [first, last] = [times.start, times.end].map(|at| TimeZone::UTC.to_datetime(at).date());
        let Some(period) = &self.period else { return false };
        period.end >= first && period.start <= last.saturating_add(1.day())
    }
}

/// Returns the volumes that an index page links to, newest first.
pub fn parse(page: &str, today: Date) -> Vec<Volume> {
    // A volume stays open a day longer for the server's time zone, and another for its nightly job.
    let settled = today.saturating_sub(2.days());
    // Only links into the list's own folder match, so that a page cannot send us elsewhere.
    let download = regex!(r#"(?i-u)href\s*=\s*["']?(?:\./)?([\w-]{1,64})\.txt(\.gz)?["'\s>]"#);
    let mut volumes = Vec::new();
    for link in download.captures_iter(page).filter(|link| &link[1] != "robots") {
        let (name, has_gzip) = (link[1].to_owned(), link.get(2).is_some());
        let period = period_of(&name);
        let is_open = period.as_ref().is_some_and(|period| period.end > settled);
        volumes.push(Volume { key: name.clone(), name, has_gzip, period, is_open });
    }
    volumes.sort_by_key(|volume| Reverse(volume.period.as_ref().map(|period| period.start)));
    volumes.dedup_by(|a, b| a.name == b.name);
    if let Some(latest) = volumes.iter_mut().find(|volume| has_begun(volume, today)) {
        latest.is_open = true;
    }
    volumes
}

/// Mail with a wrong date makes volumes in the future.
fn has_begun(volume: &Volume, today: Date) -> bool {
    volume.period.as_ref().is_none_or(|period| period.start <= today)
}

/// The start of a list's last two weeks. For a list that no longer gets mail, those are the two
/// weeks before the end of its last volume.
pub fn last_two_weeks(volumes: &[Volume], today: Date) -> Date {
    let latest = volumes.iter().find(|volume| has_begun(volume, today));
    let end = latest.and_then(|volume| volume.period.as_ref()).map_or(today, |period| period.end);
    end.min(today).saturating_sub(2.weeks())
}

/// The days that a volume covers, going by its name. Mailman's volumes are yearly, quarterly,
/// monthly, weekly or daily.
pub fn period_of(name: &str) -> Option<Range<Date>> {
    let day = |digits: &str| Date::strptime("%Y%m%d", digits).ok().filter(|_| digits.len() == 8);
    let month = |year: &str, month| Date::new(text::number(year)?, month, 1).ok();
    let (start, length) = if let Some(monday) = name.strip_prefix("Week-of-Mon-") {
        (day(monday)?, 1.week())
    } else if name.contains('-') {
        (Date::strptime("%Y-%B %d", format!("{name} 1")).ok()?, 1.month())
    } else if let Some((year, quarter)) = name.split_once('q') {
        (month(year, text::number::<i8>(quarter)?.checked_mul(3)? - 2)?, 3.months())
    } else if name.len() == 4 {
        (month(name, 1)?, 1.year())
    } else {
        (day(name)?, 1.day())
    };
    Some(start..start.checked_add(length).ok()?)
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    #[test]
    fn every_kind_of_volume_has_its_period() {
        for (name, expected) in [
            ("Week-of-Mon-20260223", Some("2026-02-23..2026-03-02")),
            ("2026-April", Some("2026-04-01..2026-05-01")),
            ("2026q4", Some("2026-10-01..2027-01-01")),
            ("2026", Some("2026-01-01..2027-01-01")),
            ("20260228", Some("2026-02-28..2026-03-01")),
            ("2026q5", None),
            ("2026-Avril", None),
            ("9999", None),
        ] {
            let period = super::period_of(name).map(|period| format!("{period:?}"));
            assert_eq!(period.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn a_volume_stays_open_until_the_nightly_job_has_seen_its_end() {
        let page = ["2038-May", "2026-February", "2026-April", "2026-March"]
            .map(|name| format!("<A href=\"{name}.txt.gz\">"))
            .concat();
        let open_on = |today| {
            let open = super::parse(&page, today).into_iter().filter(|volume| volume.is_open);
            open.map(|volume| volume.name).collect::<Vec<_>>()
        };
        assert_eq!(open_on(date(2026, 4, 2)), ["2038-May", "2026-April", "2026-March"]);
        assert_eq!(open_on(date(2026, 4, 3)), ["2038-May", "2026-April"]);
        assert_eq!(open_on(date(2030, 1, 1)), ["2038-May", "2026-April"]);
    }
}
