//! The search page, which is also the front page.

use std::ops::Range;
use std::time::Instant;

use askama::Template;
use axum::http::Uri;
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::Timestamp;

use super::facets::{self, Group};
use super::frame::Frame;
use super::histogram::Histogram;
use super::params::{self, Pairs, Params, Search};
use super::server::coalescer::PageKey;
use super::triage::diagnose;
use super::{App, AppState, Error, Result, link, privacy};
use crate::archive::View;
use crate::change::Change;
use crate::present::wording;
use crate::query::{self, Facet, Note, Sort};
use crate::record::bot::Outcome;
use crate::record::{Record, Reference};
use crate::search::Hit;
use crate::search::snippet::{Marked, Snippet};
use crate::text;

const EXAMPLES: [(&str, &str); 5] = [
    ("is:reverted OR is:relanded", "reverts"),
    ("is:landed path:llvm/lib/Transforms", "landed in a directory"),
    ("result:failed platform:windows", "red on Windows"),
    ("branch:release/*", "release branches"),
    ("is:open is:approved", "approved, not landed"),
];

#[derive(Template)]
#[template(path = "web/search.html")]
struct Page<'a> {
    frame: Frame,
    search: &'a Search,
    sort: Sort,
    /// Whether a regex was tried on only part of the archive, so that counts are lower bounds.
    is_partial: bool,
    /// False if the typed query found nothing, and the results are those of a looser one.
    is_as_typed: bool,
    total: String,
    rows: Vec<Row<'a>>,
    next: Option<String>,
    groups: Vec<Group>,
    histogram: Option<Histogram>,
    /// Remarks on the query, and on why it found nothing.
    notes: Vec<Note>,
    is_archive_empty: bool,
}

struct Row<'a> {
    change: &'a Change,
    record: &'a Record,
    url: String,
    title: Marked,
    snippet: Option<Snippet>,
    snippet_url: String,
}

impl Page<'_> {
    /// The name and URL of each sort order, and whether it is the current one.
    fn sorts(&self) -> Vec<(&'static str, String, bool)> {
        let offered = [Sort::Relevance, Sort::Newest, Sort::Oldest]
            .into_iter()
            .skip(usize::from(!self.search.query.has_words() || self.is_partial));
        let url = |sort: Sort| self.search.url("/", &[("sort", sort.into())]);
        offered.map(|sort| (sort.into(), url(sort), sort == self.sort)).collect()
    }

    /// Each term of the query, and the URL without it.
    fn terms(&self) -> Vec<(&str, String)> {
        query::top_level_terms(&self.search.text)
            .into_iter()
            .map(|term| (term, self.search.refined(|other| other == term, None)))
            .collect()
    }

    fn with_query(&self, path: &str) -> String {
        link::with(path, &[("q", &self.search.text)])
    }

    fn examples(&self) -> Vec<(&str, &str, String)> {
        EXAMPLES.iter().map(|&(query, meaning)| (query, meaning, link::search(query))).collect()
    }
}

pub async fn page(app: AppState, params: Params, uri: Uri) -> Result<Response> {
    let arrived = Instant::now();
    app.read(move |app, view| {
        let typed = params.get("q").unwrap_or_default();
        let search = match Search::new(&params) {
            Err(Error::Query(_)) if query::is_report(typed) => {
                return Ok(Html(diagnosis(app, view, typed)?).into_response());
            }
            search => search?,
        };
        let is_reference =
            Reference::parse(&search.text).is_some() || text::number::<u32>(&search.text).is_some();
        if is_reference
            && params.count() == 1
            && let [change] = &view.resolve(&search.text)?[..]
        {
            return Ok(Redirect::to(&change.id.route()).into_response());
        }
        let key = PageKey { url: uri.to_string(), commit: view.index.progress };
        let page = app.coalescer.share(key, arrived, || render(app, view, &search, Vec::new()))?;
        Ok(Html(page).into_response())
    })
    .await
}

/// Renders the diagnosis page for a crash report or a log that was pasted into the search box.
fn diagnosis(app: &App, view: &View<'_>, pasted: &str) -> Result<String> {
    let remark = "No change has all of this, so it was read as a report or a log.".to_owned();
    diagnose::render(app, view, &Pairs::default(), pasted, Some(remark))
}

