//! What all requests share.

use std::sync::{Arc, Mutex};

use super::Result;
use super::background::Background;
use super::crowd::Crowd;
use super::frame::Frame;
use super::lanes::Lanes;
use super::metrics::Metrics;
use crate::archive::{Archive, ListStatus, View};
use crate::index::Progress;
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
    lanes: Lanes,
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
            freshness: Mutex::default(),
        })
    }

    /// Runs `work` on the archive, once it has a turn.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = Arc::clone(self);
        self.lanes.run(move |budget| work(&app, &app.archive.view()?.within(budget))).await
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
