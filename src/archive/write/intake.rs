//! Takes new mail into an archive, through a pipeline of three stages.
//!
//! The caller splits files into mail. A second thread has chunks of that mail parsed and compressed
//! on all cores, and stores them a batch at a time. A third indexes the batch before. Each stage
//! holds one batch, which bounds the memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, bail};
use foldhash::HashSet;
use rayon::prelude::*;

use super::indexer::{BATCH_BYTES, CHUNK_BYTES};
use super::parsing;
use super::writer::Writer;
use crate::archive::generation;
use crate::archive::recovery::errors::explain;
use crate::archive::recovery::omitted::{Description, Omitted};
use crate::change::merge::Reading;
use crate::limits::MIB;
use crate::raw::{CopyHash, RawItem};
use crate::store::{Block, Forgotten, FormerIds, Lookup, Store};
use crate::text;

/// A larger mail might take all the memory, so it is only stored here, and a worker process indexes
/// it.
const MAX_IN_PROCESS_BYTES: usize = 16 * MIB;

/// What became of the mail that was offered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IntakeCounts {
    pub read: usize,
    pub new: usize,
    /// Mail that was refused because it has been forgotten.
    pub forgotten: usize,
    /// Mail that was refused for being over a limit of the index, or that was stored and set aside.
    pub unindexable: usize,
    /// Copies that took the place of damaged ones.
    repaired: usize,
}

impl IntakeCounts {
    /// How many were duplicates, or further copies of a known message.
    pub fn known(self) -> usize {
        self.read.saturating_sub(self.new + self.forgotten + self.unindexable)
    }
}

/// Takes mail into an archive. The lock is held from the first full chunk until [`Self::finish`].
pub struct Intake {
    folder: PathBuf,
    chunk: Vec<RawItem>,
    weight: usize,
    pipeline: Option<Pipeline>,
}

struct Pipeline {
    chunks: SyncSender<Vec<RawItem>>,
    thread: JoinHandle<Result<IntakeCounts>>,
}

impl Intake {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), chunk: Vec::new(), weight: 0, pipeline: None }
    }

    pub fn push(&mut self, mut mail: RawItem) -> Result<()> {
        // Its weight counts its length, and the buffer that it was read into may be far larger.
        mail.bytes.shrink_to_fit();
        self.weight += mail.weight();
        self.chunk.push(mail);
        if self.weight >= CHUNK_BYTES {
            self.pipeline = Some(self.send_chunk()?);
        }
        Ok(())
    }

    /// When this returns, all the mail is on disk and searchable.
    pub fn finish(mut self) -> Result<IntakeCounts> {
        self.send_chunk()?.join()
    }

    fn send_chunk(&mut self) -> Result<Pipeline> {
        let pipeline = self.pipeline.take().unwrap_or_else(|| {
            let (chunks, received) = mpsc::sync_channel(0);
            let folder = self.folder.clone();
            let thread = thread::spawn(move || run(&folder, received).map_err(explain));
            Pipeline { chunks, thread }
        });
        self.weight = 0;
        if pipeline.chunks.send(std::mem::take(&mut self.chunk)).is_err() {
            pipeline.join()?;
            bail!("the writer stopped early");
        }
        Ok(pipeline)
    }
}

