//! The pages of CI failures: `/failures` lists those that hit the most changes, and `/failures/KEY`
//! lists the changes that one failure hit.

use askama::Template;
use axum::extract::Path;
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::{SignedDuration, Timestamp};

use super::frame::Frame;
use super::params::{Params, Search};
use super::{AppState, Error, Result, link, privacy};
use crate::change::failure::{Occurrences, Trace};
use crate::present::wording;
use crate::query::Facet;
use crate::record::bot;
use crate::text;

const LISTED: usize = 50;
/// How many changes are loaded for each failure in the list, and on a failure's own page.
const HITS_IN_LIST: usize = 20;
const HITS: usize = 200;
/// A larger archive lists only recent failures by default, since old ones are long fixed.
const SMALL_ARCHIVE: u64 = 50_000;
const RECENT: SignedDuration = SignedDuration::from_hours(14 * 24);

type Period = Option<(Timestamp, Timestamp)>;

/// A strip with a dot for each report of a failure.
#[derive(Template)]
#[template(path = "web/timeline.html")]
struct Timeline {
    /// Each dot's horizontal position in percent, and its tooltip.
    marks: Vec<(i64, String)>,
    label: String,
}

impl Timeline {
    fn new(occurrences: &Occurrences, period: Period) -> Self {
        let percent = |date: Timestamp, (first, last): (Timestamp, Timestamp)| {
            let [offset, length] = [date, last].map(|time| time.as_second() - first.as_second());
            (offset * 96).checked_div(length).map_or(50, |share| 2 + share)
        };
        let marks = occurrences.hits.iter().filter_map(|hit| {
            let tooltip = format!("{} {}", hit.change.short(), wording::minute(hit.date));
            Some((percent(hit.date?, period?), tooltip))
        });
        Self { marks: marks.collect(), label: wording::period(occurrences.period()) }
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
    occurrences: &'a Occurrences,
    timeline: Timeline,
    search_url: String,
}

pub async fn list(app: AppState, params: Params) -> Result<Response> {
    app.read(move |app, view| {
        if !params.has("q")
            && view.index.progress.messages > SMALL_ARCHIVE
            && let Some(latest) = app.latest_mail(view, Timestamp::now())?
        {
            let query = format!("date:>={}", wording::day(latest.checked_sub(RECENT).ok()));
            let url = link::with("/failures", &[("q", &query)]);
            return Ok(Redirect::temporary(&url).into_response());
        }
        let search = Search::new(&params)?;
        let (failures, total) = view.failures(&search.query, LISTED, HITS_IN_LIST)?;
        let failures: Vec<Occurrences> = failures.into_iter().map(privacy::occurrences).collect();
        let periods = failures.iter().filter_map(Occurrences::period);
        let period = periods.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let rows = failures.iter().map(|it| (it, Timeline::new(it, period))).collect();
        let frame = app.frame(view, "Failures")?;
        let page = ListPage { frame, query: &search.text, total, period, rows };
        Ok(Html(page.render()?).into_response())
    })
    .await
}

pub async fn one(app: AppState, Path(name): Path<String>) -> Result<Html<String>> {
    app.read(move |app, view| {
        // The name is a test's key, a crash's signature, or a test as a log spells it.
        let key = bot::test_key(&name);
        let mut occurrences = view.spread(Trace::Test(&name), None, HITS)?;
        for trace in [Trace::Cause(&name), Trace::Test(&key)] {
            if occurrences.total == 0 {
                occurrences = view.spread(trace, None, HITS)?;
            }
        }
        if occurrences.total == 0 {
            return Err(Error::unknown_name("No bot has reported this failure.", &name));
        }
        let occurrences = &privacy::occurrences(occurrences);
        let facet = if occurrences.signature().is_some() { Facet::Failure } else { Facet::Test };
        let timeline = Timeline::new(occurrences, occurrences.period());
        let search_url = link::search(&facet.term(&occurrences.key));
        let frame = app.frame(view, &occurrences.key)?;
        Ok(Html(OnePage { frame, occurrences, timeline, search_url }.render()?))
    })
    .await
}
