//! Chooses the volumes of a list that are wanted, and downloads them.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use ureq::http::Uri;

use super::attachments::Attachments;
use super::catalog::{self, Volume};
use super::download::{Download, TurnedAway};
use super::http::{Client, Unavailable};
use super::ledger::{Ledger, Unwritable};
use super::reply::Reply;
use crate::archive::bookmarks::Version;
use crate::limits::MIB;
use crate::project;
use crate::settings::Settings;
use crate::text;

/// Thirty years of weekly volumes take less than one.
const INDEX_BYTES: usize = 16 * MIB;

/// After this many volumes in a row were withheld, the rest would be too.
const MOST_TURNED_AWAY: usize = 3;

/// A Mailman 2 site, and the lists that are wanted from it.
pub struct Site {
    client: Client,
    /// With a final slash.
    url: String,
    lists: Vec<String>,
}

/// Which volumes to look at.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Since(Date),
    /// As far back as any earlier sync went, or else two weeks.
    AsBefore,
    /// The same, less the finished volumes that were read whole. Those seldom grow.
    Unfinished,
}

#[derive(Default)]
pub struct Report {
    pub new: usize,
    /// How many scrubbed patches were fetched.
    pub patches: usize,
    /// Whether the list's index could be read.
    pub is_listed: bool,
    /// How many were looked at without trouble.
    pub volumes: usize,
    /// Whether this was a first sync that left older volumes alone.
    pub left_older: bool,
    /// What went wrong without stopping the rest.
    pub problems: Vec<anyhow::Error>,
}

