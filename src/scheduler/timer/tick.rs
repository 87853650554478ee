use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::scheduler::with_current;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// An [`Instant`] in half the space: nanoseconds, for 292 years either side of the process's first
/// reading. Arithmetic saturates, so any duration is safe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Tick(pub(super) u64);

impl Tick {
    pub(crate) const MAX: Self = Self(u64::MAX);
    const ORIGIN: Self = Self(1 << 63);

    #[inline]
    pub(crate) fn real_now() -> Self {
        // A model must take the same steps each time that it runs.
        let elapsed = if cfg!(uvio_loom) { Duration::ZERO } else { ORIGIN.elapsed() };
        // No process lives long enough to need saturation, which would delay every new timer.
        Self(Self::ORIGIN.0 + elapsed.as_nanos() as u64)
    }

    /// The real time or a few nanoseconds after it, which is all that a new deadline needs.
    ///
    /// `Instant` reads this same clock, but subtracting two adds a fifth to the cost of a timer.
    #[cfg(all(linux_fast, not(uvio_loom)))]
    #[inline]
    pub(super) fn real_now_or_just_after() -> Self {
        use crate::sys::clock::monotonic;

        // Each try is too high by the time between its two readings.
        static OFFSET: LazyLock<u64> = LazyLock::new(|| {
            let offset = |before| Tick::real_now().0 - before;
            (0..8).map(|_| offset(monotonic())).fold(u64::MAX, u64::min)
        });
        Self(*OFFSET + monotonic())
    }

    #[cfg(not(all(linux_fast, not(uvio_loom))))]
    pub(super) fn real_now_or_just_after() -> Self {
        Self::real_now()
    }

    /// The deadline that lies `delay` ahead by the running loop's clock.
    #[inline]
    pub(crate) fn after(delay: Duration) -> Self {
        with_current(|current| match current {
            Some(current) => current.clock.after(delay),
            None => Self::real_now_or_just_after() + delay,
        })
    }

    /// The time by the running loop's clock, which tests may have paused.
    #[inline]
    pub(crate) fn now() -> Self {
        with_current(|current| current.map_or_else(Self::real_now, |current| current.clock.now()))
    }
}

#[inline]
fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Tick {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanoseconds(duration)))
    }
}

impl Sub for Tick {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl From<Instant> for Tick {
    #[inline]
    fn from(instant: Instant) -> Self {
        match instant.checked_duration_since(*ORIGIN) {
            Some(after) => Self::ORIGIN + after,
            None => Self(Self::ORIGIN.0.saturating_sub(nanoseconds(*ORIGIN - instant))),
        }
    }
}

impl From<Tick> for Instant {
    #[inline]
    fn from(tick: Tick) -> Self {
        if tick >= Tick::ORIGIN {
            *ORIGIN + (tick - Tick::ORIGIN)
        } else {
            *ORIGIN - (Tick::ORIGIN - tick)
        }
    }
}
