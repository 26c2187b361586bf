//! The routes for monitoring: `/healthz`, and `/metrics` for Prometheus.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use jiff::Timestamp;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::metrics::Labels;
use crate::subscription::OutboxStatus;
use crate::web::{AppState, Result};

/// `/healthz` bypasses the scheduler, so that a busy server is not taken for a dead one.
pub async fn health(app: AppState) -> Result<(StatusCode, String)> {
    if let Some(name) = app.background.dead().first() {
        let message = format!("the {name} thread has died; see the log, and restart listlens\n");
        return Ok((StatusCode::SERVICE_UNAVAILABLE, message));
    }
    if app.scheduler.has_closed_route() {
        let message =
            "some work has not stopped when told to, and its route is closed until it does\n";
        return Ok((StatusCode::SERVICE_UNAVAILABLE, message.to_owned()));
    }
    let opened = tokio::task::spawn_blocking(move || app.archive.view().map(drop)).await;
    opened.map_err(anyhow::Error::from)??;
    Ok((StatusCode::OK, "ok\n".to_owned()))
}

pub async fn scrape(app: AppState) -> Result<impl IntoResponse> {
    let text = app.read(|app, view| {
        let mut archive = Registry::with_prefix("listlens");
        for (name, help, value) in [
            ("messages", "Messages in the archive", view.index.progress.mails() as i64),
            (
                "dead_threads",
                "Background threads that have died",
                app.background.dead().len() as i64,
            ),
        ] {
            archive.register(name, help, ConstGauge::new(value));
        }
        let latest = Family::<Labels, Gauge>::default();
        for list in app.lists(view)?.iter() {
            let date = list.last_date.map_or(0, |date| date.as_second());
            latest.get_or_create(&label("list", &list.name)).set(date);
        }
        let help = "The date of a list's latest mail";
        archive.register("list_latest_mail_timestamp_seconds", help, latest);
        // An unreadable outbox only leaves out its own metrics, which a monitor can alert on.
        match OutboxStatus::of(app.archive.folder(), Timestamp::now()) {
            Ok(outbox_status) => register_outbox(&mut archive, outbox_status.unwrap_or_default()),
            Err(error) => tracing::warn!("cannot read the outbox: {error:#}"),
        }
        let mut text = String::new();
        encode_registry(&mut text, &app.metrics.registry)
            .and_then(|()| encode_registry(&mut text, &archive))
            .and_then(|()| encode_eof(&mut text))
            .map_err(anyhow::Error::from)?;
        Ok(text)
    });
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media_type)], text.await?))
}

fn register_outbox(registry: &mut Registry, outbox_status: OutboxStatus) {
    let OutboxStatus { waiting, age_seconds, suspended, last_error, .. } = outbox_status;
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

/// Makes a label with its special characters replaced, since the encoder does not escape them.
fn label(name: &'static str, value: &str) -> Labels {
    vec![(name, crate::text::inert(value).replace(['"', '\\', '\n', '\t'], "_"))]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::archive::Archive;
    use crate::settings::Settings;
    use crate::web::App;

    #[tokio::test]
    async fn a_thread_that_dies_fails_the_health_check() {
        let folder = tempfile::tempdir().unwrap();
        let archive = Archive::open_or_create(folder.path()).unwrap();
        let app = App::new(archive, Settings::default(), None);
        let health = || super::health(axum::extract::State(Arc::clone(&app)));
        let (sender, receiver) = std::sync::mpsc::channel::<()>();
        app.background.spawn("sync", move || receiver.recv().unwrap()).unwrap();
        assert_eq!(health().await.unwrap().0, 200);
        drop(sender);
        while app.background.dead().is_empty() {
            std::thread::yield_now();
        }
        let (status, message) = health().await.unwrap();
        assert!(status == 503 && message.contains("the sync thread has died"), "{message}");
    }
}
