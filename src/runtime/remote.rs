//! Reaching a loop from other threads.

use crate::scheduler::task::Spawn;
use crate::scheduler::{Address, LoopId, Scheduler, on_loop};
use crate::{Error, Loop};

/// A handle to a loop that any thread may hold. It does not keep the loop open.
///
/// ```
/// let event_loop = uvio::new_event_loop()?;
/// let handle = event_loop.handle();
/// std::thread::spawn(move || {
///     handle.call_soon_threadsafe(|| uvio::get_running_loop().unwrap().stop())
/// });
/// event_loop.run_forever()?;
/// # Ok::<(), uvio::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoopHandle(LoopId);

impl Loop {
    /// A handle for other threads.
    pub fn handle(&self) -> LoopHandle {
        LoopHandle(self.0.id())
    }
}

impl LoopHandle {
    /// Has the loop call `callback`, as [`Loop::call_soon`] does. One thread's calls keep their
    /// order.
    ///
    /// # Errors
    ///
    /// [`Error::Closed`] once the loop has closed.
    #[track_caller]
    pub fn call_soon_threadsafe(
        &self,
        callback: impl FnOnce() + Send + 'static,
    ) -> Result<(), Error> {
        let spawn = Spawn::here();
        self.send(move |scheduler| _ = scheduler.call_soon(callback, spawn))
    }

    /// [Stops](Loop::stop) the loop, after the calls that this thread has asked for.
    ///
    /// # Errors
    ///
    /// [`Error::Closed`] once the loop has closed.
    pub fn stop(&self) -> Result<(), Error> {
        self.send(Scheduler::stop)
    }

    /// Says that a task is blocking the loop's thread. Until the loop turns again, another loop that
    /// starts to wait for one of its sockets takes the socket over.
    pub fn mark_blocked(&self) {
        Address::from(self.0).mark_stopped();
        // A closed loop has let go of its sockets anyway.
        let _ = self.send(Scheduler::serve_others_again);
    }

    /// Whether the loop has closed.
    pub fn is_closed(&self) -> bool {
        !Address::from(self.0).is_open()
    }

    pub(crate) fn send(&self, act: impl FnOnce(&Scheduler) + Send + 'static) -> Result<(), Error> {
        if on_loop(self.0.into(), act) { Ok(()) } else { Err(Error::Closed) }
    }
}
