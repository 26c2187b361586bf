//! The site and its API. `routes.rs` lists them; a page is a struct and the template beside it.

mod api;
mod assets;
mod background;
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

use self::background::Background;
use self::error::{Error, Result};
use self::metrics::Metrics;
pub use self::subscription::Mailroom;
use crate::archive::{Archive, View};
use crate::settings::Settings;

/// How many requests may wait for a turn. Later ones are refused at once.
const QUEUE_LENGTH: usize = 128;

pub struct App {
    /// `/healthz` fails once one of its threads has ended.
    pub background: Background,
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
            background: Background::default(),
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

/// Serves until `stop` completes, and then finishes the requests and the mail in hand.
pub async fn serve(
    app: Arc<App>,
    mailroom: Mailroom,
    listener: TcpListener,
    stop: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    let warming = Arc::clone(&app);
    tokio::spawn(async move { warming.read(search::warm_up).await });
    let router = routes::router(app, mailroom.clone());
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    axum::serve(listener, service).with_graceful_shutdown(stop).await?;
    Ok(tokio::task::spawn_blocking(move || mailroom.close()).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn app() -> (tempfile::TempDir, Arc<App>) {
        let folder = tempfile::tempdir().unwrap();
        let archive = Archive::open_or_create(folder.path()).unwrap();
        (folder, App::new(archive, Settings::default(), None))
    }

    #[tokio::test]
    async fn a_thread_that_dies_fails_the_health_check() {
        let (_folder, app) = app();
        let health = || metrics::health(axum::extract::State(Arc::clone(&app)));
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

    #[tokio::test]
    async fn a_full_queue_refuses_at_once() {
        let (_folder, app) = app();
        let queue = app.admitted.try_acquire_many(app.admitted.available_permits() as u32).unwrap();
        assert!(matches!(app.read(|_, _| Ok(())).await, Err(Error::Busy)));
        drop(queue);
        assert!(app.read(|_, _| Ok(())).await.is_ok());
    }
}
