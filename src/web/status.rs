//! The `/status` page: which lists and branches the archive covers, and where it has gaps.

use askama::Template;
use axum::response::Html;

use super::frame::Frame;
use super::{AppState, Result};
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

pub async fn page(app: AppState) -> Result<Html<String>> {
    app.read(|app, view| {
        let (frame, status) = (app.frame(view, "Coverage")?, view.status()?);
        Ok(Html(Page { frame, advice: Gap::advice(&status.gaps), status }.render()?))
    })
    .await
}
