//! Collects a list's downloaded mail and bookmarks in memory, and writes them to the archive in
//! batches. The mail is written first, so a bookmark never points past what is stored.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::archive::Intake;
use crate::archive::bookmarks::{self, Bookmark, Bookmarks};
use crate::limits::MIB;
use crate::raw::RawItem;

/// A batch is written once it is this large. Until then the mail stays out of an [`Intake`], which
/// would hold the archive's lock while we wait for the network.
const COMMIT_BYTES: usize = 32 * MIB;
/// A batch is also written at this age, which limits the work that an interruption undoes.
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);

/// The archive could not be written, so downloading more is pointless.
#[derive(Debug, thiserror::Error)]
#[error("the sync stopped")]
pub struct Unwritable;

pub struct Batch<'a> {
    folder: &'a Path,
    list_url: &'a str,
    bookmarks: Bookmarks,
    mails: Vec<RawItem>,
    weight: usize,
    /// When the oldest uncommitted mail or bookmark was added.
    dirty_since: Option<Instant>,
    /// How many messages the commits so far have added.
    pub new: usize,
    /// How many messages the commits have refused or set aside.
    pub unindexable: usize,
}

impl<'a> Batch<'a> {
    pub fn open(folder: &'a Path, list_url: &'a str) -> Result<Self> {
        Ok(Self {
            folder,
            list_url,
            bookmarks: bookmarks::load(folder, list_url)?,
            mails: Vec::new(),
            weight: 0,
            dirty_since: None,
            new: 0,
            unindexable: 0,
        })
    }

    /// The names of all bookmarks, which include every volume that a sync has selected.
    pub fn volumes(&self) -> impl Iterator<Item = &str> {
        self.bookmarks.keys().map(String::as_str)
    }

    /// Makes sure that a volume has a bookmark, so that the next run finishes an interrupted one.
    pub fn register(&mut self, volume: &str) {
        self.bookmarks.entry(volume.to_owned()).or_default();
    }

    pub fn bookmark(&self, volume: &str) -> Bookmark {
        self.bookmarks.get(volume).cloned().unwrap_or_default()
    }

    /// Moves a volume's bookmark past `mails`.
    pub fn advance(&mut self, volume: &str, bookmark: Bookmark, mails: Vec<RawItem>) -> Result<()> {
        self.bookmarks.insert(volume.to_owned(), bookmark);
        self.add(mails)
    }

    pub fn add(&mut self, mails: Vec<RawItem>) -> Result<()> {
        self.weight += mails.iter().map(RawItem::weight).sum::<usize>();
        self.mails.extend(mails);
        let waited = self.dirty_since.get_or_insert_with(Instant::now).elapsed();
        if self.weight >= COMMIT_BYTES || waited >= COMMIT_INTERVAL {
            self.commit()?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.dirty_since.take().is_none() {
            return Ok(());
        }
        self.weight = 0;
        self.write().map_err(|error| error.context(Unwritable))
    }

    fn write(&mut self) -> Result<()> {
        let mut intake = Intake::new(self.folder);
        self.mails.drain(..).try_for_each(|mail| intake.push(mail))?;
        let tally = intake.finish()?;
        self.new += tally.new;
        self.unindexable += tally.unindexable;
        bookmarks::save(self.folder, self.list_url, &self.bookmarks)
    }
}
