//! The pages for subscribing, and for changing or ending a subscription.
//!
//! No GET changes anything, because mail scanners follow every link. There are no cookies, and so
//! no cross-site request forgery: a POST is authorized only by the token in its URL.

mod form;
mod mail_thread;
pub(super) mod manage;
pub(super) mod signup;
pub(super) mod unsubscribe;

use std::sync::Arc;

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use serde::Deserialize;

pub use self::mail_thread::MailThread;
use super::frame::Frame;
use super::{App, Error, Result};
use crate::archive::View;
use crate::subscription::{Plan, Subscribers, Token};

/// The extractor for the query string of a link in a mail.
type Link = axum::extract::Query<LinkParams>;
/// The extractor by which a handler gets the [`MailThread`].
type MailState = axum::Extension<MailThread>;

#[derive(Deserialize)]
pub(super) struct LinkParams {
    #[serde(default)]
    token: Token,
}

/// A page with one message, and perhaps one button, which posts to the page's own URL.
#[derive(Template)]
#[template(path = "web/subscription/notice.html")]
struct Notice<'a> {
    frame: Frame,
    message: &'a str,
    query: Option<&'a str>,
    button: Option<&'a str>,
}

fn notice(status: StatusCode, frame: Frame, message: &str) -> Result<Response> {
    uncached(status, &Notice { frame, message, query: None, button: None })
}

/// Asks before something is done to `plan`. Its schedule and query complete the sentence `opening`.
fn question(frame: Frame, opening: &str, plan: &Plan, button: &str) -> Result<Response> {
    let message = &format!("{opening} {}, of:", plan.schedule);
    let (query, button) = (Some(&*plan.query), Some(button));
    uncached(StatusCode::OK, &Notice { frame, message, query, button })
}

fn uncached(status: StatusCode, page: &impl Template) -> Result<Response> {
    Ok((status, [(header::CACHE_CONTROL, "no-store")], Html(page.render()?)).into_response())
}

fn dead_link() -> Error {
    Error::not_found(
        "This link is incomplete or has expired, or its subscription has ended. Nothing was \
         changed. If digests still come, use the link in one.",
    )
}

/// Runs `work` with the subscribers' database. If there is none, no link from a mail can be valid.
async fn with_subscribers(
    app: &Arc<App>,
    work: impl FnOnce(&App, &View<'_>, Subscribers) -> Result<Response> + Send + 'static,
) -> Result<Response> {
    app.read(|app, view| {
        work(app, view, Subscribers::open_existing(app.archive.folder())?.ok_or_else(dead_link)?)
    })
    .await
}
