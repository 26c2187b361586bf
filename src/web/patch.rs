//! Serves a change's commits as a file for `git am`. Like raw mail, it has the authors' addresses.

use askama::Template;
use axum::extract::Path;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};

use super::frame::Frame;
use super::params::Params;
use super::{AppState, Error, Result, link};
use crate::archive::View;
use crate::change::Change;
use crate::text;
use crate::triage::patch::{Choice, Series};

const MAX_SHOWN: usize = 50;

/// The page that is shown in place of a patch that mail may have altered.
#[derive(Template)]
#[template(path = "web/doubted.html")]
struct Doubted<'a> {
    frame: Frame,
    name: &'a str,
    doubts: Vec<String>,
    count: usize,
    intact_copy: Option<String>,
    anyway: String,
}

pub async fn download(
    app: AppState,
    Path(name): Path<String>,
    params: Params,
    uri: Uri,
) -> Result<Response> {
    app.read(move |app, view| {
        let series = series(view, &name, &params)?;
        let doubts = series.doubts();
        if !doubts.is_empty() && !params.flag("allow_doubts") {
            let push = params.get("push").unwrap_or_default();
            let masked = |doubt: String| text::inert(&text::masked(&doubt)).into_owned();
            let page = Doubted {
                frame: app.frame(view, "This patch may be damaged")?,
                doubts: doubts.iter().take(MAX_SHOWN).map(|it| masked(it.to_string())).collect(),
                count: doubts.len(),
                intact_copy: series.intact_copy(),
                anyway: link::with(uri.path(), &[("push", push), ("allow_doubts", "1")]),
                name: &name,
            };
            return Ok((StatusCode::CONFLICT, Html(page.render()?)).into_response());
        }
        let ending = if doubts.is_empty() { "" } else { "-DOUBTFUL" };
        let name = series.change.short().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let push = series.push.map(|push| format!("-push{push}")).unwrap_or_default();
        let disposition = format!("attachment; filename=\"listlens-{name}{push}{ending}.patch\"");
        let headers =
            [(CONTENT_TYPE, "text/plain; charset=utf-8"), (CONTENT_DISPOSITION, &disposition)];
        Ok((headers, series.mailbox()).into_response())
    })
    .await
}

pub(super) fn series(view: &View<'_>, name: &str, params: &Params) -> Result<Series> {
    let push = params.parsed("push", "a push's number")?;
    Ok(Choice { change: &change(view, name)?, name, push }.series(view, None)?)
}

/// Finds the change that `name` refers to. Fails if there is none, or more than one.
pub(super) fn change(view: &View<'_>, name: &str) -> Result<Change> {
    let mut found = super::change::find(view, name)?;
    if found.len() > 1 {
        let changes = text::counted(found.len(), "change");
        return Err(Error::BadRequest(format!("{changes} go by that name.")));
    }
    Ok(found.remove(0))
}
