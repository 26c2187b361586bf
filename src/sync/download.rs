//! Reads what is new in one volume.
//!
//! A volume only grows, unless an administrator rebuilds it. So reading goes on from the start of
//! the last message that was stored: finding it there shows that the volume is still the same one,
//! and reading it again completes it if the server was writing it last time.

use std::io::ErrorKind;
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use indicatif::ProgressBar;

use super::catalog::Volume;
use super::http::{BACK_OFF, Client};
use super::ledger::Ledger;
use super::reply::{Content, Refusal, Reply};
use super::version;
use crate::archive::bookmarks::{Bookmark, Version};
use crate::mail::{InputError, split};
use crate::raw::RawItem;

pub struct Download<'a, 'l> {
    pub client: &'a Client,
    pub list: &'a str,
    pub list_url: &'a str,
    pub volume: &'a Volume,
    pub ledger: &'a mut Ledger<'l>,
    pub bar: &'a ProgressBar,
    /// Gets the messages that were refused, which do not stop the others.
    pub problems: &'a mut Vec<anyhow::Error>,
}

/// The site would not send a volume, or sent something else. It may be blocking us.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TurnedAway(String);

/// How one request ended.
enum End {
    Done,
    Refused(Refusal),
    /// The bookmark does not fit the file.
    Rebuilt,
    BrokeOff(std::io::Error),
}

impl Download<'_, '_> {
    pub fn run(&mut self) -> Result<()> {
        let bookmark = self.ledger.bookmark(&self.volume.key);
        // The `.txt` is current and can be read from the middle, but the `.gz` is far smaller.
        let was_interrupted = bookmark.start > 0 && !bookmark.version.is_known();
        let mut is_plain =
            self.volume.is_open || !self.volume.has_gzip || bookmark.is_plain || was_interrupted;
        let (mut may_resume, mut furthest, mut pauses) = (true, bookmark.start, BACK_OFF.iter());
        loop {
            let suffix = if is_plain { "txt" } else { "txt.gz" };
            let url = format!("{}{}.{suffix}", self.list_url, self.volume.name);
            match self.request(&url, is_plain, may_resume)? {
                End::Done => return Ok(()),
                // Mirrors often have only the file that the index names.
                End::Refused(refusal) if is_plain && self.volume.has_gzip => {
                    self.warn_of_lag(&url, refusal);
                    is_plain = false;
                }
                End::Refused(refusal @ Refusal::Denied(_)) => {
                    bail!(TurnedAway(format!("cannot get {url}: {refusal}")))
                }
                End::Refused(refusal) => bail!("cannot get {url}: {refusal}"),
                End::Rebuilt if may_resume => may_resume = false,
                End::Rebuilt => bail!("cannot get {url}: the server sends only part of it"),
                End::BrokeOff(error) => {
                    let reached = self.ledger.bookmark(&self.volume.key).start;
                    if reached > furthest {
                        (may_resume, furthest, pauses) = (true, reached, BACK_OFF.iter());
                    }
                    let pause = pauses.next().ok_or(error).with_context(|| {
                        format!("the download of {url} keeps breaking off; sync again to resume it")
                    })?;
                    thread::sleep(*pause);
                }
            }
        }
    }

    /// The `.gz` is all that a mirror may have, but a site that withholds the `.txt` has more.
    fn warn_of_lag(&mut self, url: &str, refusal: Refusal) {
        let lag = format!(
            "cannot get {url}: {refusal}; asking for the .gz, which may lack the latest mail"
        );
        match refusal {
            _ if !self.volume.is_open => {}
            Refusal::Absent(_) => tracing::warn!("{lag}"),
            Refusal::Denied(_) | Refusal::Robots => self.problems.push(anyhow!(lag)),
        }
    }

    fn request(&mut self, url: &str, is_plain: bool, may_resume: bool) -> Result<End> {
        let mut bookmark = self.ledger.bookmark(&self.volume.key);
        if !may_resume {
            bookmark = Bookmark::default();
        } else if bookmark.is_plain != is_plain {
            bookmark.version = Version::default();
        }
        let offset = if is_plain { bookmark.start } else { 0 };
        match self.client.get(url, offset, &bookmark.version)? {
            Reply::Content(content) => self.read(url, content, is_plain, &bookmark),
            Reply::Unchanged => Ok(End::Done),
            Reply::TooShort => Ok(End::Rebuilt),
            Reply::Refused(refusal) => Ok(End::Refused(refusal)),
        }
    }

    fn read(&mut self, url: &str, content: Content, is_plain: bool, old: &Bookmark) -> Result<End> {
        let Content { start, length, is_framed, version, body } = content;
        self.bar.set_position(0);
        self.bar.set_length(length.unwrap_or(0));
        let is_resumed = start > 0;
        let mut reader = match split::volume(self.bar.wrap_read(body)) {
            Ok(reader) => reader,
            Err(InputError::Empty | InputError::NotMail) if is_resumed => return Ok(End::Rebuilt),
            // Mailman makes a volume only for a message, so an empty reply is not one either.
            Err(InputError::Empty | InputError::NotMail) => {
                bail!(TurnedAway(format!(
                    "{url} is not mail; it may be an error page or a bot check"
                )))
            }
            Err(error) => return stopped(url, error),
        };

        let mut bookmark = Bookmark { is_plain, ..Bookmark::default() };
        loop {
            let offset = start + reader.offset();
            let Some(mail) = reader.next() else { break };
            // The rest of the message is yet to be written, or was lost on the way.
            if reader.is_cut_short() && (self.volume.is_open || !is_framed) {
                tracing::info!("{url} ends inside a message, which is left for the next sync");
                return Ok(End::Done);
            }
            let mail = match mail {
                Ok(mail) => RawItem { list: Some(self.list.to_owned()), ..mail },
                Err(error) if reader.is_cut_short() || matches!(error, InputError::TooLarge) => {
                    self.problems.push(anyhow!("{url}: {error}"));
                    continue;
                }
                Err(error) => return stopped(url, error),
            };
            let headers = Some(hash_headers(&mail));
            if is_resumed && bookmark.headers.is_none() && headers != old.headers {
                return Ok(End::Rebuilt);
            }
            let mails = split::members(mail).unwrap_or_else(|error| {
                self.problems.push(anyhow!("{url}: {error}"));
                Vec::new()
            });
            (bookmark.start, bookmark.headers) = (offset, headers);
            self.ledger.advance(&self.volume.key, bookmark.clone(), mails)?;
        }

        bookmark.length = start + reader.offset();
        let changed_without_growing = version::has_changed(&old.version, &version) == Some(true)
            && old.length == bookmark.length;
        if is_resumed && changed_without_growing {
            return Ok(End::Rebuilt);
        }
        if is_framed {
            bookmark.version = version;
        }
        self.ledger.advance(&self.volume.key, bookmark, Vec::new())?;
        Ok(End::Done)
    }
}

fn stopped(url: &str, error: InputError) -> Result<End> {
    match error {
        InputError::Io(error) if error.kind() == ErrorKind::ConnectionAborted => {
            Ok(End::BrokeOff(error))
        }
        error => bail!("{url}: {error}"),
    }
}

fn hash_headers(mail: &RawItem) -> [u8; 16] {
    let end = memchr::memmem::find(&mail.bytes, b"\n\n").unwrap_or(mail.bytes.len());
    let mut hash = [0; 16];
    blake3::Hasher::new().update(&mail.bytes[..end]).finalize_xof().fill(&mut hash);
    hash
}
