//! A search as a URL states it.

use std::collections::HashMap;
use std::str::FromStr;

use axum::extract::Query as Parameters;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use strum::VariantNames;

use super::{Error, Result, link, privacy};
use crate::limits;
use crate::query::{self, Grouping, Query, Sort};
use crate::search::{Hit, Matches, PageRequest, Position};

const PAGE_LENGTH: usize = 30;

/// The parameters of a URL. Of a repeated one, the last counts.
pub(super) type Given = Parameters<HashMap<String, String>>;

/// None if the parameter is absent or blank.
fn value<'a>(given: &'a HashMap<String, String>, name: &str) -> Option<&'a str> {
    given.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

pub(super) fn required<'a>(given: &'a HashMap<String, String>, name: &str) -> Result<&'a str> {
    value(given, name).ok_or_else(|| Error::BadRequest(format!("{name} is required.")))
}

/// `takes` says what is right, in the error for what is not.
pub(super) fn parsed<T: FromStr>(
    given: &HashMap<String, String>,
    name: &str,
    takes: &str,
) -> Result<Option<T>> {
    let parsed = value(given, name).map(str::parse).transpose();
    parsed.map_err(|_| Error::BadRequest(format!("{name} takes {takes}.")))
}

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
        let text = value(given, "q").unwrap_or_default();
        let sizes = format!("a number from 1 to the page size limit of {}", limits::PAGE_SIZE);
        let limit = parsed(given, "limit", &sizes)?.unwrap_or(PAGE_LENGTH);
        if !(1..=limits::PAGE_SIZE).contains(&limit) {
            return Err(Error::BadRequest(format!("limit takes {sizes}.")));
        }
        let is_of_changes = matches!(value(given, "records"), None | Some("0" | "false"));
        Ok(Self {
            text: text.to_owned(),
            query: Query::parse(text, &Timestamp::now().to_zoned_datetime(TimeZone::UTC))?,
            grouping: if is_of_changes { Grouping::Changes } else { Grouping::Records },
            after: parsed(given, "after", "the value that the page before gave")?,
            limit,
            sort: parsed(given, "sort", &Sort::VARIANTS.join(", "))?,
        })
    }

    /// The same search with another query.
    pub fn instead(&self, query: Query) -> Self {
        Self { text: query.text.clone(), query, ..*self }
    }

    pub fn sort(&self) -> Sort {
        self.sort.unwrap_or_else(|| self.query.natural_sort())
    }

    pub fn is_of_records(&self) -> bool {
        self.grouping == Grouping::Records
    }

    pub fn page(&self) -> PageRequest {
        PageRequest { sort: self.sort(), after: self.after, limit: self.limit }
    }

    /// The first page of this search, at `path`, with some parameters replaced.
    pub fn url(&self, path: &str, replaced: &[(&str, &str)]) -> String {
        let limit = if self.limit == PAGE_LENGTH { String::new() } else { self.limit.to_string() };
        let own = [
            ("q", &*self.text),
            ("records", if self.is_of_records() { "1" } else { "" }),
            ("sort", self.sort.map_or("", Into::into)),
            ("limit", &limit),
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

/// One page of results, fit to be shown, and where the next starts.
pub(super) fn hits(
    matches: &Matches<'_>,
    page: PageRequest,
) -> Result<(Vec<Hit>, Option<Position>)> {
    let page = matches.page(page.sort, page.after, page.limit)?;
    Ok((page.hits(privacy::change)?, page.next))
}
