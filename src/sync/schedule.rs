//! Syncs again and again, for as long as the server runs.

use std::num::NonZeroU32;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::http::Unavailable;
use super::round::{Round, Step};
use super::{Reach, Site};
use crate::archive::catch_damage;
use crate::text;

const DEFAULT_MINUTES: u32 = 5;
/// How often finished volumes are asked whether they grew.
const FULL_ROUND: Duration = Duration::from_hours(24);
/// The pause doubles with each failure, up to this many times.
const MOST_DOUBLINGS: u32 = 4;
/// A `Retry-After` beyond this is taken for a mistake.
const LONGEST_WISH: Duration = Duration::from_hours(24);

/// Never returns. Failures are logged, and tried again.
pub fn keep_syncing(site: &Site, folder: &Path, minutes: Option<NonZeroU32>) {
    let interval = Duration::from_mins(minutes.map_or(DEFAULT_MINUTES, NonZeroU32::get).into());
    let (mut last_full, mut doublings) = (None::<Instant>, 0);
    loop {
        let is_full = last_full.is_none_or(|last| last.elapsed() >= FULL_ROUND);
        let reach = if is_full { Reach::AsBefore } else { Reach::Unfinished };
        let pause = match catch_damage(|| round(site, folder, reach))
            .unwrap_or_else(|it| Err(it.into()))
        {
            Ok(()) => {
                last_full = is_full.then(Instant::now).or(last_full);
                doublings = 0;
                interval
            }
            Err(error) => {
                let wish = error.downcast_ref::<Unavailable>().and_then(|site| site.retry_after);
                let pause =
                    (interval * (1 << doublings)).max(wish.unwrap_or_default().min(LONGEST_WISH));
                doublings = MOST_DOUBLINGS.min(doublings + 1);
                tracing::warn!("sync: {error:#}; trying again in {} min", pause.as_secs() / 60);
                pause
            }
        };
        thread::sleep(pause);
    }
}

/// Fails if the site gave nothing but trouble, as one behind a bot check does.
fn round(site: &Site, folder: &Path, reach: Reach) -> Result<()> {
    let mut has_answered = false;
    Round { site, reach, folder, bar: ProgressBar::hidden }.run(|step| match step {
        Step::Read(gain) if gain.new == 0 => {}
        Step::Read(gain) => tracing::info!("sync: {gain}"),
        Step::Failed(error) => tracing::warn!("sync: {error:#}"),
        Step::Synced(list, report) => {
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
