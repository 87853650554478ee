//! Tasks, blocking jobs and their handles.

pub mod coop;
mod job;
mod join;
mod join_error;
mod join_set;
mod local_set;

#[doc(hidden)]
pub use coop::{Unconstrained, consume_budget, unconstrained};
pub use job::{Id, id, try_id};
pub(crate) use job::{Job, SendJob, running, running_as};
pub use join::{AbortHandle, JoinHandle};
pub use join_error::JoinError;
pub use join_set::JoinSet;
pub use local_set::{LocalSet, spawn_local};
pub use real::task::{LocalEnterGuard, LocalKey, futures, yield_now};

use crate::runtime::{context, threads};

/// Starts `future` as a task of the current runtime. A multi-thread runtime gives its workers new
/// tasks in turn.
///
/// ```
/// # use uvio_tokio as tokio;
/// # #[tokio::main] async fn main() {
/// assert_eq!(tokio::spawn(async { 1 + 1 }).await.unwrap(), 2);
/// # }
/// ```
///
/// # Panics
///
/// Outside a runtime.
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let (job, handle) = Job::sendable(future);
    context::with(|runtime| runtime.send(job));
    handle
}

/// Calls `function` on a thread of the current runtime's blocking pool, inside the runtime's
/// context. Once it has started it cannot be aborted.
///
/// # Panics
///
/// Outside a runtime.
#[track_caller]
pub fn spawn_blocking<F, R>(function: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    crate::runtime::Handle::current().spawn_blocking(function)
}

/// Calls `function`, which may block or call `block_on`, on this thread. If that takes more than a
/// millisecond, a new thread takes over this one's other tasks.
///
/// # Panics
///
/// On a current-thread runtime, or inside a [`LocalSet`].
#[track_caller]
pub fn block_in_place<F: FnOnce() -> R, R>(function: F) -> R {
    threads::block_in_place(function)
}
