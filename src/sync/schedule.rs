//! Repeats `sync` at an interval for as long as `serve` runs, and less often while it fails.

use std::num::NonZeroU32;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::http::Unavailable;
use super::run::{SyncEvent, SyncRun};
use super::{Site, SyncScope};
use crate::archive::catch_damage;
use crate::text;

const DEFAULT_MINUTES: u32 = 5;
/// How often finished volumes are checked for new mail.
const FULL_SYNC_INTERVAL: Duration = Duration::from_hours(24);
/// The pause doubles with each failure, up to this many times.
const MAX_DOUBLINGS: u32 = 4;
/// A `Retry-After` beyond this is taken for a mistake.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);

/// Never returns. A run that fails is logged and tried again later.
pub fn keep_syncing(site: &Site, folder: &Path, minutes: Option<NonZeroU32>) {
    let interval = Duration::from_mins(minutes.map_or(DEFAULT_MINUTES, NonZeroU32::get).into());
    let (mut last_full, mut doublings) = (None::<Instant>, 0);
    loop {
        let is_full = last_full.is_none_or(|last| last.elapsed() >= FULL_SYNC_INTERVAL);
        let scope = if is_full { SyncScope::AsBefore } else { SyncScope::Unfinished };
        let result = catch_damage(|| sync_once(site, folder, scope));
        let Err(error) = result.unwrap_or_else(|damage| Err(damage.into())) else {
            last_full = is_full.then(Instant::now).or(last_full);
            doublings = 0;
            thread::sleep(interval);
            continue;
        };
        let retry_after = error.downcast_ref::<Unavailable>().and_then(|site| site.retry_after);
        let asked_for = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        let pause = asked_for.max(interval * (1 << doublings));
        doublings = MAX_DOUBLINGS.min(doublings + 1);
        tracing::warn!("sync: {error:#}; trying again in {} min", pause.as_secs() / 60);
        thread::sleep(pause);
    }
}

/// Runs one sync and logs it. Fails if no list could be read, as when the site has a bot check.
fn sync_once(site: &Site, folder: &Path, scope: SyncScope) -> Result<()> {
    let mut has_answered = false;
    SyncRun { site, scope, folder, bar: ProgressBar::hidden }.run(|event| match event {
        SyncEvent::Read(report) if report.new == 0 => {}
        SyncEvent::Read(report) => tracing::info!("sync: {report}"),
        SyncEvent::Failed(error) => tracing::warn!("sync: {error:#}"),
        SyncEvent::Synced(list, report) => {
            report.problems.iter().for_each(|problem| tracing::warn!("sync: {problem:#}"));
            has_answered |= report.volumes > 0 || report.problems.is_empty();
            if report.new > 0 {
                tracing::info!("sync: {} from {list}", text::counted(report.new, "new message"));
            }
        }
    })?;
    ensure!(has_answered, "no list could be read");
    Ok(())
}
