//! Whether the archive may lack some of main's commits.

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::archive::View;
use crate::project;
use crate::query::{Attribute, Facet, Filter, Grouping, Query};
use crate::record::Kind;

/// The busiest lists have a volume for each week, so a missing one leaves this many.
const TELLING_DAYS: i32 = 7;

/// Tells of the longest time from `start` on in which nothing landed on main, if that is long.
pub(super) fn longest_hole(view: &View<'_>, start: Timestamp) -> Result<Option<String>> {
    let landings = Query::all_of([
        Filter::exact(Attribute::Kind, Kind::Commit.name()),
        Filter::exact(Attribute::Branch, project::MAIN),
        Filter::Date(start..Timestamp::MAX),
    ]);
    let facets = view.find(&landings, Grouping::Records)?.facets(&[Facet::Day], "", 0)?;
    let busy = facets.of(Facet::Day).iter().filter_map(|day| day.value.parse::<Date>().ok());
    let day = |moment: Timestamp| moment.to_zoned_datetime(TimeZone::UTC).date();
    let end = view.search().period().map(|(_, last)| day(last.min(Timestamp::now())));
    let days = Vec::from_iter([day(start)].into_iter().chain(busy).chain(end));
    let holes = days.windows(2).map(|pair| ((pair[1] - pair[0]).get_days(), pair[0], pair[1]));
    Ok(holes.max().filter(|&(length, ..)| length >= TELLING_DAYS).map(|(_, from, to)| {
        format!("This archive has no commit on main between {from} and {to}. If it lacks mail, so does the audit.")
    }))
}
