//! Letting other tasks run.

use std::future::{Future, poll_fn};
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::scheduler::budget;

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
