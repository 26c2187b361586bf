//! The page of one mail, and the same mail as it was received.

use askama::Template;
use axum::extract::Path;
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};

use super::diff::Diff;
use super::frame::Frame;
use super::markdown::{self, SafeHtml};
use super::{AppState, Error, Result, link, privacy};
use crate::change::Change;
use crate::limits::MIB;
use crate::mail::{Message, posting};
use crate::present::wording;
use crate::record::{Record, bot};
use crate::text;

const SHOWN_BYTES: usize = MIB / 2;

#[derive(Template)]
#[template(path = "web/mail.html")]
struct Page<'a> {
    frame: Frame,
    message: &'a Message,
    records: Vec<(&'a Change, &'a Record)>,
    text: SafeHtml,
    is_cut: bool,
    diff: Option<Diff>,
}

/// `/mail/ID` and `/mail/ID/raw`. The id may also be a `Message-ID`, which can contain slashes.
pub async fn message(app: AppState, Path(path): Path<String>) -> Result<Response> {
    app.read(move |app, view| {
        let id = path.strip_suffix("/raw").unwrap_or(&path);
        let missing = || Error::not_found("This archive has no such message.");
        let (source, changes) = view.message(id)?.ok_or_else(missing)?;
        let raw = view.raw(*source.copies.first().ok_or_else(missing)?)?.ok_or_else(missing)?;
        if id != path {
            let headers = [(header::CONTENT_TYPE, "text/plain; charset=utf-8")];
            return Ok((headers, posting::as_posted(raw).bytes).into_response());
        }

        let mut message = Message::decode(&raw);
        message.sender.take_address_out_of_name();
        let changes: Vec<Change> = changes.into_iter().take(100).map(privacy::change).collect();
        let mut records = Vec::new();
        for change in &changes {
            records.extend(change.records.iter().map(|record| (change, record)));
        }
        records.retain(|(_, record)| record.sources.iter().any(|it| it.message == message.id));
        let patch = records.iter().find(|(_, record)| {
            record.has_diff && record.message() == message.id && !record.is_generated()
        });
        let body = patch.map(|(_, record)| privacy::body(view, record)).transpose()?;
        let text = body.as_ref().map_or(&message.body, |body| &body.text);
        let shown = bot::without_colour(text::head(text, SHOWN_BYTES));
        let raw_url = format!("/mail/{}/raw", message.id);
        let links = |name: &_| link::named(view, records.first()?.1, name);
        let page = Page {
            frame: app.frame(view, &privacy::masked(&message.subject))?,
            message: &message,
            text: markdown::plain(&privacy::masked(&text::inert(&shown)), &links),
            is_cut: text.len() > SHOWN_BYTES,
            diff: body.as_ref().and_then(|body| Diff::new(body, raw_url)),
            records,
        };
        Ok(Html(page.render()?).into_response())
    })
    .await
}
