//! The page to leave by.

use std::sync::Arc;

use axum::extract::{Query as Parameters, State};
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;

use super::{Link, Notice, dead_link, follow, private};
use crate::archive::View;
use crate::subscription::Exit;
use crate::web::{App, Result};

pub async fn ask(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let (action, plan) = match subscribers
            .exit(&token, Timestamp::now())?
            .ok_or_else(dead_link)?
        {
            Exit::Subscription(subscription) => ("ends the digest that is sent", subscription.plan),
            Exit::Request(plan) => ("withdraws the request for a digest", plan),
            Exit::Past => return already_over(app, view),
        };
        let message = format!("This {action} {}, of:", plan.schedule);
        let notice = Notice::new(app.frame(view, "Unsubscribe")?, &message);
        private(
            StatusCode::OK,
            &Notice { query: Some(&plan.query), button: Some("Unsubscribe"), ..notice },
        )
    })
    .await
}

/// Also RFC 8058's one click, which allows no redirect. Its body, in either encoding, says nothing
/// that the URL does not.
pub async fn leave(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
    _body: axum::body::Bytes,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        match subscribers.leave(&token, Timestamp::now())?.ok_or_else(dead_link)? {
            Exit::Subscription(_) => farewell(app, view),
            Exit::Request(_) => {
                say(app, view, "Request withdrawn", "It was not confirmed, and now cannot be.")
            }
            Exit::Past => already_over(app, view),
        }
    })
    .await
}

pub(super) fn farewell(app: &App, view: &View<'_>) -> Result<Response> {
    let message =
        "That digest will not be sent again. An address is deleted with its last subscription.";
    say(app, view, "Unsubscribed", message)
}

fn already_over(app: &App, view: &View<'_>) -> Result<Response> {
    let message = "What this link was for has ended. If digests still come, use the link in one.";
    say(app, view, "Unsubscribed already", message)
}

fn say(app: &App, view: &View<'_>, title: &str, message: &str) -> Result<Response> {
    private(StatusCode::OK, &Notice::new(app.frame(view, title)?, message))
}
