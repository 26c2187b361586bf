//! The data for `frame.html`, the layout around every page: the search box, the navigation, and the
//! time of each list's latest mail.

use std::sync::Arc;

use super::assets;
use crate::archive::ListStatus;
use crate::present::wording;

#[derive(Default)]
pub(super) struct Frame {
    pub title: String,
    /// The text in the search box.
    pub query: String,
    pub feed: Option<String>,
    pub notice: Option<&'static str>,
    pub lists: Arc<[ListStatus]>,
}

impl Frame {
    /// A frame with no data from the archive, so that an error page works when that cannot be read.
    pub fn bare(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub fn asset(&self, name: &str) -> String {
        assets::url(name)
    }

    /// The busiest lists, each with the time of its latest mail.
    pub fn freshness(&self) -> Vec<(&str, String)> {
        let mut lists: Vec<&ListStatus> = self.lists.iter().collect();
        lists.sort_by_key(|list| std::cmp::Reverse(list.records));
        lists.truncate(6);
        lists.into_iter().map(|list| (&*list.name, wording::minute(list.last_date))).collect()
    }
}
