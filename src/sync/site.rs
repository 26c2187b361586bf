//! Chooses the volumes of a list that are wanted, and downloads them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use ureq::http::Uri;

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
        let lists = match &settings.sync_lists[..] {
            [] => project::LISTS.map(str::to_owned).into(),
            named => named.iter().map(|list| list.to_lowercase()).collect(),
        };
        Ok(Self { client: Client::new()?, url: format!("{}/", url.trim_end_matches('/')), lists })
    }

    pub fn lists(&self) -> &[String] {
        &self.lists
    }

    /// Fails only if other lists would too: the site is down, or the archive cannot be written.
    pub fn sync(
        &self,
        list: &str,
        reach: Reach,
        folder: &Path,
        bar: &ProgressBar,
    ) -> Result<Report> {
        let list_url = &format!("{}{list}/", self.url);
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let (mut ledger, mut report) = (Ledger::open(folder, list_url)?, Report::default());
        let mut volumes = match self.volumes(list_url, today) {
            Ok(volumes) => volumes,
            Err(error) if error.is::<Unavailable>() => return Err(error),
            Err(error) => return Ok(Report { problems: vec![error], ..report }),
        };
        report.left_older = choose(&mut volumes, reach, &ledger, today);
        volumes.iter().for_each(|volume| ledger.want(&volume.name));

        let mut turned_away = 0;
        for (number, volume) in (1..).zip(&volumes) {
            bar.set_message(format!("{list} {} ({number} of {})", volume.name, volumes.len()));
            let (client, ledger, problems) = (&self.client, &mut ledger, &mut report.problems);
            let result = Download { client, list, list_url, volume, ledger, bar, problems }.run();
            let is_withheld = result.as_ref().is_err_and(|error| error.is::<TurnedAway>());
            turned_away = if is_withheld { turned_away + 1 } else { 0 };
            match result {
                Ok(()) => report.volumes += 1,
                Err(error) if error.is::<Unwritable>() => return Err(error),
                Err(error) if error.is::<Unavailable>() => return ledger.commit().and(Err(error)),
                Err(error) if turned_away == MOST_TURNED_AWAY => {
                    let reason = format!("{turned_away} volumes in a row were withheld ({error})");
                    let blocked = Unavailable { url: list_url.clone(), reason, retry_after: None };
                    return ledger.commit().and(Err(blocked.into()));
                }
                Err(error) => report.problems.push(error),
            }
        }
        ledger.commit()?;
        if ledger.unindexable > 0 {
            let messages = text::counted(ledger.unindexable, "message");
            report.problems.push(anyhow!("{list}: {messages} could not be indexed"));
        }
        Ok(Report { new: ledger.new, ..report })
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

/// Keeps the volumes within reach, and returns whether a first sync has left older ones out.
fn choose(volumes: &mut Vec<Volume>, reach: Reach, ledger: &Ledger<'_>, today: Date) -> bool {
    let earlier = ledger.volumes().filter_map(catalog::period_of).map(|period| period.start).min();
    let (since, is_first) = match (reach, earlier) {
        (Reach::Since(day), _) | (_, Some(day)) => (day, false),
        (_, None) => (catalog::last_two_weeks(volumes, today), true),
    };
    let listed = volumes.len();
    volumes.retain(|volume| volume.reaches(since));
    let left_older = is_first && volumes.len() < listed;
    if reach == Reach::Unfinished {
        volumes.retain(|volume| volume.is_open || ledger.bookmark(&volume.name).length == 0);
    }
    left_older
}
