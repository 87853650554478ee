//! The handle to a loop, and its life cycle.

use std::fmt;
use std::future::Future;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::time::Duration;

use crate::scheduler::task::Spawn;
use crate::scheduler::{Scheduler, with_current};
use crate::{Error, EventLoop, Task};

/// A cloneable handle to an event loop of any kind. It stays on the thread that made it; other
/// threads use a [`LoopHandle`](crate::LoopHandle).
///
/// The loop closes when the last clone is dropped, or its thread ends. A task that holds a clone
/// keeps it open, so [`close`](Self::close) it when you are done.
///
/// ```
/// let event_loop = uvio::new_event_loop()?;
/// let task = event_loop.create_task(async { 1 + 1 });
/// assert_eq!(event_loop.run_until_complete(task)?.unwrap(), 2);
/// event_loop.close()?;
/// # Ok::<(), uvio::Error>(())
/// ```
#[derive(Clone)]
pub struct Loop(pub(crate) Rc<Scheduler>);

/// The loop that is running on this thread.
///
/// # Errors
///
/// [`Error::NoRunningLoop`] outside a task or callback.
pub fn get_running_loop() -> Result<Loop, Error> {
    with_current(|current| current?.upgrade()).map(Loop).ok_or(Error::NoRunningLoop)
}

impl Loop {
    /// Puts a scheduler on `event_loop`. Most programs let the policy choose, through
    /// [`new_event_loop`](crate::new_event_loop).
    ///
    /// # Errors
    ///
    /// [`Error::TooManyLoops`] past 16,383 open loops (1,023 on 32-bit targets).
    pub fn new(event_loop: impl EventLoop) -> Result<Self, Error> {
        Scheduler::new(Rc::new(event_loop)).map(Self)
    }

    /// `"default"`, `"uv"`, or the name of your own [`EventLoop`].
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// Runs the loop until `future` has finished. Other tasks stay for the next run.
    ///
    /// # Errors
    ///
    /// Those of [`run_forever`](Self::run_forever). Also [`Error::Stopped`] if the loop was stopped
    /// first and [`Error::Cancelled`] if the future's task was cancelled; it is then dropped.
    ///
    /// # Panics
    ///
    /// A panic in `future` continues here. The loop can run again afterwards.
    #[track_caller]
    pub fn run_until_complete<F: IntoFuture>(&self, future: F) -> Result<F::Output, Error> {
        let result = self.0.run_until_complete(future.into_future())?;
        Ok(result.unwrap_or_else(|error| resume_unwind(error.into_panic())))
    }

    /// Runs the loop until [`stop`](Self::stop) is called.
    ///
    /// # Errors
    ///
    /// [`Error::Closed`], [`Error::AlreadyRunning`] or [`Error::AnotherLoopRunning`] if it cannot
    /// start, [`Error::Unhandled`] under [fail-fast](Self::set_fail_fast), and [`Error::Io`] if the
    /// system refuses to wait.
    pub fn run_forever(&self) -> Result<(), Error> {
        self.0.run_forever()
    }

    /// Ends the run once the current batch of tasks and callbacks has finished. Whatever that batch
    /// schedules waits for the next run.
    ///
    /// Called before a run, it makes that run poll I/O once without waiting, run what is ready and
    /// return.
    pub fn stop(&self) {
        self.0.add_work(Scheduler::stop);
    }

    /// Drops the unfinished tasks, oldest first, discards the pending callbacks and frees the loop.
    /// Closing it again does nothing.
    ///
    /// # Errors
    ///
    /// [`Error::CloseWhileRunning`] from one of the loop's own tasks or callbacks.
    pub fn close(&self) -> Result<(), Error> {
        self.0.close()
    }

    /// Ends the loop as [`run`](crate::run) does: cancels the tasks, waits for jobs that have
    /// started on other threads and for buffered output, then closes.
    ///
    /// # Errors
    ///
    /// Those of [`close`](Self::close), and of [`run_forever`](Self::run_forever) if there was
    /// something to wait for.
    pub fn shutdown(&self) -> Result<(), Error> {
        self.0.shut_down()
    }

    /// Stops watching every descriptor, and wakes the tasks that wait for one so that they ask anew.
    ///
    /// A socket closes only once each loop that watches it has let go. So call this on a loop that
    /// may stay stopped for long while other threads use its sockets.
    pub fn release_descriptors(&self) {
        self.0.add_work(|scheduler| scheduler.release_sources(scheduler.id()));
    }

    /// Whether a run is under way.
    pub fn is_running(&self) -> bool {
        self.0.is_running()
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Starts a task, which first runs when the loop does. On a closed loop it is cancelled at once.
    #[track_caller]
    pub fn create_task<F: Future + 'static>(&self, future: F) -> Task<F::Output> {
        let spawn = Spawn::here();
        self.0.add_work(|scheduler| scheduler.spawn(future, spawn))
    }

    /// The time by this loop's clock, which is the real one unless it was
    /// [paused](crate::time::pause).
    pub fn time(&self) -> std::time::Instant {
        self.0.clock.now().into()
    }

    /// Keeps polling without sleeping for `window` after a task last ran. That saves the kernel's
    /// wake-up on each message, and costs a whole core while messages come. Zero, the default,
    /// turns it off.
    pub fn set_busy_poll(&self, window: Duration) {
        self.0.pace.busy_poll.set(window);
    }
}

impl PartialEq for Loop {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Loop {}

impl fmt::Debug for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop")
            .field("name", &self.name())
            .field("running", &self.is_running())
            .field("closed", &self.is_closed())
            .finish()
    }
}
