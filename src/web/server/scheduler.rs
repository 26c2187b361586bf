//! Schedules the requests' work on the processor, so that costly requests never keep a cheap one
//! waiting.
//!
//! Work starts in a slot of the quick lane, which has a queue. Once it proves costly it gives that
//! slot up and moves to the slow lane. The slow lane has no queue: if it is full, the work is
//! refused.
//!
//! An async supervisor times each job, so none of this relies on the work checking its [`Budget`].
//! A thread cannot be killed, though. A job that runs on after it was told to stop is a runaway and
//! loses its slot. A route with several runaways is closed until they end, while all other routes
//! go on.

use std::any::TypeId;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use foldhash::HashMap;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::limits;
use crate::once::lock;
use crate::search::{Budget, Refusal};
use crate::web::error::{Error, Result};

/// How many requests may wait for the quick lane. Later ones are refused at once.
const QUEUE_LENGTH: usize = 128;
/// How long work may stay in the quick lane, and how long it may take to stop.
const QUICK_TIME: Duration = Duration::from_millis(500);
const THREADS_PER_JOB: usize = 4;
const RUNAWAYS_PER_ROUTE: usize = 2;

pub struct Scheduler {
    cores: usize,
    queue: Semaphore,
    quick: Arc<Semaphore>,
    slow: Arc<Semaphore>,
    /// Each job gets its own thread pool, or its tasks would wait behind other jobs' long ones.
    idle_pools: Arc<Mutex<Vec<ThreadPool>>>,
    /// The number of runaways of each route. A route is identified by the type of its closure.
    runaways: Arc<Mutex<HashMap<TypeId, usize>>>,
}

impl Scheduler {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            cores,
            queue: Semaphore::new(QUEUE_LENGTH),
            quick: Arc::new(Semaphore::new(cores.max(2))),
            slow: Arc::new(Semaphore::new(cores.max(2) * 2)),
            idle_pools: Arc::default(),
            runaways: Arc::default(),
        }
    }

    /// Runs `work` on a blocking thread. The work is told to stop when this future is dropped,
    /// which happens when the client disconnects.
    pub async fn run<T: Send + 'static, Work>(&self, work: Work) -> Result<T>
    where
        Work: FnOnce(&dyn Budget) -> Result<T> + Send + 'static,
    {
        let waiting = self.queue.try_acquire().map_err(|_| Error::Busy)?;
        let slot = Arc::clone(&self.quick).acquire_owned().await.map_err(|_| Error::Busy)?;
        drop(waiting);
        let route = TypeId::of::<Work>();
        if lock(&self.runaways).get(&route) >= Some(&RUNAWAYS_PER_ROUTE) {
            return Err(Error::Refused(Refusal::Busy));
        }
        let job = Arc::new(Job {
            refusal: OnceLock::new(),
            is_slow: AtomicBool::new(false),
            slot: Mutex::new(Some(slot)),
            slow: Arc::clone(&self.slow),
        });
        let (pools, threads) = (Arc::clone(&self.idle_pools), self.cores.min(THREADS_PER_JOB));
        let budget = Arc::clone(&job);
        let task = tokio::task::spawn_blocking(move || {
            let idle = lock(&pools).pop();
            let new = || ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = idle.map_or_else(new, Ok).map_err(anyhow::Error::from)?;
            let result = pool.install(|| work(&*budget));
            lock(&pools).push(pool);
            result
        });
        let (answer, answered) = oneshot::channel();
        let runaways = Arc::clone(&self.runaways);
        tokio::spawn(async move {
            let Some(runaway) = job.supervise(task, answer).await else { return };
            *lock(&runaways).entry(route).or_default() += 1;
            lock(&job.slot).take();
            _ = runaway.await;
            *lock(&runaways).entry(route).or_default() -= 1;
        });
        answered.await.map_err(anyhow::Error::from)?
    }

    pub fn has_closed_route(&self) -> bool {
        lock(&self.runaways).values().any(|&count| count >= RUNAWAYS_PER_ROUTE)
    }

    /// Refuses all work from now on.
    #[cfg(test)]
    pub fn close(&self) {
        self.queue.close();
    }
}

/// One request's work while it runs.
struct Job {
    /// Set once the work must stop.
    refusal: OnceLock<Refusal>,
    is_slow: AtomicBool,
    /// The job's slot in the quick or the slow lane. None once it has ended or become a runaway.
    slot: Mutex<Option<OwnedSemaphorePermit>>,
    slow: Arc<Semaphore>,
}

