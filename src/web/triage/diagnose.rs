//! `/diagnose`: a box for a crash or a log, and its diagnosis.
//!
//! What is pasted comes in the body of a POST, so it is in no URL and no log.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::rejection::FormRejection;
use axum::extract::{Query as Parameters, State};
use axum::response::Html;

use super::given::{self, Given};
use crate::archive::View;
use crate::present::wording;
use crate::triage::diagnose::Diagnosis;
use crate::web::frame::Frame;
use crate::web::{App, Error, Result, link};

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
pub(in crate::web) async fn page(
    State(app): State<Arc<App>>,
    Parameters(pairs): Parameters<Vec<(String, String)>>,
) -> Result<Html<String>> {
    app.read(move |app, view| {
        let given = Given::of_text(pairs, String::new());
        let diagnosis = given.one("ref").map(|_| given.diagnosis(view)).transpose()?;
        let frame = app.frame(view, "Diagnose")?;
        Ok(Html(Page { frame, pasted: "", suspects: "", remark: None, diagnosis }.render()?))
    })
    .await
}

pub(in crate::web) async fn submit(
    State(app): State<Arc<App>>,
    form: Result<Form<HashMap<String, String>>, FormRejection>,
) -> Result<Html<String>> {
    let Form(form) = form.map_err(|_| given::too_large())?;
    app.read(move |app, view| {
        let [pasted, suspects] =
            ["text", "suspects"].map(|name| form.get(name).map_or("", |it| it));
        render(app, view, pasted, suspects, None)
    })
    .await
}

pub(in crate::web) fn render(
    app: &App,
    view: &View<'_>,
    pasted: &str,
    suspects: &str,
    remark: Option<String>,
) -> Result<Html<String>> {
    let given =
        Given::of_text(vec![("suspect".to_owned(), suspects.to_owned())], pasted.to_owned());
    // A fault is shown beside the form, so that what was pasted is not lost.
    let (diagnosis, remark) = match given.diagnosis(view) {
        Err(Error::BadRequest(fault)) => (None, Some(fault)),
        diagnosis => (Some(diagnosis?), remark),
    };
    Ok(Html(
        Page { frame: app.frame(view, "Diagnose")?, pasted, suspects, remark, diagnosis }
            .render()?,
    ))
}
