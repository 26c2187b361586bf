//! What is breaking: all failures, and one.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::{SignedDuration, Timestamp};

use super::asked::{Given, Search};
use super::frame::Frame;
use super::{App, Error, Result, link, privacy};
use crate::change::failure::{Occurrences, Trace};
use crate::present::wording;
use crate::query::Facet;
use crate::record::bot;
use crate::text;

const LISTED: usize = 50;
/// How many changes are looked at for each failure of the list, and on a failure's own page.
const HITS_IN_LIST: usize = 20;
const HITS: usize = 200;
/// An archive with more messages starts at its last weeks, since old failures are long fixed.
const SMALL_ARCHIVE: u64 = 50_000;
const RECENT: SignedDuration = SignedDuration::from_hours(14 * 24);

type Period = Option<(Timestamp, Timestamp)>;

/// A failure's reports as marks along a period.
#[derive(Template)]
#[template(path = "web/timeline.html")]
struct Timeline {
    /// Each mark's place in percent, and its words.
    marks: Vec<(i64, String)>,
    label: String,
}

impl Timeline {
    fn new(spread: &Occurrences, period: Period) -> Self {
        let place = |date: Timestamp, (first, last): (Timestamp, Timestamp)| {
            let length = last.as_second() - first.as_second();
            ((date.as_second() - first.as_second()) * 96)
                .checked_div(length)
                .map_or(50, |share| 2 + share)
        };
        let marks = spread.hits.iter().filter_map(|hit| {
            Some((
                place(hit.date?, period?),
                format!("{} {}", hit.change.short(), wording::minute(hit.date)),
            ))
        });
        Self { marks: marks.collect(), label: wording::period(spread.period()) }
    }
}

#[derive(Template)]
#[template(path = "web/failures.html")]
struct ListPage<'a> {
    frame: Frame,
    query: &'a str,
    total: usize,
    period: Period,
    rows: Vec<(&'a Occurrences, Timeline)>,
}

#[derive(Template)]
#[template(path = "web/failure.html")]
struct OnePage<'a> {
    frame: Frame,
    spread: &'a Occurrences,
    timeline: Timeline,
    search_url: String,
}

pub(super) async fn list(
    State(app): State<Arc<App>>,
    Parameters(given): Given,
) -> Result<Response> {
    app.read(move |app, view| {
        let latest = app.lists(view)?.iter().filter_map(|list| list.last_date).max();
        if let Some(latest) = latest
            .filter(|_| !given.contains_key("q") && view.index.progress.messages > SMALL_ARCHIVE)
        {
            let since = wording::day(latest.min(Timestamp::now()).checked_sub(RECENT).ok());
            return Ok(Redirect::temporary(&link::with(
                "/failures",
                &[("q", &format!("date:>={since}"))],
            ))
            .into_response());
        }
        let search = Search::new(&given)?;
        let (spreads, total) = view.failures(&search.query, LISTED, HITS_IN_LIST)?;
        let spreads: Vec<Occurrences> = spreads.into_iter().map(privacy::spread).collect();
        let period = spreads
            .iter()
            .filter_map(Occurrences::period)
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let rows = spreads.iter().map(|spread| (spread, Timeline::new(spread, period))).collect();
        Ok(Html(
            ListPage {
                frame: app.frame(view, "Failures")?,
                query: &search.text,
                total,
                period,
                rows,
            }
            .render()?,
        )
        .into_response())
    })
    .await
}

pub(super) async fn one(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
) -> Result<Html<String>> {
    app.read(move |app, view| {
        let (mut spread, key) =
            (view.spread(Trace::Test(&name), None, HITS)?, bot::test_key(&name));
        for trace in [Trace::Cause(&name), Trace::Test(&key)] {
            if spread.total == 0 {
                spread = view.spread(trace, None, HITS)?;
            }
        }
        if spread.total == 0 {
            return Err(Error::NotFound {
                message: "No bot has reported this failure.".to_owned(),
                query: name,
            });
        }
        let spread = &privacy::spread(spread);
        let facet = if spread.signature().is_some() { Facet::Failure } else { Facet::Test };
        let (timeline, search_url) =
            (Timeline::new(spread, spread.period()), link::search(&facet.term(&spread.key)));
        Ok(Html(
            OnePage { frame: app.frame(view, &spread.key)?, spread, timeline, search_url }
                .render()?,
        ))
    })
    .await
}
