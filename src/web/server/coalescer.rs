//! Lets simultaneous requests for one search page share a single rendering, as when a link is
//! passed around.
//!
//! This is not a cache: a page is reused only for requests that arrived before it was finished.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Instant;

use axum::body::Bytes;

use crate::index::Progress;
use crate::once::lock;
use crate::web::Result;

/// How many of the latest pages are kept.
const KEPT: usize = 8;

#[derive(Default)]
pub struct Coalescer(Mutex<VecDeque<Rendered>>);

/// Everything that a page depends on, except the time.
#[derive(PartialEq)]
pub struct PageKey {
    pub url: String,
    pub commit: Progress,
}

struct Rendered {
    key: PageKey,
    finished: Instant,
    page: Bytes,
}

impl Coalescer {
    /// Reuses a page for `key` that was finished after the request `arrived`, or else renders it.
    pub fn share(
        &self,
        key: PageKey,
        arrived: Instant,
        render: impl FnOnce() -> Result<String>,
    ) -> Result<Bytes> {
        let fits = |rendered: &&Rendered| rendered.finished > arrived && rendered.key == key;
        if let Some(rendered) = lock(&self.0).iter().find(fits) {
            return Ok(rendered.page.clone());
        }
        let page = Bytes::from(render()?);
        let mut latest = lock(&self.0);
        latest.truncate(KEPT - 1);
        latest.push_front(Rendered { key, finished: Instant::now(), page: page.clone() });
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_page_is_shared_only_with_waiting_requests_for_the_same_url_and_index() {
        let (coalescer, early) = (Coalescer::default(), Instant::now() - Duration::from_secs(1));
        let request = |url: &str, cursor, arrived, page: &str| {
            let commit = Progress { cursor, ..Progress::default() };
            let key = PageKey { url: url.to_owned(), commit };
            coalescer.share(key, arrived, || Ok(page.to_owned())).ok().unwrap()
        };
        assert_eq!(request("/?q=cog", 1, early, "first"), "first");
        assert_eq!(request("/?q=cog", 1, early, "again"), "first");
        assert_eq!(request("/?q=lever", 1, early, "other page"), "other page");
        assert_eq!(request("/?q=cog", 2, early, "new mail"), "new mail");
        assert_eq!(request("/?q=cog", 1, Instant::now(), "latecomer"), "latecomer");
    }
}
