//! The one door to the store and the index.
//!
//! Readers take no lock. One [`Writer`] at a time commits to the store first and to the index
//! second, so after a crash the index is at worst behind, and the next writer catches it up.

mod backstory;
mod backup;
pub mod bookmarks;
mod check;
mod failures;
mod forget;
mod generation;
mod indexer;
mod intake;
mod lookup;
mod reach;
mod status;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};

pub use self::backup::{Contents, backup};
pub use self::check::check;
pub use self::forget::forget;
pub use self::intake::Intake;
pub use self::status::{ListStatus, Status};
pub use self::writer::Writer;
use crate::mail::{Message, RawMail, mbox};
use crate::record::{self, Body, Parsed, Record};
use crate::search::index::{Reader, Snapshot};
use crate::store::{self, Store};

/// An archive, open for reading. It follows what writers commit.
pub struct Archive {
    folder: PathBuf,
    reader: Mutex<Option<Reader>>,
    idle_stores: Mutex<Vec<Store>>,
}

/// The archive at one moment.
pub struct View<'a> {
    pub index: Arc<Snapshot>,
    archive: &'a Archive,
    /// The last copy that each thread parsed, since one mail may hold hundreds of records.
    last_parsed: Mutex<HashMap<ThreadId, ParsedCopy>>,
}

/// An arrival number, and the records of that copy.
type ParsedCopy = (u64, Arc<[Parsed]>);

/// What is behind these locks is whole between any two steps.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Archive {
    fn exists(folder: &Path) -> bool {
        folder.join(store::FILE).exists()
    }

    /// Fails, with advice, if there is no archive in `folder`.
    pub fn require(folder: &Path) -> Result<()> {
        ensure!(
            Self::exists(folder),
            "there is no archive in {}; fill one with `listlens sync` or `listlens ingest PATH`, or try `listlens demo`",
            folder.display()
        );
        Ok(())
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Self::require(folder)?;
        let archive = Self {
            folder: folder.to_owned(),
            reader: Mutex::default(),
            idle_stores: Mutex::default(),
        };
        let (cursor, forgotten) =
            archive.with_store(|store| Ok((store.cursor()?, store.forgotten_count()?)))?;
        let indexed = archive.view()?.index.progress;
        // If the lock is taken, its holder is at work on just this.
        if (indexed.cursor != cursor || indexed.forgotten != forgotten)
            && let Err(error) =
                Writer::try_lock(folder).and_then(|writer| writer.map_or(Ok(()), Writer::close))
        {
            tracing::warn!(
                "the index lacks the latest mail, and cannot be brought up to date: {error:#}"
            );
        }
        Ok(archive)
    }

    /// Opens the archive, making an empty one first if there is none.
    pub fn open_or_create(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            Writer::lock(folder)?.close()?;
        }
        Self::open(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The latest state. An index that does not open is rebuilt first.
    pub fn view(&self) -> Result<View<'_>> {
        let index = self.snapshot().or_else(|damage| {
            let rebuilt = Writer::lock(&self.folder).and_then(Writer::close);
            rebuilt.with_context(|| {
                format!("the index is unusable ({damage:#}) and cannot be rebuilt here")
            })?;
            self.snapshot()
        })?;
        Ok(View { index, archive: self, last_parsed: Mutex::default() })
    }

    fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let mut slot = lock(&self.reader);
        let current = generation::current(&self.folder)?;
        let reader = match slot.take().filter(|reader| reader.folder() == current) {
            Some(reader) => reader,
            None => Reader::open(&current)?.with_settings_in(&self.folder),
        };
        slot.insert(reader).snapshot()
    }

    fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle_stores).pop();
        let mut store = idle.map_or_else(|| Store::open(&self.folder), Ok)?;
        let result = work(&mut store);
        lock(&self.idle_stores).push(store);
        result
    }
}

/// Writes every stored copy as mboxrd, in order of arrival. It needs no index.
pub fn export(folder: &Path, out: &mut impl Write) -> Result<()> {
    Archive::require(folder)?;
    let (mut store, mut cursor) = (Store::open(folder)?, 0);
    loop {
        let copies = store.read_after(cursor, 4 * crate::limits::MIB)?;
        let Some(&(last, _)) = copies.last() else { return Ok(()) };
        copies.iter().try_for_each(|(_, raw)| mbox::write(raw, out))?;
        cursor = last;
    }
}

impl View<'_> {
    /// None if the copy has been forgotten since this view was taken.
    pub fn raw(&self, arrival: u64) -> Result<Option<RawMail>> {
        self.archive.with_store(|store| store.read(arrival))
    }

    /// The text of a record, read again from its mail.
    pub fn body(&self, record: &Record) -> Result<Body> {
        let Some(arrival) = record.parsed_copy() else { return Ok(Body::default()) };
        let thread = thread::current().id();
        let known = lock(&self.last_parsed).get(&thread).cloned();
        let parsed: Arc<[Parsed]> = match known.filter(|(last, _)| *last == arrival) {
            Some((_, parsed)) => parsed,
            None => self
                .raw(arrival)?
                .map(|raw| record::parse(&Message::decode(&raw)))
                .unwrap_or_default()
                .into(),
        };
        let body = parsed
            .iter()
            .find(|parsed| parsed.record.id == record.id)
            .map(|parsed| parsed.body.clone());
        lock(&self.last_parsed).insert(thread, (arrival, parsed));
        Ok(body.unwrap_or_default())
    }

    /// Writes the messages behind `records` as mboxrd, leaving out those in `written` and adding the rest.
    pub fn write_mbox<'r>(
        &self,
        records: impl IntoIterator<Item = &'r Record>,
        written: &mut HashSet<u64>,
        out: &mut impl Write,
    ) -> Result<()> {
        let sources = records.into_iter().flat_map(|record| &record.sources);
        for &arrival in sources
            .filter_map(|source| source.copies.first())
            .filter(|&&arrival| written.insert(arrival))
        {
            self.raw(arrival)?.map_or(Ok(()), |raw| mbox::write(&raw, out))?;
        }
        Ok(())
    }
}
