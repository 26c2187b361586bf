//! The state that all requests share, and [`App::read`], through which a handler reads the archive.

use std::sync::Arc;

use axum::body::Bytes;
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Result;
use super::error::Error;
use super::frame::Frame;
use super::server::background::Background;
use super::server::coalescer::Coalescer;
use super::server::metrics::Metrics;
use super::server::scheduler::Scheduler;
use super::until_commit::UntilCommit;
use crate::archive::{Archive, ListStatus, View};
use crate::limits;
use crate::query::Grouping;
use crate::search::Facets;
use crate::settings::Settings;

/// The extractor by which a handler gets the [`App`].
pub(super) type AppState = axum::extract::State<Arc<App>>;

pub struct App {
    /// `/healthz` fails once one of these threads has ended.
    pub background: Background,
    pub(super) archive: Archive,
    pub(super) settings: Settings,
    pub(super) metrics: Metrics,
    pub(super) coalescer: Coalescer,
    /// A banner for the top of every page.
    notice: Option<&'static str>,
    pub(super) scheduler: Scheduler,
    /// Downloads take turns, so that together they use only one of the scheduler's slots.
    pub(super) downloading: tokio::sync::Mutex<()>,
    /// A permit for each KiB of large responses that clients have not yet read.
    unread: Arc<Semaphore>,
    list_status: UntilCommit<(), Arc<[ListStatus]>>,
    /// The facets of broad searches, which cost the most and are asked for the most, by their query.
    pub(super) broad_facets: UntilCommit<(String, Grouping), Facets>,
}

impl App {
    pub fn new(archive: Archive, settings: Settings, notice: Option<&'static str>) -> Arc<Self> {
        Arc::new(Self {
            background: Background::default(),
            archive,
            settings,
            metrics: Metrics::new(),
            coalescer: Coalescer::default(),
            notice,
            scheduler: Scheduler::new(),
            downloading: Default::default(),
            unread: Arc::new(Semaphore::new(limits::UNREAD_BYTES / 1024)),
            list_status: UntilCommit::new(),
            broad_facets: UntilCommit::new(),
        })
    }

    /// Runs `work` on a view of the archive, once the scheduler has a slot for it.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = Arc::clone(self);
        self.scheduler
            .run(move |budget| app.archive.read(|view| work(&app, &view.within(budget))))
            .await
    }

    /// Counts a large response against the memory limit until its client has read it or left. Fails
    /// if the limit is reached.
    pub(super) fn limit_memory(&self, bytes: Bytes) -> Result<Bytes> {
        const SMALL: usize = limits::MIB / 4;
        struct Held {
            bytes: Bytes,
            _permit: OwnedSemaphorePermit,
        }
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        if bytes.len() <= SMALL {
            return Ok(bytes);
        }
        let size = bytes.len().min(limits::UNREAD_BYTES) / 1024;
        let permit = Arc::clone(&self.unread).try_acquire_many_owned(size as u32);
        Ok(Bytes::from_owner(Held { bytes, _permit: permit.map_err(|_| Error::Busy)? }))
    }

    pub(super) fn frame(&self, view: &View<'_>, title: &str) -> Result<Frame> {
        Ok(Frame { notice: self.notice, lists: self.lists(view)?, ..Frame::bare(title) })
    }

    /// The date of the archive's latest mail, but no later than `now`, since mail can be misdated.
    pub(super) fn latest_mail(&self, view: &View<'_>, now: Timestamp) -> Result<Option<Timestamp>> {
        let latest = self.lists(view)?.iter().filter_map(|list| list.last_date).max();
        Ok(latest.map(|latest| latest.min(now)))
    }

    pub(super) fn lists(&self, view: &View<'_>) -> Result<Arc<[ListStatus]>> {
        Ok(self.list_status.get(view.index.progress, (), || Ok(view.lists()?.into()))?)
    }
}
