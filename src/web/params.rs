//! Reads the parameters in a URL's query string, above all those of a search, and builds the URLs
//! of variations on that search.

use std::str::FromStr;

use jiff::Timestamp;
use serde::Deserialize;
use strum::VariantNames;

use super::{Error, Result, link, privacy};
use crate::limits;
use crate::query::{self, Grouping, Query, Sort};
use crate::search::{Hit, Matches, PageRequest, Position};

const PAGE_LENGTH: usize = 30;

/// The extractor for a URL's parameters.
pub type Params = axum::extract::Query<Pairs>;

/// The names and values of a query string or a form. A blank value counts as absent.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Pairs(pub Vec<(String, String)>);

impl Pairs {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.0.iter().filter(move |(key, _)| key == name);
        values.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
    }

    /// If the name is repeated, the last value counts.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }

    /// Whether the name is there, even with a blank value.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn flag(&self, name: &str) -> bool {
        !matches!(self.get(name), None | Some("0" | "false"))
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Error::bad_request(format!("{name} is required.")))
    }

    /// `expected` describes a valid value, for the error message.
    pub fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        let parsed = self.get(name).map(str::parse).transpose();
        parsed.map_err(|_| Error::bad_request(format!("{name} takes {expected}.")))
    }

    pub fn limit(&self, default: usize) -> Result<usize> {
        let sizes = format!("a number from 1 to the page size limit of {}", limits::PAGE_SIZE);
        match self.parsed("limit", &sizes)?.unwrap_or(default) {
            limit @ 1..=limits::PAGE_SIZE => Ok(limit),
            _ => Err(Error::bad_request(format!("limit takes {sizes}."))),
        }
    }

    pub fn as_of(&self) -> Result<Option<Timestamp>> {
        self.get("as_of").map(query::parse_moment).transpose().map_err(Error::bad_request)
    }
}

/// The parameters of a search, which the search page, the feed, the download and the API share.
pub struct Search {
    pub text: String,
    pub query: Query,
    pub grouping: Grouping,
    pub after: Option<Position>,
    pub limit: usize,
    sort: Option<Sort>,
}

impl Search {
    pub fn new(params: &Pairs) -> Result<Self> {
        let text = params.get("q").unwrap_or_default();
        Ok(Self {
            text: text.to_owned(),
            limit: params.limit(PAGE_LENGTH)?,
            query: Query::parse(text, &query::now())?,
            grouping: if params.flag("records") { Grouping::Records } else { Grouping::Changes },
            after: params.parsed("after", "the value that the page before gave")?,
            sort: params.parsed("sort", &Sort::VARIANTS.join(", "))?,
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
        let is_replaced = |name| replaced.iter().any(|&(other, _)| other == name);
        let kept = own.into_iter().filter(|&(name, _)| !is_replaced(name));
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
pub fn hits(matches: &Matches<'_>, page: PageRequest) -> Result<(Vec<Hit>, Option<Position>)> {
    let page = matches.page(page.sort, page.after, page.limit)?;
    Ok((page.hits(privacy::change)?, page.next))
}
