//! The page `/release/{name}`: the reverts and fixes that a release lacks, and its proposed and
//! landed backports. Its form audits a pasted list of commits.

use askama::Template;
use axum::extract::Path;
use axum::response::{Html, Redirect};
use jiff::Timestamp;

use super::parts::{self, Listing};
use super::request::{self, Posted};
use crate::archive::View;
use crate::present::wording;
use crate::project::ReleaseTag;
use crate::triage::audit::{Audit, Missing};
use crate::web::frame::Frame;
use crate::web::params::Pairs;
use crate::web::{App, AppState, Error, Result, link};
use crate::{project, query, text};

/// The most entries that are shown in each section of an audit.
const MAX_SHOWN: usize = 500;

#[derive(Template)]
#[template(path = "web/triage/release.html")]
struct Page<'a> {
    frame: Frame,
    name: &'a str,
    query: String,
    cut: Option<Timestamp>,
    audit: Audit,
    /// The text in the form. If there is any, `audit` is the audit of that list.
    pasted: &'a str,
    listings: Vec<Listing>,
    releases: Vec<String>,
}

impl Page<'_> {
    fn proposed(&self) -> Vec<(usize, &Missing)> {
        (1..).zip(&self.audit.proposed).collect()
    }
}

pub async fn latest(app: AppState) -> Result<Redirect> {
    let releases = app.read(|_, view| releases(view)).await?;
    let unknown = "This archive knows no release. Only all-commits names release branches.";
    let latest = releases.first().ok_or_else(|| Error::not_found(unknown));
    Ok(Redirect::temporary(&link::release(latest?)))
}

pub async fn page(app: AppState, Path(name): Path<String>) -> Result<Html<String>> {
    app.read(move |app, view| render(app, view, &name, &Pairs::default())).await
}

pub async fn audit(app: AppState, Path(name): Path<String>, form: Posted) -> Result<Html<String>> {
    let form = form.map_err(|_| request::too_large())?;
    app.read(move |app, view| render(app, view, &name, &form)).await
}

fn render(app: &App, view: &View<'_>, name: &str, form: &Pairs) -> Result<Html<String>> {
    let pasted = form.get("commits").unwrap_or_default();
    let with_release = pasted.is_empty() || form.has("on_release");
    let audit = request::audit(view, pasted, with_release.then_some(name), None)?;
    let folded = name.to_lowercase();
    let tag = ReleaseTag::of_version(&folded);
    let branches = tag.map_or_else(|| project::release_branches(&folded), |tag| tag.branches);
    if branches.is_empty() {
        return Err(Error::no_page());
    }
    let any = |qualifier| {
        Vec::from_iter(branches.iter().map(|branch| query::term(qualifier, branch))).join(" OR ")
    };
    let (committed, proposed) = (any("branch"), format!("is:open {}", any("base")));
    let query = format!("{committed} OR ({proposed})");
    let lists = [("Proposed", proposed), ("Backported", format!("is:landed {committed}"))];
    let lists = lists.iter().filter(|_| pasted.is_empty());
    let listing = |heading, query| Listing::of(view, heading, query, &parts::find(view, query)?);
    let page = Page {
        frame: parts::frame(app, view, &format!("Release {name}"), &query)?,
        cut: view.search().cut(&branches)?.map(|(_, cut)| cut),
        listings: lists.map(|(heading, query)| listing(heading, query)).collect::<Result<_>>()?,
        releases: releases(view)?,
        name,
        query,
        audit,
        pasted,
    };
    Ok(Html(page.render()?))
}

/// The names of the archive's releases, the latest first.
fn releases(view: &View<'_>) -> Result<Vec<String>> {
    let mut names = view.search().release_names()?;
    // Subversion's names, such as `release_70`, start with no number and are the oldest.
    names.sort_by_key(|name| std::cmp::Reverse((text::leading_number(name), name.clone())));
    Ok(names)
}
