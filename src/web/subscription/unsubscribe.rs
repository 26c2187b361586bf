//! The `/unsubscribe` page. GET asks for confirmation, and POST ends the subscription.

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;

use super::{Link, dead_link, notice, question, with_subscribers};
use crate::archive::View;
use crate::subscription::UnsubscribeTarget;
use crate::web::{App, AppState, Result};

pub async fn ask(app: AppState, link: Link) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        let target = subscribers.unsubscribe_target(&link.token, Timestamp::now())?;
        let (opening, plan) = match target.ok_or_else(dead_link)? {
            UnsubscribeTarget::Subscription(subscription) => {
                ("This ends the digest that is sent", subscription.plan)
            }
            UnsubscribeTarget::Request(plan) => ("This withdraws the request for a digest", plan),
            UnsubscribeTarget::Ended => return already_ended_page(app, view),
        };
        question(app.frame(view, "Unsubscribe")?, opening, &plan, "Unsubscribe")
    })
    .await
}

/// Unsubscribes. This also serves RFC 8058's one-click POST, which must not be redirected. The body
/// is read but ignored, since the token is in the URL.
pub async fn unsubscribe(app: AppState, link: Link, _body: Bytes) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        match subscribers.unsubscribe(&link.token, Timestamp::now())?.ok_or_else(dead_link)? {
            UnsubscribeTarget::Subscription(_) => unsubscribed_page(app, view),
            UnsubscribeTarget::Request(_) => {
                let message = "It was not confirmed, and now cannot be.";
                notice(StatusCode::OK, app.frame(view, "Request withdrawn")?, message)
            }
            UnsubscribeTarget::Ended => already_ended_page(app, view),
        }
    })
    .await
}

pub(super) fn unsubscribed_page(app: &App, view: &View<'_>) -> Result<Response> {
    let message =
        "That digest will not be sent again. An address is deleted with its last subscription.";
    notice(StatusCode::OK, app.frame(view, "Unsubscribed")?, message)
}

fn already_ended_page(app: &App, view: &View<'_>) -> Result<Response> {
    let message = "What this link was for has ended. If digests still come, use the link in one.";
    notice(StatusCode::OK, app.frame(view, "Unsubscribed already")?, message)
}
