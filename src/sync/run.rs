//! One run of `sync`. It reads the remembered git checkouts, then each list's volumes, and then any
//! older volumes that may fill a gap in the archive.

use std::ops::Range;
use std::path::Path;

use anyhow::{Error, Result};
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::checkout::{self, CheckoutReport};
use super::http::Unavailable;
use super::site::{Report, Site, SyncScope, Wanted};
use crate::archive::{self, Archive, checkouts};
use crate::coverage::Gap;

pub struct SyncRun<'a> {
    pub site: &'a Site,
    pub scope: SyncScope,
    pub folder: &'a Path,
    /// Makes the progress bar for one checkout or list.
    pub bar: fn() -> ProgressBar,
}

/// The result for one checkout or list, which a run reports as soon as it is known.
pub enum SyncEvent<'a> {
    Read(CheckoutReport),
    Synced(&'a str, Report),
    /// A checkout or a list failed, and the run goes on with the others.
    Failed(Error),
}

impl SyncRun<'_> {
    /// Fails only if the site is down or asks for a pause, or if the archive cannot be written.
    pub fn run(&self, mut on_event: impl FnMut(SyncEvent<'_>)) -> Result<()> {
        for checkout in checkouts::load(self.folder)? {
            match self.with_bar(|bar| checkout::catch_up(&checkout, self.folder, bar)) {
                Ok(Some(report)) => on_event(SyncEvent::Read(report)),
                Ok(None) => {}
                Err(error) => on_event(SyncEvent::Failed(error)),
            }
        }
        let sync = |list, wanted: Wanted<'_>| {
            self.with_bar(|bar| self.site.sync(list, wanted, self.folder, bar))
        };
        let mut reachable = Vec::new();
        for list in self.site.lists() {
            let report = sync(list, Wanted::Within(self.scope));
            reachable.extend(report.as_ref().is_ok_and(|it| it.has_index).then_some(list));
            on_event(event(list, report)?);
        }
        // Gaps are looked for now, since new mail may have filled one or shown one.
        for list in reachable.into_iter().filter(|_| self.scope != SyncScope::Unfinished) {
            let periods = self.gaps_of(list)?;
            if !periods.is_empty() {
                on_event(event(list, sync(list, Wanted::Gaps(&periods)))?);
            }
        }
        Ok(())
    }

    fn with_bar<T>(&self, work: impl FnOnce(&ProgressBar) -> T) -> T {
        let bar = (self.bar)();
        let result = work(&bar);
        bar.finish_and_clear();
        result
    }

    /// The periods of the archive's gaps that `list` may have mail for. A gap in a branch counts
    /// for every list, since whatever lost that commit's mail may have lost other lists' mail too.
    fn gaps_of(&self, list: &str) -> Result<Vec<Range<Timestamp>>> {
        if archive::require(self.folder).is_err() {
            return Ok(Vec::new());
        }
        let archive = Archive::open(self.folder)?;
        let view = archive.view()?;
        let covered = view.index.coverage()?.of_list(list, Timestamp::now());
        let is_relevant = |gap: &&Gap| {
            let is_within =
                covered.as_ref().is_some_and(|it| it.start <= gap.after && gap.before <= it.end);
            gap.list.as_deref() == Some(list) || gap.branch.is_some() && is_within
        };
        let gaps = view.search().gaps()?;
        Ok(gaps.iter().filter(is_relevant).map(|gap| gap.after..gap.before).collect())
    }
}

/// Passes on an error that would hit every list, and turns any other result into an event.
fn event(list: &str, report: Result<Report>) -> Result<SyncEvent<'_>> {
    match report {
        Ok(report) => Ok(SyncEvent::Synced(list, report)),
        Err(error) if error.downcast_ref::<Unavailable>().is_some_and(|it| !it.is_whole_site) => {
            Ok(SyncEvent::Failed(error))
        }
        Err(error) => Err(error),
    }
}