/// Renders the results. `notes` is empty unless `search` is a looser query in place of the typed
/// one, and then explains that.
fn render(app: &App, view: &View<'_>, search: &Search, mut notes: Vec<Note>) -> Result<String> {
    let is_as_typed = notes.is_empty();
    let (matches, period) =
        view.search().find_page(&search.query, search.grouping, search.page())?;
    let is_partial = period.is_some();
    let page = if is_partial { search.page().by_date() } else { search.page() };
    let load_hits = || {
        let (hits, next) = params::hits(&matches, page)?;
        // A change that was found by filters alone gets none.
        let needs_one = |_: &Hit| search.is_of_records() || search.query.has_words();
        let snippets = matches.snippets(&hits, &search.query, privacy::passage, needs_one)?;
        Ok::<_, Error>((hits, snippets, next))
    };
    let count = || facets::count(&matches, search);
    let facets = || match matches.is_broad() && search.query.is_fixed() && !is_partial {
        true => {
            let key = (search.text.clone(), search.grouping);
            app.broad_facets.get(view.index.progress, key, count)
        }
        false => count(),
    };
    let (found, facets) = rayon::join(load_hits, facets);
    let ((hits, snippets, next), facets) = (found?, facets?);
    let mut rows = Vec::new();
    for (hit, snippet) in hits.iter().zip(snippets) {
        let (change, record) = (&*hit.change, hit.record());
        let snippet_url = link::record(change, record);
        let url = if search.is_of_records() { snippet_url.clone() } else { change.id.route() };
        let title = Marked::title(&change.title, &search.query);
        rows.push(Row { change, record, url, title, snippet, snippet_url });
    }

    notes.extend(search.query.notes.clone());
    notes.extend(view.search().caveats(&search.query)?.into_iter().map(Note::new));
    if let Some(period) = &period {
        notes.push(note_on_period(period, page.sort));
    } else if rows.is_empty() {
        let (hints, is_first_page) = (view.search().hints(&search.query)?, search.after.is_none());
        if is_first_page && query::is_report(&search.text) {
            return diagnosis(app, view, &search.text);
        }
        let looser = (is_first_page && is_as_typed)
            .then(|| view.search().looser(&search.query, &hints, &query::now()));
        if let Some(query) = looser.transpose()?.flatten() {
            let instead = format!(
                "No matches for {}. These results are for a looser query: {}",
                search.text, query.text
            );
            let why = notes.iter().chain(&hints).map(|note| Note::new(&note.text));
            let notes = [Note::new(instead)].into_iter().chain(why).collect();
            return render(app, view, &search.instead(query), notes);
        }
        notes.push(Note::new(view.coverage()?));
        notes.extend(hints);
    }
    let title = if search.text.is_empty() { "Latest activity" } else { &search.text };
    let noun = if search.is_of_records() { "record" } else { "change" };
    let histogram = || Histogram::of(&matches, facets.of(Facet::Month), search);
    let page = Page {
        frame: Frame {
            query: search.text.clone(),
            feed: Some(search.url("/feed.atom", &[("sort", ""), ("limit", "")])),
            ..app.frame(view, title)?
        },
        search,
        sort: page.sort,
        is_partial,
        is_as_typed,
        total: text::counted(facets.total, noun),
        rows,
        next: next.map(|next| {
            let sort = is_partial.then(|| ("sort", page.sort.into()));
            search
                .url("/", &Vec::from_iter([("after", &*next.to_string())].into_iter().chain(sort)))
        }),
        groups: facets::groups(&facets, search),
        histogram: if is_partial { None } else { histogram()? },
        notes,
        is_archive_empty: view.index.progress.messages == 0,
    };
    Ok(page.render()?)
}

/// The note that says on which days a regex was tried, and how to search the others.
fn note_on_period(period: &Range<Timestamp>, sort: Sort) -> Note {
    let (side, time, comparison) = match sort {
        Sort::Oldest => ("before", period.end, ">="),
        _ => ("since", period.start, "<"),
    };
    let day = time.strftime("%F");
    Note::new(format!(
        "The regex was tried only on mail {side} {day}, so there may be more. For exact counts, \
         narrow the query or use the command line. For the other days, add date:{comparison}{day}."
    ))
}
