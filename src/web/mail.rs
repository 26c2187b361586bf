//! One message, and mail to download.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};

use super::diff::Diff;
use super::frame::Frame;
use super::markdown::{self, SafeHtml};
use super::search::{Given, Search};
use super::{App, Error, Result, link, privacy};
use crate::archive::View;
use crate::change::Change;
use crate::limits::{self, MIB};
use crate::mail::Message;
use crate::present::wording;
use crate::record::Record;
use crate::text;

const SHOWN_BYTES: usize = MIB / 2;
const DOWNLOAD_BYTES: usize = 64 * MIB;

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

/// `/mail/ID` and `/mail/ID/raw`. A `Message-ID` will do for the id, and may have slashes.
pub(super) async fn message(
    State(app): State<Arc<App>>,
    Path(path): Path<String>,
) -> Result<Response> {
    app.read(move |app, view| {
        let id = path.strip_suffix("/raw").unwrap_or(&path);
        let missing = || Error::NotFound {
            message: "This archive has no such message.".to_owned(),
            query: String::new(),
        };
        let (source, changes) = view.message(id)?.ok_or_else(missing)?;
        let raw = source
            .copies
            .first()
            .map(|&arrival| view.raw(arrival))
            .transpose()?
            .flatten()
            .ok_or_else(missing)?;
        if id != path {
            return Ok(
                ([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], raw.bytes).into_response()
            );
        }

        let message = Message::decode(&raw);
        let changes: Vec<Change> = changes.into_iter().take(100).map(privacy::change).collect();
        let all = changes
            .iter()
            .flat_map(|change| change.records.iter().map(move |record| (change, record)));
        let records: Vec<_> = all
            .filter(|(_, record)| {
                record.sources.iter().any(|carrier| carrier.message == message.id)
            })
            .collect();
        let patch = records.iter().find(|(_, record)| {
            record.has_diff && record.message() == message.id && !record.is_generated()
        });
        let body = patch.map(|(_, record)| privacy::body(view, record)).transpose()?;
        let text = body.as_ref().map_or(&message.body, |body| &body.text);
        let page = Page {
            frame: app.frame(view, &privacy::masked(&message.subject))?,
            message: &message,
            text: markdown::plain(
                &privacy::masked(&text::inert(text::head(text, SHOWN_BYTES))),
                None,
            ),
            is_cut: text.len() > SHOWN_BYTES,
            diff: body
                .as_ref()
                .and_then(|body| Diff::new(body, format!("/mail/{}/raw", message.id))),
            records,
        };
        Ok(Html(page.render()?).into_response())
    })
    .await
}

pub(super) async fn results_as_mbox(
    State(app): State<Arc<App>>,
    Parameters(mut given): Given,
) -> Result<Response> {
    app.read(move |_, view| {
        given.entry("limit".to_owned()).or_insert(limits::PAGE_SIZE.to_string());
        let search = Search::new(&given)?;
        let (hits, _) =
            search.hits(&view.index.find(&search.query, search.grouping)?, search.sort())?;
        let records = hits.iter().flat_map(|hit| {
            if search.is_of_records() {
                std::slice::from_ref(hit.record())
            } else {
                &hit.change.records
            }
        });
        mbox(view, records, "results")
    })
    .await
}

pub(super) fn mbox<'a>(
    view: &View<'_>,
    records: impl IntoIterator<Item = &'a Record>,
    name: &str,
) -> Result<Response> {
    let (mut mbox, mut written) = (Vec::new(), Default::default());
    for record in records {
        view.write_mbox([record], &mut written, &mut mbox)?;
        if mbox.len() > DOWNLOAD_BYTES {
            return Err(Error::BadRequest(format!(
                "This mail is over the download limit of {} MiB. Narrow the search.",
                DOWNLOAD_BYTES / MIB
            )));
        }
    }
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let disposition = format!("attachment; filename=\"listlens-{name}.mbox\"");
    Ok((
        [
            (header::CONTENT_TYPE, "application/mbox".to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ],
        mbox,
    )
        .into_response())
}
