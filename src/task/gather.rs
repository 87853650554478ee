//! Runs several futures at once, and collects their results in order.

use std::future::{Future, Pending};
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use super::finishes::Finishes;
use crate::scheduler::task::Spawn;
use crate::scheduler::{with_current, with_running};
use crate::{JoinError, Task, TaskError, TaskId};

/// Starts each future as a task, and gives every outcome in input order.
///
/// A member that panics or is cancelled leaves the rest running. Outside a loop, the tasks start
/// when the gather is first polled.
///
/// ```
/// let squares = uvio::run(uvio::gather((1..=3).map(|n| async move { n * n })));
/// assert_eq!(squares.into_iter().flatten().collect::<Vec<_>>(), [1, 4, 9]);
/// ```
///
/// # Cancel safety
///
/// Dropping the gather cancels its members.
#[track_caller]
pub fn gather<F: IntoFuture<IntoFuture: 'static>>(
    futures: impl IntoIterator<Item = F>,
) -> Gather<F::Output, F::IntoFuture> {
    let (tasks, unstarted) = start(futures);
    Gather { unstarted, tasks, finished: 0 }
}

/// Like [`gather`], for tasks that have been started.
///
/// ```
/// uvio::run(async {
///     let tasks = [uvio::create_task(async { 1 }), uvio::create_task(std::future::pending())];
///     tasks[1].cancel();
///     let outcomes = uvio::gather_tasks(tasks).await;
///     assert!(matches!(outcomes[..], [Ok(1), Err(_)]));
/// });
/// ```
///
/// # Panics
///
/// When awaited, if a task's result has already been taken.
pub fn gather_tasks<T>(tasks: impl IntoIterator<Item = Task<T>>) -> Gather<T> {
    Gather { unstarted: None, tasks: tasks.into_iter().collect(), finished: 0 }
}

/// Like [`gather`], but the first error, panic or cancel of a member is returned at once.
///
/// The other members then keep running. Use a [`TaskGroup`](crate::TaskGroup) to cancel them.
///
/// ```
/// let parse = |text: &'static str| async move { text.parse::<u8>() };
/// assert_eq!(uvio::run(uvio::try_gather(["1", "2"].map(parse))).unwrap(), [1, 2]);
/// assert!(uvio::run(uvio::try_gather(["1", "x"].map(parse))).is_err());
/// ```
///
/// # Cancel safety
///
/// Dropping it before it has returned cancels its members.
#[track_caller]
pub fn try_gather<T, E, F: IntoFuture<Output = Result<T, E>, IntoFuture: 'static>>(
    futures: impl IntoIterator<Item = F>,
) -> TryGather<T, E, F::IntoFuture> {
    let (tasks, unstarted) = start(futures);
    TryGather { unstarted, tasks: Finishes::new(tasks) }
}

/// Futures that wait for a running loop.
struct Unstarted<F> {
    futures: Vec<F>,
    site: &'static Location<'static>,
}

impl<F> Unpin for Unstarted<F> {}

impl<F: Future + 'static> Unstarted<F> {
    fn start(self) -> Vec<Task<F::Output>> {
        spawn_all(self.futures.into_iter(), self.site)
    }
}

type Started<F> = (Vec<Task<<F as Future>::Output>>, Option<Unstarted<F>>);

#[track_caller]
fn start<F: IntoFuture<IntoFuture: 'static>>(
    futures: impl IntoIterator<Item = F>,
) -> Started<F::IntoFuture> {
    let (futures, site) = (futures.into_iter().map(F::into_future), Location::caller());
    if with_current(|current| current.is_some()) {
        (spawn_all(futures, site), None)
    } else {
        (Vec::new(), Some(Unstarted { futures: futures.collect(), site }))
    }
}

fn spawn_all<F: Future + 'static>(
    futures: impl Iterator<Item = F>,
    site: &'static Location<'static>,
) -> Vec<Task<F::Output>> {
    with_running(|scheduler| {
        futures.map(|future| scheduler.spawn(future, Spawn { id: TaskId::next(), site })).collect()
    })
}

/// Under a timeout the members are dropped at once, as whatever else it wraps is.
fn cancel_all<T>(tasks: impl IntoIterator<Item = Task<T>>) {
    let timing_out = with_current(|here| here.is_some_and(|here| here.tasks.is_timing_out()));
    for task in tasks {
        if timing_out {
            task.key().cancel_now();
        } else {
            task.cancel();
        }
    }
}

/// The future of [`gather`] and [`gather_tasks`].
#[must_use = "dropping a gather cancels its members"]
pub struct Gather<T, F = Pending<T>> {
    unstarted: Option<Unstarted<F>>,
    /// Results stay in their tasks until the end, so that a dropped gather reports its panics.
    tasks: Vec<Task<T>>,
    /// The tasks before this index are done.
    finished: usize,
}

impl<F: Future + 'static> Future for Gather<F::Output, F> {
    type Output = Vec<Result<F::Output, JoinError>>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if let Some(unstarted) = this.unstarted.take() {
            this.tasks = unstarted.start();
        }
        while let Some(task) = this.tasks.get_mut(this.finished) {
            ready!(task.poll_done(cx));
            this.finished += 1;
        }
        Poll::Ready(mem::take(&mut this.tasks).into_iter().map(Task::into_result).collect())
    }
}

impl<T, F> Drop for Gather<T, F> {
    fn drop(&mut self) {
        cancel_all(self.tasks.drain(..));
    }
}

impl<T, F> fmt::Debug for Gather<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gather").field("tasks", &self.tasks).finish_non_exhaustive()
    }
}

/// The future of [`try_gather`].
#[must_use = "dropping a gather cancels its members"]
pub struct TryGather<T, E, F> {
    unstarted: Option<Unstarted<F>>,
    tasks: Finishes<Result<T, E>>,
}

impl<T, E, F: Future<Output = Result<T, E>> + 'static> Future for TryGather<T, E, F> {
    type Output = Result<Vec<T>, TaskError<E>>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if let Some(unstarted) = this.unstarted.take() {
            this.tasks = Finishes::new(unstarted.start());
        }
        let outcome = |task: Task<Result<T, E>>| task.into_result()?.map_err(TaskError::Returned);
        while let Some(index) = ready!(this.tasks.poll_next(cx)) {
            if !matches!(this.tasks.task(index).result(), Some(Ok(Ok(_)))) {
                let failed = this.tasks.remove(index);
                this.tasks.release().for_each(drop);
                return Poll::Ready(outcome(failed).map(|_| Vec::new()));
            }
        }
        Poll::Ready(this.tasks.release().map(outcome).collect())
    }
}

impl<T, E, F> Drop for TryGather<T, E, F> {
    fn drop(&mut self) {
        cancel_all(self.tasks.release());
    }
}

impl<T, E, F> fmt::Debug for TryGather<T, E, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TryGather").field("tasks", &self.tasks).finish_non_exhaustive()
    }
}
