//! Keeps a long-lived reader on the index's latest commit, also across rebuilds.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use crate::archive::generation;
use crate::archive::recovery::errors::explain;
use crate::archive::write::writer::Writer;
use crate::index::{Reader, Snapshot};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Follower {
    reader: Option<Reader>,
    repair: Option<JoinHandle<()>>,
}

impl Follower {
    pub fn snapshot(&mut self, archive: &Path) -> Result<Arc<Snapshot>> {
        let current = generation::current(archive)?;
        let known = self.reader.take().filter(|reader| reader.folder() == current);
        self.reader.insert(known.map_or_else(|| Reader::open(&current), Ok)?).snapshot()
    }

    /// Starts a thread that rebuilds the index, unless one is running.
    pub fn start_repair(&mut self, archive: &Path) {
        if self.repair.as_ref().is_none_or(JoinHandle::is_finished) {
            let archive = archive.to_owned();
            self.repair = Some(thread::spawn(move || {
                if let Err(error) = Writer::lock(&archive).and_then(Writer::close) {
                    tracing::error!("error: the index cannot be rebuilt: {:#}", explain(error));
                    thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }));
        }
    }
}
