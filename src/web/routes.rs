//! Maps every URL to its handler. People keep links, so a route is never removed or renamed.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use axum::{Extension, Router};
use tower_http::compression::{CompressionLayer, CompressionLevel};

use super::server::{health, middleware};
use super::subscription::{manage, signup, unsubscribe};
use super::triage::api::{audit, diagnose, queue, reviewers, similar, unreviewed};
use super::triage::{diagnose, people, person, release, tree};
use super::{
    App, MailThread, api, change, digest, download, failures, feed, help, interdiff, mail, openapi,
    patch, search, static_files, status,
};
use crate::limits;

pub(super) fn router(app: Arc<App>, mail_thread: MailThread) -> Router {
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
        .route("/people", get(people::page))
        .route("/people/{person}", get(person::page))
        .route("/release", get(release::latest))
        .route("/release/{*name}", get(release::page).post(release::audit).layer(posted))
        .route("/tree", get(tree::root))
        .route("/tree/", get(tree::root))
        .route("/tree/{*path}", get(tree::page))
        .route("/patch/{*name}", get(patch::download))
        .route("/interdiff/{*name}", get(interdiff::page))
        .route("/diagnose", get(diagnose::page).post(diagnose::submit).layer(posted))
        .route("/failures", get(failures::list))
        .route("/failures/{*key}", get(failures::one))
        .route("/digest", get(digest::page))
        .route("/digest/{day}", get(digest::page))
        .route("/subscribe", get(signup::form).post(signup::submit))
        .route("/subscribe/confirm", get(signup::ask_to_confirm).post(signup::confirm))
        .route("/subscriptions", get(manage::page).post(manage::change))
        .route("/unsubscribe", get(unsubscribe::ask).post(unsubscribe::unsubscribe))
        .route("/status", get(status::page))
        .route("/help", get(help::page))
        .route("/api/v1/search", get(api::search))
        .route("/api/v1/change", get(api::change))
        .route("/api/v1/patch", get(api::patch))
        .route("/api/v1/interdiff", get(api::interdiff))
        .route("/api/v1/failures", get(api::failures))
        .route("/api/v1/queue", get(queue))
        .route("/api/v1/audit", get(audit).post(audit).layer(posted))
        .route("/api/v1/reviewers", get(reviewers).post(reviewers).layer(posted))
        .route("/api/v1/similar", get(similar).post(similar).layer(posted))
        .route("/api/v1/diagnose", get(diagnose).post(diagnose).layer(posted))
        .route("/api/v1/unreviewed", get(unreviewed))
        .route("/api/v1/complete", get(api::complete))
        .route("/api/v1/status", get(api::status))
        .route("/api/v1/openapi.json", get(openapi::document))
        .route("/healthz", get(health::health))
        .route("/metrics", get(health::scrape))
        .route("/robots.txt", get(static_files::robots))
        .route("/favicon.ico", get(static_files::favicon))
        .route("/static/{name}", get(static_files::file))
        .fallback(middleware::not_found)
        .method_not_allowed_fallback(middleware::wrong_method)
        // Each layer wraps those above it.
        .layer(Extension(mail_thread))
        .layer(DefaultBodyLimit::max(limits::REQUEST_BYTES))
        .layer(from_fn(middleware::etag))
        .layer(from_fn_with_state(Arc::clone(&app), middleware::limit_memory))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(2)))
        .layer(from_fn(middleware::time_limit))
        .layer(from_fn(middleware::security_headers))
        .layer(from_fn_with_state(Arc::clone(&app), middleware::observe))
        .with_state(app)
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::extract::ConnectInfo;
    use axum::http::{Request, StatusCode};
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;
    use regex::regex;

    use super::*;
    use crate::archive::Archive;
    use crate::settings::Settings;

    /// These routes do the same small amount of work for any request and any archive.
    const CONSTANT: [&str; 5] =
        ["/api/v1/openapi.json", "/healthz", "/robots.txt", "/favicon.ico", "/static/{name}"];

    #[tokio::test]
    async fn every_route_goes_through_the_scheduler() {
        let folder = tempfile::tempdir().unwrap();
        let archive = Archive::open_or_create(folder.path()).unwrap();
        let app = App::new(archive, Settings::default(), None);
        let address = ([127, 0, 0, 1], 1).into();
        let mail_thread = MailThread::start(&app, address).unwrap();
        app.scheduler.close();
        let site = TowerToHyperService::new(router(app, mail_thread));

        let (source, _) = include_str!("routes.rs").split_once(".fallback(").unwrap();
        let routes = Vec::from_iter(source.split(".route(").skip(1));
        assert!(routes.len() > 40);
        for route in routes {
            let path = route.split('"').nth(1).unwrap();
            let posts = route.contains(".post(").then_some("POST");
            for method in posts.into_iter().chain(["GET"]).filter(|_| !CONSTANT.contains(&path)) {
                let request = Request::builder()
                    .method(method)
                    .uri(&*regex!(r"\{.*\}").replace(path, "D123"))
                    .header("content-type", "application/x-www-form-urlencoded")
                    .extension(ConnectInfo(address))
                    .body(Body::from("id=1&action=save"));
                let status = site.call(request.unwrap()).await.unwrap().status();
                assert_eq!(status, StatusCode::SERVICE_UNAVAILABLE, "{method} {path}");
            }
        }
    }
}
