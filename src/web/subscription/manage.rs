//! A subscriber's own page.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Query as Parameters, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use jiff::Timestamp;
use serde::Deserialize;

use super::form::{Fields, Zones};
use super::leave::farewell;
use super::{Link, Mailroom, dead_link, follow, private};
use crate::archive::View;
use crate::subscription::{Mark, Subscription, Trouble};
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
        let fault = subscription.plan.check(subscription.mark.time).err().map(|why| why.message);
        Self { subscription, fields: Fields::of(&subscription.plan), fault }
    }

    fn clock(&self, time: Timestamp) -> String {
        let local = self.subscription.plan.schedule.zone.to_datetime(time);
        local.strftime("%a %-d %b at %R").to_string()
    }

    fn state(&self) -> String {
        match self.subscription.next_due() {
            Some(due) => format!("Subscribed. The next digest is due on {}.", self.clock(due)),
            None if self.subscription.suspension.is_some() => {
                "Stopped, because mail to you was rejected. Subscribe again to restart it."
                    .to_owned()
            }
            None => "Paused. What came before the pause is sent when you resume. \
                     What happens meanwhile will not be sent."
                .to_owned(),
        }
    }

    /// Why mail does not arrive.
    fn trouble(&self) -> Option<String> {
        let words = match self.subscription {
            Subscription { suspension: Some(reply), .. } => format!("The server said: {reply}"),
            Subscription { trouble: Some(Trouble { date, message }), .. } => format!(
                "Your mail of {} could not be delivered yet, and will be tried again: {message}",
                self.clock(*date)
            ),
            _ => return None,
        };
        Some(privacy::masked(&words).into_owned())
    }
}

pub async fn page(
    State(app): State<Arc<App>>,
    Parameters(Link { token }): Parameters<Link>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let own = subscribers.managed_by(&token)?;
        show(app, view, StatusCode::OK, own.iter().map(Row::new).collect())
    })
    .await
}

fn show(app: &App, view: &View<'_>, status: StatusCode, rows: Vec<Row>) -> Result<Response> {
    let address =
        privacy::masked(rows.first().ok_or_else(dead_link)?.subscription.recipient.as_str());
    let frame = app.frame(view, "Your subscriptions")?;
    private(status, &Page { frame, address: &address, rows, zones: Zones })
}

pub async fn change(
    State(app): State<Arc<App>>,
    Extension(mailroom): Extension<Mailroom>,
    Parameters(Link { token }): Parameters<Link>,
    Form(Order { id, action, fields }): Form<Order>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let (now, own) = (Timestamp::now(), subscribers.managed_by(&token)?);
        let at = own.iter().position(|one| one.id == id).ok_or_else(dead_link)?;
        match action {
            Action::Pause => mailroom.post.pause(&subscribers, &app.archive, id, now)?,
            Action::Resume => {
                subscribers.resume(id, Mark::present(view, now))?;
                mailroom.ring();
            }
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
                    return show(app, view, StatusCode::BAD_REQUEST, rows);
                }
            }
        }
        Ok(Redirect::to(&token.route("/subscriptions")).into_response())
    })
    .await
}
