//! Sleeps, timeouts and intervals, on the clock of the running loop.

use std::pin::Pin;
use std::task::{Context, Poll};

pub use uvio::time::{
    Duration, Instant, Interval, MissedTickBehavior, Timeout, advance, interval, interval_at,
    resume,
};

use crate::runtime::{Handle, RuntimeFlavor, context};

/// The errors of timers.
pub mod error {
    pub use real::time::error::Error;
    pub use uvio::time::error::Elapsed;
}

/// tokio cuts longer waits to this, so a paused clock reaches the end of any of them.
const LONGEST: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

/// Waits for `duration`, counted from this call. Dropping the future cancels it.
///
/// ```
/// # use uvio_tokio as tokio;
/// # #[tokio::main] async fn main() {
/// tokio::time::sleep(tokio::time::Duration::from_millis(1)).await;
/// # }
/// ```
///
/// # Panics
///
/// Outside a runtime.
#[inline]
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep::new(uvio::sleep(duration.min(LONGEST)))
}

/// Like [`sleep`], until `deadline`.
#[inline]
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::new(uvio::sleep_until(deadline))
}

/// Waits for `future` for at most `limit`. A task whose handle times out keeps running.
///
/// # Panics
///
/// Outside a runtime.
#[inline]
#[track_caller]
pub fn timeout<F: IntoFuture>(limit: Duration, future: F) -> Timeout<F::IntoFuture> {
    context::assert_inside();
    uvio::time::timeout(limit.min(LONGEST), future)
}

/// Like [`timeout`], until `deadline`.
#[inline]
#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    context::assert_inside();
    uvio::time::timeout_at(deadline, future)
}

/// Stops the clock. From then on it jumps to the next timer whenever the runtime is idle.
///
/// # Panics
///
/// Outside the `block_on` of a current-thread runtime, or if the clock is already paused.
#[track_caller]
pub fn pause() {
    assert!(
        Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread,
        "`time::pause()` requires the `current_thread` runtime, as `#[tokio::test]` makes"
    );
    uvio::time::set_paused_resolution(Duration::from_millis(1));
    uvio::time::pause();
}

/// The future of [`sleep`] and [`sleep_until`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep {
    timer: uvio::time::Sleep,
    is_started: bool,
}

impl Sleep {
    #[inline]
    #[track_caller]
    fn new(timer: uvio::time::Sleep) -> Self {
        context::assert_inside();
        Self { timer, is_started: false }
    }

    /// When it ends.
    pub fn deadline(&self) -> Instant {
        self.timer.deadline()
    }

    /// Whether it has been polled or reset, and the deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.is_started && self.timer.is_elapsed()
    }

    /// Moves the deadline, even after it has passed.
    #[inline]
    pub fn reset(self: Pin<&mut Self>, deadline: Instant) {
        self.start().reset(deadline);
    }

    #[inline]
    fn start(self: Pin<&mut Self>) -> Pin<&mut uvio::time::Sleep> {
        let this = self.get_mut();
        this.is_started = true;
        Pin::new(&mut this.timer)
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.start().poll(cx)
    }
}
