//! The pages under `/tree`. A file's or a directory's page has its changes, failures, people and
//! review times, including those from before it was renamed.

use askama::Template;
use axum::extract::Path;
use axum::response::Html;
use jiff::{SignedDuration, Timestamp};

use super::parts::{self, Bar, Listing};
use crate::archive::View;
use crate::change::failure::Occurrences;
use crate::change::{Change, Flag};
use crate::present::wording;
use crate::query::{self, Attribute, Facet, Filter};
use crate::record::Kind;
use crate::search::{Matches, OtherName};
use crate::triage::reviewers;
use crate::triage::unreviewed::{self, Health};
use crate::web::frame::Frame;
use crate::web::histogram::Histogram;
use crate::web::params::{Pairs, Search};
use crate::web::{App, AppState, Error, Result, link, privacy};
use crate::{limits, text};

const MAX_PEOPLE: usize = 8;
const MAX_DIRECTORIES: usize = 60;
/// How many of the latest changes show who reviews, and which files there are.
const SAMPLED: usize = 200;
const MAX_UNREVIEWED: usize = 5;
const MAX_FAILURES: usize = 5;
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
    writers: Vec<Bar>,
    reviewers: Vec<Bar>,
    directories: Vec<Bar>,
    files: Vec<Bar>,
}

#[derive(Template)]
#[template(path = "web/triage/root.html")]
struct Root {
    frame: Frame,
    directories: Vec<Bar>,
}

impl Page<'_> {
    /// The name and URL of each directory above the path, and the last part of the path.
    fn breadcrumbs(&self) -> (Vec<(&str, String)>, &str) {
        let above = self.path.match_indices('/').map(|(end, _)| &self.path[..end]);
        let above = above.map(|directory| (text::file_name(directory), link::tree(directory)));
        (above.collect(), text::file_name(self.path))
    }
}

pub async fn root(app: AppState) -> Result<Html<String>> {
    app.read(|app, view| {
        let everything = parts::find(view, "")?;
        let counts = facet_counts(&everything, Facet::Directory, "", limits::PAGE_SIZE)?;
        let directories = parts::bars(counts, link::tree);
        Ok(Html(Root { frame: app.frame(view, "The tree")?, directories }.render()?))
    })
    .await
}

pub async fn page(app: AppState, Path(path): Path<String>) -> Result<Html<String>> {
    app.read(move |app, view| Ok(Html(Page::new(app, view, &query::in_tree(&path))?.render()?)))
        .await
}

fn facet_counts(
    matches: &Matches<'_>,
    facet: Facet,
    within: &str,
    limit: usize,
) -> Result<Vec<(String, usize)>> {
    let facets = matches.facets(&[facet], within, limit)?;
    // For a path that is not a directory, the facet falls back to the root's directories.
    let own = if facets.directory == within { facets.of(facet) } else { &[] };
    let public = own.iter().filter(|found| facet.is_public(&found.value));
    Ok(public.map(|found| (found.value.clone(), found.count)).collect())
}

/// The files directly in `directory`, each with how many of the `latest` changes touch it.
fn files_in(directory: &str, latest: &[Change]) -> Vec<(String, usize)> {
    let paths = latest.iter().flat_map(|change| &change.paths).map(String::as_str);
    let is_inside = |path: &&str| path.rsplit_once('/').is_some_and(|it| it.0 == directory);
    parts::most_common(paths.filter(is_inside), MAX_DIRECTORIES)
}

impl<'a> Page<'a> {
    fn new(app: &App, view: &View<'_>, path: &'a str) -> Result<Self> {
        let touching = view.search().touching(&[path])?;
        if touching.count()? == 0 {
            return Err(Error::unknown_name("No change in this archive touches that path.", path));
        }
        let query = query::term("follow", path);
        let period = view.search().period();
        let end = period.map_or(Timestamp::MIN, |(_, last)| last.min(Timestamp::now()));
        let since =
            |days: i64| end.checked_sub(SignedDuration::from_hours(24 * days)).unwrap_or(end);

        // The page is made in three independent pieces, which run in parallel.
        let history = || {
            let commits = touching.and(&Filter::exact(Attribute::Kind, Kind::Commit.name()))?;
            let params = Pairs(vec![("q".to_owned(), format!("{query} kind:commit"))]);
            let search = Search::new(&params)?;
            let facets = commits.facets(&[Facet::Month], "", 0)?;
            let last_year = commits.and(&Filter::Date(since(WRITER_DAYS)..Timestamp::MAX))?;
            Result::<_>::Ok((
                facets.total,
                Histogram::of(&commits, facets.of(Facet::Month), &search)?,
                facet_counts(&last_year, Facet::Author, "", MAX_PEOPLE)?,
                facet_counts(&touching, Facet::Directory, path, MAX_DIRECTORIES)?,
            ))
        };
        let recent = format!("{query} date:>={}", wording::day(Some(since(FAILURE_DAYS))));
        let current = || {
            let listing = |(heading, flag): (_, Flag)| {
                let query = format!("{query} is:{}", <&str>::from(flag));
                Listing::of(view, heading, &query, &touching.and(&Filter::is(flag))?)
            };
            let listings =
                [("Open", Flag::Open), ("Reverts", Flag::Revert), ("Landed", Flag::Landed)];
            Result::<_>::Ok((
                listings.into_iter().map(listing).collect::<Result<_>>()?,
                view.failures(&parts::parse(&recent)?, MAX_FAILURES, 1)?,
                view.changes(touching.latest(Timestamp::MAX, SAMPLED)?)?,
            ))
        };
        let health = || unreviewed::of(view, Some(path), MAX_UNREVIEWED);
        let ((history, current), health) = rayon::join(|| rayon::join(history, current), health);
        let (commits, histogram, writers, directories) = history?;
        let (listings, (failures, all_failures), latest) = current?;
        let reviewers = reviewers::of_changes(view, &latest, MAX_PEOPLE)?;
        let [directories, files] = [directories, files_in(path, &latest)].map(|counts| {
            let mut bars = parts::bars(counts, link::tree);
            for bar in &mut bars {
                bar.name = text::file_name(&bar.name).to_owned();
            }
            bars
        });
        Ok(Self {
            frame: parts::frame(app, view, path, &query)?,
            other_names: view.search().other_names(path)?,
            failures: failures.into_iter().map(privacy::occurrences).collect(),
            all_failures: (all_failures, link::with("/failures", &[("q", &recent)])),
            writers: parts::bars(writers, link::person),
            reviewers: parts::bars(reviewers, link::person),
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
