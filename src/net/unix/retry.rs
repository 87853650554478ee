//! Waiting for room in the queue of a socket that we are not connected to. The system sends no
//! word of that, so the only way is to try again.

use std::future::poll_fn;
use std::io;
use std::time::Duration;

use crate::Error;
use crate::scheduler::{budget, with_current};

const FIRST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Runs `attempt` until it does not block, with growing pauses in between.
pub(super) async fn until_room<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    poll_fn(|cx| budget::spend(cx)).await;
    let mut pause = Duration::ZERO;
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
        if with_current(|scheduler| scheduler.is_none()) {
            return Err(Error::NoRunningLoop.into());
        }
        // The reader may be the next task on this loop.
        if pause.is_zero() {
            crate::yield_now().await
        } else {
            crate::sleep(pause).await
        }
        pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    }
}
