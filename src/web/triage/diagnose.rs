//! `/diagnose`: a box for a crash or a log, and its diagnosis.
//!
//! What is pasted comes in the body of a POST, so it is in no URL and no log.

use askama::Template;
use axum::response::Html;

use super::request::{self, Posted};
use crate::archive::View;
use crate::present::wording;
use crate::triage::diagnose::Diagnosis;
use crate::web::frame::Frame;
use crate::web::params::{Pairs, Params};
use crate::web::{App, AppState, Error, Result, link};

#[derive(Template)]
#[template(path = "web/triage/diagnose.html")]
struct Page<'a> {
    frame: Frame,
    pasted: &'a str,
    suspects: &'a str,
    /// A fault in the submitted form, or why the search box's text was diagnosed instead.
    remark: Option<String>,
    diagnosis: Option<Diagnosis>,
}

/// Shows the empty box or, given a `ref`, the diagnosis of a failure that bots reported.
pub async fn page(app: AppState, params: Params) -> Result<Html<String>> {
    app.read(move |app, view| {
        let diagnose = |_| request::diagnosis(view, &params, "");
        let diagnosis = params.get("ref").map(diagnose).transpose()?;
        let frame = app.frame(view, "Diagnose")?;
        Ok(Html(Page { frame, pasted: "", suspects: "", remark: None, diagnosis }.render()?))
    })
    .await
}

pub async fn submit(app: AppState, form: Posted) -> Result<Html<String>> {
    let form = form.map_err(|_| request::too_large())?;
    app.read(move |app, view| {
        render(app, view, &form, form.get("text").unwrap_or_default(), None).map(Html)
    })
    .await
}

pub fn render(
    app: &App,
    view: &View<'_>,
    form: &Pairs,
    pasted: &str,
    remark: Option<String>,
) -> Result<String> {
    let suspects = form.get("suspects").unwrap_or_default();
    // A fault is shown beside the form, so that what was pasted is not lost.
    let (diagnosis, remark) = match request::diagnosis(view, form, pasted) {
        Err(Error::BadRequest(fault)) => (None, Some(fault)),
        diagnosis => (Some(diagnosis?), remark),
    };
    let frame = app.frame(view, "Diagnose")?;
    Ok(Page { frame, pasted, suspects, remark, diagnosis }.render()?)
}
