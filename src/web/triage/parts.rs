//! The lists of changes and the bar charts that the pages for a person, a release and a path share.
//! `parts.html` renders them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::archive::View;
use crate::query::{Grouping, Query};
use crate::search::Matches;
use crate::triage::ChangeLine;
use crate::web::frame::Frame;
use crate::web::{App, Result, link};

const MAX_LISTED: usize = 8;

/// The latest few changes that a query finds.
pub struct Listing {
    pub heading: &'static str,
    pub total: usize,
    pub changes: Vec<ChangeLine>,
    pub url: String,
}

impl Listing {
    /// `matches` must be those of `query`, which is only used for the link to the full list.
    pub fn of(
        view: &View<'_>,
        heading: &'static str,
        query: &str,
        matches: &Matches<'_>,
    ) -> Result<Self> {
        let changes = view.changes(matches.latest(Timestamp::MAX, MAX_LISTED)?)?;
        let mut changes = Vec::from_iter(changes.iter().map(ChangeLine::of));
        changes.sort_by_key(|change| Reverse(change.date));
        Ok(Self { heading, total: matches.count()?, changes, url: link::search(query) })
    }
}

/// One row of a bar chart. `percent` is its count relative to the largest.
pub struct Bar {
    pub name: String,
    pub url: String,
    pub count: usize,
    pub percent: usize,
}

/// `counts` must be sorted with the largest first.
pub fn bars(counts: Vec<(String, usize)>, url: fn(&str) -> String) -> Vec<Bar> {
    let mut largest = 1;
    let bar = |(name, count): (String, usize)| {
        largest = largest.max(count);
        Bar { url: url(&name), name, count, percent: (100 * count).div_ceil(largest) }
    };
    counts.into_iter().map(bar).collect()
}

/// The `limit` names that occur most often, with their counts. Ties are in alphabetical order.
pub fn most_common<'a>(names: impl Iterator<Item = &'a str>, limit: usize) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::<&str, usize>::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().take(limit).map(|(name, count)| (name.to_owned(), count)).collect()
}

pub fn parse(query: &str) -> Result<Query> {
    Ok(Query::parse(query, &crate::query::now())?)
}

pub fn find<'v>(view: &'v View<'_>, query: &str) -> Result<Matches<'v>> {
    Ok(view.find(&parse(query)?, Grouping::Changes)?)
}

/// The frame of a page, with a link to the feed for `query`.
pub fn frame(app: &App, view: &View<'_>, title: &str, query: &str) -> Result<Frame> {
    Ok(Frame { feed: Some(link::with("/feed.atom", &[("q", query)])), ..app.frame(view, title)? })
}
