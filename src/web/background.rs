//! The threads that work beside the site. None of them ever ends, unless it panics.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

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
        self.threads().push((name, thread));
        Ok(())
    }

    /// The names of those that have ended.
    pub(super) fn dead(&self) -> Vec<&'static str> {
        let threads = self.threads();
        threads.iter().filter(|(_, thread)| thread.is_finished()).map(|&(name, _)| name).collect()
    }

    fn threads(&self) -> MutexGuard<'_, Vec<(&'static str, JoinHandle<()>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
