//! The page `/people/{person}`: that person's queue, their changes and reviews, and the directories
//! they work in.

use askama::Template;
use axum::extract::Path;
use axum::response::Html;
use jiff::Timestamp;

use super::parts::{self, Bar, Listing};
use super::request;
use crate::archive::View;
use crate::present::wording;
use crate::search::Matches;
use crate::triage::queue::{Entry, Event, Queue};
use crate::web::frame::Frame;
use crate::web::params::Params;
use crate::web::{AppState, Result, link};
use crate::{limits, query, text};

const ENTRIES_PER_SECTION: usize = 12;
/// How many of a person's latest changes, and of their reviews, are used to find their directories.
const SAMPLED: usize = 100;
const MAX_DIRECTORIES: usize = 8;

#[derive(Template)]
#[template(path = "web/triage/person.html")]
struct Page {
    frame: Frame,
    queue: Queue,
    name: Option<String>,
    /// The URL of the same page with the whole queue, unless this is that page.
    longer: Option<String>,
    listings: [Listing; 2],
    writes: Vec<Bar>,
    reviews: Vec<Bar>,
}

pub async fn page(app: AppState, Path(name): Path<String>, params: Params) -> Result<Html<String>> {
    app.read(move |app, view| {
        let shows_all = params.has("all");
        let limit = if shows_all { limits::PAGE_SIZE } else { ENTRIES_PER_SECTION };
        let queue = request::queue(view, &name, limit)?;
        let [author, reviewed] = ["author", "reviewer"].map(|it| query::term(it, &queue.person));
        let listing = |heading, query: &str| {
            let matches = parts::find(view, query)?;
            let listing = Listing::of(view, heading, query, &matches)?;
            Result::<_>::Ok((listing, directories(view, &matches)?))
        };
        let (own, others) =
            rayon::join(|| listing("Changes", &author), || listing("Reviews", &reviewed));
        let ((own, writes), (others, reviews)) = (own?, others?);
        let mut names = view.index.handles(&queue.person)?.into_iter();
        let page = Page {
            frame: parts::frame(app, view, &queue.person, &queue.query)?,
            name: names.find(|name| *name != queue.person && !name.contains('@')),
            longer: (!shows_all).then(|| link::with(&link::person(&queue.person), &[("all", "1")])),
            listings: [own, others],
            queue,
            writes,
            reviews,
        };
        Ok(Html(page.render()?))
    })
    .await
}

fn directories(view: &View<'_>, matches: &Matches<'_>) -> Result<Vec<Bar>> {
    let latest = view.changes(matches.latest(Timestamp::MAX, SAMPLED)?)?;
    let directories = latest.iter().flat_map(|change| change.main_directories(2));
    Ok(parts::bars(parts::most_common(directories, MAX_DIRECTORIES), link::tree))
}

/// The URL at which an event can be read.
fn shown_at(entry: &Entry, event: &Event) -> String {
    match (&event.record, &event.other) {
        (Some(record), _) => link::record_of(&entry.change.id, record),
        (None, other) => other.as_ref().unwrap_or(&entry.change.id).route(),
    }
}
