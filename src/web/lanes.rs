//! Shares the processor between requests, so that costly ones never keep a cheap one waiting.
//!
//! Work starts in the quick lane, which has a queue. Once it proves costly it gives up its place
//! there, and goes on in the slow lane, which has none: if that is full, the work is refused.
//!
//! A supervisor keeps the time for each piece of work, so none of this depends on the work itself.
//! A thread cannot be killed, though. Work that runs on after it was told to stop loses its place,
//! and a route with several such runaways is closed until they end. All other routes go on.

use std::any::TypeId;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use foldhash::HashMap;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::error::{Error, Result};
use crate::limits;
use crate::once::lock;
use crate::search::{Budget, Refusal};

/// How many requests may wait for the quick lane. Later ones are refused at once.
const QUEUE_LENGTH: usize = 128;
/// How long work may stay in the quick lane, and how long it may take to stop.
const QUICK: Duration = Duration::from_millis(500);
const MOST_THREADS_EACH: usize = 4;
const MOST_RUNAWAYS_EACH: usize = 2;

pub(super) struct Lanes {
    cores: usize,
    queue: Semaphore,
    quick: Arc<Semaphore>,
    slow: Arc<Semaphore>,
    /// Each piece of work has threads of its own, since rayon's would take others' long tasks first.
    idle_pools: Arc<Mutex<Vec<ThreadPool>>>,
    /// How many each route has. A route is known by the type of its work, which is a closure.
    runaways: Arc<Mutex<HashMap<TypeId, usize>>>,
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
            runaways: Arc::default(),
        }
    }

    /// Runs `work` off the async threads. Its budget ends when this future is dropped, as it is when
    /// the client leaves.
    pub async fn run<T: Send + 'static, Work>(&self, work: Work) -> Result<T>
    where
        Work: FnOnce(&dyn Budget) -> Result<T> + Send + 'static,
    {
        let waiting = self.queue.try_acquire().map_err(|_| Error::Busy)?;
        let place = Arc::clone(&self.quick).acquire_owned().await.map_err(|_| Error::Busy)?;
        drop(waiting);
        let route = TypeId::of::<Work>();
        if lock(&self.runaways).get(&route) >= Some(&MOST_RUNAWAYS_EACH) {
            return Err(Error::Refused(Refusal::Crowded));
        }
        let turn = Arc::new(Turn {
            refusal: OnceLock::new(),
            is_slow: AtomicBool::new(false),
            place: Mutex::new(Some(place)),
            slow: Arc::clone(&self.slow),
        });
        let (pools, threads) = (Arc::clone(&self.idle_pools), self.cores.min(MOST_THREADS_EACH));
        let budget = Arc::clone(&turn);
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
            let Some(runaway) = turn.supervise(task, answer).await else { return };
            *lock(&runaways).entry(route).or_default() += 1;
            lock(&turn.place).take();
            _ = runaway.await;
            *lock(&runaways).entry(route).or_default() -= 1;
        });
        answered.await.map_err(anyhow::Error::from)?
    }

    pub fn has_closed_route(&self) -> bool {
        lock(&self.runaways).values().any(|&count| count >= MOST_RUNAWAYS_EACH)
    }

    /// Refuses all work from now on.
    #[cfg(test)]
    pub fn close(&self) {
        self.queue.close();
    }
}

struct Turn {
    refusal: OnceLock<Refusal>,
    is_slow: AtomicBool,
    /// In one lane or the other, unless it has run away.
    place: Mutex<Option<OwnedSemaphorePermit>>,
    slow: Arc<Semaphore>,
}

impl Turn {
    /// Sends the result of `task`, or else a refusal. Gives the task back if it then does not stop.
    async fn supervise<T>(
        &self,
        mut task: JoinHandle<Result<T>>,
        mut answer: oneshot::Sender<Result<T>>,
    ) -> Option<JoinHandle<Result<T>>> {
        let clock = async {
            sleep(QUICK).await;
            self.expect_long()?;
            sleep(limits::WORK_TIME - QUICK).await;
            Ok(Refusal::OutOfTime)
        };
        let (Ok(refusal) | Err(refusal)) = tokio::select! {
            done = &mut task => {
                lock(&self.place).take();
                _ = answer.send(done.map_err(|panic| Error::Internal(panic.into())).flatten());
                return None;
            }
            refusal = clock => refusal,
            () = answer.closed() => Ok(Refusal::Abandoned),
        };
        _ = self.refusal.set(refusal);
        _ = answer.send(Err(Error::Refused(refusal)));
        timeout(QUICK, &mut task).await.is_err().then_some(task)
    }
}

impl Budget for Turn {
    fn go_on(&self) -> Result<(), Refusal> {
        self.refusal.get().map_or(Ok(()), |&refusal| Err(refusal))
    }

    fn expect_long(&self) -> Result<(), Refusal> {
        let mut place = lock(&self.place);
        self.go_on()?;
        if !self.is_slow.load(Ordering::Relaxed) {
            let slow = Arc::clone(&self.slow).try_acquire_owned();
            *place = Some(slow.map_err(|_| Refusal::Crowded)?);
            self.is_slow.store(true, Ordering::Relaxed);
        }
        Ok(())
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

    #[tokio::test]
    async fn work_that_never_asks_its_budget_closes_only_its_own_route() {
        let (lanes, gate) = (Arc::new(Lanes::new()), Arc::new(std::sync::RwLock::new(())));
        let (shut, (tell, mut told)) = (Arc::clone(&gate), mpsc::unbounded_channel());
        let (open, opened) = std::sync::mpsc::channel::<()>();
        let keeper_tell = tell.clone();
        std::thread::spawn(move || {
            let _shut = shut.write();
            keeper_tell.send(()).unwrap();
            _ = opened.recv();
        });
        told.recv().await;
        let stuck = || {
            let (lanes, gate, tell) = (Arc::clone(&lanes), Arc::clone(&gate), tell.clone());
            let work = move |_: &dyn Budget| Ok(tell.send(()).map(|()| drop(gate.read())));
            tokio::spawn(async move { lanes.run(work).await.map(drop) })
        };
        for _ in 0..MOST_RUNAWAYS_EACH {
            let client = stuck();
            told.recv().await;
            client.abort();
        }
        while !lanes.has_closed_route() {
            sleep(Duration::from_millis(10)).await;
        }
        assert!(matches!(stuck().await.unwrap(), Err(Error::Refused(Refusal::Crowded))));
        assert_eq!(lanes.quick.available_permits(), lanes.cores.max(2));
        assert_eq!(lanes.run(|_| Ok(7)).await.unwrap(), 7);

        drop(open);
        while lanes.has_closed_route() {
            sleep(Duration::from_millis(10)).await;
        }
        stuck().await.unwrap().unwrap();
    }
}
