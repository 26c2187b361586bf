//! What the pages of people, releases and paths share. `parts.html` draws these.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::archive::View;
use crate::query::{Grouping, Query};
use crate::search::Matches;
use crate::triage::ChangeLine;
use crate::web::frame::Frame;
use crate::web::{App, Result, link};

const LISTED: usize = 8;

/// The latest few changes that a query finds.
pub(super) struct Listing {
    pub heading: &'static str,
    pub total: usize,
    pub changes: Vec<ChangeLine>,
    pub url: String,
}

impl Listing {
    pub fn find(view: &View<'_>, heading: &'static str, query: &str) -> Result<Self> {
        Self::of(view, heading, query, &find(view, query)?)
    }

    /// `matches` are those of `query`, come by more cheaply.
    pub fn of(
        view: &View<'_>,
        heading: &'static str,
        query: &str,
        matches: &Matches<'_>,
    ) -> Result<Self> {
        let changes = view.changes(matches.latest(Timestamp::MAX, LISTED)?)?;
        let mut changes = Vec::from_iter(changes.iter().map(ChangeLine::of));
        changes.sort_by_key(|change| std::cmp::Reverse(change.date));
        Ok(Self { heading, total: matches.count()?, changes, url: link::search(query) })
    }
}

/// A name with a count, and its share of the largest in percent.
pub(super) struct Share {
    pub name: String,
    pub url: String,
    pub count: usize,
    pub percent: usize,
}

/// `counts` have the largest first.
pub(super) fn shares(
    counts: impl IntoIterator<Item = (String, usize)>,
    url: fn(&str) -> String,
) -> Vec<Share> {
    let mut largest = 1;
    let share = |(name, count): (String, usize)| {
        largest = largest.max(count);
        Share { url: url(&name), name, count, percent: (100 * count).div_ceil(largest) }
    };
    counts.into_iter().map(share).collect()
}

pub(super) fn parse(query: &str) -> Result<Query> {
    Ok(Query::parse(query, &Timestamp::now().to_zoned_datetime(TimeZone::UTC))?)
}

pub(super) fn find<'v>(view: &'v View<'_>, query: &str) -> Result<Matches<'v>> {
    Ok(view.find(&parse(query)?, Grouping::Changes)?)
}

/// The frame of a page whose news `query` finds.
pub(super) fn frame(app: &App, view: &View<'_>, title: &str, query: &str) -> Result<Frame> {
    Ok(Frame { feed: Some(link::with("/feed.atom", &[("q", query)])), ..app.frame(view, title)? })
}
