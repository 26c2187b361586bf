//! Downloads the new mail of one pipermail volume.
//!
//! A volume only grows, unless an administrator rebuilds it. So a download resumes at the start of
//! the last message that was stored. Finding that message there shows that the volume was not
//! rebuilt, and reading it again completes it if the server was still writing it last time.

use std::io::ErrorKind;
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use indicatif::ProgressBar;

use super::batch::Batch;
use super::http::{Client, RETRY_PAUSES};
use super::reply::{Content, Refusal, Reply};
use super::validators;
use super::volumes::Volume;
use crate::archive::bookmarks::{Bookmark, Version};
use crate::mail::{InputError, split};
use crate::raw::RawItem;

/// The download of one list's mail. `attachments.rs` has the part that gets its patches.
pub struct Download<'a> {
    pub client: &'a Client,
    pub list: &'a str,
    pub list_url: &'a str,
    pub batch: Batch<'a>,
    pub bar: &'a ProgressBar,
    /// Collects the errors that do not stop the download.
    pub problems: Vec<anyhow::Error>,
}

/// The site refused to send a volume, or sent something that is not mail. It may be blocking us.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Blocked(String);

/// How one request for a volume ended.
enum Outcome {
    Done,
    Refused(Refusal),
    /// The file does not match the bookmark, so it must be read from the start.
    Rebuilt,
    Interrupted(std::io::Error),
}

