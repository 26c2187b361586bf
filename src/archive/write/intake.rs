//! The pipeline that new mail goes through.
//!
//! The caller splits files into mail. One thread has small chunks of it parsed and compressed on
//! all cores, and stores them a batch at a time, while another indexes the batch before. Each
//! stage holds one batch, which bounds the memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use rayon::prelude::*;

use super::indexer::{BATCH_BYTES, CHUNK_BYTES};
use super::omitted::{Name, Omitted};
use super::{Writer, admission, explain, generation};
use crate::change::merge::Reading;
use crate::limits::MIB;
use crate::raw::{CopyHash, RawItem};
use crate::store::{Block, Forgotten, FormerIds, Lookup, Store};
use crate::text;

/// A larger mail might take all the memory, so it is left to the backlog and its own process.
const SAFE_BYTES: usize = 16 * MIB;

/// What became of the mail that was offered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub read: usize,
    pub new: usize,
    /// Turned away, because it was forgotten on request.
    pub forgotten: usize,
    /// Over a limit of the index and so turned away, or stored and set aside.
    pub unindexable: usize,
    /// Copies that took the place of damaged ones.
    mended: usize,
}

impl Tally {
    /// Repeats, and further copies of a message.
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
    thread: JoinHandle<Result<Tally>>,
}

impl Intake {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), chunk: Vec::new(), weight: 0, pipeline: None }
    }

    pub fn push(&mut self, mail: RawItem) -> Result<()> {
        self.weight += mail.weight();
        self.chunk.push(mail);
        if self.weight >= CHUNK_BYTES {
            self.pipeline = Some(self.send_chunk()?);
        }
        Ok(())
    }

    /// When this returns, all the mail is on disk and searchable.
    pub fn finish(mut self) -> Result<Tally> {
        self.send_chunk()?.join()
    }

    fn send_chunk(&mut self) -> Result<Pipeline> {
        let pipeline = self.pipeline.take().unwrap_or_else(|| {
            let (chunks, received) = mpsc::sync_channel(0);
            let folder = self.folder.clone();
            Pipeline {
                chunks,
                thread: thread::spawn(move || run(&folder, received).map_err(explain)),
            }
        });
        self.weight = 0;
        match pipeline.chunks.send(std::mem::take(&mut self.chunk)) {
            Ok(()) => Ok(pipeline),
            Err(_) => {
                Err(pipeline.join().err().unwrap_or_else(|| anyhow!("the writer stopped early")))
            }
        }
    }
}

