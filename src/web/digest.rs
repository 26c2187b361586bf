//! The digest page: of a day, a week, a longer span, or just what one subscriber's mail covered.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::http::StatusCode;
use axum::response::Html;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::frame::Frame;
use super::{App, Error, Result, link};
use crate::archive::View;
use crate::digest::{self, CommitRange, Editor, Length, Request, Window};
use crate::query::Query;
use crate::subscription::Plan;
use crate::text;

/// A subscriber's mail may cover any length of time, but one page reads at most this many changes.
/// That is some weeks of all lists.
const MOST_CHANGES: usize = 10_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Given {
    q: String,
    tz: String,
    /// The page's form cannot put the day in the path.
    date: String,
    /// `OLD..NEW`, in place of days.
    range: String,
    week: Option<String>,
    all: Option<String>,
    /// Asks for the day or week as a subscriber would have had it.
    mailed: Option<String>,
    /// A mail's window: two times in seconds, and two arrival numbers.
    from: Option<i64>,
    to: Option<i64>,
    after: Option<u32>,
    through: Option<u32>,
    /// The date, in seconds, of the oldest mail that came late in that window.
    since: Option<i64>,
    /// The date, in seconds, at which a later part of that window starts.
    part: Option<i64>,
}

#[derive(Template)]
#[template(path = "web/digest.html")]
struct Page<'a> {
    frame: Frame,
    given: &'a Given,
    day: String,
    fault: Option<String>,
    body: String,
    previous: Option<String>,
    next: Option<String>,
    /// The next part of a mail's window that is too large for one page.
    rest: Option<String>,
}

pub(super) async fn page(
    State(app): State<Arc<App>>,
    day: Option<Path<String>>,
    Parameters(given): Parameters<Given>,
) -> Result<(StatusCode, Html<String>)> {
    let given = Given { date: day.map_or(given.date, |Path(day)| day), ..given };
    app.read(move |app, view| {
        let now = Timestamp::now();
        let asked =
            given.query(now).and_then(|query| Ok((given.window(view, &query, now)?, query)));
        let ((window, rest), query) = match asked {
            Err(fault @ (Error::Query(_) | Error::BadRequest(_))) => {
                return form_again(app.frame(view, "Digest")?, &given, &fault);
            }
            asked => asked?,
        };
        let zone = given.zone()?;
        let all = given.all.is_some();
        let digest = editor(app, view)?.digest(&Request {
            query: &query,
            typed: &given.q,
            window: &window,
            all,
        })?;
        let [previous, next] = digest::neighbours(view, &query, &window)?.map(|day| {
            let window = Window::days(day?, given.length(), zone.clone(), now).ok()?;
            Some(window.route(&given.q, false))
        });
        let page = Page {
            frame: app.frame(view, &format!("Digest of {}", digest.title))?,
            given: &given,
            day: window.last_day().to_string(),
            fault: None,
            body: digest.to_html_fragment()?,
            previous,
            next,
            rest: rest
                .map(|start| format!("{}&part={}", window.route(&given.q, all), start.as_second())),
        };
        Ok((StatusCode::OK, Html(page.render()?)))
    })
    .await
}

/// The form as it was filled in, with what is wrong with it.
fn form_again(frame: Frame, given: &Given, error: &Error) -> Result<(StatusCode, Html<String>)> {
    let meant = if let Error::Query(fault) = error { fault.corrected() } else { None };
    let advice = meant.map(|query| format!("; did you mean {query} ?")).unwrap_or_default();
    let (day, fault) = (given.date.clone(), Some(error.message() + &advice));
    let (body, previous, next, rest) = Default::default();
    let page = Page { frame, given, day, fault, body, previous, next, rest };
    Ok((StatusCode::BAD_REQUEST, Html(page.render()?)))
}

/// An editor whose links are relative, so that they work under whatever name the reader knows the
/// site.
pub(super) fn editor<'a>(app: &App, view: &'a View<'a>) -> Result<Editor<'a>> {
    Ok(Editor::new(view, Some("")).knowing(app.lists(view)?))
}

impl Given {
    fn zone(&self) -> Result<TimeZone> {
        digest::parse_zone(&self.tz).map_err(Error::BadRequest)
    }

    fn length(&self) -> Length {
        Length::of_week(self.week.is_some())
    }

    fn query(&self, now: Timestamp) -> Result<Query> {
        let now = now.to_zoned_datetime(self.zone()?);
        let is_mailed = self.through.is_some() || self.mailed.is_some();
        Ok(if is_mailed { Plan::read(&self.q, &now) } else { Query::parse(&self.q, &now) }?)
    }

    /// The window that is asked for, with the start of its next part if it has one.
    fn window(
        &self,
        view: &View<'_>,
        query: &Query,
        now: Timestamp,
    ) -> Result<(Window, Option<Timestamp>)> {
        let Some(through) = self.through else {
            let days = self.days(view, query, now)?;
            return Ok((if self.mailed.is_some() { days.mailed() } else { days }, None));
        };
        let time = |second: Option<i64>| Timestamp::from_second(second?).ok();
        let (from, to) = (time(self.from).zip(time(self.to)))
            .filter(|&(from, to)| from <= to)
            .ok_or_else(|| Error::BadRequest("This link names no period.".to_owned()))?;
        let after = self.after.map(u64::from);
        let whole = Window::arrivals(from..to, after, through.into(), self.zone()?);
        let whole = whole.dated_from(time(self.since)).bounded();
        Ok(whole.part(view, query, time(self.part), MOST_CHANGES)?)
    }

    fn days(&self, view: &View<'_>, query: &Query, now: Timestamp) -> Result<Window> {
        let zone = self.zone()?;
        let window = if !self.range.is_empty() {
            let range = CommitRange::new(view, &self.range, |name| Ok(name.to_owned()));
            range.map(|range| Window::between(range, zone, now))
        } else if !self.date.is_empty() {
            Window::written(&self.date, self.week.is_some(), zone, now)
        } else {
            return Ok(Window::latest(view, query, self.length(), zone, now)?);
        };
        let window = window.map_err(|error| Error::BadRequest(error.to_string()))?;
        if window.is_long() && window.size(view, query)? > MOST_CHANGES {
            return Err(Error::BadRequest(format!(
                "This span is over the limit of {} changes. Narrow it, or use the command line.",
                text::grouped(MOST_CHANGES)
            )));
        }
        Ok(window)
    }
}
