//! Lets the requests that wait for one page share it, as when a link is passed around.
//!
//! This is no cache: a page goes only to those who asked before it was finished.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Instant;

use axum::body::Bytes;

use super::Result;
use crate::index::Progress;
use crate::once::lock;

const KEPT: usize = 8;

#[derive(Default)]
pub(super) struct Crowd(Mutex<VecDeque<Made>>);

/// Everything that a page depends on, but the time.
#[derive(PartialEq)]
pub(super) struct Wanted {
    pub url: String,
    pub commit: Progress,
}

struct Made {
    wanted: Wanted,
    finished: Instant,
    page: Bytes,
}

impl Crowd {
    pub fn share(
        &self,
        wanted: Wanted,
        asked: Instant,
        make: impl FnOnce() -> Result<String>,
    ) -> Result<Bytes> {
        let fits = |made: &&Made| made.finished > asked && made.wanted == wanted;
        if let Some(made) = lock(&self.0).iter().find(fits) {
            return Ok(made.page.clone());
        }
        let page = Bytes::from(make()?);
        let mut latest = lock(&self.0);
        latest.truncate(KEPT - 1);
        latest.push_front(Made { wanted, finished: Instant::now(), page: page.clone() });
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_page_goes_only_to_those_who_were_waiting_for_just_that() {
        let (crowd, early) = (Crowd::default(), Instant::now() - Duration::from_secs(1));
        let ask = |url: &str, cursor, asked, page: &str| {
            let commit = Progress { cursor, ..Progress::default() };
            let wanted = Wanted { url: url.to_owned(), commit };
            crowd.share(wanted, asked, || Ok(page.to_owned())).ok().unwrap()
        };
        assert_eq!(ask("/?q=cog", 1, early, "first"), "first");
        assert_eq!(ask("/?q=cog", 1, early, "again"), "first");
        assert_eq!(ask("/?q=lever", 1, early, "other page"), "other page");
        assert_eq!(ask("/?q=cog", 2, early, "new mail"), "new mail");
        assert_eq!(ask("/?q=cog", 1, Instant::now(), "latecomer"), "latecomer");
    }
}
