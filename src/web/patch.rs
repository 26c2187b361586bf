//! A change's commits as a download for `git am`. Like raw mail, it has its authors' addresses.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Query as Parameters, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::asked::{self, Given};
use super::{App, Error, Result};
use crate::archive::View;
use crate::change::Change;
use crate::text;
use crate::triage::patch::{Choice, Series};

pub(super) async fn download(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Parameters(given): Given,
) -> Result<Response> {
    app.read(move |_, view| {
        let series = series(view, &name, &given)?;
        // A download has no exit status. `git am` prints each title, and a browser the file's name.
        let (mark, ending) =
            if series.doubts().is_empty() { ("", "") } else { ("DOUBTFUL: ", "-DOUBTFUL") };
        let name: String =
            series.change.short().chars().filter(char::is_ascii_alphanumeric).collect();
        let push = series.push.map(|push| format!("-push{push}")).unwrap_or_default();
        let disposition = format!("attachment; filename=\"listlens-{name}{push}{ending}.patch\"");
        let headers = [
            (header::CONTENT_TYPE, "text/plain; charset=utf-8".to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ];
        Ok((headers, series.mailbox(mark)).into_response())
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
