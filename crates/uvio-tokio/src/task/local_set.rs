//! Tasks that are not `Send`.
//!
//! A set's tasks run only while the set is polled, which needs no runtime. So the set is tokio's own,
//! and a dependency's `spawn_local` finds it too. Only the handles are ours.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{Job, JoinHandle, LocalEnterGuard};
use crate::runtime::{self, Runtime, context};

/// Starts a task on this thread, in the current [`LocalSet`] or
/// [`LocalRuntime`](crate::runtime::LocalRuntime).
///
/// # Panics
///
/// Outside both.
#[track_caller]
pub fn spawn_local<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    if let Some(runtime) = context::entered().filter(runtime::Handle::is_local) {
        return runtime.spawn_local(future);
    }
    let (job, handle) = Job::new(future);
    real::task::spawn_local(as_member(job));
    handle
}

/// The whole set is one task of the loop, but each member needs a budget of its own.
fn as_member(mut job: Job<impl Future<Output = ()>>) -> impl Future<Output = ()> {
    poll_fn(move |cx| {
        uvio::task::refill_budget();
        let poll = job.poll(cx);
        uvio::task::refill_budget();
        poll
    })
}

/// Tasks that stay on one thread. Awaiting the set runs them all to their end, and dropping it
/// cancels them.
///
/// ```
/// # use uvio_tokio as tokio;
/// # #[tokio::main] async fn main() {
/// let set = tokio::task::LocalSet::new();
/// let task = set.spawn_local(async { std::rc::Rc::new(2) });
/// assert_eq!(*set.run_until(task).await.unwrap(), 2);
/// # }
/// ```
#[derive(Debug, Default)]
pub struct LocalSet(real::task::LocalSet);

impl LocalSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has [`spawn_local`] add to this set until the guard is dropped.
    pub fn enter(&self) -> LocalEnterGuard {
        self.0.enter()
    }

    /// Adds a task, which runs while the set is awaited or [run](Self::run_until).
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (job, handle) = Job::new(future);
        self.0.spawn_local(as_member(job));
        handle
    }

    /// Runs `future` and the set's tasks, until `future` has finished.
    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        self.0.run_until(future).await
    }

    /// [`run_until`](Self::run_until) inside [`Runtime::block_on`].
    #[track_caller]
    pub fn block_on<F: Future>(&self, runtime: &Runtime, future: F) -> F::Output {
        runtime.block_on(self.run_until(future))
    }

    /// A number that no other live set or runtime has.
    pub fn id(&self) -> runtime::Id {
        self.0.id()
    }
}

impl Future for LocalSet {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(cx)
    }
}
