//! Handles to a task.

use std::fmt;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use uvio::RemoteTask;
use uvio::thread::Canceller;

use super::{Id, JoinError, running_as};
use crate::runtime::station;

/// Awaits a task's output. Dropping it detaches the task, which keeps running.
///
/// ```
/// # use uvio_tokio as tokio;
/// # #[tokio::main] async fn main() {
/// let task = tokio::spawn(std::future::pending::<()>());
/// task.abort();
/// assert!(task.await.unwrap_err().is_cancelled());
/// # }
/// ```
///
/// # Cancel safety
///
/// Awaiting `&mut handle` loses nothing.
pub struct JoinHandle<T>(pub(super) RemoteTask<T>);

impl<T> JoinHandle<T> {
    /// Has the task dropped at its next turn. A blocking job that has started runs on.
    pub fn abort(&self) {
        self.0.cancel();
    }

    /// Whether the task has returned, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.done()
    }

    /// A handle that can abort the task but not await it.
    #[must_use = "an abort handle does nothing until `abort` is called"]
    pub fn abort_handle(&self) -> AbortHandle
    where
        T: 'static,
    {
        AbortHandle(self.0.canceller())
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        Id::new(self.0.id())
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let result = ready!(Pin::new(&mut self.0).poll(cx));
        station::with_current(|station| station.map(|station| station.note_join(self.id())));
        Poll::Ready(result.map_err(JoinError::new))
    }
}

impl<T> Drop for JoinHandle<T> {
    /// An output that nobody took is dropped as part of its task, so its panic goes no further.
    #[inline]
    fn drop(&mut self) {
        if let Some(result) = self.0.try_take() {
            _ = catch_unwind(AssertUnwindSafe(|| running_as(Some(self.id()), || drop(result))));
        }
    }
}

impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).finish()
    }
}

/// Aborts a task without owning its output. Dropping it does nothing.
#[derive(Clone, Debug)]
pub struct AbortHandle(Canceller);

impl AbortHandle {
    /// See [`JoinHandle::abort`].
    pub fn abort(&self) {
        self.0.cancel();
    }

    /// See [`JoinHandle::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.0.done()
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        Id::new(self.0.id())
    }
}
