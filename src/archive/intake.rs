//! The pipeline that new mail goes through.
//!
//! The caller splits files into mail. One thread has batches parsed and compressed on all cores and
//! stores them, while another indexes the batch before. Each stage holds one batch, which bounds
//! the memory.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use rayon::prelude::*;

use super::Writer;
use super::indexer::BATCH_BYTES;
use crate::change::merge::Reading;
use crate::mail::{CopyHash, Message, RawMail};
use crate::store::{Block, Store};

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

/// Takes mail into an archive. The lock is held from the first full batch until [`Self::finish`].
pub struct Intake {
    folder: PathBuf,
    batch: Vec<RawMail>,
    weight: usize,
    pipeline: Option<Pipeline>,
}

struct Pipeline {
    batches: SyncSender<Vec<RawMail>>,
    thread: JoinHandle<Result<Tally>>,
}

impl Intake {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), batch: Vec::new(), weight: 0, pipeline: None }
    }

    pub fn push(&mut self, mail: RawMail) -> Result<()> {
        self.weight += mail.weight();
        self.batch.push(mail);
        if self.weight >= BATCH_BYTES {
            self.pipeline = Some(self.send_batch()?);
        }
        Ok(())
    }

    /// When this returns, all the mail is on disk and searchable.
    pub fn finish(mut self) -> Result<Tally> {
        self.send_batch()?.join()
    }

    fn send_batch(&mut self) -> Result<Pipeline> {
        let pipeline = self.pipeline.take().unwrap_or_else(|| {
            let (batches, received) = mpsc::sync_channel(0);
            let folder = self.folder.clone();
            Pipeline { batches, thread: thread::spawn(move || run(&folder, received)) }
        });
        self.weight = 0;
        match pipeline.batches.send(std::mem::take(&mut self.batch)) {
            Ok(()) => Ok(pipeline),
            Err(_) => {
                Err(pipeline.join().err().unwrap_or_else(|| anyhow!("the writer stopped early")))
            }
        }
    }
}

impl Pipeline {
    fn join(self) -> Result<Tally> {
        drop(self.batches);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn run(folder: &Path, batches: Receiver<Vec<RawMail>>) -> Result<Tally> {
    let mut writer = Writer::lock(folder)?;
    let Writer { store, indexer, .. } = &mut writer;
    let known_before = indexer.progress().messages;
    let (to_index, stored) = mpsc::sync_channel(0);
    let mut tally = thread::scope(|scope| {
        let storing = scope.spawn(move || {
            let mut tally = Tally::default();
            for batch in batches {
                if to_index
                    .send(store_batch(store, batch, &mut tally).context("cannot store the mail")?)
                    .is_err()
                {
                    break;
                }
            }
            anyhow::Ok(tally)
        });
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

fn store_batch(store: &mut Store, batch: Vec<RawMail>, tally: &mut Tally) -> Result<Vec<Reading>> {
    tally.read += batch.len();
    let hashes: Vec<CopyHash> = batch.par_iter().map(RawMail::hash).collect();
    let mut seen = HashSet::default();
    let are_held = store.holds(&hashes)?;
    let fresh = hashes
        .into_iter()
        .zip(batch)
        .zip(are_held)
        .filter(|((hash, _), is_held)| !is_held && seen.insert(*hash));

    let groups = Block::group(fresh.map(|(mail, _)| mail));
    let offered: usize = groups.iter().map(Vec::len).sum();
    if offered == 0 {
        return Ok(Vec::new());
    }

    let forgotten = store.forgotten()?;
    let pack = |mut group: Vec<(CopyHash, RawMail)>| {
        let mut readings = Vec::new();
        group.retain(|(hash, raw)| {
            let message = Message::decode(raw);
            let is_welcome = !forgotten.contains(&message.id);
            readings.extend(is_welcome.then(|| Reading::new(&message, *hash, 0)));
            is_welcome
        });
        Ok((Block::pack(&group)?, readings))
    };
    let (blocks, readings): (Vec<Block>, Vec<Vec<Reading>>) =
        groups.into_par_iter().map(pack).collect::<Result<_>>()?;
    let first = store.append(&blocks)?;
    let readings: Vec<Reading> = readings
        .into_iter()
        .flatten()
        .zip(first..)
        .map(|(reading, arrival)| reading.arrived_as(arrival))
        .collect();
    tally.forgotten += offered - readings.len();
    Ok(readings)
}
