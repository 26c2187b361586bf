//! The JSON API. Its OpenAPI description is generated from these handlers and types.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use rayon::prelude::*;
use serde::Serialize;
use strum::IntoEnumIterator;
use utoipa::{OpenApi, ToSchema};

use super::params::{self, Params, Search};
use super::{App, AppState, Error, Result, facets, privacy};
use crate::archive::{Status, View};
use crate::limits;
use crate::present::json;
use crate::query::Facet;
use crate::search::{FacetValue, Hit};
use crate::triage::patch::{Interdiff, PatchJson};

/// A change with more records is refused, since each would come with its text.
const MAX_RECORDS: usize = 5000;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "listlens",
        description = "Search LLVM's commit mailing lists. A key with no value is left out, and a blank parameter counts as absent."
    ),
    paths(search, change, patch, interdiff, failures, complete, status)
)]
pub(super) struct Description;

#[derive(Serialize, ToSchema)]
struct Results {
    total: usize,
    results: Vec<Found>,
    /// The commonest values of each facet among all the results.
    facets: BTreeMap<&'static str, Vec<FacetValue>>,
    /// How many values each facet has, listed or not.
    facet_sizes: BTreeMap<&'static str, usize>,
    /// The `after` of the next page, if there is one.
    next: Option<String>,
    /// What the archive does not know that the answer depends on.
    warnings: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Found {
    Change(Box<json::Change>),
    Record(Box<json::Record>),
}

#[derive(Serialize, ToSchema)]
struct Failures {
    total: usize,
    results: Vec<json::FailureSpread>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Problem {
    error: String,
    /// The query, with its fault corrected.
    suggestion: Option<String>,
}

/// Makes a JSON response. `<` is escaped, so that the JSON stays text if it is pasted into a page.
pub(super) fn respond(value: &impl Serialize) -> Response {
    let headers =
        [(header::CONTENT_TYPE, "application/json"), (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    (headers, json::line(value).replace('<', "\\u003c")).into_response()
}

/// Runs `work` on the archive, and responds with its result or its error as JSON.
pub(super) async fn answer<T: Serialize>(
    app: &Arc<App>,
    work: impl FnOnce(&View<'_>) -> Result<T> + Send + 'static,
) -> Response {
    app.read(|_, view| Ok(respond(&work(view)?))).await.unwrap_or_else(refuse)
}

pub(super) fn refuse(error: Error) -> Response {
    let body = respond(&Problem { error: error.message(), suggestion: error.corrected_query() });
    error.with_body(body)
}

/// Find changes or records
#[utoipa::path(get, path = "/api/v1/search", params(
    ("q" = Option<String>, Query, description = "A query; none matches everything"),
    ("records" = Option<bool>, Query, description = "List single records, not changes"),
    ("sort" = Option<String>, Query, pattern = "^(newest|oldest|relevance)?$", description = "newest, oldest or relevance"),
    ("limit" = Option<usize>, Query, minimum = 1, maximum = 200),
    ("after" = Option<String>, Query, pattern = "^([0-9a-f]{1,16}-[0-9a-f]{1,16})?$", description = "The `next` of the page before"),
), responses(
    (status = 200, body = Results, description = "One page of results"),
    (status = 400, body = Problem, description = "A faulty query or parameter"),
))]
pub(super) async fn search(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        let search = Search::new(&params)?;
        let matches = view.find(&search.query, search.grouping)?;
        let (hits, next) = params::hits(&matches, search.page())?;
        let has_words = search.query.has_words();
        let snippets = matches.snippets(&hits, &search.query, privacy::passage, |_| has_words)?;
        let found = |(hit, snippet): (&Hit, _)| {
            anyhow::Ok(if search.is_of_records() {
                let body = privacy::body(view, hit.record())?;
                let record = json::Record::new(hit.record(), &body, &hit.change.id);
                Found::Record(Box::new(record.with_snippet(snippet).without_address()))
            } else {
                Found::Change(Box::new(json::Change::new(&hit.change).with_snippet(snippet)))
            })
        };
        let results = hits.par_iter().zip(snippets).map(found).collect::<anyhow::Result<_>>()?;
        let wanted = Vec::from_iter(Facet::iter().filter(|&facet| facet != Facet::Day));
        let counted = matches.facets(&wanted, search.query.directory(), facets::MAX_VALUES)?;
        let values = |&facet: &Facet| {
            let public = counted.of(facet).iter().filter(|found| facet.is_public(&found.value));
            (facet.name(), public.cloned().collect())
        };
        let size = |&facet: &Facet| (facet.name(), counted.distinct_values(facet));
        Ok(Results {
            total: counted.total,
            results,
            facets: wanted.iter().map(values).collect(),
            facet_sizes: wanted.iter().map(size).collect(),
            next: next.map(|next| next.to_string()),
            warnings: Some(view.search().caveats(&search.query)?).filter(|all| !all.is_empty()),
        })
    })
    .await
}

