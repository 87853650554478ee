//! Waits for some or all of several tasks, and cancels none.

use std::borrow::BorrowMut;
use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::finishes::Finishes;
use crate::scheduler::budget;
use crate::scheduler::timer::{Tick, Timer};
use crate::{JoinError, Task};

/// Waits for all of `tasks`, and returns them as `(done, pending)`, each in input order.
///
/// The methods of [`Wait`] end the wait sooner. It takes no result and cancels nothing, even when it
/// is dropped. Pass `&mut` handles to keep them in that case. With no tasks it returns at once.
///
/// ```
/// use std::time::Duration;
///
/// uvio::run(async {
///     let nap = |millis| uvio::create_task(uvio::sleep(Duration::from_millis(millis)));
///     let (done, pending) = uvio::wait([nap(1), nap(60_000)]).first_completed().await;
///     assert_eq!((done.len(), pending.len()), (1, 1));
/// });
/// ```
pub fn wait<T, H: BorrowMut<Task<T>>>(tasks: impl IntoIterator<Item = H>) -> Wait<T, H> {
    Wait { tasks: Finishes::new(tasks), ends_at: |_| false, deadline: None }
}

/// The future of [`wait`].
#[must_use = "futures do nothing unless awaited"]
pub struct Wait<T, H: BorrowMut<Task<T>> = Task<T>> {
    tasks: Finishes<T, H>,
    ends_at: fn(&mut Task<T>) -> bool,
    deadline: Option<Timer>,
}

impl<T, H: BorrowMut<Task<T>>> Wait<T, H> {
    /// Returns as soon as any task is done.
    pub fn first_completed(self) -> Self {
        Self { ends_at: |_| true, ..self }
    }

    /// Returns as soon as a task has panicked.
    pub fn first_panic(self) -> Self {
        Self { ends_at: has_panicked, ..self }
    }

    /// Returns after `limit` at the latest, counted from this call.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { deadline: Some(Timer::new(Tick::after(limit))), ..self }
    }

    fn poll_end(&mut self, cx: &Context<'_>) -> Poll<()> {
        while let Poll::Ready(next) = self.tasks.poll_next(cx) {
            if next.is_none_or(|index| (self.ends_at)(self.tasks.task(index))) {
                return Poll::Ready(());
            }
        }
        self.deadline.as_mut().map_or(Poll::Pending, |deadline| deadline.poll(cx))
    }
}

impl<T, E, H: BorrowMut<Task<Result<T, E>>>> Wait<Result<T, E>, H> {
    /// Returns as soon as a task has returned an error or panicked. A cancel is not an error.
    pub fn first_error(self) -> Self {
        let ends_at = |task: &mut Task<Result<T, E>>| {
            matches!(task.result(), Some(Ok(Err(_)))) || has_panicked(task)
        };
        Self { ends_at, ..self }
    }
}

fn has_panicked<T>(task: &mut Task<T>) -> bool {
    task.result().is_some_and(|result| result.is_err_and(JoinError::is_panic))
}

impl<T, H: BorrowMut<Task<T>>> Future for Wait<T, H> {
    type Output = (Vec<H>, Vec<H>);

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        // Without this, a loop that waits again on a task that is done would never yield.
        ready!(budget::spend(cx));
        this.poll_end(cx).map(|()| this.tasks.release().partition(|task| task.borrow().done()))
    }
}

impl<T, H: BorrowMut<Task<T>>> fmt::Debug for Wait<T, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait").field("tasks", &self.tasks).finish_non_exhaustive()
    }
}
