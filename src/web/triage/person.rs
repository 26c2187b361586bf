//! A person's page: their queue, their changes and reviews, and where in the tree they work.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query as Parameters, State};
use axum::response::Html;
use jiff::Timestamp;

use super::given;
use super::parts::{self, Listing, Share};
use crate::archive::View;
use crate::present::wording;
use crate::search::Matches;
use crate::triage::queue::{Entry, Event, Queue};
use crate::web::asked::Given;
use crate::web::frame::Frame;
use crate::web::{App, Result, link};
use crate::{limits, query, text};

const QUEUED: usize = 12;
/// How many of their latest changes and reviews show where they work.
const SAMPLED: usize = 100;
const MOST_DIRECTORIES: usize = 8;

#[derive(Template)]
#[template(path = "web/triage/person.html")]
struct Page {
    frame: Frame,
    queue: Queue,
    name: Option<String>,
    /// The URL of the same page with the whole queue, unless this is that page.
    longer: Option<String>,
    listings: [Listing; 2],
    writes: Vec<Share>,
    reviews: Vec<Share>,
}

pub(in crate::web) async fn page(
    State(app): State<Arc<App>>,
    Path(person): Path<String>,
    Parameters(given): Given,
) -> Result<Html<String>> {
    app.read(move |app, view| {
        let is_long = given.contains_key("all");
        let queue = given::queue(view, &person, if is_long { limits::PAGE_SIZE } else { QUEUED })?;
        let [author, reviewed] = ["author", "reviewer"].map(|it| query::term(it, &queue.person));
        let part = |heading, query: &str| {
            let matches = parts::find(view, query)?;
            Result::<_>::Ok((
                Listing::of(view, heading, query, &matches)?,
                directories(view, &matches)?,
            ))
        };
        let (own, others) = rayon::join(|| part("Changes", &author), || part("Reviews", &reviewed));
        let ((own, writes), (others, reviews)) = (own?, others?);
        let mut names = view.index.handles(&queue.person)?.into_iter();
        let page = Page {
            frame: parts::frame(app, view, &queue.person, &queue.query)?,
            name: names.find(|name| *name != queue.person && !name.contains('@')),
            longer: (!is_long).then(|| link::with(&link::person(&queue.person), &[("all", "1")])),
            listings: [own, others],
            queue,
            writes,
            reviews,
        };
        Ok(Html(page.render()?))
    })
    .await
}

fn directories(view: &View<'_>, matches: &Matches<'_>) -> Result<Vec<Share>> {
    let mut counts = BTreeMap::<String, usize>::new();
    for change in view.changes(matches.latest(Timestamp::MAX, SAMPLED)?)? {
        for directory in change.main_directories(2) {
            *counts.entry(directory.to_owned()).or_default() += 1;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    Ok(parts::shares(counts.into_iter().take(MOST_DIRECTORIES), link::tree))
}

/// The URL at which an event can be read.
fn shown_at(entry: &Entry, event: &Event) -> String {
    match (&event.record, &event.other) {
        (Some(record), _) => link::record_of(&entry.change.id, record),
        (None, other) => other.as_ref().unwrap_or(&entry.change.id).route(),
    }
}
