//! `/healthz` and `/metrics`

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use jiff::Timestamp;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::metrics::Labels;
use super::{App, Result};
use crate::subscription::Backlog;

/// It skips the queue, so that a busy server is not taken for a dead one.
pub(super) async fn health(State(app): State<Arc<App>>) -> Result<(StatusCode, String)> {
    if let Some(name) = app.background.dead().first() {
        let words = format!("the {name} thread has died; see the log, and restart listlens\n");
        return Ok((StatusCode::SERVICE_UNAVAILABLE, words));
    }
    if app.lanes.has_closed_route() {
        let words =
            "some work has not stopped when told to, and its route is closed until it does\n";
        return Ok((StatusCode::SERVICE_UNAVAILABLE, words.to_owned()));
    }
    let opened = tokio::task::spawn_blocking(move || app.archive.view().map(drop)).await;
    opened.map_err(anyhow::Error::from)??;
    Ok((StatusCode::OK, "ok\n".to_owned()))
}

pub(super) async fn scrape(State(app): State<Arc<App>>) -> Result<impl IntoResponse> {
    let text = app.read(|app, view| {
        let mut archive = Registry::with_prefix("listlens");
        archive.register(
            "messages",
            "Messages in the archive",
            ConstGauge::new(view.index.progress.mails() as i64),
        );
        let latest = Family::<Labels, Gauge>::default();
        for list in app.lists(view)?.iter() {
            latest
                .get_or_create(&label("list", &list.name))
                .set(list.last_date.map_or(0, |date| date.as_second()));
        }
        archive.register(
            "list_latest_mail_timestamp_seconds",
            "The date of a list's latest mail",
            latest,
        );
        archive.register(
            "dead_threads",
            "Background threads that have died",
            ConstGauge::new(app.background.dead().len() as i64),
        );
        // The rest is still worth having, and a monitor can tell that these are missing.
        match Backlog::of(app.archive.folder(), Timestamp::now()) {
            Ok(backlog) => register_backlog(&mut archive, backlog.unwrap_or_default()),
            Err(error) => tracing::warn!("cannot read the outbox: {error:#}"),
        }
        let mut text = String::new();
        encode_registry(&mut text, &app.metrics.registry)
            .and_then(|()| encode_registry(&mut text, &archive))
            .and_then(|()| encode_eof(&mut text))
            .map_err(anyhow::Error::from)?;
        Ok(text)
    });
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text.await?,
    ))
}

fn register_backlog(registry: &mut Registry, backlog: Backlog) {
    let Backlog { waiting, age_seconds, suspended, last_error, .. } = backlog;
    for (name, help, value) in [
        ("outbox_mails", "Mails that await delivery", waiting as i64),
        ("outbox_age_seconds", "How long the oldest has waited", age_seconds.unwrap_or(0)),
        ("suspended_addresses", "Addresses that a server said are gone", suspended as i64),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    let errors = Family::<Labels, Gauge>::default();
    if let Some(error) = last_error {
        errors.get_or_create(&label("error", &error.message)).set(error.date.as_second());
    }
    registry.register("outbox_last_error_timestamp_seconds", "When sending last failed", errors);
}

/// The encoder does not escape label values.
fn label(name: &'static str, value: &str) -> Labels {
    vec![(name, crate::text::inert(value).replace(['"', '\\', '\n', '\t'], "_"))]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::Archive;
    use crate::settings::Settings;

    fn app() -> (tempfile::TempDir, Arc<App>) {
        let folder = tempfile::tempdir().unwrap();
        let archive = Archive::open_or_create(folder.path()).unwrap();
        (folder, App::new(archive, Settings::default(), None))
    }

    #[tokio::test]
    async fn a_thread_that_dies_fails_the_health_check() {
        let (_folder, app) = app();
        let health = || super::health(axum::extract::State(Arc::clone(&app)));
        let (fuse, lit) = std::sync::mpsc::channel::<()>();
        app.background.spawn("sync", move || lit.recv().unwrap()).unwrap();
        assert_eq!(health().await.unwrap().0, 200);
        drop(fuse);
        while app.background.dead().is_empty() {
            std::thread::yield_now();
        }
        let (status, words) = health().await.unwrap();
        assert!(status == 503 && words.contains("the sync thread has died"), "{words}");
    }
}
