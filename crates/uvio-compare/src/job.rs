//! How long a workload runs, and what it did in that time.

use std::io;
use std::time::{Duration, Instant};

/// One timed run of a workload.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// How many tasks, timers or bytes; each workload says which.
    pub size: usize,
    /// How long to go on. The last batch is finished, so a run takes a little longer.
    pub duration: Duration,
}

impl Job {
    /// Calls `batch`, which returns how many operations it did, once untimed and then until the
    /// time is up.
    ///
    /// # Errors
    ///
    /// The first error of `batch`.
    pub async fn repeat(
        self,
        mut batch: impl AsyncFnMut() -> io::Result<usize>,
    ) -> io::Result<Tally> {
        batch().await?;
        let (start, mut operations) = (Instant::now(), 0);
        loop {
            operations += batch().await? as u64;
            let elapsed = start.elapsed();
            if elapsed >= self.duration {
                return Ok(Tally { operations, elapsed });
            }
        }
    }
}

/// Work that was done and checked.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// How many operations.
    pub operations: u64,
    /// How long they took together.
    pub elapsed: Duration,
}

impl Tally {
    /// Operations a second.
    pub fn rate(self) -> f64 {
        self.operations as f64 / self.elapsed.as_secs_f64()
    }
}

/// Checks a workload's result.
///
/// # Errors
///
/// Says what is `wrong`, unless the result is `right`.
#[inline]
pub fn check(right: bool, wrong: &'static str) -> io::Result<()> {
    if right { Ok(()) } else { Err(io::Error::new(io::ErrorKind::InvalidData, wrong)) }
}

/// The duration that `percent` of `durations` do not exceed. Reorders them.
pub fn percentile(durations: &mut [Duration], percent: usize) -> Duration {
    match (durations.len() * percent).div_ceil(100) {
        0 => Duration::ZERO,
        rank => *durations.select_nth_unstable(rank - 1).1,
    }
}
