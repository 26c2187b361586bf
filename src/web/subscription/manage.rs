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
use crate::digest::zone_name;
use crate::subscription::{Mark, Subscription, Token, Trouble};
use crate::web::frame::Frame;
use crate::web::{App, Result, privacy};

const ROUTE: &str = "/subscriptions";

#[derive(Deserialize)]
pub struct Order {
    id: i64,
    action: Action,
    /// Set by the page that asks before deleting.
    confirmed: Option<String>,
    /// It stands apart from the other fields, so that an order with none is not taken for an edit.
    q: Option<String>,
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

/// What the order that led to the page has done.
#[derive(Deserialize)]
pub struct Receipt {
    saved: Option<i64>,
    deleted: Option<i64>,
}

#[derive(Template)]
#[template(path = "web/subscription/delete.html")]
struct Question<'a> {
    frame: Frame,
    subscription: &'a Subscription,
    is_last: bool,
    own_page: String,
}

#[derive(Template)]
#[template(path = "web/subscription/manage.html")]
struct Page<'a> {
    frame: Frame,
    address: String,
    own_page: String,
    has_deleted: bool,
    rows: Vec<Row<'a>>,
    zones: Zones,
}

struct Row<'a> {
    subscription: &'a Subscription,
    fields: Fields,
    fault: Option<String>,
    is_saved: bool,
}

impl<'a> Page<'a> {
    fn new(app: &App, view: &View<'_>, token: &Token, rows: Vec<Row<'a>>) -> Result<Self> {
        let recipient = &rows.first().ok_or_else(dead_link)?.subscription.recipient;
        Ok(Self {
            frame: app.frame(view, "Your subscriptions")?,
            address: privacy::masked(recipient.as_str()).into_owned(),
            own_page: token.route(ROUTE),
            has_deleted: false,
            rows,
            zones: Zones,
        })
    }
}

impl<'a> Row<'a> {
    fn new(subscription: &'a Subscription) -> Self {
        let fault = subscription.plan.check(subscription.mark.time).err().map(|why| why.message);
        Self { subscription, fields: Fields::of(&subscription.plan), fault, is_saved: false }
    }

    fn clock(&self, time: Timestamp) -> String {
        let zone = &self.subscription.plan.schedule.zone;
        format!("{} {}", zone.to_datetime(time).strftime("%a %-d %b at %R"), zone_name(zone))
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
    Parameters(Receipt { saved, deleted }): Parameters<Receipt>,
) -> Result<Response> {
    follow(&app, move |app, view, subscribers| {
        let own = subscribers.managed_by(&token)?;
        let rows = own.iter().map(|one| Row { is_saved: saved == Some(one.id), ..Row::new(one) });
        let has_deleted = deleted.is_some_and(|id| own.iter().all(|one| one.id != id));
        private(
            StatusCode::OK,
            &Page { has_deleted, ..Page::new(app, view, &token, rows.collect())? },
        )
    })
    .await
}

pub async fn change(
    State(app): State<Arc<App>>,
    Extension(mailroom): Extension<Mailroom>,
    Parameters(Link { token }): Parameters<Link>,
    Form(Order { id, action, confirmed, q, mut fields }): Form<Order>,
) -> Result<Response> {
    fields.q = q.clone().unwrap_or_default();
    follow(&app, move |app, view, subscribers| {
        let (now, own) = (Timestamp::now(), subscribers.managed_by(&token)?);
        let own_page = token.route(ROUTE);
        let Some(at) = own.iter().position(|one| one.id == id) else {
            // A second tap on Delete finds its work done.
            return match action {
                Action::Delete if !own.is_empty() => {
                    Ok(Redirect::to(&format!("{own_page}&deleted={id}")).into_response())
                }
                Action::Delete if subscribers.spent(&token)?.is_some() => farewell(app, view),
                _ => Err(dead_link()),
            };
        };
        let receipt = match action {
            Action::Delete if confirmed.is_none() => {
                let frame = app.frame(view, "Delete this subscription?")?;
                let (subscription, is_last) = (&own[at], own.len() == 1);
                return private(
                    StatusCode::OK,
                    &Question { frame, subscription, is_last, own_page },
                );
            }
            Action::Delete => {
                subscribers.remove(&own[at])?;
                if own.len() == 1 {
                    return farewell(app, view);
                }
                format!("&deleted={id}")
            }
            Action::Save | Action::Pause | Action::Resume => {
                let is_edited = match action {
                    Action::Save => true,
                    _ => q.is_some() && fields != Fields::of(&own[at].plan),
                };
                let fault = match is_edited.then(|| fields.plan(now)) {
                    Some(Ok(plan)) => (!subscribers.edit(id, &plan)?)
                        .then(|| "you have a subscription to that query already".to_owned()),
                    Some(Err(fault)) => Some(fault),
                    None => None,
                };
                match action {
                    Action::Pause => mailroom.post.pause(&subscribers, &app.archive, id, now)?,
                    Action::Resume => {
                        subscribers.resume(id, Mark::present(view, now))?;
                        mailroom.ring();
                    }
                    _ => {}
                }
                if fault.is_some() {
                    let own = subscribers.managed_by(&token)?;
                    let mut rows: Vec<Row> = own.iter().map(Row::new).collect();
                    if let Some(row) = rows.iter_mut().find(|row| row.subscription.id == id) {
                        (row.fields, row.fault) = (fields, fault);
                    }
                    return private(StatusCode::BAD_REQUEST, &Page::new(app, view, &token, rows)?);
                }
                if is_edited { format!("&saved={id}#s{id}") } else { format!("#s{id}") }
            }
        };
        Ok(Redirect::to(&(own_page + &receipt)).into_response())
    })
    .await
}
