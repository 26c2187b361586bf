//! What all requests share.

use axum::body::Bytes;
use std::sync::{Arc, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Result;
use super::background::Background;
use super::crowd::Crowd;
use super::error::Error;
use super::frame::Frame;
use super::lanes::Lanes;
use super::metrics::Metrics;
use crate::archive::{Archive, ListStatus, View};
use crate::index::Progress;
use crate::limits;
use crate::once::lock;
use crate::settings::Settings;

pub struct App {
    /// `/healthz` fails once one of its threads has ended.
    pub background: Background,
    pub(super) archive: Archive,
    pub(super) settings: Settings,
    pub(super) metrics: Metrics,
    pub(super) crowd: Crowd,
    /// Shown on top of every page.
    notice: Option<&'static str>,
    pub(super) lanes: Lanes,
    /// Downloads take turns, so that however many there are, they hold one place in the lanes.
    pub(super) downloading: tokio::sync::Mutex<()>,
    /// A permit for each KiB of large responses that clients have not yet read.
    unread: Arc<Semaphore>,
    /// The state of the lists, and the commit that it was worked out for.
    freshness: Mutex<Option<(Progress, Arc<[ListStatus]>)>>,
}

impl App {
    pub fn new(archive: Archive, settings: Settings, notice: Option<&'static str>) -> Arc<Self> {
        Arc::new(Self {
            background: Background::default(),
            archive,
            settings,
            metrics: Metrics::new(),
            crowd: Crowd::default(),
            notice,
            lanes: Lanes::new(),
            downloading: Default::default(),
            unread: Arc::new(Semaphore::new(limits::UNREAD_BYTES / 1024)),
            freshness: Mutex::default(),
        })
    }

    /// Runs `work` on the archive, once it has a turn.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = Arc::clone(self);
        self.lanes
            .run(move |budget| app.archive.read(|view| work(&app, &view.within(budget))))
            .await
    }

    /// Counts a large response against the limit until its client has read it or left.
    pub(super) fn hold(&self, bytes: Bytes) -> Result<Bytes> {
        const SMALL: usize = limits::MIB / 4;
        struct Held {
            bytes: Bytes,
            _room: OwnedSemaphorePermit,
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
        let room = Arc::clone(&self.unread).try_acquire_many_owned(size as u32);
        Ok(Bytes::from_owner(Held { bytes, _room: room.map_err(|_| Error::Busy)? }))
    }

    pub(super) fn frame(&self, view: &View<'_>, title: &str) -> Result<Frame> {
        Ok(Frame { notice: self.notice, lists: self.lists(view)?, ..Frame::bare(title) })
    }

    pub(super) fn lists(&self, view: &View<'_>) -> Result<Arc<[ListStatus]>> {
        let known = lock(&self.freshness).clone();
        if let Some((_, lists)) = known.filter(|(progress, _)| *progress == view.index.progress) {
            return Ok(lists);
        }
        let lists = Arc::<[ListStatus]>::from(view.lists()?);
        *lock(&self.freshness) = Some((view.index.progress, Arc::clone(&lists)));
        Ok(lists)
    }
}
