//! The search page, which is also the front page.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Query as Parameters, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use strum::VariantNames;

use super::facets::{self, Group};
use super::frame::Frame;
use super::histogram::Histogram;
use super::{App, Error, Result, link, privacy};
use crate::archive::View;
use crate::change::Change;
use crate::present::wording;
use crate::record::bot::Outcome;
use crate::record::{Record, Reference};
use crate::search::snippet::{Marked, Snippet};
use crate::search::{Facet, Grouping, Hit, Matches, Position, Query, Sort, query};
use crate::{limits, text};

const PAGE_LENGTH: usize = 30;

const EXAMPLES: [(&str, &str); 5] = [
    ("is:reverted OR is:relanded", "reverts"),
    ("is:landed path:llvm/lib/Transforms", "landed in a directory"),
    ("result:failed platform:windows", "red on Windows"),
    ("branch:release/*", "release branches"),
    ("is:open is:approved", "approved, not landed"),
];

/// The parameters of a URL. Of a repeated one, the last counts.
pub(super) type Given = Parameters<HashMap<String, String>>;

/// A search as a URL states it. The page, the feed, the download and the API all take one.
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
        let hits = page.hits()?.into_iter().map(|hit| hit.map_change(privacy::change));
        Ok((hits.collect(), page.next))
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

    /// This search with the terms that `drops` picks taken out, and `added` put in.
    pub fn refined(&self, drops: impl Fn(&str) -> bool, added: Option<&str>) -> String {
        let kept = query::top_level_terms(&self.text).into_iter().filter(|term| !drops(term));
        self.url("/", &[("q", &kept.chain(added).collect::<Vec<_>>().join(" "))])
    }
}

#[derive(Template)]
#[template(path = "web/search.html")]
struct Page<'a> {
    frame: Frame,
    search: &'a Search,
    total: String,
    rows: Vec<Row<'a>>,
    next: Option<String>,
    groups: Vec<Group>,
    histogram: Option<Histogram>,
    /// Why nothing was found.
    excuses: Vec<String>,
    is_archive_empty: bool,
}

struct Row<'a> {
    change: &'a Change,
    record: &'a Record,
    url: String,
    title: Marked,
    snippet: Option<Snippet>,
    snippet_url: String,
}

impl Page<'_> {
    /// The name and URL of each order, and whether it is the present one.
    fn sorts(&self) -> Vec<(&'static str, String, bool)> {
        let offered = [Sort::Relevance, Sort::Newest, Sort::Oldest]
            .into_iter()
            .skip(usize::from(!self.search.query.has_words()));
        offered
            .map(|sort| {
                (
                    sort.into(),
                    self.search.url("/", &[("sort", sort.into())]),
                    sort == self.search.sort(),
                )
            })
            .collect()
    }

    /// Each term of the query, and the URL without it.
    fn terms(&self) -> Vec<(&str, String)> {
        query::top_level_terms(&self.search.text)
            .into_iter()
            .map(|term| (term, self.search.refined(|other| other == term, None)))
            .collect()
    }

    fn with_query(&self, path: &str) -> String {
        link::with(path, &[("q", &self.search.text)])
    }

    fn examples(&self) -> Vec<(&str, &str, String)> {
        EXAMPLES.iter().map(|&(query, meaning)| (query, meaning, link::search(query))).collect()
    }
}

pub(super) async fn page(
    State(app): State<Arc<App>>,
    Parameters(given): Given,
) -> Result<Response> {
    app.read(move |app, view| {
        let search = Search::new(&given)?;
        let names_one =
            Reference::parse(&search.text).is_some() || text::number::<u32>(&search.text).is_some();
        if names_one
            && given.len() == 1
            && let [change] = &view.resolve(&search.text)?[..]
        {
            return Ok(Redirect::to(&change.id.route()).into_response());
        }
        Ok(Html(render(app, view, &search)?).into_response())
    })
    .await
}

/// Unpacks what searches need, so that the first visitor does not wait for it.
pub(super) fn warm_up(app: &App, view: &View<'_>) -> Result<()> {
    // Between them they use words, subdirectories and a histogram of days.
    ["the", "path:llvm date:2d"].into_iter().try_for_each(|query| {
        let search = Search::new(&HashMap::from([("q".to_owned(), query.to_owned())]))?;
        render(app, view, &search).map(drop)
    })
}

/// A change that only filters found needs none.
fn snippet(view: &View<'_>, search: &Search, record: &Record) -> Result<Option<Snippet>> {
    if !search.is_of_records() && !search.query.has_words() {
        return Ok(None);
    }
    Ok(Snippet::new(record, &privacy::body(view, record)?, &search.query))
}

fn render(app: &App, view: &View<'_>, search: &Search) -> Result<String> {
    let matches = view.index.find(&search.query, search.grouping)?;
    // Counting facets and reading mail for snippets take about as long as each other.
    let (found, facets) = rayon::join(
        || {
            let (hits, next) = search.hits(&matches, search.sort())?;
            let snippets = hits
                .par_iter()
                .map(|hit| snippet(view, search, hit.record()))
                .collect::<Result<Vec<_>>>()?;
            Ok::<_, Error>((hits, snippets, next))
        },
        || facets::count(&matches, search),
    );
    let ((hits, snippets, next), facets) = (found?, facets?);
    let mut rows = Vec::new();
    for (hit, snippet) in hits.iter().zip(snippets) {
        let (change, record) = (&*hit.change, hit.record());
        let snippet_url = link::record(change, record);
        let url = if search.is_of_records() { snippet_url.clone() } else { change.id.route() };
        rows.push(Row {
            change,
            record,
            url,
            title: Marked::title(&change.title, &search.query),
            snippet,
            snippet_url,
        });
    }

    let mut excuses = [search.query.notes.clone(), view.index.caveats(&search.query)?].concat();
    if rows.is_empty() {
        excuses.push(view.coverage()?);
        excuses.extend(view.index.hints(&search.query)?);
    }
    let title = if search.text.is_empty() { "Latest activity" } else { &search.text };
    let page = Page {
        frame: Frame {
            query: search.text.clone(),
            feed: Some(search.url("/feed.atom", &[("sort", "")])),
            ..app.frame(view, title)?
        },
        search,
        total: text::counted(
            facets.total,
            if search.is_of_records() { "record" } else { "change" },
        ),
        rows,
        next: next.map(|next| search.url("/", &[("after", &next.to_string())])),
        groups: facets::groups(&facets, search),
        histogram: Histogram::of(&matches, facets.of(Facet::Month), search)?,
        excuses,
        is_archive_empty: view.index.progress.messages == 0,
    };
    Ok(page.render()?)
}
