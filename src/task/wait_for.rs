//! Timeouts that cancel what they wrap, a task included.

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use crate::scheduler::with_current;
use crate::time::{self, Timeout, error::Elapsed};

/// Waits for `future` for at most `limit`, counted from this call.
///
/// A value that is there at the deadline is returned, never lost. Otherwise the future is dropped
/// before [`Elapsed`] is returned, and so is any [`Task`](crate::Task) that it owned and was
/// awaiting; a task of another thread is only asked to cancel. To keep a task running, pass
/// `&mut task`.
///
/// ```
/// use std::time::Duration;
///
/// uvio::run(async {
///     let slow = uvio::create_task(uvio::sleep(Duration::from_secs(60)));
///     assert!(uvio::wait_for(slow, Duration::from_millis(1)).await.is_err());
///     assert_eq!(uvio::all_tasks().len(), 1);
/// });
/// ```
///
/// # Panics
///
/// As [`sleep`](crate::sleep) does.
#[inline]
pub fn wait_for<F: IntoFuture>(future: F, limit: Duration) -> WaitFor<F::IntoFuture> {
    WaitFor { timeout: Some(time::timeout(limit, future)) }
}

/// Like [`wait_for`], until `deadline`.
pub fn timeout_at<F: IntoFuture>(
    deadline: impl Into<Instant>,
    future: F,
) -> WaitFor<F::IntoFuture> {
    WaitFor { timeout: Some(time::timeout_at(deadline, future)) }
}

pin_project_lite::pin_project! {
    /// The future of [`wait_for`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct WaitFor<F> {
        #[pin]
        timeout: Option<Timeout<F>>,
    }
}

impl<F: Future> Future for WaitFor<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut timeout = self.project().timeout;
        let running = timeout.as_mut().as_pin_mut().expect("`wait_for` was polled after it ended");
        let result = ready!(running.poll(cx));
        if result.is_err() {
            with_current(|current| match current {
                Some(scheduler) => scheduler.cancel_awaited_in(|| timeout.set(None)),
                None => timeout.set(None),
            });
        }
        Poll::Ready(result)
    }
}
