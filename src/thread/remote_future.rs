//! The working end of a [`RemoteTask`], and ways to put it on a loop.

use std::fmt;
use std::future::Future;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use super::RemoteTask;
use crate::scheduler::task::{Completer, Spawn};
use crate::scheduler::{Scheduler, with_running};
use crate::{Error, JoinError, Loop, LoopHandle, TaskId};

pin_project_lite::pin_project! {
    /// A future that gives its output or its panic to a [`RemoteTask`], from [`RemoteTask::pair`].
    ///
    /// Start it on a loop, where its task has the handle's id, or poll it by any other means. If it
    /// is dropped unfinished, the handle reports a cancel.
    ///
    /// ```
    /// let (future, task) = uvio::RemoteTask::pair(async { uvio::current_task().unwrap().id() });
    /// let id = task.id();
    /// let event_loop = uvio::new_event_loop()?;
    /// future.start_on(&event_loop);
    /// assert_eq!(event_loop.run_until_complete(task)?.unwrap(), id);
    /// # Ok::<(), uvio::Error>(())
    /// ```
    #[must_use = "dropping it cancels its task"]
    pub struct RemoteFuture<F: Future> {
        #[pin]
        future: Option<F>,
        completer: Completer<F::Output>,
    }

    impl<F: Future> PinnedDrop for RemoteFuture<F> {
        fn drop(this: Pin<&mut Self>) {
            if this.future.is_some() {
                let cancelled = JoinError::cancelled(this.id());
                this.finish(Err(cancelled));
            }
        }
    }
}

impl<F: Future> RemoteFuture<F> {
    pub(super) fn new(future: F, completer: Completer<F::Output>) -> Self {
        Self { future: Some(future), completer }
    }

    /// The id of its handle.
    pub fn id(&self) -> TaskId {
        self.completer.spawn().id
    }

    /// Drops the future first, so that its destructors have run when the handle sees the result.
    fn finish(self: Pin<&mut Self>, mut result: Result<F::Output, JoinError>) {
        let mut this = self.project();
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| this.future.set(None))) {
            let panic = this.completer.panicked(payload);
            match &result {
                Err(error) if error.is_cancelled() => result = Err(panic),
                _ => this.completer.report_unawaited(panic),
            }
        }
        this.completer.finish(result);
    }
}

impl<F: Future + 'static> RemoteFuture<F> {
    /// Makes it a task of the running loop.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn start(self) {
        with_running(|scheduler| self.start_in(scheduler));
    }

    /// Makes it a task of `event_loop`. On a closed loop it is cancelled at once.
    pub fn start_on(self, event_loop: &Loop) {
        event_loop.0.add_work(|scheduler| self.start_in(scheduler));
    }

    /// Makes it a task of a loop on any thread.
    ///
    /// # Errors
    ///
    /// [`Error::Closed`] once the loop has closed. The handle then reports a cancel.
    pub fn start_threadsafe(self, event_loop: &LoopHandle) -> Result<(), Error>
    where
        F: Future<Output: Send> + Send,
    {
        event_loop.send(|scheduler| self.start_in(scheduler))
    }

    fn start_in(self, scheduler: &Scheduler) {
        let spawn = self.completer.spawn();
        scheduler.spawn(self, spawn);
    }
}

impl<F: Future> Future for RemoteFuture<F> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.as_mut().project();
        let Some(future) = this.future.as_pin_mut() else { return Poll::Ready(()) };
        let result = if this.completer.is_cancelled() {
            Err(JoinError::cancelled(this.completer.spawn().id))
        } else {
            match catch_unwind(AssertUnwindSafe(|| future.poll(cx))) {
                Ok(Poll::Pending) => {
                    this.completer.wake_on_cancel(cx.waker());
                    return Poll::Pending;
                }
                Ok(Poll::Ready(output)) => Ok(output),
                Err(payload) => Err(this.completer.panicked(payload)),
            }
        };
        self.finish(result);
        Poll::Ready(())
    }
}

impl<F: Future> fmt::Debug for RemoteFuture<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteFuture").field("id", &self.id()).finish_non_exhaustive()
    }
}

impl LoopHandle {
    /// Starts `future` as a task of the loop. If the loop closes first, the task is cancelled.
    ///
    /// ```
    /// let event_loop = uvio::new_event_loop()?;
    /// let handle = event_loop.handle();
    /// let caller = std::thread::spawn(move || {
    ///     let sum = handle.run_coroutine_threadsafe(async { 1 + 1 })?.wait();
    ///     handle.stop().map(|()| sum.unwrap())
    /// });
    /// event_loop.run_forever()?;
    /// assert_eq!(caller.join().unwrap()?, 2);
    /// # Ok::<(), uvio::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Closed`] once the loop has closed.
    #[track_caller]
    pub fn run_coroutine_threadsafe<F>(&self, future: F) -> Result<RemoteTask<F::Output>, Error>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (future, task) = RemoteTask::pair(future);
        future.start_threadsafe(self).map(|()| task)
    }

    /// Like [`run_coroutine_threadsafe`](Self::run_coroutine_threadsafe), for a future that is not
    /// `Send`: the new task calls `make` to get it.
    ///
    /// # Errors
    ///
    /// [`Error::Closed`] once the loop has closed.
    #[track_caller]
    pub fn run_coroutine_threadsafe_with<F: Future<Output: Send> + 'static>(
        &self,
        make: impl FnOnce() -> F + Send + 'static,
    ) -> Result<RemoteTask<F::Output>, Error> {
        let (completer, task) = RemoteTask::linked(Spawn::here(), None);
        self.send(|scheduler| {
            RemoteFuture::new(async { make().await }, completer).start_in(scheduler);
        })?;
        Ok(task)
    }
}
