//! A digest as a page: of a day, of a week, or of just what one mail covered.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::response::Html;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::frame::Frame;
use super::{App, Error, Result, link};
use crate::archive::View;
use crate::digest::{self, Editor, Length, Request, Window};
use crate::search::{Query, query};

/// The longest period that a URL may ask for.
const LONGEST: SignedDuration = SignedDuration::from_hours(45 * 24);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Given {
    q: String,
    tz: String,
    /// The page's form cannot put the day in the path.
    date: String,
    week: Option<String>,
    all: Option<String>,
    /// A mail's window: two times in seconds, and two arrival numbers.
    from: Option<i64>,
    to: Option<i64>,
    after: Option<u32>,
    through: Option<u32>,
}

#[derive(Template)]
#[template(path = "web/digest.html")]
struct Page<'a> {
    frame: Frame,
    given: &'a Given,
    day: Date,
    body: String,
    previous: Option<String>,
    next: Option<String>,
}

pub(super) async fn page(
    State(app): State<Arc<App>>,
    day: Option<Path<String>>,
    Parameters(given): Parameters<Given>,
) -> Result<Html<String>> {
    let given = Given { date: day.map_or(given.date, |Path(day)| day), ..given };
    app.read(move |app, view| {
        let (now, zone) = (Timestamp::now(), given.zone()?);
        let query = Query::parse(&given.q, &now.to_zoned_datetime(zone.clone()))?;
        let window = given.window(view, &query, now)?;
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
            day: window.last_day(),
            body: digest.to_html_fragment()?,
            previous,
            next,
        };
        Ok(Html(page.render()?))
    })
    .await
}

/// Its links stay on this site, under whatever name the reader knows it.
pub(super) fn editor<'a>(app: &App, view: &'a View<'a>) -> Result<Editor<'a>> {
    Ok(Editor::new(view, Some("")).knowing(app.lists(view)?))
}

impl Given {
    fn zone(&self) -> Result<TimeZone> {
        digest::parse_zone(&self.tz).map_err(Error::BadRequest)
    }

    fn length(&self) -> Length {
        if self.week.is_some() { Length::Week } else { Length::Day }
    }

    fn window(&self, view: &View<'_>, query: &Query, now: Timestamp) -> Result<Window> {
        let zone = self.zone()?;
        if let Some(through) = self.through {
            let time = |second: Option<i64>| Timestamp::from_second(second?).ok();
            let (from, to) = (time(self.from).zip(time(self.to)))
                .filter(|&(from, to)| from <= to && to.duration_since(from) <= LONGEST)
                .ok_or_else(|| Error::BadRequest("A digest covers up to 45 days.".to_owned()))?;
            let after = self.after.map(u64::from);
            return Ok(Window::arrivals(from..to, after, through.into(), zone).bounded());
        }
        if self.date.is_empty() {
            return Ok(Window::latest(view, query, self.length(), zone, now)?);
        }
        let day = query::parse_day(&self.date, &now.to_zoned_datetime(zone.clone()));
        Window::days(day.map_err(Error::BadRequest)?, self.length(), zone, now)
            .map_err(|error| Error::BadRequest(error.to_string()))
    }
}
