//! One sync: the remembered checkouts, then each list, then the volumes that may fill a gap.

use std::ops::Range;
use std::path::Path;

use anyhow::{Error, Result};
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::checkout::{self, Gain};
use super::http::Unavailable;
use super::site::{Reach, Report, Site};
use crate::archive::{self, Archive, checkouts};
use crate::coverage::Gap;

pub struct Round<'a> {
    pub site: &'a Site,
    pub reach: Reach,
    pub folder: &'a Path,
    /// Makes the bar for one checkout or list.
    pub bar: fn() -> ProgressBar,
}

/// What a round has just done.
pub enum Step<'a> {
    Read(Gain),
    Synced(&'a str, Report),
    /// A checkout or a list failed. The others go on.
    Failed(Error),
}

impl Round<'_> {
    /// Fails only if every list would: the site is down or asks for a pause, or the archive cannot
    /// be written.
    pub fn run(&self, mut tell: impl FnMut(Step<'_>)) -> Result<()> {
        for checkout in checkouts::load(self.folder)? {
            match self.with_bar(|bar| checkout::catch_up(&checkout, self.folder, bar)) {
                Ok(gain) => gain.into_iter().for_each(|gain| tell(Step::Read(gain))),
                Err(error) => tell(Step::Failed(error)),
            }
        }
        let mut answering = Vec::new();
        for list in self.site.lists() {
            let report = self.with_bar(|bar| self.site.sync(list, self.reach, self.folder, bar));
            answering.extend(report.as_ref().is_ok_and(|it| it.is_listed).then_some(list));
            tell(step(list, report)?);
        }
        // Gaps are looked for now, since new mail may have filled one or shown one.
        for list in answering.into_iter().filter(|_| self.reach != Reach::Unfinished) {
            let periods = self.gaps_of(list)?;
            if !periods.is_empty() {
                let report = self.with_bar(|bar| self.site.fill(list, &periods, self.folder, bar));
                tell(step(list, report)?);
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

    /// The times of the gaps that `list` may have mail for. Where a push was lost, so may the
    /// other lists' mail of that time have been.
    fn gaps_of(&self, list: &str) -> Result<Vec<Range<Timestamp>>> {
        if archive::require(self.folder).is_err() {
            return Ok(Vec::new());
        }
        let archive = Archive::open(self.folder)?;
        let view = archive.view()?;
        let held = view.index.coverage()?.of_list(list, Timestamp::now());
        let is_its = |gap: &&Gap| {
            let is_within =
                held.as_ref().is_some_and(|it| it.start <= gap.after && gap.before <= it.end);
            gap.list.as_deref() == Some(list) || gap.branch.is_some() && is_within
        };
        Ok(view.search().gaps()?.iter().filter(is_its).map(|gap| gap.after..gap.before).collect())
    }
}

fn step(list: &str, report: Result<Report>) -> Result<Step<'_>> {
    match report {
        Ok(report) => Ok(Step::Synced(list, report)),
        Err(error) if error.downcast_ref::<Unavailable>().is_some_and(|it| !it.is_whole_site) => {
            Ok(Step::Failed(error))
        }
        Err(error) => Err(error),
    }
}
