//! The bar chart of a search's results over time. Each bar narrows the search to its day or month.

use anyhow::Result;
use jiff::civil::Date;

use super::params::Search;
use crate::query::Facet;
use crate::search::{FacetValue, Matches};
use crate::text;

/// A longer period is drawn by months.
const MAX_DAYS: i32 = 150;
/// The sizes are in the SVG's own units.
const BAR_WIDTH: i32 = 10;
const HEIGHT: usize = 40;

pub(super) struct Histogram {
    pub width: i32,
    pub bars: Vec<Bar>,
    pub first: String,
    pub last: String,
    /// What a bar stands for: `day` or `month`.
    pub unit: &'static str,
    /// The title of the tallest bar. It shows the scale on a touch screen, which has no tooltips.
    pub peak: String,
}

pub(super) struct Bar {
    pub x: i32,
    pub height: usize,
    pub title: String,
    pub url: String,
}

/// Numbers days such as `2026-02-02`, or months such as `2026-02`, consecutively.
fn ordinal(value: &str) -> Option<i32> {
    if let Ok(day) = value.parse::<Date>() {
        return day.since(Date::ZERO).ok().map(|span| span.get_days());
    }
    let (year, month) = value.split_once('-')?;
    Some(text::number::<i32>(year)? * 12 + text::number::<i32>(month)?)
}

/// How many days or months there are from the first value to the last, both included.
fn length(values: &[FacetValue]) -> Option<i32> {
    Some(ordinal(&values.last()?.value)? - ordinal(&values.first()?.value)? + 1)
}

impl Histogram {
    /// Returns None if all results fall on one day.
    pub fn of(
        matches: &Matches<'_>,
        months: &[FacetValue],
        search: &Search,
    ) -> Result<Option<Self>> {
        if length(months).is_some_and(|months| months > MAX_DAYS / 30 + 1) {
            return Ok(Self::new(months, search));
        }
        let facets = matches.facets(&[Facet::Day], "", 0)?;
        let days = facets.of(Facet::Day);
        let Some(length) = length(days).filter(|&days| days > 1) else { return Ok(None) };
        Ok(Self::new(if length <= MAX_DAYS { days } else { months }, search))
    }

    fn new(values: &[FacetValue], search: &Search) -> Option<Self> {
        let start = ordinal(&values.first()?.value)?;
        let tallest = values.iter().max_by_key(|found| found.count)?;
        let title = |found: &FacetValue| format!("{}: {}", found.value, text::grouped(found.count));
        let bar = |found: &FacetValue| {
            let term = Facet::Day.term(&found.value);
            // A day replaces a `date:` term for its own month or year, and is added to any other.
            let is_wider = |typed: &str| typed.starts_with("date:2") && term.starts_with(typed);
            Some(Bar {
                x: (ordinal(&found.value)? - start) * BAR_WIDTH,
                height: (found.count * HEIGHT / tallest.count).max(2),
                title: title(found),
                url: search.refined(is_wider, Some(&term)),
            })
        };
        Some(Self {
            width: length(values)? * BAR_WIDTH,
            bars: values.iter().filter_map(bar).collect(),
            first: values.first()?.value.clone(),
            last: values.last()?.value.clone(),
            unit: if tallest.value.parse::<Date>().is_ok() { "day" } else { "month" },
            peak: title(tallest),
        })
    }
}
