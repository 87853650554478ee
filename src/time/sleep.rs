use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::Instant;
use crate::scheduler::budget;
use crate::scheduler::timer::{Tick, Timer};

/// Waits for `duration`, counted from this call. Dropping the future cancels it.
///
/// ```
/// uvio::run(uvio::sleep(std::time::Duration::from_micros(250)));
/// ```
///
/// # Panics
///
/// When polled on a thread without a running loop, unless an open loop has waited on it since it
/// was made or [reset](Sleep::reset).
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep(Timer::new(Tick::after(duration)))
}

/// Like [`sleep`], until `deadline`.
#[inline]
pub fn sleep_until(deadline: impl Into<std::time::Instant>) -> Sleep {
    Sleep(Timer::new(deadline.into().into()))
}

/// The future of [`sleep`] and [`sleep_until`]. It is `Send`, `Sync` and `Unpin`.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep(pub(super) Timer);

impl Sleep {
    /// When it ends.
    pub fn deadline(&self) -> Instant {
        Instant::from_std(self.0.deadline().into())
    }

    /// Whether the deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.0.deadline() <= Tick::now()
    }

    /// Moves the deadline, even after it has passed. A task that waits is woken at the new one.
    #[inline]
    pub fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        self.0.reset(deadline.into_std().into());
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.0.poll(cx));
        budget::spend(cx)
    }
}