impl Pipeline {
    fn join(self) -> Result<Tally> {
        drop(self.chunks);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// The last arrival number of a batch that is on disk, and its readings if every copy has one.
type Stored = (u64, Option<Vec<Reading>>);

fn run(folder: &Path, chunks: Receiver<Vec<RawItem>>) -> Result<Tally> {
    let mut writer = Writer::lock(folder)?;
    let known_before = generation::progress(&writer.generation)?.messages;
    let omitted = &Omitted::load(&writer.generation)?;
    let (to_index, stored) = mpsc::sync_channel(0);
    let mut tally = thread::scope(|scope| {
        let storing = scope.spawn(move || {
            store_all(folder, chunks, omitted, &to_index).context("cannot store the mail")
        });
        let indexed =
            stored.into_iter().try_for_each(|(last, readings)| writer.index(last, readings));
        let tally = storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        indexed.and(tally)
    })?;
    if tally.mended > 0 {
        tracing::info!("mended {}", text::counted(tally.mended, "damaged message"));
        writer.examine_index().or_else(|fault| writer.rebuild_because(&fault))?;
    }
    let set_aside = Omitted::load(&writer.generation)?.set_aside().count();
    tally.unindexable += set_aside.saturating_sub(omitted.set_aside().count());
    let known = generation::progress(&writer.generation)?.messages;
    tally.new = known.saturating_sub(known_before) as usize;
    writer.close()?;
    Ok(tally)
}

fn store_all(
    folder: &Path,
    chunks: Receiver<Vec<RawItem>>,
    omitted: &Omitted,
    to_index: &SyncSender<Stored>,
) -> Result<Tally> {
    let store = &mut Store::open_for_writing(folder)?;
    let (forgotten, former_ids) = (store.forgotten()?, store.former_ids()?);
    let (mut tally, mut batch) = (Tally::default(), Batch::default());
    for chunk in chunks {
        tally.read += chunk.len();
        batch.add(sift(chunk, store, omitted, &mut tally)?, &forgotten, &former_ids, &mut tally)?;
        // If the indexer has stopped, it has an error of its own to tell.
        if batch.weight >= BATCH_BYTES
            && to_index.send(std::mem::take(&mut batch).commit(store)?).is_err()
        {
            return Ok(tally);
        }
    }
    if !batch.readings.is_empty() {
        _ = to_index.send(batch.commit(store)?);
    }
    Ok(tally)
}

/// Returns the copies that the store has never had, and mends those of which it has damaged ones.
fn sift(
    chunk: Vec<RawItem>,
    store: &mut Store,
    omitted: &Omitted,
    tally: &mut Tally,
) -> Result<Vec<(CopyHash, RawItem)>> {
    let hashes: Vec<CopyHash> = chunk.iter().map(RawItem::hash).collect();
    let (mut new, mut mending) = (Vec::new(), Vec::new());
    for ((found, hash), raw) in store.look_up_all(&hashes)?.into_iter().zip(hashes).zip(chunk) {
        match found {
            Lookup::Absent => new.push((hash, raw)),
            Lookup::Damaged(arrival) => mending.push((arrival, raw)),
            Lookup::Intact(arrival) => tally.unindexable += usize::from(omitted.is_set_aside(arrival)),
        }
    }
    if !mending.is_empty() {
        tally.mended += mending.len();
        store.restore(mending)?;
    }
    Ok(new)
}

/// New mail that is parsed and packed, but not yet stored.
#[derive(Default)]
struct Batch {
    blocks: Vec<Block>,
    /// One for each copy in the blocks.
    readings: Vec<Option<Reading>>,
    seen: HashSet<CopyHash>,
    weight: usize,
}

/// What is to become of a new copy.
enum Fate {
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
        tally: &mut Tally,
    ) -> Result<()> {
        let groups = Block::group(new.into_iter().filter(|(hash, _)| self.seen.insert(*hash)));
        self.weight += groups.iter().flatten().map(|(_, raw)| raw.weight()).sum::<usize>();
        let pack = |mut group: Vec<(CopyHash, RawItem)>| {
            let mut fates = Vec::new();
            group.retain(|(hash, raw)| {
                let fate = catch_unwind(AssertUnwindSafe(|| Fate::of(raw, *hash, forgotten, former_ids)));
                fates.push(fate.unwrap_or(Fate::Stored(None)));
                matches!(fates.last(), Some(Fate::Stored(_)))
            });
            Ok((Block::pack(&group)?, fates))
        };
        for (block, fates) in groups.into_par_iter().map(pack).collect::<Result<Vec<_>>>()? {
            self.blocks.push(block);
            for fate in fates {
                match fate {
                    Fate::Stored(reading) => {
                        self.weight += reading.as_ref().map_or(0, admission::extra_weight);
                        self.readings.push(reading);
                    }
                    Fate::Forgotten => tally.forgotten += 1,
                    Fate::Refused => tally.unindexable += 1,
                }
            }
        }
        Ok(())
    }

    fn commit(self, store: &mut Store) -> Result<Stored> {
        let first = store.append(&self.blocks)?;
        let last = first + self.readings.len() as u64 - 1;
        let numbered = self.readings.into_iter().zip(first..);
        Ok((last, numbered.map(|(reading, arrival)| Some(reading?.arrived_as(arrival))).collect()))
    }
}

impl Fate {
    fn of(raw: &RawItem, hash: CopyHash, forgotten: &Forgotten, former_ids: &FormerIds) -> Self {
        let item = former_ids.decode(raw, hash);
        if forgotten.contains(raw, &item) {
            Self::Forgotten
        } else if let Err(excess) = admission::admit(&item) {
            tracing::warn!("error: refused {}: {excess}", Name::of(&item));
            Self::Refused
        } else if raw.bytes.len() > SAFE_BYTES {
            Self::Stored(None)
        } else {
            Self::Stored(admission::read(&item, hash, 0).ok())
        }
    }
}
