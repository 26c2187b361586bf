//! The one door to the store and the index.
//!
//! Readers take no lock. One [`Writer`] at a time commits to the store first and to the index
//! second, so after a crash the index is at worst behind, and the next writer catches it up.

mod admission;
mod backlog;
mod backstory;
mod backup;
pub mod bookmarks;
mod check;
mod export;
mod failures;
mod fault;
mod follower;
mod forget;
mod generation;
mod indexer;
mod intake;
mod lock;
mod lookup;
mod loss;
mod omitted;
mod reach;
mod reindex;
mod status;
pub mod worker;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::thread::{self, ThreadId};

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};

pub use self::backup::{Contents, backup};
pub use self::check::check;
pub use self::export::export;
pub use self::fault::{Rebuilding, explain};
use self::follower::Follower;
pub use self::forget::forget;
pub use self::intake::Intake;
pub use self::loss::Loss;
use self::omitted::Omitted;
pub use self::reindex::{reindex, salvage};
pub use self::status::{ListStatus, Status};
pub use self::writer::Writer;
use crate::mail::{Message, RawMail, mbox};
use crate::record::{self, Body, Parsed, Record};
use crate::search::index::Snapshot;
pub use crate::store::Damaged;
use crate::store::{self, Store};
use crate::text;

const SUBSCRIBERS: &str = "subscribers.sqlite";
/// Stands in for the text of a damaged copy, so that the mail around it can still be shown.
const DAMAGED_TEXT: &str = "[listlens: the stored mail is damaged; run `listlens check`]";

/// An archive, open for reading. It follows what writers commit.
pub struct Archive {
    folder: PathBuf,
    follower: Mutex<Follower>,
    idle_stores: Mutex<Vec<Store>>,
    damage_warning: Once,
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
        folder.join(store::FILE).exists() || generation::exists(folder)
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

    /// An index that is unusable is rebuilt first, and one that is behind is brought up to date.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::require(folder)?;
        let mut follower = Follower::default();
        let mut look = || {
            let indexed = follower.snapshot(folder)?.progress;
            anyhow::Ok((indexed, Omitted::load(&generation::current(folder)?)?))
        };
        let (indexed, omitted) = look().or_else(|fault| {
            loss::open_store(folder)?;
            Writer::lock(folder).and_then(Writer::close).with_context(|| {
                format!(
                    "the index is unusable ({}) and cannot be rebuilt here",
                    fault::of_index(&fault)
                )
            })?;
            look()
        })?;
        let store = loss::open_store_for(folder, indexed)?;
        let is_behind = indexed.forgotten != store.forgotten_count()?
            || !omitted.pending(&store, indexed.cursor)?.is_empty();
        // If the lock is taken, its holder is at work on just this.
        if is_behind
            && let Err(error) =
                Writer::try_lock(folder).and_then(|writer| writer.map_or(Ok(()), Writer::close))
        {
            tracing::warn!(
                "the index lacks the latest mail, and cannot be brought up to date: {error:#}"
            );
        }
        if !omitted.0.is_empty() {
            let messages = text::counted(omitted.0.len(), "stored message");
            tracing::warn!("the index leaves out {messages}; `listlens check` says which and why");
        }
        let (follower, idle_stores) = (Mutex::new(follower), Mutex::new(vec![store]));
        Ok(Self { folder: folder.to_owned(), follower, idle_stores, damage_warning: Once::new() })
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

    /// The latest state, without waiting. If the index has become unusable, this fails with
    /// [`Rebuilding`] until a thread has rebuilt it.
    pub fn view(&self) -> Result<View<'_>> {
        self.with_store(|_| Ok(()))?;
        let mut follower = lock(&self.follower);
        // The first try may meet the moment at which one generation takes over from another.
        let index = follower.snapshot(&self.folder).or_else(|_| follower.snapshot(&self.folder));
        let index =
            index.map_err(|_| Rebuilding).inspect_err(|_| follower.start_repair(&self.folder))?;
        Ok(View { index, archive: self, last_parsed: Mutex::default() })
    }

    fn warn_of_damage(&self) {
        self.damage_warning.call_once(|| tracing::warn!("{}", Damaged::Copy));
    }

    fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle_stores).pop();
        let mut store = match idle.filter(Store::is_current) {
            Some(store) => store,
            None => {
                // The others may keep a file that was replaced, with forgotten mail in it, alive.
                lock(&self.idle_stores).clear();
                Store::open(&self.folder)?
            }
        };
        let result = work(&mut store);
        lock(&self.idle_stores).push(store);
        result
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
            None => match self.raw(arrival) {
                Err(error) if is_damaged_copy(&error) => {
                    self.archive.warn_of_damage();
                    return Ok(Body { text: DAMAGED_TEXT.to_owned(), ..Body::default() });
                }
                raw => raw?
                    .map(|raw| record::parse_for_text(&Message::decode(&raw)))
                    .unwrap_or_default()
                    .into(),
            },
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
            let raw = match self.raw(arrival) {
                Err(error) if is_damaged_copy(&error) => {
                    self.archive.warn_of_damage();
                    let stand_in = format!(
                        "From: listlens\nSubject: Copy {arrival} is damaged\n\n{DAMAGED_TEXT}\n"
                    );
                    Some(RawMail { bytes: stand_in.into(), ..RawMail::default() })
                }
                raw => raw?,
            };
            raw.map_or(Ok(()), |raw| mbox::write(&raw, out))?;
        }
        Ok(())
    }
}

fn is_damaged_copy(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&Damaged::Copy)
}
