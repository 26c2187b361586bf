//! What stands around every page: the search box, the navigation, and how fresh each list is.

use std::sync::Arc;

use super::assets;
use crate::archive::ListStatus;
use crate::present::wording;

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