/// One change with all its records
#[utoipa::path(get, path = "/api/v1/change", params(
    ("ref" = String, Query, description = "A change's id, a pull request's number or URL, a sha, D123, r123 or a Message-ID"),
), responses(
    (status = 200, body = json::Change, description = "The change"),
    (status = 400, body = Problem, description = "A faulty request, or a name of several changes"),
    (status = 404, body = Problem, description = "No such change"),
))]
pub(super) async fn change(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        let change = super::patch::change(view, params.required("ref")?)?;
        if change.records.len() > MAX_RECORDS {
            return Err(Error::BadRequest(format!(
                "This change is over the limit of {MAX_RECORDS} records. Page through them with search."
            )));
        }
        let failures = view.spreads_of(&change, limits::PAGE_SIZE)?.into_values().map(privacy::occurrences);
        let body = |record: &_| privacy::body(view, record);
        Ok(json::Change::whole(&change, view.linked_facts(&change)?, failures, body)?.without_addresses())
    })
    .await
}

/// The commits of a change, for `git am`
#[utoipa::path(get, path = "/api/v1/patch", params(
    ("ref" = String, Query, description = "A change, or one of its commits"),
    ("push" = Option<usize>, Query, minimum = 1, description = "By default what landed, or else the latest"),
    ("allow_doubts" = Option<bool>, Query, description = "Give the `mbox` even if it has doubts"),
), responses(
    (status = 200, body = PatchJson, description = "The patch, or the doubts about it"),
    (status = 400, body = Problem, description = "A faulty request"),
    (status = 404, body = Problem, description = "No such change, push or diff"),
))]
pub(super) async fn patch(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        let series = super::patch::series(view, params.required("ref")?, &params)?;
        Ok(PatchJson::new(&series, params.flag("allow_doubts")))
    })
    .await
}

/// What changed between two pushes, less what a rebase brought
#[utoipa::path(get, path = "/api/v1/interdiff", params(
    ("ref" = String, Query, description = "A change"),
    ("pushes" = Option<String>, Query, pattern = r"^([0-9]{0,9}\.\.[0-9]{0,9})?$", description = "As in 1..3; by default the last two"),
), responses(
    (status = 200, body = Interdiff, description = "The files that differ"),
    (status = 400, body = Problem, description = "A faulty request"),
    (status = 404, body = Problem, description = "No such change or push"),
))]
pub(super) async fn interdiff(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        let pushes = params.parsed("pushes", "two numbers, as in 1..3")?;
        let change = super::patch::change(view, params.required("ref")?)?;
        super::interdiff::compare(view, &change, pushes.unwrap_or_default())
    })
    .await
}

/// The failures that a query finds, the most widespread first
#[utoipa::path(get, path = "/api/v1/failures", params(
    ("q" = Option<String>, Query), ("limit" = Option<usize>, Query, minimum = 1, maximum = 200),
), responses(
    (status = 200, body = Failures, description = "The failures"),
    (status = 400, body = Problem, description = "A faulty query or parameter"),
))]
pub(super) async fn failures(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        let search = Search::new(&params)?;
        let (failures, total) = view.failures(&search.query, search.limit, 20)?;
        let masked = failures.into_iter().map(privacy::occurrences);
        Ok(Failures { total, results: masked.map(|it| json::FailureSpread::new(&it)).collect() })
    })
    .await
}

/// Ways to finish a qualifier or its value
#[utoipa::path(get, path = "/api/v1/complete", params(
    ("term" = Option<String>, Query, description = "One term, as far as it has been typed"),
), responses((status = 200, body = Vec<String>, description = "Whole terms, the most useful first")))]
pub(super) async fn complete(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        Ok(view.search().completions(params.get("term").unwrap_or_default(), 12)?)
    })
    .await
}

/// What the archive covers, and where it has gaps
#[utoipa::path(get, path = "/api/v1/status", responses((status = 200, body = Status, description = "The status")))]
pub(super) async fn status(app: AppState) -> Response {
    answer(&app, |view| Ok(view.status()?)).await
}
