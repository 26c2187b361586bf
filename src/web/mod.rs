//! The site and its API. `routes.rs` lists them; a page is a struct and the template beside it.

mod api;
mod assets;
mod change;
mod diff;
mod digest;
mod discussion;
mod error;
mod facets;
mod failures;
mod feed;
mod frame;
mod help;
mod histogram;
mod link;
mod mail;
mod markdown;
mod metrics;
mod middleware;
mod privacy;
mod routes;
mod search;
mod subscription;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::error::{Error, Result};
use self::metrics::Metrics;
pub use self::subscription::Mailroom;
use crate::archive::{Archive, View};
use crate::settings::Settings;

/// How many requests may wait for a turn. Later ones are refused at once.
const QUEUE_LENGTH: usize = 128;

pub struct App {
    archive: Archive,
    settings: Settings,
    /// Shown on top of every page.
    notice: Option<&'static str>,
    metrics: Metrics,
    admitted: Arc<Semaphore>,
    running: Arc<Semaphore>,
    freshness: Mutex<frame::Freshness>,
}

impl App {
    pub fn new(archive: Archive, settings: Settings, notice: Option<&'static str>) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Arc::new(Self {
            archive,
            settings,
            notice,
            metrics: Metrics::new(),
            admitted: Arc::new(Semaphore::new(cores + QUEUE_LENGTH)),
            running: Arc::new(Semaphore::new(cores.max(2))),
            freshness: Mutex::default(),
        })
    }

    /// Runs `work` on the archive, off the async threads, once a core is free.
    async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = Arc::clone(&self.admitted).try_acquire_owned().map_err(|_| Error::Busy)?;
        let turn = Arc::clone(&self.running).acquire_owned().await.map_err(|_| Error::Busy)?;
        let app = Arc::clone(self);
        // The permits go with the work, which runs on even if the client has left.
        let task = tokio::task::spawn_blocking(move || {
            let _held = (place, turn);
            work(&app, &app.archive.view()?)
        });
        task.await.map_err(anyhow::Error::from)?
    }
}

/// Serves until `stop` completes, and then finishes the requests in hand.
pub async fn serve(
    app: Arc<App>,
    mailroom: Mailroom,
    listener: TcpListener,
    stop: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    let warming = Arc::clone(&app);
    tokio::spawn(async move { warming.read(search::warm_up).await });
    let service = routes::router(app, mailroom).into_make_service_with_connect_info::<SocketAddr>();
    axum::serve(listener, service).with_graceful_shutdown(stop).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_queue_refuses_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let app =
            App::new(Archive::open_or_create(folder.path()).unwrap(), Settings::default(), None);
        let queue = app.admitted.try_acquire_many(app.admitted.available_permits() as u32).unwrap();
        assert!(matches!(app.read(|_, _| Ok(())).await, Err(Error::Busy)));
        drop(queue);
        assert!(app.read(|_, _| Ok(())).await.is_ok());
    }
}
