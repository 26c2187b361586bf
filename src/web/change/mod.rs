//! The routes of a change's page. Each turns its URL into a name such as `#123`, `D123` or a sha,
//! and shows the change of that name.

mod advice;
mod bots;
mod comment_position;
mod page;
mod patch;
mod timeline;

use std::sync::Arc;

use axum::extract::Path;
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::link::PAGE_RECORDS;
use super::params::Params;
use super::{App, AppState, Error, Result, download, link, privacy};
use crate::archive::{self, View};
use crate::change::{Change, ChangeId};
use crate::record::Reference;
use crate::text;

pub async fn pull_request(app: AppState, number: Path<String>, params: Params) -> Result<Response> {
    let repo = params.get("repo").unwrap_or_default();
    show(&app, format!("{repo}#{}", *number), params).await
}

pub async fn commit(app: AppState, Path(sha): Path<String>, params: Params) -> Result<Response> {
    let repo = params.get("repo").map(|repo| format!("{repo}@")).unwrap_or_default();
    show(&app, repo + &sha, params).await
}

/// `/D123` and `/r123`
pub async fn revision(app: AppState, Path(name): Path<String>, params: Params) -> Result<Response> {
    name.strip_prefix(['D', 'r']).and_then(text::number::<u32>).ok_or_else(Error::no_page)?;
    show(&app, name, params).await
}

pub async fn named(app: AppState, Path(name): Path<String>, params: Params) -> Result<Response> {
    show(&app, name, params).await
}

/// Finds the changes that `name` refers to, with addresses masked. Fails if there is none.
pub(super) fn find(view: &View<'_>, name: &str) -> Result<Vec<Change>> {
    let found = view.resolve(name)?;
    if found.is_empty() {
        let message = format!("Nothing goes by {}. {}", text::shorten(name, 200), view.coverage()?);
        let query = if Reference::parse(name).is_some() { name } else { "" };
        return Err(Error::unknown_name(message, query));
    }
    Ok(found.into_iter().map(privacy::change).collect())
}

async fn show(app: &Arc<App>, name: String, params: Params) -> Result<Response> {
    let owner = Arc::clone(app);
    app.read(move |app, view| {
        let changes = find(view, &name)?;
        let [change] = &changes[..] else {
            let ids = Vec::from_iter(changes.iter().take(40).map(|change| change.id.to_string()));
            let url = link::with("/", &[("q", &ids.join(" OR ")), ("sort", "relevance")]);
            return Ok(Redirect::to(&url).into_response());
        };
        if params.get("format") == Some("mbox") {
            let copies = archive::copies_of(&change.records, &mut Default::default());
            return Ok(download::mbox(owner, copies, &change.id.short()));
        }
        // A commit's URL redirects to its pull request or revision, if the archive has one.
        let is_joined = matches!(Reference::parse(&name), Some(Reference::Commit(_)))
            && !matches!(change.id, ChangeId::Commit { .. });
        if is_joined || name.starts_with("thread-") && name != change.id.to_string() {
            let opened = patch::commit(change, &name).filter(|_| change.commits().count() > 1);
            let url = opened.map_or_else(|| change.id.route(), |it| link::commit(&change.id, it));
            return Ok(Redirect::temporary(&url).into_response());
        }
        let at = change.records.iter().position(|record| params.get("at") == Some(&record.id));
        let push = params.get("push").map(|number| patch::push(change, number)).transpose()?;
        let commit = params.get("commit").map(|name| {
            let message = format!("{} has no such commit.", change.id.short());
            patch::commit(change, name).ok_or(Error::unknown_name(message, name))
        });
        let requested = push.map(|push| push.record).or(commit.transpose()?);
        let page = page::render(app, view, change, at.unwrap_or(0) / PAGE_RECORDS, requested)?;
        Ok(Html(page).into_response())
    })
    .await
}