impl Download<'_> {
    pub fn volume(&mut self, volume: &Volume) -> Result<()> {
        let bookmark = self.batch.bookmark(&volume.key);
        // The `.txt` is current and can be read from the middle, but the `.gz` is far smaller.
        let was_interrupted = bookmark.start > 0 && !bookmark.version.is_known();
        let mut is_plain =
            volume.is_open || !volume.has_gzip || bookmark.is_plain || was_interrupted;
        let (mut may_resume, mut furthest) = (true, bookmark.start);
        let mut pauses = RETRY_PAUSES.iter();
        loop {
            let suffix = if is_plain { "txt" } else { "txt.gz" };
            let url = format!("{}{}.{suffix}", self.list_url, volume.name);
            match self.request(volume, &url, is_plain, may_resume)? {
                Outcome::Done => return Ok(()),
                // Mirrors often have only the file that the index names.
                Outcome::Refused(refusal) if is_plain && volume.has_gzip => {
                    if volume.is_open {
                        self.warn_of_lag(&url, refusal);
                    }
                    is_plain = false;
                }
                Outcome::Refused(refusal @ Refusal::Denied(_)) => {
                    bail!(Blocked(format!("cannot get {url}: {refusal}")))
                }
                Outcome::Refused(refusal) => bail!("cannot get {url}: {refusal}"),
                Outcome::Rebuilt if may_resume => may_resume = false,
                Outcome::Rebuilt => bail!("cannot get {url}: the server sends only part of it"),
                Outcome::Interrupted(error) => {
                    let reached = self.batch.bookmark(&volume.key).start;
                    if reached > furthest {
                        (may_resume, furthest, pauses) = (true, reached, RETRY_PAUSES.iter());
                    }
                    let pause = pauses.next().ok_or(error).with_context(|| {
                        format!("the download of {url} keeps breaking off; sync again to resume it")
                    })?;
                    thread::sleep(*pause);
                }
            }
        }
    }

    /// Reports that an open volume is read from its `.gz`, which is up to a day behind. A missing
    /// `.txt` is normal on a mirror and gets a warning, but a refused one counts as a problem.
    fn warn_of_lag(&mut self, url: &str, refusal: Refusal) {
        let fallback = "asking for the .gz, which may lack the latest mail";
        let lag = format!("cannot get {url}: {refusal}; {fallback}");
        match refusal {
            Refusal::Absent(_) => tracing::warn!("{lag}"),
            Refusal::Denied(_) | Refusal::Robots => self.problems.push(anyhow!(lag)),
        }
    }

    fn request(
        &mut self,
        volume: &Volume,
        url: &str,
        is_plain: bool,
        may_resume: bool,
    ) -> Result<Outcome> {
        let mut bookmark = self.batch.bookmark(&volume.key);
        if !may_resume {
            bookmark = Bookmark::default();
        } else if bookmark.is_plain != is_plain {
            bookmark.version = Version::default();
        }
        let offset = if is_plain { bookmark.start } else { 0 };
        match self.client.get(url, offset, &bookmark.version)? {
            Reply::Content(content) => self.read(volume, url, content, is_plain, &bookmark),
            Reply::Unchanged => Ok(Outcome::Done),
            Reply::TooShort => Ok(Outcome::Rebuilt),
            Reply::Refused(refusal) => Ok(Outcome::Refused(refusal)),
        }
    }

    /// Stores the messages of a response, and moves the bookmark past each. `old` is the bookmark
    /// that the request resumed from.
    fn read(
        &mut self,
        volume: &Volume,
        url: &str,
        content: Content,
        is_plain: bool,
        old: &Bookmark,
    ) -> Result<Outcome> {
        let Content { start, length, is_framed, version, body } = content;
        self.bar.set_position(0);
        self.bar.set_length(length.unwrap_or(0));
        let is_resumed = start > 0;
        let mut reader = match split::volume(self.bar.wrap_read(body)) {
            Ok(reader) => reader,
            Err(InputError::Empty | InputError::NotMail) if is_resumed => {
                return Ok(Outcome::Rebuilt);
            }
            // Mailman makes a volume only for a message, so an empty reply is not one either.
            Err(InputError::Empty | InputError::NotMail) => {
                bail!(Blocked(format!("{url} is not mail; it may be an error page or a bot check")))
            }
            Err(error) => return after_read_error(url, error),
        };

        let mut bookmark = Bookmark { is_plain, ..Bookmark::default() };
        loop {
            let offset = start + reader.offset();
            let Some(mail) = reader.next() else { break };
            // The rest of the message is yet to be written, or was lost on the way.
            if reader.is_cut_short() && (volume.is_open || !is_framed) {
                tracing::info!("{url} ends inside a message, which is left for the next sync");
                return Ok(Outcome::Done);
            }
            let mail = match mail {
                Ok(mail) => RawItem { list: Some(self.list.to_owned()), ..mail },
                Err(error) if reader.is_cut_short() || matches!(error, InputError::TooLarge) => {
                    self.problems.push(anyhow!("{url}: {error}"));
                    continue;
                }
                Err(error) => return after_read_error(url, error),
            };
            let headers = Some(hash_headers(&mail));
            if is_resumed && bookmark.headers.is_none() && headers != old.headers {
                return Ok(Outcome::Rebuilt);
            }
            let mails = split::members(mail).unwrap_or_else(|error| {
                self.problems.push(anyhow!("{url}: {error}"));
                Vec::new()
            });
            (bookmark.start, bookmark.headers) = (offset, headers);
            self.batch.advance(&volume.key, bookmark.clone(), mails)?;
        }

        bookmark.length = start + reader.offset();
        let changed_without_growing = validators::has_changed(&old.version, &version) == Some(true)
            && old.length == bookmark.length;
        if is_resumed && changed_without_growing {
            return Ok(Outcome::Rebuilt);
        }
        if is_framed {
            bookmark.version = version;
        }
        self.batch.advance(&volume.key, bookmark, Vec::new())?;
        Ok(Outcome::Done)
    }
}

/// Tells a broken connection, which is worth a retry, from damage in the file.
fn after_read_error(url: &str, error: InputError) -> Result<Outcome> {
    match error {
        InputError::Io(io) if io.kind() == ErrorKind::ConnectionAborted => {
            Ok(Outcome::Interrupted(io))
        }
        error => bail!("{url}: {error}"),
    }
}

/// Identifies a message by its headers alone, since its body may have been incomplete when read.
fn hash_headers(mail: &RawItem) -> [u8; 16] {
    let end = memchr::memmem::find(&mail.bytes, b"\n\n").unwrap_or(mail.bytes.len());
    let mut hash = [0; 16];
    blake3::Hasher::new().update(&mail.bytes[..end]).finalize_xof().fill(&mut hash);
    hash
}
