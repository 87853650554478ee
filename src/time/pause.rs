//! The running loop's clock, under a test's control.

use std::time::Duration;

use super::ClockHold;
use crate::scheduler::{with_current, with_running};
use crate::yield_now;

/// Stops the running loop's clock. From then on, whenever no task or I/O is ready and no job runs on
/// another thread, the clock jumps to the next timer.
///
/// ```
/// use uvio::time::{self, Duration, Instant};
///
/// uvio::run(async {
///     time::pause();
///     let start = Instant::now();
///     time::sleep(Duration::from_secs(3600)).await;
///     assert_eq!(start.elapsed(), Duration::from_secs(3600));
/// });
/// ```
///
/// # Panics
///
/// If no loop is running, or its clock is already paused.
#[track_caller]
pub fn pause() {
    assert!(!is_paused(), "time is already frozen: call `resume` first");
    with_running(|scheduler| scheduler.pause_clock(Duration::ZERO));
}

/// Lets the clock run on from where it stands.
///
/// # Panics
///
/// If no loop is running, or its clock is not paused.
#[track_caller]
pub fn resume() {
    assert_paused();
    with_running(|scheduler| scheduler.clock.resume());
}

/// Moves the paused clock on by `duration` in one jump, and lets the tasks that this wakes run once.
///
/// # Panics
///
/// If no loop is running, or its clock is not paused.
pub async fn advance(duration: Duration) {
    assert_paused();
    with_running(|scheduler| scheduler.pause_clock(duration));
    yield_now().await;
}

/// Chooses whether a paused clock jumps by itself, as it does by default. Turn that off while a test
/// waits for real I/O under a timeout.
///
/// # Panics
///
/// If no loop is running.
#[track_caller]
pub fn set_auto_advance(auto_advance: bool) {
    with_running(|scheduler| scheduler.clock.is_manual.set(!auto_advance));
}

/// While the clock is paused, timers fire only at whole multiples of `resolution` from the pause, as
/// tokio's do at milliseconds. The default is zero: each fires at its deadline.
///
/// # Panics
///
/// If no loop is running.
#[track_caller]
pub fn set_paused_resolution(resolution: Duration) {
    with_running(|scheduler| scheduler.clock.resolution.set(resolution));
}

/// Keeps the running loop's clock, if it is paused, from jumping while another thread works for the
/// loop. [`to_thread`](crate::to_thread) does this by itself.
pub fn hold_clock() -> ClockHold {
    with_current(ClockHold::new)
}

/// Whether a loop is running with its clock paused.
pub fn is_paused() -> bool {
    with_current(|current| current.is_some_and(|current| current.clock.is_paused()))
}

#[track_caller]
fn assert_paused() {
    let is_paused = with_running(|scheduler| scheduler.clock.is_paused());
    assert!(is_paused, "time is not frozen: call `pause` first");
}
