//! The results of several tasks, as they come.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};

use super::finishes::Finishes;
use crate::scheduler::budget;
use crate::{JoinError, Task};

/// A stream of the results of `tasks`, in the order that they finish. Those that are done already
/// come first, in input order. Dropping the stream leaves the rest running.
///
/// ```
/// use std::time::Duration;
///
/// uvio::run(async {
///     let slow = uvio::create_task(async {
///         uvio::sleep(Duration::from_millis(1)).await;
///         "slow"
///     });
///     let mut results = uvio::as_completed([slow, uvio::create_task(async { "quick" })]);
///     assert_eq!(results.next().await.unwrap().unwrap(), "quick");
/// });
/// ```
///
/// # Panics
///
/// When it reaches a task whose result has already been taken.
pub fn as_completed<T>(tasks: impl IntoIterator<Item = Task<T>>) -> AsCompleted<T> {
    AsCompleted(Finishes::new(tasks))
}

/// The stream of [`as_completed`].
#[must_use = "streams do nothing unless polled"]
pub struct AsCompleted<T>(Finishes<T>);

impl<T> AsCompleted<T> {
    /// The next result, or `None` after the last. Dropping the future loses none.
    pub async fn next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// The tasks whose results it has not given yet, in input order.
    pub fn into_remaining(mut self) -> Vec<Task<T>> {
        self.0.release().collect()
    }
}

impl<T> Stream for AsCompleted<T> {
    type Item = Result<T, JoinError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        ready!(budget::spend(cx));
        let next = ready!(self.0.poll_next(cx));
        Poll::Ready(next.map(|index| self.0.remove(index).into_result()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<T> FusedStream for AsCompleted<T> {
    fn is_terminated(&self) -> bool {
        self.0.len() == 0
    }
}

impl<T> fmt::Debug for AsCompleted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsCompleted").field(&self.0).finish()
    }
}
