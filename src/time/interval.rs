use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::Stream;

use super::{Instant, Sleep, sleep_until};
use crate::scheduler::timer::Tick;

/// A tick that is later than this counts as missed. Less is ordinary scheduling delay.
const TOLERANCE: Duration = Duration::from_millis(5);

/// Ticks now, and then once every `period`. Time spent between ticks does not shift the schedule.
///
/// ```
/// use uvio::time::{Duration, interval};
///
/// uvio::run(async {
///     let mut ticks = interval(Duration::from_millis(2));
///     let first = ticks.tick().await;
///     assert_eq!(ticks.tick().await - first, Duration::from_millis(2));
/// });
/// ```
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Like [`interval`], with the first tick at `start`.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "`period` must be non-zero: use `yield_now` to run at every turn");
    Interval { next: sleep_until(start), period, on_miss: MissedTickBehavior::default() }
}

/// How an [`Interval`] goes on after a tick that was taken more than 5 ms late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// Keeps the schedule, and gives the overdue ticks one after another.
    #[default]
    Burst,
    /// Starts a new schedule: the next tick comes a whole period after the late one was taken.
    Delay,
    /// Keeps the schedule, and leaves out the overdue ticks.
    Skip,
}

/// The ticks of [`interval`] and [`interval_at`]. It is also an endless [`Stream`].
#[derive(Debug)]
pub struct Interval {
    next: Sleep,
    period: Duration,
    on_miss: MissedTickBehavior,
}

impl Interval {
    /// Waits for the next tick, and returns the time that it was due.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future uses up no tick.
    ///
    /// # Panics
    ///
    /// As [`sleep`](super::sleep) does.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// The polling form of [`tick`](Self::tick). Only the latest poll's waker is woken.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.next).poll(cx));
        let due = self.deadline();
        self.next.0.reset(self.tick_after(self.next.0.deadline()));
        Poll::Ready(due)
    }

    fn tick_after(&self, due: Tick) -> Tick {
        if self.on_miss == MissedTickBehavior::Burst {
            return due + self.period;
        }
        let now = Tick::now();
        let late = now - due;
        if late <= TOLERANCE {
            due + self.period
        } else if self.on_miss == MissedTickBehavior::Delay {
            now + self.period
        } else {
            let into_period = Duration::from_nanos_u128(late.as_nanos() % self.period.as_nanos());
            now + (self.period - into_period)
        }
    }

    /// Puts the next tick one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now.
    pub fn reset_immediately(&mut self) {
        self.reset_after(Duration::ZERO);
    }

    /// Puts the next tick `after` from now.
    pub fn reset_after(&mut self, after: Duration) {
        self.next.0.reset(Tick::after(after));
    }

    /// Puts the next tick at `deadline`. One in the past counts as a late tick.
    pub fn reset_at(&mut self, deadline: Instant) {
        Pin::new(&mut self.next).reset(deadline);
    }

    /// How it goes on after a missed tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.on_miss
    }

    /// Chooses how it goes on after a missed tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.on_miss = behavior;
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// When the next tick is due.
    pub fn deadline(&self) -> Instant {
        self.next.deadline()
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(cx).map(Some)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
}