impl Pipeline {
    fn join(self) -> Result<IntakeCounts> {
        drop(self.chunks);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// The last arrival number of a batch that is on disk, and its readings if every copy has one.
type StoredBatch = (u64, Option<Vec<Reading>>);

fn run(folder: &Path, chunks: Receiver<Vec<RawItem>>) -> Result<IntakeCounts> {
    let mut writer = Writer::lock(folder)?;
    let known_before = generation::progress(&writer.generation)?.messages;
    let omitted = &Omitted::load(&writer.generation)?;
    let (to_index, stored) = mpsc::sync_channel(0);
    let mut counts = thread::scope(|scope| {
        let storing = scope.spawn(move || {
            store_all(folder, chunks, omitted, &to_index).context("cannot store the mail")
        });
        let indexed =
            stored.into_iter().try_for_each(|(last, readings)| writer.index(last, readings));
        let counts = storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        indexed.and(counts)
    })?;
    if counts.repaired > 0 {
        tracing::info!("mended {}", text::counted(counts.repaired, "damaged message"));
        writer.verify_index().or_else(|error| writer.rebuild_because(&error))?;
    }
    let set_aside = Omitted::load(&writer.generation)?.set_aside().count();
    counts.unindexable += set_aside.saturating_sub(omitted.set_aside().count());
    let known = generation::progress(&writer.generation)?.messages;
    counts.new = known.saturating_sub(known_before) as usize;
    writer.close()?;
    Ok(counts)
}

fn store_all(
    folder: &Path,
    chunks: Receiver<Vec<RawItem>>,
    omitted: &Omitted,
    to_index: &SyncSender<StoredBatch>,
) -> Result<IntakeCounts> {
    let store = &mut Store::open_for_writing(folder)?;
    let (forgotten, former_ids) = (store.forgotten()?, store.former_ids()?);
    let (mut counts, mut batch) = (IntakeCounts::default(), Batch::default());
    for chunk in chunks {
        counts.read += chunk.len();
        let new = keep_new(chunk, store, omitted, &mut counts)?;
        batch.add(new, &forgotten, &former_ids, &mut counts)?;
        // If the indexer has stopped, it reports its own error.
        if batch.weight >= BATCH_BYTES
            && to_index.send(std::mem::take(&mut batch).commit(store)?).is_err()
        {
            return Ok(counts);
        }
    }
    if !batch.readings.is_empty() {
        _ = to_index.send(batch.commit(store)?);
    }
    Ok(counts)
}

/// Returns the copies that are new to the store. A copy that the store has in damaged form is
/// repaired.
fn keep_new(
    chunk: Vec<RawItem>,
    store: &mut Store,
    omitted: &Omitted,
    counts: &mut IntakeCounts,
) -> Result<Vec<(CopyHash, RawItem)>> {
    let hashes: Vec<CopyHash> = chunk.iter().map(RawItem::hash).collect();
    let (mut new, mut repairs) = (Vec::new(), Vec::new());
    for ((found, hash), raw) in store.look_up_all(&hashes)?.into_iter().zip(hashes).zip(chunk) {
        match found {
            Lookup::Absent => new.push((hash, raw)),
            Lookup::Damaged(arrival) => repairs.push((arrival, raw)),
            Lookup::Intact(arrival) => {
                counts.unindexable += usize::from(omitted.is_set_aside(arrival))
            }
        }
    }
    if !repairs.is_empty() {
        counts.repaired += repairs.len();
        store.restore(repairs)?;
    }
    Ok(new)
}

/// New mail that is parsed and packed, but not yet stored.
#[derive(Default)]
struct Batch {
    blocks: Vec<Block>,
    /// One for each copy in the blocks. None leaves that copy to the backlog.
    readings: Vec<Option<Reading>>,
    seen: HashSet<CopyHash>,
    weight: usize,
}

/// What happens to a new copy.
enum Outcome {
    Stored(Option<Reading>),
    Forgotten,
    Refused,
}

impl Batch {
    fn add(
        &mut self,
        new: Vec<(CopyHash, RawItem)>,
        forgotten: &Forgotten,
        former_ids: &FormerIds,
        counts: &mut IntakeCounts,
    ) -> Result<()> {
        let groups = Block::group(new.into_iter().filter(|(hash, _)| self.seen.insert(*hash)));
        self.weight += groups.iter().flatten().map(|(_, raw)| raw.weight()).sum::<usize>();
        let pack = |mut group: Vec<(CopyHash, RawItem)>| {
            let mut outcomes = Vec::new();
            group.retain(|(hash, raw)| {
                let decide = AssertUnwindSafe(|| Outcome::of(raw, *hash, forgotten, former_ids));
                outcomes.push(catch_unwind(decide).unwrap_or(Outcome::Stored(None)));
                matches!(outcomes.last(), Some(Outcome::Stored(_)))
            });
            Ok((Block::pack(&group)?, outcomes))
        };
        for (block, outcomes) in groups.into_par_iter().map(pack).collect::<Result<Vec<_>>>()? {
            self.blocks.push(block);
            for outcome in outcomes {
                match outcome {
                    Outcome::Stored(reading) => {
                        self.weight += reading.as_ref().map_or(0, parsing::extra_weight);
                        self.readings.push(reading);
                    }
                    Outcome::Forgotten => counts.forgotten += 1,
                    Outcome::Refused => counts.unindexable += 1,
                }
            }
        }
        Ok(())
    }

    fn commit(self, store: &mut Store) -> Result<StoredBatch> {
        let first = store.append(&self.blocks)?;
        let last = first + self.readings.len() as u64 - 1;
        let numbered = self.readings.into_iter().zip(first..);
        Ok((last, numbered.map(|(reading, arrival)| Some(reading?.arrived_as(arrival))).collect()))
    }
}

impl Outcome {
    fn of(raw: &RawItem, hash: CopyHash, forgotten: &Forgotten, former_ids: &FormerIds) -> Self {
        let item = former_ids.decode(raw, hash);
        if forgotten.contains(raw, &item) {
            Self::Forgotten
        } else if let Err(error) = parsing::check_limits(&item) {
            tracing::warn!("error: refused {}: {error}", Description::of(&item));
            Self::Refused
        } else if raw.bytes.len() > MAX_IN_PROCESS_BYTES {
            Self::Stored(None)
        } else {
            Self::Stored(parsing::parse(&item, hash, 0).ok())
        }
    }
}
