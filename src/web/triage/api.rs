//! The JSON API for `audit`, `diagnose`, `queue`, `reviewers`, `similar` and `unreviewed`. A patch,
//! a log or a long list is posted as plain text. The doc comments here are the OpenAPI text.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::response::Response;
use utoipa::OpenApi;

use super::request;
use crate::query;
use crate::triage::audit::Audit;
use crate::triage::diagnose::Diagnosis;
use crate::triage::queue::Queue;
use crate::triage::reviewers::{self, Suggestions};
use crate::triage::similar::{self, Similar};
use crate::triage::unreviewed::{self, Health};
use crate::web::AppState;
use crate::web::api::{Problem, answer};
use crate::web::params::Params;

type Body = Result<Bytes, BytesRejection>;

#[derive(OpenApi)]
#[openapi(paths(audit, diagnose, queue, reviewers, similar, unreviewed))]
pub(in crate::web) struct Description;

/// The reverts and fixes that some commits, or a release, lack
#[utoipa::path(method(get, post), path = "/api/v1/audit", params(
    ("ref" = Option<Vec<String>>, Query, description = "A sha, revision or pull request"),
    ("release" = Option<String>, Query, description = "Audit all that this release holds"),
    ("as_of" = Option<String>, Query, description = "Ask about this day or time, and not about now"),
), request_body(content = Option<String>, content_type = "text/plain", description = "A list of refs, or a git log"),
responses(
    (status = 200, body = Audit, description = "What is missing, and what could not be checked"),
    (status = "4XX", body = Problem, description = "Nothing to audit, or no such release"),
))]
pub async fn audit(app: AppState, params: Params, body: Body) -> Response {
    answer(&app, move |view| {
        let list = Vec::from_iter(params.all("ref").chain([&*request::text(body)?])).join("\n");
        request::audit(view, &list, params.get("release"), params.as_of()?)
    })
    .await
}

/// What waits for someone, what they wait for, and what followed their landings
#[utoipa::path(get, path = "/api/v1/queue", params(
    ("person" = String, Query, description = "A login or a whole name"),
    ("limit" = Option<usize>, Query, minimum = 1, maximum = 200, description = "For each section"),
), responses(
    (status = 200, body = Queue, description = "Their queue"),
    (status = "4XX", body = Problem, description = "A faulty request, or nobody of that name"),
))]
pub async fn queue(app: AppState, params: Params) -> Response {
    answer(&app, move |view| request::queue(view, params.required("person")?, params.limit(50)?))
        .await
}

/// Who reviewed and wrote some code lately
#[utoipa::path(method(get, post), path = "/api/v1/reviewers", params(
    ("ref" = Option<String>, Query, description = "A change. Give this, paths or a patch"),
    ("path" = Option<Vec<String>>, Query, description = "A file or directory"),
    ("author" = Option<String>, Query, description = "Who wrote it, and so is never suggested"),
    ("as_of" = Option<String>, Query, description = "Look only at mail before this day or time"),
    ("limit" = Option<usize>, Query, minimum = 1, maximum = 200),
), request_body(content = Option<String>, content_type = "text/plain", description = "A patch"),
responses(
    (status = 200, body = Suggestions, description = "The people, best first"),
    (status = "4XX", body = Problem, description = "A faulty request, or no such change"),
))]
pub async fn reviewers(app: AppState, params: Params, body: Body) -> Response {
    answer(&app, move |view| {
        let target = request::change_or_patch(view, &params, &request::text(body)?)?;
        let target = target.also_by(params.get("author"));
        Ok(reviewers::suggest(view, &target, params.as_of()?, params.limit(5)?)?)
    })
    .await
}

/// Open changes to the same lines or functions, and other attempts at the same thing
#[utoipa::path(method(get, post), path = "/api/v1/similar", params(
    ("ref" = Option<String>, Query, description = "A change. Give this or a patch"),
), request_body(content = Option<String>, content_type = "text/plain", description = "A patch"),
responses(
    (status = 200, body = Similar, description = "The changes, closest first"),
    (status = "4XX", body = Problem, description = "A faulty request, or no such change"),
))]
pub async fn similar(app: AppState, params: Params, body: Body) -> Response {
    answer(&app, move |view| {
        Ok(similar::find(view, &request::change_or_patch(view, &params, &request::text(body)?)?)?)
    })
    .await
}

/// The fixes, earlier reports and likely causes of a crash, a log or a red bot
#[utoipa::path(method(get, post), path = "/api/v1/diagnose", params(
    ("ref" = Option<String>, Query, description = "A change whose bots failed. Give this or a text"),
    ("failure" = Option<String>, Query, description = "The key of one of its failures, if not the first"),
    ("suspect" = Option<Vec<String>>, Query, description = "A commit that may be the cause"),
    ("as_of" = Option<String>, Query, description = "Use nothing later than this day or time"),
), request_body(content = Option<String>, content_type = "text/plain", description = "A bug report or a log"),
responses(
    (status = 200, body = Diagnosis, description = "The changes, best first within each role"),
    (status = "4XX", body = Problem, description = "Nothing to diagnose, or no such change"),
))]
pub async fn diagnose(app: AppState, params: Params, body: Body) -> Response {
    answer(&app, move |view| request::diagnosis(view, &params, &request::text(body)?)).await
}

/// The open changes that nobody has answered, and how long a first review takes
#[utoipa::path(get, path = "/api/v1/unreviewed", params(
    ("path" = Option<String>, Query, description = "A file or directory. Without it, the whole tree"),
    ("limit" = Option<usize>, Query, minimum = 1, maximum = 200),
), responses(
    (status = 200, body = Health, description = "The changes, longest waiting first, and the months"),
    (status = "4XX", body = Problem, description = "A faulty request"),
))]
pub async fn unreviewed(app: AppState, params: Params) -> Response {
    answer(&app, move |view| {
        let path = params.get("path").map(query::in_tree);
        Ok(unreviewed::of(view, path.as_deref(), params.limit(20)?)?)
    })
    .await
}
