//! Failures that nobody awaits, and the handler that hears of them.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::{error, fmt, io};

use super::task::{TaskInfo, panic_message};
use super::{Address, Scheduler, on_loop, with_current};
use crate::Error;
use crate::unwind::discard;

/// A function that hears of each [`Exception`] on a loop.
pub type ExceptionHandler = Rc<dyn Fn(&Exception)>;

/// What an [`Exception`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExceptionKind {
    /// A task, callback or destructor panicked, and nobody awaited the result.
    Panic,
    /// Background work failed, with no caller to return the error to.
    Error,
    /// In [debug mode](crate::Loop::set_debug), one poll held the loop for too long.
    SlowPoll,
}

/// A failure with no caller to return to. It goes to the loop's
/// [exception handler](crate::Loop::set_exception_handler).
///
/// ```
/// let exception = uvio::Exception::new("saving failed").with_error(std::fmt::Error);
/// assert!(exception.to_string().starts_with("saving failed: "));
/// ```
#[derive(Debug)]
pub struct Exception {
    kind: ExceptionKind,
    message: String,
    task: Option<TaskInfo>,
    error: Option<Box<dyn error::Error + Send + Sync>>,
}

impl Exception {
    /// Describes a failure of background work.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ExceptionKind::Error, message.into(), None)
    }

    pub(super) fn of_kind(kind: ExceptionKind, message: String, task: Option<TaskInfo>) -> Self {
        Self { kind, message, task, error: None }
    }

    /// Adds the error that caused it.
    #[must_use]
    pub fn with_error(self, error: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self { error: Some(error.into()), ..self }
    }

    /// What it is about.
    pub fn kind(&self) -> ExceptionKind {
        self.kind
    }

    /// What happened, in words.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The task or callback that it happened in.
    pub fn task(&self) -> Option<&TaskInfo> {
        self.task.as_ref()
    }

    /// The error that caused it.
    pub fn error(&self) -> Option<&(dyn error::Error + Send + Sync + 'static)> {
        self.error.as_deref()
    }

    /// Hands it to this thread's running loop, or to the default handler if there is none.
    pub(crate) fn raise(self) {
        with_current(|current| match current {
            Some(scheduler) => scheduler.raise(self),
            None => default_exception_handler(&self),
        });
    }

    /// Hands it to the loop at `address`, or to the default handler if that has closed.
    pub(crate) fn raise_on(self, address: Address) {
        let undelivered = scopeguard::guard(self, |this| default_exception_handler(&this));
        on_loop(address, |scheduler| {
            scheduler.raise(scopeguard::ScopeGuard::into_inner(undelivered));
        });
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(task) = &self.task {
            write!(f, "{task}: ")?;
        }
        f.write_str(&self.message)?;
        self.error.as_ref().map_or(Ok(()), |error| write!(f, ": {error}"))
    }
}

/// Prints the exception to standard error, with its task's name and spawn site.
pub fn default_exception_handler(exception: &Exception) {
    #[cfg(unix)]
    let _no_signal = crate::sys::sigpipe::Blocked::new();
    // One write keeps the line whole, and if stderr is gone there is nowhere left to report to.
    let _ = io::stderr().write_all(format!("uvio: {exception}\n").as_bytes());
}

#[derive(Default)]
pub(crate) struct Exceptions {
    pub(crate) handler: RefCell<Option<ExceptionHandler>>,
    pub(crate) fail_fast: Cell<bool>,
    failure: RefCell<Option<String>>,
    /// Set while the handler runs, so that what it raises itself cannot recurse.
    handling: Cell<bool>,
}

impl Exceptions {
    pub(super) fn take_failure(&self) -> Result<(), Error> {
        self.failure.take().map_or(Ok(()), |failure| Err(Error::Unhandled(failure)))
    }
}

/// For a panic while reporting, of which only the panic hook is left to tell.
fn ignore_panic(report: impl FnOnce()) {
    catch_unwind(AssertUnwindSafe(report)).unwrap_or_else(discard);
}

impl Scheduler {
    /// Never unwinds, since it is what the loop calls once something else has.
    pub(crate) fn raise(&self, exception: Exception) {
        #[cfg(feature = "tracing")]
        ignore_panic(|| tracing::warn!(kind = ?exception.kind, "{exception}"));
        ignore_panic(|| self.handle(exception));
    }

    fn handle(&self, exception: Exception) {
        let exceptions = &self.exceptions;
        if exceptions.fail_fast.get() && exception.kind != ExceptionKind::SlowPoll {
            exceptions.failure.borrow_mut().get_or_insert_with(|| exception.to_string());
            self.stop();
        }
        let handler = exceptions.handler.borrow().clone();
        let Some(handler) = handler.filter(|_| !exceptions.handling.replace(true)) else {
            return default_exception_handler(&exception);
        };
        scopeguard::defer!(exceptions.handling.set(false));
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| handler(&exception))) {
            ignore_panic(|| default_exception_handler(&exception));
            self.raise_panic("the exception handler", payload);
        }
    }

    /// Runs code that is not ours, and turns its panic into an exception.
    #[inline]
    pub(crate) fn contain(&self, what: &str, run: impl FnOnce()) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(run)) {
            self.raise_panic(what, payload);
        }
    }

    #[cold]
    pub(super) fn raise_panic(&self, what: &str, payload: Box<dyn Any + Send>) {
        let message = format!("{what} panicked: {:?}", panic_message(&*payload));
        discard(payload);
        self.raise(Exception::of_kind(ExceptionKind::Panic, message, self.tasks.running()));
    }
}
