//! The handle to work that may run on another thread.

use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{Canceller, RemoteFuture};
use crate::scheduler::task::{Completer, Control, Joiner, Spawn, link};
use crate::scheduler::{Scheduler, Wait, with_current};
use crate::{JoinError, TaskId};

/// A handle to a task on any loop, or to a job on another thread.
///
/// Awaiting it gives the output, or a [`JoinError`] after a cancel, a panic or the close of the
/// task's loop. Dropping it detaches the work, whose panic then goes to the exception handler. It is
/// `Send` and `Sync` when `T` is `Send`.
///
/// ```
/// let task = uvio::to_thread(|| 6 * 7);
/// assert_eq!(uvio::run(task).unwrap(), 42);
/// ```
///
/// # Cancel safety
///
/// Awaiting `&mut task` loses nothing: the output stays in the task until a poll returns it.
///
/// # Panics
///
/// Polling it again after it has returned its output panics.
pub struct RemoteTask<T> {
    joiner: Joiner<T>,
    /// It was last polled for the output, so a `wait_for` that drops it cancels the work.
    awaited: bool,
}

impl<T> RemoteTask<T> {
    pub(super) fn linked(spawn: Spawn, home: Option<&Scheduler>) -> (Completer<T>, Self) {
        let (completer, joiner) = link(spawn, home);
        (completer, Self { joiner, awaited: false })
    }

    /// Ties `future` to a handle without starting it. Neither it nor its output need be `Send`.
    #[track_caller]
    pub fn pair<F: Future<Output = T>>(future: F) -> (RemoteFuture<F>, Self) {
        let spawn = Spawn::here();
        let (completer, task) = with_current(|current| Self::linked(spawn, current));
        (RemoteFuture::new(future, completer), task)
    }

    /// Like [`create_task`](crate::create_task), for when a [`Canceller`] is needed.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn spawn<F: Future<Output = T> + 'static>(future: F) -> Self
    where
        T: 'static,
    {
        let (future, task) = Self::pair(future);
        future.start();
        task
    }

    /// Keeps a panic that nobody awaits from the exception handler, so that only the panic hook
    /// tells of it.
    #[must_use]
    pub fn quiet(self) -> Self {
        self.joiner.set_quiet();
        self
    }

    /// A number that no other task has. The task on the loop has the same one.
    pub fn id(&self) -> TaskId {
        self.joiner.control().id()
    }

    /// Whether the work has returned, panicked or been dropped after a cancel.
    pub fn done(&self) -> bool {
        self.joiner.control().done()
    }

    /// Cancels the work: at its next turn it is dropped instead of run. A job that has started
    /// cannot be stopped, and keeps its result. Returns false if the work was already done.
    pub fn cancel(&self) -> bool {
        self.joiner.control().cancel()
    }

    /// A cloneable handle that can only cancel and watch.
    pub fn canceller(&self) -> Canceller
    where
        T: 'static,
    {
        self.joiner.canceller()
    }

    /// Takes the result, if the work is done and the result has not been taken yet.
    pub fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        self.joiner.try_take()
    }

    /// Waits until the work is done, without taking its result. A [`wait_for`](crate::wait_for)
    /// that drops the handle afterwards leaves the work running.
    pub fn poll_done(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.awaited = false;
        let poll = self.joiner.poll_done(cx.waker());
        if poll.is_pending() {
            Wait::THREAD.note();
        }
        poll
    }

    /// Blocks this thread until the work is done.
    ///
    /// # Errors
    ///
    /// If the work was cancelled or panicked.
    ///
    /// # Panics
    ///
    /// On a thread whose loop is running, which must await the task instead. Also if the result has
    /// been taken.
    #[track_caller]
    pub fn wait(mut self) -> Result<T, JoinError> {
        self.wait_timeout(Duration::MAX).expect(TAKEN)
    }

    /// Like [`wait`](Self::wait), but returns `None` after `limit` and leaves the work running.
    ///
    /// # Panics
    ///
    /// On a thread whose loop is running.
    #[track_caller]
    pub fn wait_timeout(&mut self, limit: Duration) -> Option<Result<T, JoinError>> {
        let on_loop = with_current(|current| current.is_some());
        assert!(!on_loop, "waiting would block this thread's running loop: await the task instead");
        let start = Instant::now();
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        while self.joiner.poll_done(&waker).is_pending() {
            thread::park_timeout(limit.checked_sub(start.elapsed())?);
        }
        self.try_take()
    }
}

const TAKEN: &str = "the task's result has already been taken";

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl<T> Future for RemoteTask<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let done = self.poll_done(cx);
        self.awaited = done.is_pending();
        ready!(done);
        // No budget is spent, since a timeout would drop a result that was held back.
        Poll::Ready(self.try_take().expect(TAKEN))
    }
}

impl<T> Drop for RemoteTask<T> {
    fn drop(&mut self) {
        if self.awaited && with_current(|here| here.is_some_and(|here| here.tasks.is_timing_out()))
        {
            self.cancel();
        }
    }
}

impl<T> fmt::Debug for RemoteTask<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteTask").field("id", &self.id()).field("done", &self.done()).finish()
    }
}
