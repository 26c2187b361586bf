//! The digest page. It covers a day, a week, a range of days or commits, or exactly what one
//! subscriber's mail covered.

use askama::Template;
use axum::extract::{Path, Query as Parameters};
use axum::http::StatusCode;
use axum::response::Html;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::frame::Frame;
use super::{App, AppState, Error, Result, link};
use crate::archive::View;
use crate::digest::{self, Editor, Length, Request, Window};
use crate::query::Query;
use crate::search::Refusal;
use crate::subscription::Plan;
use crate::text;

/// One page reads at most this many changes, which is some weeks of all lists. A subscriber's mail
/// may cover more, and is then shown in parts.
const MAX_CHANGES: usize = 10_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DigestParams {
    q: String,
    tz: String,
    /// The day, for the page's form, which cannot put it in the path.
    date: String,
    /// `OLD..NEW`, in place of days.
    range: String,
    week: Option<String>,
    all: Option<String>,
    /// Asks for the day or week as a subscription's mail would have shown it.
    mailed: Option<String>,
    /// With `to`, `after` and `through`, what one mail covered: two times in seconds, and two
    /// arrival numbers.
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
    params: &'a DigestParams,
    day: String,
    fault: Option<String>,
    body: String,
    previous: Option<String>,
    next: Option<String>,
    /// The URL of the next part, if a mail's window is too large for one page.
    rest: Option<String>,
}

pub async fn page(
    app: AppState,
    day: Option<Path<String>>,
    Parameters(params): Parameters<DigestParams>,
) -> Result<(StatusCode, Html<String>)> {
    let params = DigestParams { date: day.map_or(params.date, |Path(day)| day), ..params };
    app.read(move |app, view| {
        let now = Timestamp::now();
        let parsed =
            params.query(now).and_then(|query| Ok((params.window(view, &query, now)?, query)));
        let ((window, rest), query) = match parsed {
            Err(fault @ (Error::Query(_) | Error::BadRequest(_))) => {
                return params.form_with_error(app.frame(view, "Digest")?, &fault);
            }
            parsed => parsed?,
        };
        let zone = params.zone()?;
        let all = params.all.is_some();
        let request = Request { query: &query, typed: &params.q, window: &window, all };
        let digest = editor(app, view)?.digest(&request)?;
        let [previous, next] = digest::neighbours(view, &query, &window)?.map(|day| {
            let window = Window::days(day?, params.length(), zone.clone(), now).ok()?;
            Some(window.route(&params.q, false))
        });
        let own_url = window.route(&params.q, all);
        let page = Page {
            frame: app.frame(view, &format!("Digest of {}", digest.title))?,
            params: &params,
            day: window.last_day().to_string(),
            fault: None,
            body: digest.to_html_fragment()?,
            previous,
            next,
            rest: rest.map(|start| format!("{own_url}&part={}", start.as_second())),
        };
        Ok((StatusCode::OK, Html(page.render()?)))
    })
    .await
}

/// Makes a digest editor whose links are relative, so that they work under any host name.
pub(super) fn editor<'a>(app: &App, view: &'a View<'a>) -> Result<Editor<'a>> {
    Ok(Editor::new(view, Some("")).knowing(app.lists(view)?))
}

impl DigestParams {
    fn form_with_error(&self, frame: Frame, error: &Error) -> Result<(StatusCode, Html<String>)> {
        let advice = error.corrected_query().map(|query| format!("; did you mean {query} ?"));
        let (day, fault) = (self.date.clone(), Some(error.message() + &advice.unwrap_or_default()));
        let (body, previous, next, rest) = Default::default();
        let page = Page { frame, params: self, day, fault, body, previous, next, rest };
        Ok((StatusCode::BAD_REQUEST, Html(page.render()?)))
    }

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

    /// The window that the URL asks for, with the start of its next part if it has one.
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
        let period = time(self.from).zip(time(self.to)).filter(|&(from, to)| from <= to);
        let (from, to) = period.ok_or_else(|| Error::bad_request("This link names no period."))?;
        let after = self.after.map(u64::from);
        let window = Window::arrivals(from..to, after, through.into(), self.zone()?);
        let window = window.dated_from(time(self.since)).bounded();
        Ok(window.part(view, query, time(self.part), MAX_CHANGES)?)
    }

    fn days(&self, view: &View<'_>, query: &Query, now: Timestamp) -> Result<Window> {
        let zone = self.zone()?;
        let window = if !self.range.is_empty() {
            Window::between(view, &self.range, |name| Ok(name.to_owned()), zone, now)
        } else if !self.date.is_empty() {
            Window::written(&self.date, self.week.is_some(), zone, now)
        } else {
            return Ok(Window::latest(view, query, self.length(), zone, now)?);
        };
        let window = window.map_err(|error| match error.is::<Refusal>() {
            true => error.into(),
            false => Error::bad_request(error),
        })?;
        if window.is_long() && window.size(view, query)? > MAX_CHANGES {
            return Err(Error::BadRequest(format!(
                "This span is over the limit of {} changes. Narrow it, or use the command line.",
                text::grouped(MAX_CHANGES)
            )));
        }
        Ok(window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::Flag;
    use crate::query::{Filter, Grouping};
    use crate::search::Budget;
    use crate::testing::sample_archive;

    struct Spent;

    impl Budget for Spent {
        fn check(&self) -> Result<(), Refusal> {
            Err(Refusal::OutOfTime)
        }
    }

    #[test]
    fn running_out_of_time_for_a_range_is_not_the_readers_fault() {
        let (_folder, archive) = sample_archive();
        let (view, now) = (archive.view().unwrap(), Timestamp::now());
        let landed = view.find(&Query::of(Filter::is(Flag::Landed)), Grouping::Changes);
        let landed = view.change(landed.unwrap().change_numbers()[0]).unwrap();
        let params = DigestParams { range: format!("{}..main", landed.id), ..Default::default() };
        let query = params.query(now).unwrap();
        assert!(params.days(&view, &query, now).is_ok());
        let refused = params.days(&view.within(&Spent), &query, now);
        assert!(matches!(refused, Err(Error::Refused(Refusal::OutOfTime))));
    }
}
