//! hyper's executor and timer, for driving its connections yourself.
//!
//! Give hyper a stream as it is: each has hyper's I/O traits. The `http` feature builds a whole
//! server and client from these parts.
//!
//! ```
//! use std::time::Duration;
//!
//! use hyper::rt::{Executor as _, Timer as _};
//! use uvio::compat::hyper::{Executor, Timer};
//!
//! uvio::run(async {
//!     let (sender, receiver) = futures::channel::oneshot::channel();
//!     Executor.execute(async {
//!         Timer.sleep(Duration::from_millis(1)).await;
//!         sender.send("done")
//!     });
//!     assert_eq!(receiver.await, Ok("done"));
//! });
//! ```

use std::pin::Pin;
use std::time::{Duration, Instant};

use hyper::rt;

use crate::time::{self, Sleep};
use crate::{LoopHandle, create_task};

/// Runs hyper's background work as tasks of the running loop. The futures need not be `Send`.
///
/// It panics as [`create_task`] does, on a thread with no running loop. To keep the tasks on one
/// loop whichever thread starts them, take a [`LoopHandle`] as the executor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executor;

impl<F: Future + 'static> rt::Executor<F> for Executor {
    #[inline]
    fn execute(&self, future: F) {
        drop(create_task(future));
    }
}

impl<F: Future + Send + 'static> rt::Executor<F> for LoopHandle {
    fn execute(&self, future: F) {
        // A closed loop drops the future, and hyper then fails the requests that needed it.
        let _ = self.detach(future);
    }
}

/// Gives hyper the running loop's timers and clock. Without a timer hyper has no timeouts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timer;

impl rt::Timer for Timer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(time::sleep(duration))
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(time::sleep_until(deadline))
    }

    fn now(&self) -> Instant {
        time::Instant::now().into()
    }

    /// Allocates nothing: an HTTP/1 server calls it for every request.
    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(ours) => ours.reset(deadline.into()),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

impl rt::Sleep for Sleep {}
