//! Follows the index from commit to commit and from generation to generation, for readers.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Writer, generation};
use crate::index::{self, Reader, Snapshot};

/// How often the index's files are looked at for damage.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Follower {
    /// With the time when its files were last found sound.
    reader: Option<(Reader, Instant)>,
    repair: Option<JoinHandle<()>>,
}

impl Follower {
    pub fn snapshot(&mut self, archive: &Path) -> Result<Arc<Snapshot>> {
        let current = generation::current(archive)?;
        let known = self.reader.take().filter(|(reader, _)| reader.folder() == current);
        let verified = known.as_ref().map(|&(_, time)| time);
        let verified = match verified.filter(|time| time.elapsed() < WATCH_INTERVAL) {
            Some(time) => time,
            None => index::verify_touched(&current).map(|()| Instant::now())?,
        };
        let mut reader = match known {
            Some((reader, _)) => reader,
            None => Reader::open(&current)?,
        };
        let snapshot = reader.snapshot()?;
        self.reader = Some((reader, verified));
        Ok(snapshot)
    }

    /// Has a thread rebuild the index, unless one is at it.
    pub fn start_repair(&mut self, archive: &Path) {
        if self.repair.as_ref().is_none_or(JoinHandle::is_finished) {
            let archive = archive.to_owned();
            self.repair = Some(thread::spawn(move || {
                if let Err(error) = Writer::lock(&archive).and_then(Writer::close) {
                    tracing::error!(
                        "error: the index cannot be rebuilt: {:#}",
                        super::explain(error)
                    );
                    thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }));
        }
    }
}
