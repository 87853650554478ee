//! Plain functions, called by the loop now or later.

use std::time::{Duration, Instant};

use crate::Loop;
use crate::scheduler::task::{Spawn, TaskKey};
use crate::scheduler::timer::Tick;

/// A call that a loop will make. Dropping this does not cancel it.
///
/// ```
/// use std::time::Duration;
///
/// let event_loop = uvio::new_event_loop()?;
/// event_loop.call_soon(|| unreachable!()).cancel();
/// let stopper = event_loop.clone();
/// event_loop.call_later(Duration::from_millis(1), move || stopper.stop());
/// event_loop.run_forever()?;
/// # Ok::<(), uvio::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Callback(TaskKey);

impl Callback {
    /// Keeps the call from being made. Returns false if it has been made or discarded; another
    /// thread learns that only once the loop has closed.
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }
}

impl Loop {
    /// Calls `callback` after the tasks and callbacks that are ready now.
    ///
    /// Its panic goes to the exception handler. A closed loop drops it uncalled.
    #[track_caller]
    pub fn call_soon(&self, callback: impl FnOnce() + 'static) -> Callback {
        let spawn = Spawn::here();
        Callback(self.0.add_work(|scheduler| scheduler.call_soon(callback, spawn)))
    }

    /// Like [`call_soon`](Self::call_soon), once `delay` has passed.
    #[track_caller]
    pub fn call_later(&self, delay: Duration, callback: impl FnOnce() + 'static) -> Callback {
        self.call_at_tick(self.0.clock.after(delay), callback)
    }

    /// Like [`call_soon`](Self::call_soon), at `deadline`. Calls with the same deadline are made in
    /// the order that they were asked for.
    #[track_caller]
    pub fn call_at(
        &self,
        deadline: impl Into<Instant>,
        callback: impl FnOnce() + 'static,
    ) -> Callback {
        self.call_at_tick(deadline.into().into(), callback)
    }

    #[track_caller]
    fn call_at_tick(&self, deadline: Tick, callback: impl FnOnce() + 'static) -> Callback {
        let spawn = Spawn::here();
        Callback(self.0.add_work(|scheduler| scheduler.call_at(deadline, callback, spawn)))
    }
}
