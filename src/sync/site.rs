//! Syncs one list of a Mailman 2 site: reads its index page, selects volumes, and downloads them.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use ureq::http::Uri;

use super::batch::{Batch, Unwritable};
use super::download::{Blocked, Download};
use super::http::{Client, Unavailable};
use super::volumes::{self, Volume};
use crate::limits::MIB;
use crate::settings::Settings;
use crate::{project, text};

/// The largest index page that is read. Thirty years of weekly volumes take less than 1 MiB.
const INDEX_BYTES: usize = 16 * MIB;

/// After this many volumes in a row were refused, the site is taken to be blocking them all.
const MAX_BLOCKED: usize = 3;

/// A Mailman 2 site, and the lists to download from it.
pub struct Site {
    client: Client,
    /// The URL of the folder of all lists, with a final slash.
    url: String,
    lists: Vec<String>,
}

/// Which volumes a sync checks for new mail.
#[derive(Clone, Copy, PartialEq)]
pub enum SyncScope {
    Since(Date),
    /// As far back as any earlier sync went, or two weeks for the first.
    AsBefore,
    /// Like `AsBefore`, but skips finished volumes that were read to the end, as they seldom grow.
    Unfinished,
}

/// Which volumes of a list to download.
pub(super) enum Wanted<'a> {
    Within(SyncScope),
    /// Those that overlap the periods of these gaps, and that no sync has selected.
    Gaps(&'a [Range<Timestamp>]),
}

/// What the sync of one list did.
#[derive(Default)]
pub struct Report {
    pub new: usize,
    /// How many scrubbed patches were fetched.
    pub patches: usize,
    /// Whether the list's index could be read.
    pub has_index: bool,
    /// How many volumes were checked without an error.
    pub volumes: usize,
    /// Whether this was a first sync that left older volumes alone.
    pub left_older: bool,
    /// The errors that did not stop the sync.
    pub problems: Vec<anyhow::Error>,
}

impl Site {
    pub fn new(settings: &Settings) -> Result<Self> {
        let url = settings.sync_url.as_deref().unwrap_or(project::PIPERMAIL);
        let is_plain_url = url.parse::<Uri>().is_ok_and(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains(['@', '?', '#'])
        });
        let example = project::PIPERMAIL;
        ensure!(is_plain_url, "the site must be a plain http or https URL, such as {example}");
        let lists = settings.lists();
        Ok(Self { client: Client::new()?, url: format!("{}/", url.trim_end_matches('/')), lists })
    }

    pub fn lists(&self) -> &[String] {
        &self.lists
    }

    /// Downloads the wanted volumes, and then their scrubbed patches.
    pub(super) fn sync(
        &self,
        list: &str,
        wanted: Wanted<'_>,
        folder: &Path,
        bar: &ProgressBar,
    ) -> Result<Report> {
        let list_url = &format!("{}{list}/", self.url);
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let (mut batch, mut report) = (Batch::open(folder, list_url)?, Report::default());
        let mut volumes = match self.volumes(list_url, today) {
            Ok(volumes) => volumes,
            Err(error) if error.is::<Unavailable>() => return Err(error),
            Err(error) => return Ok(Report { problems: vec![error], ..report }),
        };
        let Selection { left_older, since } = match wanted {
            Wanted::Within(scope) => select(&mut volumes, scope, &batch, today),
            Wanted::Gaps(periods) => select_for_gaps(&mut volumes, periods, &batch),
        };
        volumes.iter().for_each(|volume| batch.register(&volume.key));

        let client = &self.client;
        let mut download = Download { client, list, list_url, batch, bar, problems: Vec::new() };
        let mut refusals = 0;
        for (number, volume) in (1..).zip(&volumes) {
            bar.set_message(format!("{list} {} ({number} of {})", volume.name, volumes.len()));
            let result = download.volume(volume);
            let Download { batch, problems, .. } = &mut download;
            let is_blocked = result.as_ref().is_err_and(|error| error.is::<Blocked>());
            refusals = if is_blocked { refusals + 1 } else { 0 };
            match result {
                Ok(()) => report.volumes += 1,
                Err(error) if error.is::<Unwritable>() => return Err(error),
                Err(error) if error.is::<Unavailable>() => return batch.commit().and(Err(error)),
                Err(error) if refusals == MAX_BLOCKED => {
                    let reason = format!("{refusals} volumes in a row were withheld ({error})");
                    let url = list_url.clone();
                    let blocked =
                        Unavailable { url, reason, retry_after: None, is_whole_site: false };
                    return batch.commit().and(Err(blocked.into()));
                }
                Err(error) => problems.push(error),
            }
        }
        download.batch.commit()?;
        if let Some(since) = since {
            let fetched = download.patches(folder, since);
            report.patches = download.batch.commit().and(fetched)?;
        }
        let Download { batch, mut problems, .. } = download;
        if batch.unindexable > 0 {
            let messages = text::counted(batch.unindexable, "message");
            problems.push(anyhow!("{list}: {messages} could not be indexed"));
        }
        Ok(Report { new: batch.new, has_index: true, left_older, problems, ..report })
    }

    fn volumes(&self, list_url: &str, today: Date) -> Result<Vec<Volume>> {
        let page = self.client.get_whole(list_url, INDEX_BYTES)?;
        let volumes = volumes::parse(&String::from_utf8_lossy(&page), today);
        ensure!(
            !volumes.is_empty(),
            "{list_url} names no volumes; it is a bot check, or not the index of a Mailman 2 archive, or has no mail"
        );
        Ok(volumes)
    }
}

#[derive(Default)]
struct Selection {
    /// Whether a first sync has left older volumes out.
    left_older: bool,
    /// Scrubbed patches are downloaded for the mail from this time on.
    since: Option<Timestamp>,
}

/// Removes from `volumes` those that are out of `scope`.
fn select(volumes: &mut Vec<Volume>, scope: SyncScope, batch: &Batch, today: Date) -> Selection {
    let earlier = batch.volumes().filter_map(volumes::period_of).map(|period| period.start).min();
    let (since, is_first) = match (scope, earlier) {
        (SyncScope::Since(day), _) | (_, Some(day)) => (day, false),
        (_, None) => (volumes::last_two_weeks(volumes, today), true),
    };
    let listed = volumes.len();
    volumes.retain(|volume| volume.ends_after(since));
    let left_older = is_first && volumes.len() < listed;
    let first = volumes.iter().filter_map(|volume| Some(volume.period.as_ref()?.start)).min();
    let since = first.and_then(|day| day.yesterday().ok()?.to_zoned_datetime(TimeZone::UTC).ok());
    if scope == SyncScope::Unfinished {
        volumes.retain(|volume| volume.is_open || batch.bookmark(&volume.name).length == 0);
    }
    Selection { left_older, since: since.map(|start| start.timestamp()) }
}

/// Keeps the volumes of [`Wanted::Gaps`]. Their bookmarks are named `gap/…`, or else the next sync
/// would take every volume from the oldest of them on.
fn select_for_gaps(
    volumes: &mut Vec<Volume>,
    gaps: &[Range<Timestamp>],
    batch: &Batch<'_>,
) -> Selection {
    volumes.retain(|volume| {
        gaps.iter().any(|period| volume.may_have_mail_of(period))
            && !batch.volumes().any(|wanted| wanted == volume.name)
    });
    volumes.iter_mut().for_each(|volume| volume.key = format!("gap/{}", volume.name));
    Selection::default()
}
