//! The `/unsubscribe` page. GET asks for confirmation, and POST ends the subscription.

use axum::extract::Query as Parameters;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;

use super::{Link, Notice, dead_link, uncached, with_subscribers};
use crate::archive::View;
use crate::subscription::UnsubscribeTarget;
use crate::web::{App, AppState, Result};

pub async fn ask(app: AppState, Parameters(Link { token }): Parameters<Link>) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        let target = subscribers.unsubscribe_target(&token, Timestamp::now())?;
        let (action, plan) = match target.ok_or_else(dead_link)? {
            UnsubscribeTarget::Subscription(subscription) => {
                ("ends the digest that is sent", subscription.plan)
            }
            UnsubscribeTarget::Request(plan) => ("withdraws the request for a digest", plan),
            UnsubscribeTarget::Ended => return already_ended_page(app, view),
        };
        let message = format!("This {action} {}, of:", plan.schedule);
        let (query, button) = (Some(&*plan.query), Some("Unsubscribe"));
        let frame = app.frame(view, "Unsubscribe")?;
        uncached(StatusCode::OK, &Notice { frame, message: &message, query, button })
    })
    .await
}

/// Unsubscribes. This also serves RFC 8058's one-click POST, which must not be redirected. The body
/// is read but ignored, since the token is in the URL.
pub async fn unsubscribe(
    app: AppState,
    Parameters(Link { token }): Parameters<Link>,
    _body: axum::body::Bytes,
) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        match subscribers.unsubscribe(&token, Timestamp::now())?.ok_or_else(dead_link)? {
            UnsubscribeTarget::Subscription(_) => unsubscribed_page(app, view),
            UnsubscribeTarget::Request(_) => notice_page(
                app,
                view,
                "Request withdrawn",
                "It was not confirmed, and now cannot be.",
            ),
            UnsubscribeTarget::Ended => already_ended_page(app, view),
        }
    })
    .await
}

pub(super) fn unsubscribed_page(app: &App, view: &View<'_>) -> Result<Response> {
    let message =
        "That digest will not be sent again. An address is deleted with its last subscription.";
    notice_page(app, view, "Unsubscribed", message)
}

fn already_ended_page(app: &App, view: &View<'_>) -> Result<Response> {
    let message = "What this link was for has ended. If digests still come, use the link in one.";
    notice_page(app, view, "Unsubscribed already", message)
}

fn notice_page(app: &App, view: &View<'_>, title: &str, message: &str) -> Result<Response> {
    uncached(StatusCode::OK, &Notice::new(app.frame(view, title)?, message))
}
