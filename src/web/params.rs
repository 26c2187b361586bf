//! Reads the parameters in a URL's query string, above all those of a search, and builds the URLs
//! of variations on that search.

use std::collections::HashMap;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use strum::VariantNames;

use super::{Error, Result, link, privacy};
use crate::limits;
use crate::query::{self, Grouping, Query, Sort};
use crate::search::{Hit, Matches, PageRequest, Position};

const PAGE_LENGTH: usize = 30;

/// The extractor for a URL's parameters. If one is repeated, the last value counts.
pub(super) type Params = axum::extract::Query<HashMap<String, String>>;

/// Returns None if the parameter is absent or blank.
pub(super) fn value<'a>(params: &'a HashMap<String, String>, name: &str) -> Option<&'a str> {
    params.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

pub(super) fn flag(params: &HashMap<String, String>, name: &str) -> bool {
    !matches!(value(params, name), None | Some("0" | "false"))
}

pub(super) fn required<'a>(params: &'a HashMap<String, String>, name: &str) -> Result<&'a str> {
    value(params, name).ok_or_else(|| Error::BadRequest(format!("{name} is required.")))
}

/// Parses an optional parameter. `expected` describes a valid value, for the error message.
pub(super) fn parsed<T: FromStr>(
    params: &HashMap<String, String>,
    name: &str,
    expected: &str,
) -> Result<Option<T>> {
    let parsed = value(params, name).map(str::parse).transpose();
    parsed.map_err(|_| Error::BadRequest(format!("{name} takes {expected}.")))
}

/// The parameters of a search, which the search page, the feed, the download and the API share.
pub(super) struct Search {
    pub text: String,
    pub query: Query,
    pub grouping: Grouping,
    pub after: Option<Position>,
    pub limit: usize,
    sort: Option<Sort>,
}

impl Search {
    pub fn new(params: &HashMap<String, String>) -> Result<Self> {
        let text = value(params, "q").unwrap_or_default();
        let sizes = format!("a number from 1 to the page size limit of {}", limits::PAGE_SIZE);
        let limit = parsed(params, "limit", &sizes)?.unwrap_or(PAGE_LENGTH);
        if !(1..=limits::PAGE_SIZE).contains(&limit) {
            return Err(Error::BadRequest(format!("limit takes {sizes}.")));
        }
        Ok(Self {
            text: text.to_owned(),
            query: Query::parse(text, &Timestamp::now().to_zoned_datetime(TimeZone::UTC))?,
            grouping: if flag(params, "records") { Grouping::Records } else { Grouping::Changes },
            after: parsed(params, "after", "the value that the page before gave")?,
            limit,
            sort: parsed(params, "sort", &Sort::VARIANTS.join(", "))?,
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

    /// The URL of this search's first page at `path`, with some parameters replaced.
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

    /// The URL of this search without the terms that `drops` selects, and with the term `added`.
    pub fn refined(&self, drops: impl Fn(&str) -> bool, added: Option<&str>) -> String {
        let kept = query::top_level_terms(&self.text).into_iter().filter(|term| !drops(term));
        self.with_text(&kept.chain(added).collect::<Vec<_>>().join(" "))
    }
}

/// One page of results with addresses masked, and the position at which the next page starts.
pub(super) fn hits(
    matches: &Matches<'_>,
    page: PageRequest,
) -> Result<(Vec<Hit>, Option<Position>)> {
    let page = matches.page(page.sort, page.after, page.limit)?;
    Ok((page.hits(privacy::change)?, page.next))
}
