//! Downloads the patches that pipermail, Mailman's archiver, has "scrubbed" from a list's mail: it
//! replaces each attachment with a link to a file on the site.
//!
//! The index is asked which mail still lacks an attachment. So an interrupted run loses nothing,
//! and mail that was stored earlier gets its patches too.

use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::download::Download;
use super::http::Unavailable;
use super::reply::Refusal;
use crate::archive::bookmarks::Bookmark;
use crate::archive::{self, Archive};
use crate::limits;
use crate::mail::{Message, scrubbed};
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::Record;

/// After this many downloads in a row have failed, the site is taken to be blocking them all.
const MAX_FAILURES: usize = 3;

impl Download<'_> {
    /// Downloads the missing patches of mail from `since` on, newest first. Returns their number.
    pub fn patches(&mut self, folder: &Path, since: Timestamp) -> Result<usize> {
        if archive::require(folder).is_err() {
            return Ok(0);
        }
        let archive = Archive::open(folder)?;
        let view = archive.view()?;
        let lacking = Query::all_of([
            Filter::exact(Attribute::RecordFlag, "scrubbed"),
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
                    self.bar.set_message(format!("{} {}", self.list, stub.name));
                    match self.attachment(&stub.path) {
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
                    self.batch.add(Vec::from_iter(scrubbed::restore(&mail, &files)))?;
                } else if failures >= MAX_FAILURES {
                    return Ok(fetched);
                }
            }
        }
        Ok(fetched)
    }

    /// Downloads one attachment, or returns None if the site does not have it. Later runs do not ask
    /// for such a file again.
    fn attachment(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let url = format!("{}{path}", self.list_url);
        if self.batch.bookmark(path) == Bookmark::of_absent_file() {
            return Ok(None);
        }
        let file = match self.client.get_whole(&url, limits::ATTACHMENT_BYTES) {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal::Absent(_))) => {
                tracing::warn!("{error:#}");
                self.batch.advance(path, Bookmark::of_absent_file(), Vec::new())?;
                return Ok(None);
            }
            file => file?,
        };
        let start = file.trim_ascii_start().get(..5).unwrap_or_default().to_ascii_lowercase();
        let is_html = matches!(&start[..], b"<!doc" | b"<html");
        ensure!(!is_html, "{url} is no patch; it may be an error page or a bot check");
        Ok(Some(file))
    }
}
