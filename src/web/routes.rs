//! Every route. A URL that has worked must go on working.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use axum::{Extension, Router};
use tower_http::compression::{CompressionLayer, CompressionLevel};

use super::subscription::{leave, manage, signup};
use super::{
    App, Mailroom, api, change, digest, download, failures, feed, files, health, help, interdiff,
    mail, middleware, openapi, patch, search, status, triage,
};
use crate::limits;

pub(super) fn router(app: Arc<App>, mailroom: Mailroom) -> Router {
    let posted = DefaultBodyLimit::max(limits::POSTED_TEXT_BYTES);
    Router::new()
        .route("/", get(search::page))
        .route("/feed.atom", get(feed::atom))
        .route("/search.mbox", get(download::results))
        .route("/pr/{number}", get(change::pull_request))
        .route("/commit/{sha}", get(change::commit))
        .route("/change/{*name}", get(change::named))
        .route("/{revision}", get(change::revision))
        .route("/mail/{*id}", get(mail::message))
        .route("/people/{person}", get(triage::person::page))
        .route("/release", get(triage::release::latest))
        .route(
            "/release/{*name}",
            get(triage::release::page).post(triage::release::audit).layer(posted),
        )
        .route("/tree", get(triage::tree::root))
        .route("/tree/", get(triage::tree::root))
        .route("/tree/{*path}", get(triage::tree::page))
        .route("/patch/{*name}", get(patch::download))
        .route("/interdiff/{*name}", get(interdiff::page))
        .route("/failures", get(failures::list))
        .route("/failures/{*key}", get(failures::one))
        .route("/digest", get(digest::page))
        .route("/digest/{day}", get(digest::page))
        .route("/subscribe", get(signup::form).post(signup::submit))
        .route("/subscribe/confirm", get(signup::ask_to_confirm).post(signup::confirm))
        .route("/subscriptions", get(manage::page).post(manage::change))
        .route("/unsubscribe", get(leave::ask).post(leave::leave))
        .route("/status", get(status::page))
        .route("/help", get(help::page))
        .route("/api/v1/search", get(api::search))
        .route("/api/v1/change", get(api::change))
        .route("/api/v1/patch", get(api::patch))
        .route("/api/v1/interdiff", get(api::interdiff))
        .route("/api/v1/failures", get(api::failures))
        .route("/api/v1/queue", get(triage::api::queue))
        .route("/api/v1/audit", get(triage::api::audit).post(triage::api::audit).layer(posted))
        .route(
            "/api/v1/reviewers",
            get(triage::api::reviewers).post(triage::api::reviewers).layer(posted),
        )
        .route(
            "/api/v1/similar",
            get(triage::api::similar).post(triage::api::similar).layer(posted),
        )
        .route("/api/v1/complete", get(api::complete))
        .route("/api/v1/status", get(api::status))
        .route("/api/v1/openapi.json", get(openapi::document))
        .route("/healthz", get(health::health))
        .route("/metrics", get(health::scrape))
        .route("/robots.txt", get(files::robots))
        .route("/favicon.ico", get(files::favicon))
        .route("/static/{name}", get(files::file))
        .fallback(change::nothing_here)
        // Each layer wraps those above it.
        .layer(Extension(mailroom))
        .layer(DefaultBodyLimit::max(limits::REQUEST_BYTES))
        .layer(from_fn(middleware::etag))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(2)))
        .layer(from_fn(middleware::time_limit))
        .layer(from_fn(middleware::security_headers))
        .layer(from_fn_with_state(Arc::clone(&app), middleware::observe))
        .with_state(app)
}
