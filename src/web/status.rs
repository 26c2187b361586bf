//! The `/status` page: which lists and branches the archive covers, and where it has gaps.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Html;

use super::frame::Frame;
use super::{App, Result};
use crate::archive::Status;
use crate::coverage::Gap;
use crate::present::wording;
use crate::text;

#[derive(Template)]
#[template(path = "web/status.html")]
struct Page {
    frame: Frame,
    status: Status,
    advice: Option<String>,
}

pub(super) async fn page(State(app): State<Arc<App>>) -> Result<Html<String>> {
    app.read(|app, view| {
        let (frame, status) = (app.frame(view, "Coverage")?, view.status()?);
        Ok(Html(Page { frame, advice: Gap::advice(&status.gaps), status }.render()?))
    })
    .await
}
