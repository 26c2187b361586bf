//! A subscriber's own page, and the page to leave by.

use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{Query as Parameters, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use serde::Deserialize;

use super::form::{Fields, Zones};
use super::{Link, Notice, dead_link, follow, private};
use crate::archive::View;
use crate::subscription::{Mark, Subscription};
use crate::web::frame::Frame;
use crate::web::{App, Result, privacy};

#[derive(Deserialize)]
pub struct Order {
    id: i64,
    action: Action,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Save,
    Pause,
    Resume,
    Delete,
}

#[derive(Template)]
#[template(path = "web/subscription/manage.html")]
struct Page<'a> {
    frame: Frame,
    address: &'a str,
    rows: Vec<Row<'a>>,
    zones: Zones,
}

struct Row<'a> {
    subscription: &'a Subscription,
    fields: Fields,
    fault: Option<String>,
}

impl<'a> Row<'a> {
    fn new(subscription: &'a Subscription) -> Self {
        Self { subscription, fields: Fields::of(&subscription.plan), fault: None }
    }

    fn state(&self) -> String {
        match self.subscription.next_due() {
            Some(due) => {
                let due = self.subscription.plan.schedule.zone.to_datetime(due);
                format!(
                    "Subscribed. The next digest is due on {}.",
                    due.strftime("%a %-d %b at %R")
                )
            }
            None if self.subscription.suspension.is_some() => {
                "Stopped, because mail to you was rejected. Subscribe again to restart it."
                    .to_owned()
            }
            None => "Paused. What happens meanwhile will not be sent.".to_owned(),
        }
    }
}

pub async fn page(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        show(app, view, subscribers.managed_by(&token)?.iter().map(Row::new).collect())
    })
    .await
}

fn show(app: &App, view: &View<'_>, rows: Vec<Row>) -> Result<Response> {
    let address =
        privacy::masked(rows.first().ok_or_else(dead_link)?.subscription.recipient.as_str());
    let has_fault = rows.iter().any(|row| row.fault.is_some());
    let frame = app.frame(view, "Your subscriptions")?;
    let status = if has_fault { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    private(status, &Page { frame, address: &address, rows, zones: Zones })
}

pub async fn change(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
    Form(Order { id, action, fields }): Form<Order>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let (now, own) = (Timestamp::now(), subscribers.managed_by(&token)?);
        let at = own.iter().position(|one| one.id == id).ok_or_else(dead_link)?;
        match action {
            Action::Pause => subscribers.pause(id)?,
            Action::Resume => subscribers.resume(id, Mark::present(view, now))?,
            Action::Delete => {
                subscribers.remove(&own[at])?;
                if own.len() == 1 {
                    return farewell(app, view);
                }
            }
            Action::Save => {
                let fault = match fields.plan(now) {
                    Ok(plan) => (!subscribers.edit(id, &plan)?)
                        .then(|| "you have a subscription to that query already".to_owned()),
                    Err(fault) => Some(fault),
                };
                if fault.is_some() {
                    let mut rows: Vec<Row> = own.iter().map(Row::new).collect();
                    rows[at] = Row { subscription: &own[at], fields, fault };
                    return show(app, view, rows);
                }
            }
        }
        Ok(Redirect::to(&token.route("/subscriptions")).into_response())
    })
    .await
}

pub async fn ask_to_leave(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let requested = subscribers.request(&token, Timestamp::now())?.map(|(_, plan)| plan);
        let plan = subscribers.ended_by(&token)?.map(|ending| ending.plan).or(requested);
        let plan = plan.ok_or_else(dead_link)?;
        let message = format!("This ends the digest that is sent {}, of:", plan.schedule);
        let notice = Notice::new(app.frame(view, "Unsubscribe")?, &message);
        private(
            StatusCode::OK,
            &Notice { query: Some(&plan.query), button: Some("Unsubscribe"), ..notice },
        )
    })
    .await
}

/// Also RFC 8058's one click, which allows no redirect. Its body, in either encoding, says nothing
/// that the URL does not, and a provider that repeats it gets the same answer.
pub async fn leave(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
    _body: axum::body::Bytes,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        subscribers.leave(&token)?;
        farewell(app, view)
    })
    .await
}

fn farewell(app: &App, view: &View<'_>) -> Result<Response> {
    let message =
        "That digest will not be sent again. An address is deleted with its last subscription.";
    private(StatusCode::OK, &Notice::new(app.frame(view, "Unsubscribed")?, message))
}
