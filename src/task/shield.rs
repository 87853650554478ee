//! Awaits a task that a timeout must not cancel.

use std::borrow::BorrowMut;
use std::fmt;
use std::future::Future;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::{JoinError, Task};

/// Awaits `task`, a handle or a `&mut` to one, but leaves it running if
/// [`wait_for`](crate::wait_for) times out or the waiter is cancelled.
///
/// ```
/// use std::time::Duration;
///
/// uvio::run(async {
///     let save = uvio::create_task(uvio::sleep(Duration::from_secs(60)));
///     assert!(uvio::wait_for(uvio::shield(save), Duration::from_millis(1)).await.is_err());
///     assert_eq!(uvio::all_tasks().len(), 2);
/// });
/// ```
pub fn shield<T, H: BorrowMut<Task<T>>>(task: H) -> Shield<T, H> {
    // An earlier poll may have marked the task as one for a timeout to cancel.
    task.borrow().forget_waiter();
    Shield { task, output: PhantomData }
}

/// The future of [`shield`].
#[must_use = "futures do nothing unless awaited"]
pub struct Shield<T, H: BorrowMut<Task<T>> = Task<T>> {
    task: H,
    output: PhantomData<fn() -> T>,
}

impl<T, H: BorrowMut<Task<T>>> Unpin for Shield<T, H> {}

impl<T, H: BorrowMut<Task<T>>> Future for Shield<T, H> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let task = self.get_mut().task.borrow_mut();
        ready!(task.poll_done(cx));
        Pin::new(task).poll(cx)
    }
}

impl<T, H: BorrowMut<Task<T>>> Drop for Shield<T, H> {
    fn drop(&mut self) {
        self.task.borrow().forget_waiter();
    }
}

impl<T, H: BorrowMut<Task<T>>> fmt::Debug for Shield<T, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shield").field(self.task.borrow()).finish()
    }
}
