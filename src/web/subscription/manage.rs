//! The `/subscriptions` page, on which a subscriber edits, pauses, resumes and deletes digests.

use askama::Template;
use axum::Form;
use axum::extract::Query as Parameters;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use serde::Deserialize;

use super::form::Fields;
use super::unsubscribe::unsubscribed_page;
use super::{Link, MailState, dead_link, uncached, with_subscribers};
use crate::archive::View;
use crate::digest::zone_name;
use crate::subscription::{Checkpoint, DeliveryError, Subscription, Token};
use crate::web::frame::Frame;
use crate::web::{App, AppState, Result, privacy};

const ROUTE: &str = "/subscriptions";

#[derive(Deserialize)]
pub struct Submission {
    id: i64,
    action: Action,
    /// Set by the page that asks before deleting.
    confirmed: Option<String>,
    /// Read apart from `fields`, so that a request without a query is not taken for an edit.
    q: Option<String>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Save,
    Pause,
    Resume,
    Delete,
}

/// The parameters with which the redirect after a POST says what was done.
#[derive(Deserialize)]
pub struct Done {
    saved: Option<i64>,
    deleted: Option<i64>,
}

#[derive(Template)]
#[template(path = "web/subscription/delete.html")]
struct DeletePage<'a> {
    frame: Frame,
    subscription: &'a Subscription,
    is_last: bool,
    manage_url: String,
}

#[derive(Template)]
#[template(path = "web/subscription/manage.html")]
struct Page<'a> {
    frame: Frame,
    address: String,
    manage_url: String,
    has_deleted: bool,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    subscription: &'a Subscription,
    fields: Fields,
    error: Option<String>,
    is_saved: bool,
}

impl<'a> Page<'a> {
    fn new(app: &App, view: &View<'_>, token: &Token, rows: Vec<Row<'a>>) -> Result<Self> {
        let recipient = &rows.first().ok_or_else(dead_link)?.subscription.recipient;
        Ok(Self {
            frame: app.frame(view, "Your subscriptions")?,
            address: privacy::masked(recipient.as_str()).into_owned(),
            manage_url: token.route(ROUTE),
            has_deleted: false,
            rows,
        })
    }
}

impl<'a> Row<'a> {
    fn new(subscription: &'a Subscription) -> Self {
        let Subscription { plan, checkpoint, .. } = subscription;
        let error = plan.check(checkpoint.time).err().map(|why| why.message);
        Self { subscription, fields: Fields::of(plan), error, is_saved: false }
    }

    fn local_time(&self, time: Timestamp) -> String {
        let zone = &self.subscription.plan.schedule.zone;
        format!("{} {}", zone.to_datetime(time).strftime("%a %-d %b at %R"), zone_name(zone))
    }

    fn state(&self) -> String {
        match self.subscription.next_due() {
            Some(due) => format!("Subscribed. The next digest is due on {}.", self.local_time(due)),
            None if self.subscription.suspension.is_some() => {
                "Stopped, because mail to you was rejected. Subscribe again to restart it."
                    .to_owned()
            }
            None => "Paused. What came before the pause is sent when you resume. \
                     What happens meanwhile will not be sent."
                .to_owned(),
        }
    }

    /// Explains why mail does not arrive, if it does not.
    fn delivery_problem(&self) -> Option<String> {
        let message = match self.subscription {
            Subscription { suspension: Some(reply), .. } => format!("The server said: {reply}"),
            Subscription { trouble: Some(DeliveryError { date, message }), .. } => format!(
                "Your mail of {} could not be delivered yet, and will be tried again: {message}",
                self.local_time(*date)
            ),
            _ => return None,
        };
        Some(privacy::masked(&message).into_owned())
    }
}

pub async fn page(app: AppState, link: Link, done: Parameters<Done>) -> Result<Response> {
    with_subscribers(&app, move |app, view, subscribers| {
        let own = subscribers.by_subscriber_token(&link.token)?;
        let rows = own.iter().map(|it| Row { is_saved: done.saved == Some(it.id), ..Row::new(it) });
        let has_deleted = done.deleted.is_some_and(|id| own.iter().all(|it| it.id != id));
        let page = Page::new(app, view, &link.token, rows.collect())?;
        uncached(StatusCode::OK, &Page { has_deleted, ..page })
    })
    .await
}

pub async fn change(
    app: AppState,
    mail_thread: MailState,
    link: Link,
    Form(Submission { id, action, confirmed, q, mut fields }): Form<Submission>,
) -> Result<Response> {
    fields.q = q.clone().unwrap_or_default();
    with_subscribers(&app, move |app, view, subscribers| {
        let token = &link.token;
        let (now, own) = (Timestamp::now(), subscribers.by_subscriber_token(token)?);
        let back = |suffix: &str| Ok(Redirect::to(&(token.route(ROUTE) + suffix)).into_response());
        let Some(subscription) = own.iter().find(|it| it.id == id) else {
            // The subscription is gone, as after a second click on Delete.
            return match action {
                Action::Delete if !own.is_empty() => back(&format!("&deleted={id}")),
                Action::Delete if subscribers.used_token(token)?.is_some() => {
                    unsubscribed_page(app, view)
                }
                _ => Err(dead_link()),
            };
        };
        if action == Action::Delete {
            let is_last = own.len() == 1;
            if confirmed.is_none() {
                let frame = app.frame(view, "Delete this subscription?")?;
                let manage_url = token.route(ROUTE);
                let page = DeletePage { frame, subscription, is_last, manage_url };
                return uncached(StatusCode::OK, &page);
            }
            subscribers.remove(subscription)?;
            let deleted = format!("&deleted={id}");
            return if is_last { unsubscribed_page(app, view) } else { back(&deleted) };
        }
        let differs = q.is_some() && fields != Fields::of(&subscription.plan);
        let is_edited = action == Action::Save || differs;
        let error = match is_edited.then(|| fields.plan(now)) {
            Some(Ok(plan)) if subscribers.edit(id, &plan)? => None,
            Some(Ok(_)) => Some("you have a subscription to that query already".to_owned()),
            Some(Err(error)) => Some(error),
            None => None,
        };
        if action == Action::Pause {
            mail_thread.mailer.pause(&subscribers, &app.archive, id, now)?;
        } else if action == Action::Resume {
            subscribers.resume(id, Checkpoint::present(view, now))?;
            mail_thread.wake();
        }
        if error.is_some() {
            let own = subscribers.by_subscriber_token(token)?;
            let mut rows: Vec<Row> = own.iter().map(Row::new).collect();
            if let Some(row) = rows.iter_mut().find(|row| row.subscription.id == id) {
                (row.fields, row.error) = (fields, error);
            }
            return uncached(StatusCode::BAD_REQUEST, &Page::new(app, view, token, rows)?);
        }
        back(&if is_edited { format!("&saved={id}#s{id}") } else { format!("#s{id}") })
    })
    .await
}
