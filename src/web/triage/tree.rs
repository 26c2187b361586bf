//! The page of a file or a directory: its changes, failures, people and review times. It follows
//! renames.

use std::collections::BTreeMap;
use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Html;
use jiff::{SignedDuration, Timestamp};

use super::parts::{self, Listing, Share};
use crate::archive::View;
use crate::change::Change;
use crate::change::Flag;
use crate::change::failure::Occurrences;
use crate::present::wording;
use crate::query::{self, Attribute, Facet, Filter};
use crate::record::Kind;
use crate::search::{Matches, OtherName};
use crate::triage::reviewers;
use crate::triage::unreviewed::{self, Health};
use crate::web::asked::Search;
use crate::web::frame::Frame;
use crate::web::histogram::Histogram;
use crate::web::{App, Error, Result, link, privacy};
use crate::{limits, text};

const MOST_PEOPLE: usize = 8;
const MOST_DIRECTORIES: usize = 60;
/// How many of the latest changes show who reviews, and which files there are.
const SAMPLED: usize = 200;
const MOST_UNREVIEWED: usize = 5;
const MOST_FAILURES: usize = 5;
const FAILURE_DAYS: i64 = 14;
const WRITER_DAYS: i64 = 365;

#[derive(Template)]
#[template(path = "web/triage/tree.html")]
struct Page<'a> {
    frame: Frame,
    path: &'a str,
    query: String,
    other_names: Vec<OtherName>,
    commits: usize,
    histogram: Option<Histogram>,
    health: Health,
    listings: Vec<Listing>,
    failures: Vec<Occurrences>,
    /// How many failures there are in all, and the URL that lists them.
    all_failures: (usize, String),
    writers: Vec<Share>,
    reviewers: Vec<Share>,
    directories: Vec<Share>,
    files: Vec<Share>,
}

#[derive(Template)]
#[template(path = "web/triage/root.html")]
struct Root {
    frame: Frame,
    directories: Vec<Share>,
}

impl Page<'_> {
    /// The name and URL of each directory above it, and its own name.
    fn trail(&self) -> (Vec<(&str, String)>, &str) {
        let name = |end: usize| self.path[..end].rsplit('/').next().unwrap_or_default();
        let above =
            self.path.match_indices('/').map(|(end, _)| (name(end), link::tree(&self.path[..end])));
        (above.collect(), name(self.path.len()))
    }
}

pub(in crate::web) async fn root(State(app): State<Arc<App>>) -> Result<Html<String>> {
    app.read(|app, view| {
        let directories =
            counted(&parts::find(view, "")?, Facet::Directory, "", limits::PAGE_SIZE)?;
        let directories = parts::shares(directories, link::tree);
        Ok(Html(Root { frame: app.frame(view, "The tree")?, directories }.render()?))
    })
    .await
}

pub(in crate::web) async fn page(
    State(app): State<Arc<App>>,
    Path(path): Path<String>,
) -> Result<Html<String>> {
    app.read(move |app, view| Ok(Html(Page::new(app, view, &query::in_tree(&path))?.render()?)))
        .await
}

fn counted(
    matches: &Matches<'_>,
    facet: Facet,
    within: &str,
    most: usize,
) -> Result<Vec<(String, usize)>> {
    let facets = matches.facets(&[facet], within, most)?;
    // For a path that is not a directory, the facet falls back to the root's directories.
    let own = if facets.directory == within { facets.of(facet) } else { &[] };
    let public = own.iter().filter(|found| facet.is_public(&found.value));
    Ok(public.map(|found| (found.value.clone(), found.count)).collect())
}

/// The files that lie right in `directory`, each with how many of the `latest` changes touch it.
fn files_in(directory: &str, latest: &[Change]) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::<String, usize>::new();
    for path in latest.iter().flat_map(|change| &change.paths) {
        if path.rsplit_once('/').is_some_and(|(parent, _)| parent == directory) {
            *counts.entry(path.clone()).or_default() += 1;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.truncate(MOST_DIRECTORIES);
    counts
}

impl<'a> Page<'a> {
    fn new(app: &App, view: &View<'_>, path: &'a str) -> Result<Self> {
        let touching = view.search().touching(&[path])?;
        if touching.count()? == 0 {
            let message = "No change in this archive touches that path.".to_owned();
            return Err(Error::NotFound { message, query: path.to_owned() });
        }
        let query = query::term("follow", path);
        let end =
            view.search().period().map_or(Timestamp::MIN, |(_, last)| last.min(Timestamp::now()));
        let since =
            |days: i64| end.checked_sub(SignedDuration::from_hours(24 * days)).unwrap_or(end);

        let history = || {
            let commits = touching.and(&Filter::exact(Attribute::Kind, Kind::Commit.name()))?;
            let search =
                Search::new(&HashMap::from([("q".to_owned(), format!("{query} kind:commit"))]))?;
            let facets = commits.facets(&[Facet::Month], "", 0)?;
            let lately = commits.and(&Filter::Date(since(WRITER_DAYS)..Timestamp::MAX))?;
            Result::<_>::Ok((
                facets.total,
                Histogram::of(&commits, facets.of(Facet::Month), &search)?,
                counted(&lately, Facet::Author, "", MOST_PEOPLE)?,
                counted(&touching, Facet::Directory, path, MOST_DIRECTORIES)?,
            ))
        };
        let recent = format!("{query} date:>={}", wording::day(Some(since(FAILURE_DAYS))));
        let present = || {
            let listing = |(heading, what): (_, Flag)| {
                let query = format!("{query} is:{}", <&str>::from(what));
                Listing::of(view, heading, &query, &touching.and(&Filter::is(what))?)
            };
            let listings =
                [("Open", Flag::Open), ("Reverts", Flag::Revert), ("Landed", Flag::Landed)];
            Result::<_>::Ok((
                listings.into_iter().map(listing).collect::<Result<_>>()?,
                view.failures(&parts::parse(&recent)?, MOST_FAILURES, 1)?,
                view.changes(touching.latest(Timestamp::MAX, SAMPLED)?)?,
            ))
        };
        let health = || unreviewed::of(view, Some(path), MOST_UNREVIEWED);
        let ((history, present), health) = rayon::join(|| rayon::join(history, present), health);
        let (commits, histogram, writers, directories) = history?;
        let (listings, (failures, all_failures), latest) = present?;
        let reviewers = reviewers::of_changes(view, &latest, MOST_PEOPLE)?;
        let [directories, files] = [directories, files_in(path, &latest)].map(|counts| {
            let mut shares = parts::shares(counts, link::tree);
            for share in &mut shares {
                share.name.drain(..share.name.rfind('/').map_or(0, |slash| slash + 1));
            }
            shares
        });
        Ok(Self {
            frame: parts::frame(app, view, path, &query)?,
            other_names: view.search().other_names(path)?,
            failures: failures.into_iter().map(privacy::spread).collect(),
            all_failures: (all_failures, link::with("/failures", &[("q", &recent)])),
            writers: parts::shares(writers, link::person),
            reviewers: parts::shares(reviewers, link::person),
            files,
            path,
            query,
            commits,
            histogram,
            listings,
            health: health?,
            directories,
        })
    }
}
