//! Shares the processor between requests, so that costly ones never keep a cheap one waiting.
//!
//! Work starts in the quick lane, which has a queue. Once it proves costly it gives up its place
//! there, and goes on in the slow lane, which has none: if that is full, the work is refused.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::{Error, Result};
use crate::limits;
use crate::once::lock;
use crate::search::{Budget, Refusal};

/// How many requests may wait for the quick lane. Later ones are refused at once.
const QUEUE_LENGTH: usize = 128;
/// How long work may stay in the quick lane.
const QUICK: Duration = Duration::from_millis(500);
const MOST_THREADS_EACH: usize = 4;

pub(super) struct Lanes {
    cores: usize,
    queue: Semaphore,
    quick: Arc<Semaphore>,
    slow: Arc<Semaphore>,
    /// Each piece of work has threads of its own, since rayon's would take others' long tasks first.
    idle_pools: Arc<Mutex<Vec<ThreadPool>>>,
}

impl Lanes {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            cores,
            queue: Semaphore::new(QUEUE_LENGTH),
            quick: Arc::new(Semaphore::new(cores.max(2))),
            slow: Arc::new(Semaphore::new(cores.max(2) * 2)),
            idle_pools: Arc::default(),
        }
    }

    /// Runs `work` off the async threads. Its budget ends when this future is dropped, as it is when
    /// the client leaves.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Budget) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let waiting = self.queue.try_acquire().map_err(|_| Error::Busy)?;
        let place = Arc::clone(&self.quick).acquire_owned().await.map_err(|_| Error::Busy)?;
        drop(waiting);
        let is_abandoned = Arc::<AtomicBool>::default();
        let _waiter = RaisedOnDrop(Arc::clone(&is_abandoned));
        let turn = Turn {
            started: Instant::now(),
            is_abandoned,
            is_slow: AtomicBool::new(false),
            place: Mutex::new(place),
            slow: Arc::clone(&self.slow),
        };
        let (pools, threads) = (Arc::clone(&self.idle_pools), self.cores.min(MOST_THREADS_EACH));
        let task = tokio::task::spawn_blocking(move || {
            let idle = lock(&pools).pop();
            let new = || ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = idle.map_or_else(new, Ok).map_err(anyhow::Error::from)?;
            let result = pool.install(|| work(&turn));
            lock(&pools).push(pool);
            result
        });
        task.await.map_err(anyhow::Error::from)?
    }
}

struct RaisedOnDrop(Arc<AtomicBool>);

impl Drop for RaisedOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

struct Turn {
    started: Instant,
    is_abandoned: Arc<AtomicBool>,
    is_slow: AtomicBool,
    /// In one lane or the other.
    place: Mutex<OwnedSemaphorePermit>,
    slow: Arc<Semaphore>,
}

impl Budget for Turn {
    fn go_on(&self) -> Result<(), Refusal> {
        match self.started.elapsed() {
            _ if self.is_abandoned.load(Ordering::Relaxed) => Err(Refusal::Abandoned),
            spent if spent > limits::WORK_TIME => Err(Refusal::OutOfTime),
            spent if spent > QUICK && !self.is_slow.load(Ordering::Relaxed) => self.expect_long(),
            _ => Ok(()),
        }
    }

    fn expect_long(&self) -> Result<(), Refusal> {
        let mut place = lock(&self.place);
        if !self.is_slow.load(Ordering::Relaxed) {
            *place = Arc::clone(&self.slow).try_acquire_owned().map_err(|_| Refusal::Crowded)?;
            self.is_slow.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn most_reads(&self) -> usize {
        limits::REGEX_RECORDS
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    /// Costly work that goes on until it is refused. It tells when it has begun, and why it ended.
    fn endless(
        lanes: &Arc<Lanes>,
        tell: mpsc::UnboundedSender<Option<Refusal>>,
    ) -> tokio::task::AbortHandle {
        let lanes = Arc::clone(lanes);
        let work = move |budget: &dyn Budget| {
            let mut verdict = budget.expect_long().inspect(|()| tell.send(None).unwrap());
            while verdict.is_ok() {
                std::thread::sleep(Duration::from_millis(1));
                verdict = budget.go_on();
            }
            Ok(tell.send(verdict.err()))
        };
        tokio::spawn(async move { lanes.run(work).await }).abort_handle()
    }

    #[tokio::test]
    async fn costly_work_blocks_only_its_like_and_ends_when_its_client_leaves() {
        let (lanes, (tell, mut told)) = (Arc::new(Lanes::new()), mpsc::unbounded_channel());
        let mut clients = Vec::new();
        for _ in 0..lanes.slow.available_permits() {
            clients.push(endless(&lanes, tell.clone()));
            assert_eq!(told.recv().await, Some(None));
        }
        endless(&lanes, tell);
        assert_eq!(told.recv().await, Some(Some(Refusal::Crowded)));
        assert!(lanes.run(|_| Ok(())).await.is_ok());
        for client in clients {
            client.abort();
            assert_eq!(told.recv().await, Some(Some(Refusal::Abandoned)));
        }
    }

    #[tokio::test]
    async fn a_full_queue_refuses_at_once() {
        let lanes = Lanes::new();
        let queue = lanes.queue.try_acquire_many(QUEUE_LENGTH as u32).unwrap();
        assert!(matches!(lanes.run(|_| Ok(())).await, Err(Error::Busy)));
        drop(queue);
        assert!(lanes.run(|_| Ok(())).await.is_ok());
    }
}
