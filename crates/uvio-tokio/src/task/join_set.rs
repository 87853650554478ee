//! A set of tasks whose results come in the order that they finish.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker, ready};
use std::{fmt, mem};

use slab::Slab;

use super::{AbortHandle, Id, JoinError, JoinHandle, LocalSet, coop};
use crate::lock;
use crate::runtime::Handle;

/// A set of tasks whose results come in the order that they finish. Dropping it aborts them.
///
/// ```
/// # use uvio_tokio as tokio;
/// # #[tokio::main] async fn main() {
/// let set: tokio::task::JoinSet<u32> = (1..=3).map(|n| async move { n * n }).collect();
/// assert_eq!(set.join_all().await.iter().sum::<u32>(), 14);
/// # }
/// ```
///
/// # Cancel safety
///
/// A `join_next` that is dropped has taken no result.
pub struct JoinSet<T> {
    tasks: Slab<JoinHandle<T>>,
    finished: Arc<Mutex<Finished>>,
}

#[derive(Default)]
struct Finished {
    keys: VecDeque<usize>,
    waiter: Option<Waker>,
}

/// The waker of one task's handle. It is woken once, when the task is done.
struct Member {
    key: usize,
    finished: Arc<Mutex<Finished>>,
}

impl Wake for Member {
    fn wake(self: Arc<Self>) {
        let mut finished = lock(&self.finished);
        finished.keys.push_back(self.key);
        let waiter = finished.waiter.take();
        drop(finished);
        waiter.into_iter().for_each(Waker::wake);
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self { tasks: Slab::new(), finished: Arc::default() }
    }

    /// How many results are yet to be taken.
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Aborts every task. Their results stay to be taken.
    pub fn abort_all(&mut self) {
        self.tasks.iter().for_each(|(_, task)| task.abort());
    }

    /// Empties the set and leaves the tasks running.
    pub fn detach_all(&mut self) {
        // A new list, which the detached tasks' wakers cannot reach.
        self.finished = Arc::default();
        drop(mem::take(&mut self.tasks));
    }
}

impl<T: 'static> JoinSet<T> {
    /// Adds a task from [`spawn`](super::spawn).
    #[track_caller]
    pub fn spawn<F>(&mut self, future: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.add(super::spawn(future))
    }

    /// Adds a task from [`Handle::spawn`].
    #[track_caller]
    pub fn spawn_on<F>(&mut self, future: F, runtime: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.add(runtime.spawn(future))
    }

    /// Adds a task from [`spawn_local`](super::spawn_local).
    #[track_caller]
    pub fn spawn_local<F: Future<Output = T> + 'static>(&mut self, future: F) -> AbortHandle {
        self.add(super::spawn_local(future))
    }

    /// Adds a task from [`LocalSet::spawn_local`].
    #[track_caller]
    pub fn spawn_local_on<F>(&mut self, future: F, set: &LocalSet) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.add(set.spawn_local(future))
    }

    /// Adds a job from [`spawn_blocking`](super::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, function: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.add(super::spawn_blocking(function))
    }

    /// Adds a job from [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, function: F, runtime: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.add(runtime.spawn_blocking(function))
    }

    /// Waits for the next result, or returns `None` if the set is empty.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// Like [`join_next`](Self::join_next), with the task's id.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    /// The next result, if a task has finished.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.try_join_next_with_id().map(without_id)
    }

    /// Like [`try_join_next`](Self::try_join_next), with the task's id.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        let key = lock(&self.finished).keys.pop_front()?;
        Some(self.take(key))
    }

    /// The polling form of [`join_next`](Self::join_next).
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx).map(|next| next.map(without_id))
    }

    /// The polling form of [`join_next_with_id`](Self::join_next_with_id).
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        let budget = ready!(coop::poll_proceed(cx));
        let mut finished = lock(&self.finished);
        let Some(key) = finished.keys.pop_front() else {
            let _displaced = finished.waiter.replace(cx.waker().clone());
            drop(finished);
            return Poll::Pending;
        };
        drop(finished);
        budget.made_progress();
        Poll::Ready(Some(self.take(key)))
    }

    /// Aborts every task and waits until all have ended. Their panics are dropped.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Waits for every output.
    ///
    /// # Panics
    ///
    /// If a task panics or is cancelled. The rest are then aborted.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(result) = self.join_next().await {
            match result.map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(payload)) => resume_unwind(payload),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    fn add(&mut self, task: JoinHandle<T>) -> AbortHandle {
        let abort = task.abort_handle();
        let key = self.tasks.insert(task);
        let waker = Waker::from(Arc::new(Member { key, finished: self.finished.clone() }));
        if self.tasks[key].0.poll_done(&Context::from_waker(&waker)).is_ready() {
            waker.wake();
        }
        abort
    }

    fn take(&mut self, key: usize) -> Result<(Id, T), JoinError> {
        let mut task = self.tasks.remove(key);
        let result = task.0.try_take().expect("only a finished task is listed");
        result.map(|output| (task.id(), output)).map_err(JoinError::new)
    }
}

fn without_id<T>(result: Result<(Id, T), JoinError>) -> Result<T, JoinError> {
    result.map(|(_, output)| output)
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> Extend<F> for JoinSet<T> {
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        futures.into_iter().for_each(|future| drop(self.spawn(future)));
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> FromIterator<F> for JoinSet<T> {
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}
