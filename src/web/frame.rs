//! What stands around every page: the search box, the navigation, and how fresh each list is.

use std::sync::{Arc, PoisonError};

use super::{App, Result, assets};
use crate::archive::{ListStatus, View};
use crate::present::wording;
use crate::search::index::Progress;

/// The state of the lists, and the commit that it was worked out for.
pub(super) type Freshness = Option<(Progress, Arc<[ListStatus]>)>;

pub(super) struct Frame {
    pub title: String,
    /// The text in the search box.
    pub query: String,
    pub feed: Option<String>,
    pub notice: Option<&'static str>,
    pub lists: Arc<[ListStatus]>,
}

impl Frame {
    /// For a page that must be shown even when the archive cannot be read.
    pub fn bare(title: &str) -> Self {
        Self {
            title: title.to_owned(),
            query: String::new(),
            feed: None,
            notice: None,
            lists: Arc::default(),
        }
    }

    pub fn asset(&self, name: &str) -> String {
        assets::url(name)
    }

    /// The busiest lists, each with the time of its latest mail.
    pub fn freshness(&self) -> Vec<(&str, String)> {
        let mut lists: Vec<&ListStatus> = self.lists.iter().collect();
        lists.sort_by_key(|list| std::cmp::Reverse(list.records));
        lists
            .into_iter()
            .take(6)
            .map(|list| (&*list.name, wording::minute(list.last_date)))
            .collect()
    }
}

impl App {
    pub(super) fn frame(&self, view: &View<'_>, title: &str) -> Result<Frame> {
        Ok(Frame { notice: self.notice, lists: self.lists(view)?, ..Frame::bare(title) })
    }

    pub(super) fn lists(&self, view: &View<'_>) -> Result<Arc<[ListStatus]>> {
        let mut known = self.freshness.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match known.as_ref().filter(|(progress, _)| *progress == view.index.progress) {
            Some((_, lists)) => Arc::clone(lists),
            None => Arc::clone(&known.insert((view.index.progress, view.lists()?.into())).1),
        })
    }
}
