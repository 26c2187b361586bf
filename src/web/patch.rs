//! A change's commits as a download for `git am`. Like raw mail, it has its authors' addresses.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};

use super::asked::{self, Given};
use super::frame::Frame;
use super::link;
use super::{App, Error, Result};
use crate::archive::View;
use crate::change::Change;
use crate::text;
use crate::triage::patch::{Choice, Series};

const MOST_SHOWN: usize = 50;

/// What is shown in place of a patch that has doubts.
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

pub(super) fn allows_doubts(given: &HashMap<String, String>) -> bool {
    given.get("allow_doubts").is_some_and(|value| !matches!(value.trim(), "" | "0" | "false"))
}

pub(super) async fn download(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Parameters(given): Given,
    uri: Uri,
) -> Result<Response> {
    app.read(move |app, view| {
        let series = series(view, &name, &given)?;
        let doubts = series.doubts();
        if !doubts.is_empty() && !allows_doubts(&given) {
            let push = given.get("push").map_or("", String::as_str);
            let page = Doubted {
                frame: app.frame(view, "This patch may be damaged")?,
                doubts: doubts
                    .iter()
                    .take(MOST_SHOWN)
                    .map(|it| text::inert(&text::masked(&it.to_string())).into_owned())
                    .collect(),
                count: doubts.len(),
                intact_copy: series.intact_copy(),
                anyway: link::with(uri.path(), &[("push", push), ("allow_doubts", "1")]),
                name: &name,
            };
            return Ok((StatusCode::CONFLICT, Html(page.render()?)).into_response());
        }
        let ending = if doubts.is_empty() { "" } else { "-DOUBTFUL" };
        let name: String =
            series.change.short().chars().filter(char::is_ascii_alphanumeric).collect();
        let push = series.push.map(|push| format!("-push{push}")).unwrap_or_default();
        let disposition = format!("attachment; filename=\"listlens-{name}{push}{ending}.patch\"");
        let headers = [
            (header::CONTENT_TYPE, "text/plain; charset=utf-8".to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ];
        Ok((headers, series.mailbox()).into_response())
    })
    .await
}

pub(super) fn series(
    view: &View<'_>,
    name: &str,
    given: &HashMap<String, String>,
) -> Result<Series> {
    let push = asked::parsed(given, "push", "a push's number")?;
    Ok(Choice { change: &change(view, name)?, name, push }.series(view, None)?)
}

/// The one change that goes by `name`.
pub(super) fn change(view: &View<'_>, name: &str) -> Result<Change> {
    match <[Change; 1]>::try_from(super::change::find(view, name)?) {
        Ok([change]) => Ok(change),
        Err(several) => Err(Error::BadRequest(format!(
            "{} go by that name.",
            text::counted(several.len(), "change")
        ))),
    }
}
