//! The `/subscribe` form with its preview of digests, and the page that confirms a subscription.

use std::net::{IpAddr, SocketAddr};

use askama::Template;
use axum::Form;
use axum::extract::{ConnectInfo, Query as Parameters};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::{Timestamp, ToSpan};
use serde::Deserialize;

use super::form::Fields;
use super::{Link, MailState, dead_link, notice, question, uncached, with_subscribers};
use crate::archive::View;
use crate::digest::{Length, Request, Window};
use crate::subscription::{
    Cadence, Checkpoint, Plan, Recipient, SignupOutcome, Subscribers, Token,
};
use crate::web::frame::Frame;
use crate::web::{App, AppState, Result, digest};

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
    error: Option<String>,
    preview: Option<Preview>,
}

/// The digests that the subscription would have sent in the archive's last week.
struct Preview {
    /// The title, URL and headline of each mail, the latest first.
    mails: Vec<(String, String, String)>,
    latest: Option<String>,
    /// Remarks on the query.
    notes: Vec<String>,
}

pub async fn form(app: AppState, Parameters(fields): Parameters<Fields>) -> Result<Response> {
    app.read(move |app, view| show(app, view, "", &fields, None)).await
}

pub async fn submit(
    app: AppState,
    mail_thread: MailState,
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
                let error = recipient.err().filter(|_| preview.is_none());
                return show(app, view, &email, &fields, error);
            }
        };
        let subscribers = Subscribers::open(app.archive.folder())?;
        let composer = &mail_thread.mailer.composer;
        let outcome = subscribers.sign_up(composer, &recipient, &plan, client, now)?;
        mail_thread.wake();
        match outcome {
            SignupOutcome::Accepted => {
                let message = "A link to confirm is on its way, unless that address was sent three \
                               today. Nothing else is sent until it is confirmed.";
                notice(StatusCode::OK, app.frame(view, "Check your mail")?, message)
            }
            SignupOutcome::TooManyFromClient => {
                let frame = app.frame(view, "Too many requests")?;
                let message =
                    "Your network has asked for many subscriptions. Try again in an hour.";
                notice(StatusCode::TOO_MANY_REQUESTS, frame, message)
            }
        }
    })
    .await
}

/// The client's address according to our proxy, which appends it to `X-Forwarded-For`. The client
/// could have forged the earlier entries.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    let entries = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
    entries.rsplit(',').next()?.trim().parse().ok()
}

fn show(
    app: &App,
    view: &View<'_>,
    email: &str,
    fields: &Fields,
    error: Option<&str>,
) -> Result<Response> {
    let now = Timestamp::now();
    let (preview, error) = match fields.plan(now) {
        Ok(plan) => (Some(preview(app, view, &plan, now)?), error.map(str::to_owned)),
        Err(error) => (None, Some(error)),
    };
    let status = if error.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let frame = app.frame(view, "Subscribe")?;
    uncached(status, &Page { frame, email, fields, error, preview })
}

fn preview(app: &App, view: &View<'_>, plan: &Plan, now: Timestamp) -> Result<Preview> {
    let (query, zone) = (plan.parse(now)?, &plan.schedule.zone);
    let last = zone.to_datetime(app.latest_mail(view, now)?.unwrap_or(now)).date();
    let (length, count) = match plan.schedule.cadence {
        Cadence::Daily => (Length::DAY, 7),
        Cadence::Weekly => (Length::WEEK, 1),
    };
    let editor = digest::editor(app, view)?;
    let notes = query.notes.iter().map(ToString::to_string).collect();
    let mut preview = Preview { mails: Vec::new(), latest: None, notes };
    for day in last.series((-1).day()).take(count) {
        let window = Window::days(day, length, zone.clone(), now)?.mailed();
        let request = Request { query: &query, typed: &plan.query, window: &window, all: false };
        let digest = editor.digest(&request)?;
        if !digest.is_empty() {
            let url = window.route(&plan.query, false);
            preview.mails.push((window.title(), url, digest.headline()));
            if preview.latest.is_none() {
                preview.latest = Some(digest.to_html_fragment()?);
            }
        }
    }
    Ok(preview)
}

pub async fn ask_to_confirm(app: AppState, link: Link) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        let now = Timestamp::now();
        let Some((_, plan)) = subscribers.request(&link.token, now)? else {
            return confirmed(app, view, &subscribers, &link.token, now);
        };
        let frame = app.frame(view, "Confirm your subscription")?;
        question(frame, "You will get a digest", &plan, "Confirm")
    })
    .await
}

pub async fn confirm(app: AppState, mail_thread: MailState, link: Link) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        let now = Timestamp::now();
        let start = Checkpoint::present(view, now);
        subscribers.confirm(&mail_thread.mailer.composer, &link.token, start)?;
        mail_thread.wake();
        confirmed(app, view, &subscribers, &link.token, now)
    })
    .await
}

/// The response for a link that has confirmed its subscription, however often it is followed.
fn confirmed(
    app: &App,
    view: &View<'_>,
    subscribers: &Subscribers,
    token: &Token,
    now: Timestamp,
) -> Result<Response> {
    let used_token = subscribers.used_token(token)?.ok_or_else(dead_link)?;
    let subscription = used_token.subscription.ok_or_else(dead_link)?;
    if now < used_token.expires {
        let manage_url = subscription.subscriber_token.route("/subscriptions");
        return Ok(Redirect::to(&manage_url).into_response());
    }
    let message = "The link to edit, pause or end this subscription is in every digest, \
                   and in the mail that welcomed you.";
    notice(StatusCode::OK, app.frame(view, "Confirmed already")?, message)
}
