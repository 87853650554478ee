//! Letting other tasks run.

use std::future::{Future, poll_fn};
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::scheduler::{budget, with_current};

/// Lets every task that is ready run once before this one goes on.
///
/// ```
/// uvio::run(async {
///     let task = uvio::create_task(async {});
///     uvio::yield_now().await;
///     assert!(task.done());
/// });
/// ```
#[inline]
pub fn yield_now() -> impl Future<Output = ()> + Send + Sync + Unpin {
    let mut has_yielded = false;
    poll_fn(move |cx| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Counts as one of the 128 operations that a task may do in a row, and yields once they are spent.
///
/// uvio's sockets, timers and queues count by themselves. Call this in a loop that uses none.
pub async fn consume_budget() {
    poll_fn(|cx| budget::spend(cx)).await;
}

/// Gives the running task a whole [budget](consume_budget) again. An executor that runs inside one
/// task calls this before each future that it polls, and yields by a rule of its own.
pub fn refill_budget() {
    budget::refill();
}

/// Runs `blocking` as if no loop were running on this thread, so that it may run another.
///
/// The loop's tasks and timers wait until it returns. Other loops take over the sockets that they
/// wait for.
///
/// ```
/// uvio::run(async {
///     assert_eq!(uvio::task::outside_loop(|| uvio::run(async { 1 + 1 })), 2);
/// });
/// ```
pub fn outside_loop<T>(blocking: impl FnOnce() -> T) -> T {
    with_current(|current| match current {
        Some(scheduler) => scheduler.step_outside(blocking),
        None => blocking(),
    })
}

/// Runs `future` without [the budget](consume_budget), so it can starve the loop's other work.
pub fn unconstrained<F>(future: F) -> Unconstrained<F> {
    Unconstrained { future }
}

pin_project_lite::pin_project! {
    /// The future of [`unconstrained`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Unconstrained<F> {
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for Unconstrained<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        budget::unconstrained(|| self.project().future.poll(cx))
    }
}