impl Site {
    pub fn new(settings: &Settings) -> Result<Self> {
        let url = settings.sync_url.as_deref().unwrap_or(project::PIPERMAIL);
        let is_plain_url = url.parse::<Uri>().is_ok_and(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains(['@', '?', '#'])
        });
        ensure!(
            is_plain_url,
            "the site must be a plain http or https URL, such as {}",
            project::PIPERMAIL
        );
        let lists = settings.lists();
        Ok(Self { client: Client::new()?, url: format!("{}/", url.trim_end_matches('/')), lists })
    }

    pub fn lists(&self) -> &[String] {
        &self.lists
    }

    /// Downloads the volumes within `reach`, and then their scrubbed patches.
    pub(super) fn sync(
        &self,
        list: &str,
        reach: Reach,
        folder: &Path,
        bar: &ProgressBar,
    ) -> Result<Report> {
        self.download(list, folder, bar, |volumes, ledger, today| {
            choose(volumes, reach, ledger, today)
        })
    }

    /// Downloads the volumes of `periods` that no sync has wanted. They get bookmarks of another
    /// name, or else the next sync would take everything from the oldest of them on.
    pub(super) fn fill(
        &self,
        list: &str,
        periods: &[Range<Timestamp>],
        folder: &Path,
        bar: &ProgressBar,
    ) -> Result<Report> {
        self.download(list, folder, bar, |volumes, ledger, _| {
            volumes.retain(|volume| {
                periods.iter().any(|period| volume.may_have_mail_of(period))
                    && !ledger.volumes().any(|wanted| wanted == volume.name)
            });
            volumes.iter_mut().for_each(|volume| volume.key = format!("gap/{}", volume.name));
            Choice::default()
        })
    }

    fn download(
        &self,
        list: &str,
        folder: &Path,
        bar: &ProgressBar,
        choose: impl FnOnce(&mut Vec<Volume>, &Ledger<'_>, Date) -> Choice,
    ) -> Result<Report> {
        let list_url = &format!("{}{list}/", self.url);
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let (mut ledger, mut report) = (Ledger::open(folder, list_url)?, Report::default());
        let mut volumes = match self.volumes(list_url, today) {
            Ok(volumes) => volumes,
            Err(error) if error.is::<Unavailable>() => return Err(error),
            Err(error) => return Ok(Report { problems: vec![error], ..report }),
        };
        let Choice { left_older, since } = choose(&mut volumes, &ledger, today);
        volumes.iter().for_each(|volume| ledger.want(&volume.key));

        let (client, problems) = (&self.client, &mut report.problems);
        let mut turned_away = 0;
        for (number, volume) in (1..).zip(&volumes) {
            bar.set_message(format!("{list} {} ({number} of {})", volume.name, volumes.len()));
            let ledger = &mut ledger;
            let result = Download { client, list, list_url, volume, ledger, bar, problems }.run();
            let is_withheld = result.as_ref().is_err_and(|error| error.is::<TurnedAway>());
            turned_away = if is_withheld { turned_away + 1 } else { 0 };
            match result {
                Ok(()) => report.volumes += 1,
                Err(error) if error.is::<Unwritable>() => return Err(error),
                Err(error) if error.is::<Unavailable>() => return ledger.commit().and(Err(error)),
                Err(error) if turned_away == MOST_TURNED_AWAY => {
                    let reason = format!("{turned_away} volumes in a row were withheld ({error})");
                    let url = list_url.clone();
                    let blocked =
                        Unavailable { url, reason, retry_after: None, is_whole_site: false };
                    return ledger.commit().and(Err(blocked.into()));
                }
                Err(error) => problems.push(error),
            }
        }
        ledger.commit()?;
        if let Some(since) = since {
            let mut attachments =
                Attachments { client, list, list_url, ledger: &mut ledger, problems };
            let fetched = attachments.fetch(folder, since, bar);
            report.patches = ledger.commit().and(fetched)?;
        }
        if ledger.unindexable > 0 {
            let messages = text::counted(ledger.unindexable, "message");
            report.problems.push(anyhow!("{list}: {messages} could not be indexed"));
        }
        Ok(Report { new: ledger.new, is_listed: true, left_older, ..report })
    }

    fn volumes(&self, list_url: &str, today: Date) -> Result<Vec<Volume>> {
        let body = match self.client.get(list_url, 0, &Version::default())? {
            Reply::Content(content) => content.body,
            Reply::Refused(refusal) => bail!("cannot get {list_url}: {refusal}"),
            Reply::Unchanged | Reply::TooShort => bail!("the server did not send {list_url}"),
        };
        let mut page = Vec::new();
        body.take(INDEX_BYTES as u64)
            .read_to_end(&mut page)
            .with_context(|| format!("cannot get {list_url}"))?;
        ensure!(
            page.len() < INDEX_BYTES,
            "{list_url} is over the limit of {} MiB",
            INDEX_BYTES / MIB
        );
        let volumes = catalog::parse(&String::from_utf8_lossy(&page), today);
        ensure!(
            !volumes.is_empty(),
            "{list_url} names no volumes; it is a bot check, or not the index of a Mailman 2 archive, or has no mail"
        );
        Ok(volumes)
    }
}

#[derive(Default)]
struct Choice {
    /// Whether a first sync has left older volumes out.
    left_older: bool,
    /// The start of the mail whose scrubbed patches are wanted.
    since: Option<Timestamp>,
}

/// Keeps the volumes within reach.
fn choose(volumes: &mut Vec<Volume>, reach: Reach, ledger: &Ledger<'_>, today: Date) -> Choice {
    let earlier = ledger.volumes().filter_map(catalog::period_of).map(|period| period.start).min();
    let (since, is_first) = match (reach, earlier) {
        (Reach::Since(day), _) | (_, Some(day)) => (day, false),
        (_, None) => (catalog::last_two_weeks(volumes, today), true),
    };
    let listed = volumes.len();
    volumes.retain(|volume| volume.reaches(since));
    let left_older = is_first && volumes.len() < listed;
    let first = volumes.iter().filter_map(|volume| Some(volume.period.as_ref()?.start)).min();
    let since = first.and_then(|day| day.yesterday().ok()?.to_zoned_datetime(TimeZone::UTC).ok());
    if reach == Reach::Unfinished {
        volumes.retain(|volume| volume.is_open || ledger.bookmark(&volume.name).length == 0);
    }
    Choice { left_older, since: since.map(|start| start.timestamp()) }
}
