//! Holds downloaded mail and its bookmarks, and commits them in that order from time to time.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::archive::Intake;
use crate::archive::bookmarks::{self, Bookmark, Bookmarks};
use crate::limits::MIB;
use crate::raw::RawItem;

/// Mail waits here and not in an intake, which would hold the lock while the network is awaited.
const COMMIT_BYTES: usize = 32 * MIB;
/// About the most work that an interruption can undo.
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);

/// The archive could not be written, so downloading more is pointless.
#[derive(Debug, thiserror::Error)]
#[error("the sync stopped")]
pub struct Unwritable;

/// For one list.
pub struct Ledger<'a> {
    folder: &'a Path,
    list_url: &'a str,
    bookmarks: Bookmarks,
    mails: Vec<RawItem>,
    weight: usize,
    /// When the first of the changes that are not yet committed was made.
    dirty_since: Option<Instant>,
    /// How many messages the commits so far have added.
    pub new: usize,
    /// How many they have refused or set aside.
    pub unindexable: usize,
}

impl<'a> Ledger<'a> {
    pub fn open(folder: &'a Path, list_url: &'a str) -> Result<Self> {
        let bookmarks = bookmarks::load(folder, list_url)?;
        Ok(Self {
            folder,
            list_url,
            bookmarks,
            mails: Vec::new(),
            weight: 0,
            dirty_since: None,
            new: 0,
            unindexable: 0,
        })
    }

    /// The volumes that were ever wanted.
    pub fn volumes(&self) -> impl Iterator<Item = &str> {
        self.bookmarks.keys().map(String::as_str)
    }

    /// Notes that a volume is wanted, so that a later run finishes what this one began.
    pub fn want(&mut self, volume: &str) {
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
            self.commit()
        } else {
            Ok(())
        }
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
