use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::time::{self, Duration};

use crate::scheduler::timer::Tick;

/// A [`std::time::Instant`] whose [`now`](Self::now) follows the running loop's clock, which a test
/// may have [paused](super::pause). Functions that take a deadline accept either type.
///
/// ```
/// use uvio::time::{Duration, Instant};
///
/// uvio::run(async {
///     let start = Instant::now();
///     uvio::time::sleep_until(start + Duration::from_millis(1)).await;
///     assert!(start.elapsed() >= Duration::from_millis(1));
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(time::Instant);

impl Instant {
    /// The time by the running loop's clock, or outside a loop by the real one.
    #[inline]
    pub fn now() -> Self {
        Self(Tick::now().into())
    }

    /// Wraps std's instant.
    pub fn from_std(instant: time::Instant) -> Self {
        Self(instant)
    }

    /// Unwraps std's instant.
    pub fn into_std(self) -> time::Instant {
        self.0
    }

    /// The time from `earlier` to this instant, or zero if that is later.
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time from `earlier` to this instant, or `None` if that is later.
    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }

    /// The time from `earlier` to this instant, or zero if that is later.
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    /// The time since this instant, or zero if it lies ahead.
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    /// The instant `duration` later, or `None` if that is out of range.
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    /// The instant `duration` earlier, or `None` if that is out of range.
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl From<time::Instant> for Instant {
    fn from(instant: time::Instant) -> Self {
        Self(instant)
    }
}

impl From<Instant> for time::Instant {
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}
