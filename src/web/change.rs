//! The page of a change.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::asked::Given;
use super::diff::Diff;
use super::discussion::{self, Block, Entry};
use super::frame::Frame;
use super::link::PAGE_RECORDS;
use super::{App, Error, Result, download, link, privacy};
use crate::archive::View;
use crate::change::failure::{self, Hit, Trace};
use crate::change::{Basis, Change, ChangeId, Link};
use crate::present::verdict::verdict;
use crate::present::wording;
use crate::query::{self, Facet};
use crate::record::bot::{Bot, Failure};
use crate::record::{PathChange, Record, Reference};
use crate::text;

/// How many failures, links and files are listed.
const MOST_FAILURES: usize = 60;
const MOST_LINKS: usize = 1000;
const MOST_FILES: usize = 300;

#[derive(Template)]
#[template(path = "web/change.html")]
struct Page<'a> {
    frame: Frame,
    change: &'a Change,
    /// Each piece with the URL of what it names.
    verdict: Vec<(String, Option<String>)>,
    description: Vec<Block>,
    files: &'a [PathChange],
    diff: Option<Diff>,
    stack: Vec<(u32, Option<Change>)>,
    reports: Vec<Report<'a>>,
    untraced_failures: usize,
    entries: Vec<Entry<'a>>,
    /// Each page's number and URL, and whether it is this one. Empty if there is only one.
    pages: Vec<(usize, String, bool)>,
}

/// A bot's result.
struct Report<'a> {
    bot: &'a Bot,
    record: &'a Record,
    failures: Vec<Traced<'a>>,
}

/// A failure, and the other changes that it hit.
struct Traced<'a> {
    failure: &'a Failure,
    /// The other tests that crashed in the same way.
    alike: Vec<&'a Failure>,
    others: Vec<Hit>,
    more: usize,
}

impl Page<'_> {
    fn links(&self) -> Vec<&Link> {
        self.change.links_beside_stack().take(MOST_LINKS).collect()
    }

    fn unlisted_links(&self) -> usize {
        self.change.links_beside_stack().count().saturating_sub(MOST_LINKS)
    }

    fn person_url(&self, qualifier: &str, handle: &str) -> String {
        link::search(&query::term(qualifier, handle))
    }

    fn path_url(&self, path: &str) -> String {
        link::search(&Facet::Directory.term(path))
    }

    fn mbox_url(&self) -> String {
        link::with(&self.change.id.route(), &[("format", "mbox")])
    }

    fn upstream_name(&self, url: &str) -> &'static str {
        if url.starts_with("https://github.com/") { "GitHub" } else { "Phabricator" }
    }
}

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

pub(super) async fn nothing_here() -> Error {
    Error::no_page()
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
            return Ok(download::mbox(owner, &change.records, &change.id.short()));
        }
        // A commit's address goes on working after a review has absorbed it.
        let is_absorbed = matches!(Reference::parse(&name), Some(Reference::Commit(_)))
            && !matches!(change.id, ChangeId::Commit { .. });
        if is_absorbed || name.starts_with("thread-") && name != change.id.to_string() {
            return Ok(Redirect::temporary(&change.id.route()).into_response());
        }
        let at = given
            .get("at")
            .and_then(|id| change.records.iter().position(|record| record.id == *id));
        Ok(Html(render(app, view, change, at.unwrap_or(0) / PAGE_RECORDS)?).into_response())
    })
    .await
}

fn render(app: &App, view: &View<'_>, change: &Change, page: usize) -> Result<String> {
    let pages: Vec<&[Record]> = change.records.chunks(PAGE_RECORDS).collect();
    let described = change
        .description()
        .map(|record| privacy::body(view, record).map(|body| discussion::blocks(record, &body)));
    let diffed = change.latest_diff().filter(|_| page == 0);
    let diff = diffed.map(|record| {
        privacy::body(view, record)
            .map(|body| Diff::new(&body, format!("/mail/{}/raw", record.message())))
    });
    let files = change.latest_patch().map_or(&[][..], |record| &record.paths);
    let stack = view.stack_of(change)?.into_iter();
    let name_url = |id: ChangeId| {
        if matches!(id, ChangeId::Commit { .. })
            && change.links.iter().all(|link| link.change.as_ref() != Some(&id))
        {
            id.upstream_url()
        } else {
            Some(id.route())
        }
    };
    let reports = reports(view, change)?;
    let traced = reports.iter().flat_map(|report| &report.failures).map(|one| 1 + one.alike.len());
    let untraced_failures = failure::reports(change).count().saturating_sub(traced.sum());
    let page_link = |(nth, records): (usize, &&[Record])| {
        (nth + 1, link::record(change, &records[0]), nth == page)
    };
    let page = Page {
        frame: app.frame(
            view,
            &format!(
                "{} {}",
                change.id.repo().map(|_| change.id.short()).unwrap_or_default(),
                change.title
            ),
        )?,
        change,
        verdict: verdict(change, &view.backstory(change)?)
            .into_iter()
            .map(|(words, named)| (words, named.and_then(name_url)))
            .collect(),
        description: described.transpose()?.unwrap_or_default(),
        files,
        diff: diff.transpose()?.flatten(),
        stack: stack.map(|(number, member)| (number, member.map(privacy::change))).collect(),
        reports,
        untraced_failures,
        entries: discussion::entries(view, change, pages.get(page).unwrap_or(&&[][..]))?,
        pages: pages.iter().enumerate().filter(|_| pages.len() > 1).map(page_link).collect(),
    };
    Ok(page.render()?)
}

fn reports<'a>(view: &View<'_>, change: &'a Change) -> Result<Vec<Report<'a>>> {
    let spreads = view.spreads_of(change, MOST_FAILURES)?;
    let mut room = MOST_FAILURES;
    let report = |(record, bot): (&'a Record, &'a Bot)| {
        let trace = |mut alike: Vec<&'a Failure>| {
            let failure = alike.remove(0);
            let spread = spreads.get(Trace::of(failure).key())?;
            let others: Vec<Hit> = spread.others(&change.id).into_iter().take(3).cloned().collect();
            Some(Traced {
                failure,
                alike,
                more: spread.total.saturating_sub(1 + others.len()),
                others,
            })
        };
        let failures: Vec<Traced<'a>> =
            failure::by_cause(bot, &spreads).into_iter().take(room).filter_map(trace).collect();
        room -= failures.len();
        Report { bot, record, failures }
    };
    Ok(change.bots().filter(|(_, bot)| bot.outcome.is_some()).take(100).map(report).collect())
}
