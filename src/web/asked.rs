//! A search as a URL states it.

use std::collections::HashMap;

use axum::extract::Query as Parameters;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use strum::VariantNames;

use super::{Error, Result, link, privacy};
use crate::limits;
use crate::query::{self, Grouping, Query, Sort};
use crate::search::{Hit, Matches, Position};

const PAGE_LENGTH: usize = 30;

/// The parameters of a URL. Of a repeated one, the last counts.
pub(super) type Given = Parameters<HashMap<String, String>>;

/// The page, the feed, the download and the API all take one.
pub(super) struct Search {
    pub text: String,
    pub query: Query,
    pub grouping: Grouping,
    pub after: Option<Position>,
    pub limit: usize,
    sort: Option<Sort>,
}

impl Search {
    pub fn new(given: &HashMap<String, String>) -> Result<Self> {
        let value = |name: &str| {
            given.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
        };
        let refuse = |message: String| move || Error::BadRequest(message);
        let sorts = refuse(format!("sort takes {}.", Sort::VARIANTS.join(", ")));
        let sizes = refuse(format!(
            "limit takes a number from 1 to the page size limit of {}.",
            limits::PAGE_SIZE
        ));
        let positions = refuse("after takes the value that the page before gave.".to_owned());
        let text = value("q").unwrap_or_default();
        let limit = value("limit").map_or(Some(PAGE_LENGTH), |limit| limit.parse().ok());
        Ok(Self {
            text: text.to_owned(),
            query: Query::parse(text, &Timestamp::now().to_zoned_datetime(TimeZone::UTC))?,
            grouping: if matches!(value("records"), None | Some("0" | "false")) {
                Grouping::Changes
            } else {
                Grouping::Records
            },
            after: value("after")
                .map(|after| after.parse().ok().ok_or_else(positions))
                .transpose()?,
            limit: limit
                .filter(|limit| (1..=limits::PAGE_SIZE).contains(limit))
                .ok_or_else(sizes)?,
            sort: value("sort").map(|sort| sort.parse().ok().ok_or_else(sorts)).transpose()?,
        })
    }

    pub fn sort(&self) -> Sort {
        self.sort.unwrap_or_else(|| self.query.natural_sort())
    }

    pub fn is_of_records(&self) -> bool {
        self.grouping == Grouping::Records
    }

    /// One page of results, fit to be shown, and where the next starts.
    pub fn hits(&self, matches: &Matches<'_>, sort: Sort) -> Result<(Vec<Hit>, Option<Position>)> {
        let page = matches.page(sort, self.after, self.limit)?;
        Ok((page.hits(privacy::change)?, page.next))
    }

    /// The first page of this search, at `path`, with some parameters replaced.
    pub fn url(&self, path: &str, replaced: &[(&str, &str)]) -> String {
        let own = [
            ("q", &*self.text),
            ("records", if self.is_of_records() { "1" } else { "" }),
            ("sort", self.sort.map_or("", Into::into)),
        ];
        let kept =
            own.into_iter().filter(|(name, _)| replaced.iter().all(|(other, _)| other != name));
        link::with(path, &replaced.iter().copied().chain(kept).collect::<Vec<_>>())
    }

    pub fn with_text(&self, query: &str) -> String {
        self.url("/", &[("q", query)])
    }

    /// This search with the terms that `drops` picks taken out, and `added` put in.
    pub fn refined(&self, drops: impl Fn(&str) -> bool, added: Option<&str>) -> String {
        let kept = query::top_level_terms(&self.text).into_iter().filter(|term| !drops(term));
        self.with_text(&kept.chain(added).collect::<Vec<_>>().join(" "))
    }
}
