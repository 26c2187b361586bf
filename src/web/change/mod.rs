//! The page of a change, under each of its names.

mod advice;
mod bots;
mod life;
mod page;
mod patch;
mod placing;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Query as Parameters, State};
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::asked::Given;
use super::link::PAGE_RECORDS;
use super::{App, Error, Result, download, link, privacy};
use crate::archive::{self, View};
use crate::change::{Change, ChangeId};
use crate::record::Reference;
use crate::text;

pub(super) async fn pull_request(
    State(app): State<Arc<App>>,
    Path(number): Path<String>,
    Parameters(given): Given,
) -> Result<Response> {
    let repo = given.get("repo").map_or("", String::as_str);
    show(&app, format!("{repo}#{number}"), given).await
}

pub(super) async fn commit(
    State(app): State<Arc<App>>,
    Path(sha): Path<String>,
    Parameters(given): Given,
) -> Result<Response> {
    let repo = given.get("repo").map(|repo| format!("{repo}@")).unwrap_or_default();
    show(&app, repo + &sha, given).await
}

/// `/D123` and `/r123`
pub(super) async fn revision(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Parameters(given): Given,
) -> Result<Response> {
    name.strip_prefix(['D', 'r']).and_then(text::number::<u32>).ok_or_else(Error::no_page)?;
    show(&app, name, given).await
}

pub(super) async fn named(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Parameters(given): Given,
) -> Result<Response> {
    show(&app, name, given).await
}

/// The changes that go by `name`, of which there is at least one.
pub(super) fn find(view: &View<'_>, name: &str) -> Result<Vec<Change>> {
    let found = view.resolve(name)?;
    if found.is_empty() {
        let message = format!("Nothing goes by {}. {}", text::shorten(name, 200), view.coverage()?);
        return Err(Error::NotFound {
            message,
            query: if Reference::parse(name).is_some() { name.to_owned() } else { String::new() },
        });
    }
    Ok(found.into_iter().map(privacy::change).collect())
}

async fn show(app: &Arc<App>, name: String, given: HashMap<String, String>) -> Result<Response> {
    let owner = Arc::clone(app);
    app.read(move |app, view| {
        let changes = find(view, &name)?;
        let [change] = &changes[..] else {
            let ids: Vec<String> =
                changes.iter().take(40).map(|change| change.id.to_string()).collect();
            return Ok(Redirect::to(&link::with(
                "/",
                &[("q", &ids.join(" OR ")), ("sort", "relevance")],
            ))
            .into_response());
        };
        if given.get("format").is_some_and(|format| format == "mbox") {
            let copies = archive::copies_of(&change.records, &mut Default::default());
            return Ok(download::mbox(owner, copies, &change.id.short()));
        }
        // A commit's address goes on working after a review has absorbed it.
        let is_absorbed = matches!(Reference::parse(&name), Some(Reference::Commit(_)))
            && !matches!(change.id, ChangeId::Commit { .. });
        if is_absorbed || name.starts_with("thread-") && name != change.id.to_string() {
            let opened = patch::commit(change, &name).filter(|_| change.commits().count() > 1);
            let url = opened.map_or_else(|| change.id.route(), |it| link::commit(&change.id, it));
            return Ok(Redirect::temporary(&url).into_response());
        }
        let at = given
            .get("at")
            .and_then(|id| change.records.iter().position(|record| record.id == *id));
        let push = given.get("push").filter(|number| !number.is_empty());
        let push = push.map(|number| patch::push(change, number)).transpose()?;
        let commit = given.get("commit").filter(|name| !name.is_empty()).map(|name| {
            let message = format!("{} has no such commit.", change.id.short());
            patch::commit(change, name).ok_or(Error::NotFound { message, query: name.clone() })
        });
        let asked = push.map(|push| push.record).or(commit.transpose()?);
        let page = page::render(app, view, change, at.unwrap_or(0) / PAGE_RECORDS, asked)?;
        Ok(Html(page).into_response())
    })
    .await
}
