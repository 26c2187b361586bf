//! The manual of the query language.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Html;

use super::frame::Frame;
use super::markdown::{self, SafeHtml};
use super::{App, Result};

#[derive(Template)]
#[template(path = "web/help.html")]
struct Page {
    frame: Frame,
    manual: SafeHtml,
}

pub(super) async fn page(State(app): State<Arc<App>>) -> Result<Html<String>> {
    let manual = markdown::manual(include_str!("../../docs/queries.md"));
    app.read(|app, view| Ok(Html(Page { frame: app.frame(view, "Queries")?, manual }.render()?)))
        .await
}
