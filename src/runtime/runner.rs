//! Runs one program on one new loop.

use std::fmt;
use std::panic::resume_unwind;
use std::time::Duration;

use crate::scheduler::with_current;
use crate::signal::Interrupt;
use crate::{Error, Loop, new_event_loop};

/// Runs `future` on a new loop, then cancels the tasks that are left and closes the loop.
///
/// ```
/// assert_eq!(uvio::run(async { 1 + 1 }), 2);
/// ```
///
/// # Panics
///
/// Where [`try_run`] returns an error, and with any panic of `future`.
#[track_caller]
pub fn run<F: IntoFuture>(future: F) -> F::Output {
    Runner::new().run(future)
}

/// Like [`run`], but returns the loop's errors.
///
/// # Errors
///
/// Those of [`new_event_loop`] and [`Loop::run_until_complete`]. A thread runs one loop at a time,
/// so synchronous code inside a task must call this on a thread of its own.
///
/// # Panics
///
/// With any panic of `future`, once the loop is closed.
#[track_caller]
pub fn try_run<F: IntoFuture>(future: F) -> Result<F::Output, Error> {
    Runner::new().try_run(future)
}

type Factory<'a> = Box<dyn FnOnce() -> Result<Loop, Error> + 'a>;

/// [`run`] with settings, and with a choice of loop that needs no global policy.
///
/// ```
/// use uvio::{DefaultPolicy, Runner};
///
/// let name = Runner::new()
///     .policy(DefaultPolicy)
///     .fail_fast(true)
///     .run(async { uvio::get_running_loop().unwrap().name() });
/// assert_eq!(name, "default");
/// ```
#[derive(Default)]
#[must_use = "a runner does nothing until it is run"]
pub struct Runner<'a> {
    factory: Option<Factory<'a>>,
    debug: Option<bool>,
    fail_fast: Option<bool>,
    busy_poll: Option<Duration>,
    handle_ctrl_c: bool,
}

impl<'a> Runner<'a> {
    /// A runner that does what [`run`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the loop with `factory`, whatever the policy and `UVIO_LOOP` say.
    pub fn loop_factory(self, factory: impl FnOnce() -> Result<Loop, Error> + 'a) -> Self {
        Self { factory: Some(Box::new(factory)), ..self }
    }

    /// Uses `policy` as the [factory](Self::loop_factory).
    pub fn policy(self, policy: impl crate::EventLoopPolicy + 'a) -> Self {
        self.loop_factory(move || policy.new_event_loop())
    }

    /// See [`Loop::set_debug`].
    pub fn debug(self, debug: bool) -> Self {
        Self { debug: Some(debug), ..self }
    }

    /// See [`Loop::set_fail_fast`].
    pub fn fail_fast(self, fail_fast: bool) -> Self {
        Self { fail_fast: Some(fail_fast), ..self }
    }

    /// See [`Loop::set_busy_poll`].
    pub fn busy_poll(self, window: Duration) -> Self {
        Self { busy_poll: Some(window), ..self }
    }

    /// Makes Ctrl-C end the run in order: the tasks are cancelled, their destructors run, buffered
    /// output is delivered, and [`try_run`](Self::try_run) returns [`Error::Interrupted`]. A second
    /// Ctrl-C ends the process at once, even if the loop is stuck.
    pub fn handle_ctrl_c(self, handle_ctrl_c: bool) -> Self {
        Self { handle_ctrl_c, ..self }
    }

    /// Like [`run`].
    ///
    /// # Panics
    ///
    /// Where [`try_run`](Self::try_run) returns an error, and with any panic of `future`.
    #[track_caller]
    pub fn run<F: IntoFuture>(self, future: F) -> F::Output {
        match self.try_run(future) {
            Ok(output) => output,
            Err(error) => panic!("{error}"),
        }
    }

    /// Like [`try_run`].
    ///
    /// # Errors
    ///
    /// Those of the factory and of [`Loop::run_until_complete`], and [`Error::Interrupted`] if it
    /// [handles Ctrl-C](Self::handle_ctrl_c).
    #[track_caller]
    pub fn try_run<F: IntoFuture>(self, future: F) -> Result<F::Output, Error> {
        let handle_ctrl_c = self.handle_ctrl_c;
        let event_loop = self.make_loop()?;
        #[cfg(feature = "tokio-context")]
        let tokio = crate::compat::tokio_context::TokioRuntime::new()?;
        #[cfg(feature = "tokio-context")]
        let _context = tokio.enter();
        let interrupt = handle_ctrl_c.then(|| Interrupt::new(event_loop.handle())).transpose()?;
        let result = event_loop.0.run_until_complete(future.into_future());
        let shutdown = event_loop.shutdown();
        if matches!(result, Err(Error::Stopped)) && interrupt.is_some_and(|it| it.has_come()) {
            return Err(Error::Interrupted);
        }
        let output = result?.unwrap_or_else(|error| resume_unwind(error.into_panic()));
        shutdown.map(|()| output)
    }

    fn make_loop(self) -> Result<Loop, Error> {
        if with_current(|current| current.is_some()) {
            return Err(Error::AnotherLoopRunning);
        }
        let event_loop = self.factory.map_or_else(new_event_loop, |factory| factory())?;
        self.debug.inspect(|&debug| event_loop.set_debug(debug));
        self.fail_fast.inspect(|&fail_fast| event_loop.set_fail_fast(fail_fast));
        self.busy_poll.inspect(|&window| event_loop.set_busy_poll(window));
        Ok(event_loop)
    }
}

impl fmt::Debug for Runner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("debug", &self.debug)
            .field("fail_fast", &self.fail_fast)
            .field("busy_poll", &self.busy_poll)
            .field("handle_ctrl_c", &self.handle_ctrl_c)
            .finish_non_exhaustive()
    }
}
