//! Tracks the threads that run beside the web server: sync, watch and mail. They loop forever, so
//! one that has ended has panicked, and `/healthz` reports it.

use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use crate::once::lock;

#[derive(Default)]
pub struct Background(Mutex<Vec<(&'static str, JoinHandle<()>)>>);

impl Background {
    /// The thread ends with the process, so `work` must be safe to stop at any moment.
    pub fn spawn(
        &self,
        name: &'static str,
        work: impl FnOnce() + Send + 'static,
    ) -> std::io::Result<()> {
        let thread = thread::Builder::new().name(name.to_owned()).spawn(work)?;
        lock(&self.0).push((name, thread));
        Ok(())
    }

    /// The names of the threads that have ended.
    pub fn dead(&self) -> Vec<&'static str> {
        let threads = lock(&self.0);
        threads.iter().filter(|(_, thread)| thread.is_finished()).map(|&(name, _)| name).collect()
    }
}
