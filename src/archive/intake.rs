//! The pipeline that new mail goes through.
//!
//! The caller splits files into mail. One thread has small chunks of it parsed and compressed on
//! all cores, and stores them a batch at a time, while another indexes the batch before. Each
//! stage holds one batch, which bounds the memory.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use rayon::prelude::*;

use super::Writer;
use super::indexer::BATCH_BYTES;
use crate::change::merge::Reading;
use crate::mail::{CopyHash, Message, MessageId, RawMail};
use crate::store::{Block, Store};

/// How much raw mail is handed on at a time. It is freed once it has been parsed.
const CHUNK_BYTES: usize = 4 * crate::limits::MIB;

/// What became of the mail that was offered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub read: usize,
    pub new: usize,
    /// Turned away, because it was forgotten on request.
    pub forgotten: usize,
}

impl Tally {
    /// Repeats, and further copies of a message.
    pub fn known(self) -> usize {
        self.read - self.new - self.forgotten
    }
}

/// Takes mail into an archive. The lock is held from the first full chunk until [`Self::finish`].
pub struct Intake {
    folder: PathBuf,
    chunk: Vec<RawMail>,
    weight: usize,
    pipeline: Option<Pipeline>,
}

struct Pipeline {
    chunks: SyncSender<Vec<RawMail>>,
    thread: JoinHandle<Result<Tally>>,
}

impl Intake {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), chunk: Vec::new(), weight: 0, pipeline: None }
    }

    pub fn push(&mut self, mail: RawMail) -> Result<()> {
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
            Pipeline { chunks, thread: thread::spawn(move || run(&folder, received)) }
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

fn run(folder: &Path, chunks: Receiver<Vec<RawMail>>) -> Result<Tally> {
    let mut writer = Writer::lock(folder)?;
    let Writer { store, indexer, .. } = &mut writer;
    let known_before = indexer.progress().messages;
    let (to_index, stored) = mpsc::sync_channel(0);
    let mut tally = thread::scope(|scope| {
        let storing = scope
            .spawn(move || store_all(store, chunks, &to_index).context("cannot store the mail"));
        let indexed = stored
            .into_iter()
            .try_for_each(|readings| indexer.add(readings))
            .context("cannot write the index");
        let tally = storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        indexed.and(tally)
    })?;
    tally.new = (writer.indexer.progress().messages - known_before) as usize;
    writer.close()?;
    Ok(tally)
}

fn store_all(
    store: &mut Store,
    chunks: Receiver<Vec<RawMail>>,
    to_index: &SyncSender<Vec<Reading>>,
) -> Result<Tally> {
    let (mut tally, mut batch, forgotten) =
        (Tally::default(), Batch::default(), store.forgotten()?);
    for chunk in chunks {
        tally.read += chunk.len();
        tally.forgotten += batch.add(chunk, store, &forgotten)?;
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

/// New mail that is parsed and packed, but not yet stored.
#[derive(Default)]
struct Batch {
    blocks: Vec<Block>,
    readings: Vec<Reading>,
    seen: HashSet<CopyHash>,
    weight: usize,
}

impl Batch {
    /// Takes what is new in `chunk`, and returns how much of that was turned away as forgotten.
    fn add(
        &mut self,
        chunk: Vec<RawMail>,
        store: &Store,
        forgotten: &HashSet<MessageId>,
    ) -> Result<usize> {
        let hashes: Vec<CopyHash> = chunk.iter().map(RawMail::hash).collect();
        let are_held = store.holds(&hashes)?;
        let offered = hashes.into_iter().zip(chunk).zip(are_held);
        let groups = Block::group(
            offered
                .filter(|((hash, _), is_held)| !is_held && self.seen.insert(*hash))
                .map(|(mail, _)| mail),
        );
        self.weight += groups.iter().flatten().map(|(_, raw)| raw.weight()).sum::<usize>();
        let expected = self.readings.len() + groups.iter().map(Vec::len).sum::<usize>();

        let pack = |mut group: Vec<(CopyHash, RawMail)>| {
            let mut readings = Vec::new();
            group.retain(|(hash, raw)| {
                let message = Message::decode(raw);
                let is_welcome = !message.is_among(forgotten);
                readings.extend(is_welcome.then(|| Reading::new(&message, *hash, 0)));
                is_welcome
            });
            Ok((Block::pack(&group)?, readings))
        };
        for (block, readings) in groups.into_par_iter().map(pack).collect::<Result<Vec<_>>>()? {
            self.blocks.push(block);
            self.readings.extend(readings);
        }
        Ok(expected - self.readings.len())
    }

    fn commit(self, store: &mut Store) -> Result<Vec<Reading>> {
        let first = store.append(&self.blocks)?;
        Ok(self
            .readings
            .into_iter()
            .zip(first..)
            .map(|(reading, arrival)| reading.arrived_as(arrival))
            .collect())
    }
}
