//! Fetches the patches that pipermail has taken out of a list's mail.
//!
//! The index knows which mail still lacks one, so an interrupted run loses nothing, and mail that
//! was stored earlier gets its patches too.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::http::{Client, Unavailable};
use super::ledger::Ledger;
use super::reply::{Refusal, Reply};
use crate::archive::bookmarks::{Bookmark, Version};
use crate::archive::{self, Archive};
use crate::limits::{self, MIB};
use crate::mail::{Message, scrubbed};
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::Record;

/// After this many patches in a row were withheld, the rest would be too.
const MOST_FAILURES: usize = 3;

pub struct Attachments<'a, 'l> {
    pub client: &'a Client,
    pub list: &'a str,
    pub list_url: &'a str,
    pub ledger: &'a mut Ledger<'l>,
    pub problems: &'a mut Vec<anyhow::Error>,
}

impl Attachments<'_, '_> {
    /// For the mail from `since` on, newest first. Returns how many it fetched.
    pub fn fetch(&mut self, folder: &Path, since: Timestamp, bar: &ProgressBar) -> Result<usize> {
        if archive::require(folder).is_err() {
            return Ok(0);
        }
        let archive = Archive::open(folder)?;
        let view = archive.view()?;
        let lacking = Query::all_of([
            Filter::exact(Attribute::Nature, "scrubbed"),
            Filter::list(self.list),
            Filter::Date(since..Timestamp::MAX),
        ]);
        let (mut fetched, mut failures) = (0, 0);
        for number in view.find(&lacking, Grouping::Changes)?.latest(Timestamp::MAX, usize::MAX)? {
            let change = view.change(number)?;
            let records = change.records.iter().filter(|record| record.lacks_attachment);
            for arrival in records.filter_map(Record::parsed_copy) {
                // Each list keeps the files of its own copy of a mail.
                let Some(mail) = view.raw(arrival)? else { continue };
                let message = Message::decode(&mail);
                if message.list.as_deref() != Some(self.list) {
                    continue;
                }
                let mut files = Vec::new();
                for stub in scrubbed::unfetched(&message) {
                    bar.set_message(format!("{} {}", self.list, stub.name));
                    match self.get(&stub.path) {
                        Ok(file) => files.extend(file.map(|file| (stub, file))),
                        Err(error) if error.is::<Unavailable>() => return Err(error),
                        Err(error) => {
                            self.problems.push(error);
                            failures += 1;
                            files.clear();
                            break;
                        }
                    }
                }
                if !files.is_empty() {
                    (fetched, failures) = (fetched + files.len(), 0);
                    self.ledger.add(Vec::from_iter(scrubbed::restore(&mail, &files)))?;
                } else if failures >= MOST_FAILURES {
                    return Ok(fetched);
                }
            }
        }
        Ok(fetched)
    }

    /// None if the site does not have it, which is noted so that it is not asked for again.
    fn get(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let url = format!("{}{path}", self.list_url);
        if self.ledger.bookmark(path).length > 0 {
            return Ok(None);
        }
        let content = match self.client.get(&url, 0, &Version::default())? {
            Reply::Content(content) => content,
            Reply::Refused(refusal @ Refusal::Absent(_)) => {
                tracing::warn!("cannot get {url}: {refusal}");
                self.ledger.advance(
                    path,
                    Bookmark { length: 1, ..Bookmark::default() },
                    Vec::new(),
                )?;
                return Ok(None);
            }
            Reply::Refused(refusal) => bail!("cannot get {url}: {refusal}"),
            Reply::Unchanged | Reply::TooShort => bail!("the server did not send {url}"),
        };
        let mut file = Vec::new();
        let mut body = content.body.take(limits::ATTACHMENT_BYTES as u64);
        body.read_to_end(&mut file).with_context(|| format!("cannot get {url}"))?;
        let limit = limits::ATTACHMENT_BYTES;
        ensure!(file.len() < limit, "{url} is over the limit of {} MiB", limit / MIB);
        let start = file.trim_ascii_start().get(..5).unwrap_or_default().to_ascii_lowercase();
        if matches!(&start[..], b"<!doc" | b"<html") {
            return Err(anyhow!("{url} is no patch; it may be an error page or a bot check"));
        }
        Ok(Some(file))
    }
}
