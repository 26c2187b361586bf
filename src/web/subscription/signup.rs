//! The form with its preview, and the page that confirms.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use askama::Template;
use axum::extract::{ConnectInfo, Query as Parameters, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use jiff::{Timestamp, ToSpan};
use serde::Deserialize;

use super::form::{Fields, Zones};
use super::{Link, Mailroom, Notice, dead_link, follow, private};
use crate::archive::View;
use crate::digest::{Length, Request, Window};
use crate::subscription::{Application, Cadence, Mark, Plan, Recipient, Subscribers, Token};
use crate::web::frame::Frame;
use crate::web::{App, Result, digest};

#[derive(Deserialize)]
pub struct Submission {
    #[serde(default)]
    email: String,
    /// Set by the button that only shows the preview.
    preview: Option<String>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Template)]
#[template(path = "web/subscription/signup.html")]
struct Page<'a> {
    frame: Frame,
    email: &'a str,
    fields: &'a Fields,
    zones: Zones,
    fault: Option<String>,
    preview: Option<Preview>,
}

/// What the archive's last week would have sent.
#[derive(Default)]
struct Preview {
    /// The title, URL and headline of each mail, the latest first.
    mails: Vec<(String, String, String)>,
    latest: Option<String>,
    /// Remarks on the query.
    notes: Vec<String>,
}

pub async fn form(
    State(app): State<Arc<App>>,
    Parameters(fields): Parameters<Fields>,
) -> Result<Response> {
    app.read(move |app, view| show(app, view, "", &fields, None)).await
}

pub async fn submit(
    State(app): State<Arc<App>>,
    Extension(mailroom): Extension<Mailroom>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Form(Submission { email, preview, fields }): Form<Submission>,
) -> Result<Response> {
    let client = forwarded_for(&headers).filter(|_| app.settings.behind_proxy).unwrap_or(peer.ip());
    app.read(move |app, view| {
        let now = Timestamp::now();
        let (recipient, plan) = match (email.parse::<Recipient>(), fields.plan(now)) {
            (Ok(recipient), Ok(plan)) if preview.is_none() => (recipient, plan),
            (recipient, _) => {
                let fault = recipient.err().filter(|_| preview.is_none());
                return show(app, view, &email, &fields, fault);
            }
        };
        let (status, title, message) = match mailroom.post.apply(&recipient, &plan, client, now)? {
            Application::Taken => (
                StatusCode::OK,
                "Check your mail",
                "A link to confirm is on its way, unless that address was sent three today. \
                 Nothing else is sent until it is confirmed.",
            ),
            Application::TooManyFromClient => (
                StatusCode::TOO_MANY_REQUESTS,
                "Too many requests",
                "Your network has asked for many subscriptions. Try again in an hour.",
            ),
        };
        mailroom.ring();
        private(status, &Notice::new(app.frame(view, title)?, message))
    })
    .await
}

/// The last entry is the proxy's own word. Those before it are the client's.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    let entries = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
    entries.rsplit(',').next()?.trim().parse().ok()
}

fn show(
    app: &App,
    view: &View<'_>,
    email: &str,
    fields: &Fields,
    fault: Option<&str>,
) -> Result<Response> {
    let now = Timestamp::now();
    let (preview, fault) = match fields.plan(now) {
        Ok(plan) => (Some(preview(app, view, &plan, now)?), fault.map(str::to_owned)),
        Err(fault) => (None, Some(fault)),
    };
    let status = if fault.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let frame = app.frame(view, "Subscribe")?;
    private(status, &Page { frame, email, fields, zones: Zones, fault, preview })
}

fn preview(app: &App, view: &View<'_>, plan: &Plan, now: Timestamp) -> Result<Preview> {
    let (query, zone) = (plan.parse(now)?, &plan.schedule.zone);
    let latest = app.lists(view)?.iter().filter_map(|list| list.last_date).max();
    let last = zone.to_datetime(latest.map_or(now, |latest| latest.min(now))).date();
    let (length, count) = match plan.schedule.cadence {
        Cadence::Daily => (Length::DAY, 7),
        Cadence::Weekly => (Length::WEEK, 1),
    };
    let editor = digest::editor(app, view)?;
    let mut preview = Preview {
        notes: query.notes.iter().map(ToString::to_string).collect(),
        ..Preview::default()
    };
    for day in last.series((-1).day()).take(count) {
        let window = Window::days(day, length, zone.clone(), now)?.mailed();
        let request = Request { query: &query, typed: &plan.query, window: &window, all: false };
        let digest = editor.digest(&request)?;
        if !digest.is_empty() {
            preview.mails.push((
                window.title(),
                window.route(&plan.query, false),
                digest.headline(),
            ));
            if preview.latest.is_none() {
                preview.latest = Some(digest.to_html_fragment()?);
            }
        }
    }
    Ok(preview)
}

pub async fn ask_to_confirm(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let now = Timestamp::now();
        let Some((_, plan)) = subscribers.request(&token, now)? else {
            return confirmed(app, view, &subscribers, &token, now);
        };
        let message = format!("You will get a digest {}, of:", plan.schedule);
        let notice = Notice::new(app.frame(view, "Confirm your subscription")?, &message);
        private(
            StatusCode::OK,
            &Notice { query: Some(&plan.query), button: Some("Confirm"), ..notice },
        )
    })
    .await
}

pub async fn confirm(
    State(app): State<Arc<App>>,
    Extension(mailroom): Extension<Mailroom>,
    Parameters(Link { token }): Parameters<Link>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let now = Timestamp::now();
        mailroom.post.confirm(&subscribers, &token, Mark::present(view, now))?;
        mailroom.ring();
        confirmed(app, view, &subscribers, &token, now)
    })
    .await
}

/// Where a link leads once it has confirmed, however often it is followed.
fn confirmed(
    app: &App,
    view: &View<'_>,
    subscribers: &Subscribers,
    token: &Token,
    now: Timestamp,
) -> Result<Response> {
    let spent = subscribers.spent(token)?.ok_or_else(dead_link)?;
    let subscription = spent.subscription.ok_or_else(dead_link)?;
    if now < spent.expires {
        let own_page = subscription.subscriber_token.route("/subscriptions");
        return Ok(Redirect::to(&own_page).into_response());
    }
    let message = "The link to edit, pause or end this subscription is in every digest, \
                   and in the mail that welcomed you.";
    private(StatusCode::OK, &Notice::new(app.frame(view, "Confirmed already")?, message))
}