impl Job {
    /// Answers with the result of `task` or a refusal. Returns the task if it ignores the refusal.
    async fn supervise<T>(
        &self,
        mut task: JoinHandle<Result<T>>,
        mut answer: oneshot::Sender<Result<T>>,
    ) -> Option<JoinHandle<Result<T>>> {
        let clock = async {
            sleep(QUICK_TIME).await;
            self.expect_long()?;
            sleep(limits::WORK_TIME - QUICK_TIME).await;
            Ok(Refusal::OutOfTime)
        };
        let (Ok(refusal) | Err(refusal)) = tokio::select! {
            done = &mut task => {
                lock(&self.slot).take();
                _ = answer.send(done.map_err(|panic| Error::Internal(panic.into())).flatten());
                return None;
            }
            refusal = clock => refusal,
            () = answer.closed() => Ok(Refusal::Abandoned),
        };
        _ = self.refusal.set(refusal);
        _ = answer.send(Err(Error::Refused(refusal)));
        timeout(QUICK_TIME, &mut task).await.is_err().then_some(task)
    }
}

impl Budget for Job {
    fn check(&self) -> Result<(), Refusal> {
        self.refusal.get().map_or(Ok(()), |&refusal| Err(refusal))
    }

    fn expect_long(&self) -> Result<(), Refusal> {
        let mut slot = lock(&self.slot);
        self.check()?;
        if !self.is_slow.load(Ordering::Relaxed) {
            let slow = Arc::clone(&self.slow).try_acquire_owned();
            *slot = Some(slow.map_err(|_| Refusal::Busy)?);
            self.is_slow.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    /// Starts costly work that runs until it is refused. It sends None at first, then the refusal.
    fn endless(
        scheduler: &Arc<Scheduler>,
        sender: mpsc::UnboundedSender<Option<Refusal>>,
    ) -> tokio::task::AbortHandle {
        let scheduler = Arc::clone(scheduler);
        let work = move |budget: &dyn Budget| {
            let mut verdict = budget.expect_long().inspect(|()| sender.send(None).unwrap());
            while verdict.is_ok() {
                std::thread::sleep(Duration::from_millis(1));
                verdict = budget.check();
            }
            Ok(sender.send(verdict.err()))
        };
        tokio::spawn(async move { scheduler.run(work).await }).abort_handle()
    }

    #[tokio::test]
    async fn costly_work_blocks_only_costly_work_and_ends_when_its_client_leaves() {
        let (scheduler, (sender, mut receiver)) =
            (Arc::new(Scheduler::new()), mpsc::unbounded_channel());
        let mut clients = Vec::new();
        for _ in 0..scheduler.slow.available_permits() {
            clients.push(endless(&scheduler, sender.clone()));
            assert_eq!(receiver.recv().await, Some(None));
        }
        endless(&scheduler, sender);
        assert_eq!(receiver.recv().await, Some(Some(Refusal::Busy)));
        assert!(scheduler.run(|_| Ok(())).await.is_ok());
        for client in clients {
            client.abort();
            assert_eq!(receiver.recv().await, Some(Some(Refusal::Abandoned)));
        }
    }

    #[tokio::test]
    async fn a_full_queue_refuses_at_once() {
        let scheduler = Scheduler::new();
        let queue = scheduler.queue.try_acquire_many(QUEUE_LENGTH as u32).unwrap();
        assert!(matches!(scheduler.run(|_| Ok(())).await, Err(Error::Busy)));
        drop(queue);
        assert!(scheduler.run(|_| Ok(())).await.is_ok());
    }

    #[tokio::test]
    async fn work_that_never_asks_its_budget_closes_only_its_own_route() {
        let (scheduler, gate) = (Arc::new(Scheduler::new()), Arc::new(std::sync::RwLock::new(())));
        let (shut, (sender, mut receiver)) = (Arc::clone(&gate), mpsc::unbounded_channel());
        let (open, opened) = std::sync::mpsc::channel::<()>();
        let locker_sender = sender.clone();
        std::thread::spawn(move || {
            let _shut = shut.write();
            locker_sender.send(()).unwrap();
            _ = opened.recv();
        });
        receiver.recv().await;
        let stuck = || {
            let (scheduler, gate, sender) =
                (Arc::clone(&scheduler), Arc::clone(&gate), sender.clone());
            let work = move |_: &dyn Budget| Ok(sender.send(()).map(|()| drop(gate.read())));
            tokio::spawn(async move { scheduler.run(work).await.map(drop) })
        };
        for _ in 0..RUNAWAYS_PER_ROUTE {
            let client = stuck();
            receiver.recv().await;
            client.abort();
        }
        while !scheduler.has_closed_route() {
            sleep(Duration::from_millis(10)).await;
        }
        assert!(matches!(stuck().await.unwrap(), Err(Error::Refused(Refusal::Busy))));
        assert_eq!(scheduler.quick.available_permits(), scheduler.cores.max(2));
        assert_eq!(scheduler.run(|_| Ok(7)).await.unwrap(), 7);

        drop(open);
        while scheduler.has_closed_route() {
            sleep(Duration::from_millis(10)).await;
        }
        stuck().await.unwrap().unwrap();
    }
}
