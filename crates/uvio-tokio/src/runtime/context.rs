//! Which runtime this thread is in.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::{error, fmt};

use super::{Handle, Runtime};

thread_local! {
    static CURRENT: RefCell<Option<Handle>> = const { RefCell::new(None) };
}

/// Serves code that runs in a tokio runtime of someone else's making, such as a test harness's.
static ADOPTIVE: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::new().expect("the system refused to start a runtime"));

#[inline]
pub(super) fn try_with<T>(act: impl FnOnce(&Handle) -> T) -> Result<T, TryCurrentError> {
    let mut act = Some(act);
    let mut act_on = |handle: &Handle| act.take().map(|act| act(handle));
    let in_tokio = || real::runtime::Handle::try_current().is_ok();
    CURRENT
        .try_with(|current| current.borrow().as_ref().and_then(&mut act_on))
        .map_err(|_| TryCurrentError { is_thread_ending: true })?
        .or_else(|| in_tokio().then(|| act_on(ADOPTIVE.handle()))?)
        .ok_or(TryCurrentError { is_thread_ending: false })
}

/// Calls `act`, which must not enter a runtime, with the current one. Panics if there is none.
#[inline]
#[track_caller]
pub(crate) fn with<T>(act: impl FnOnce(&Handle) -> T) -> T {
    match try_with(act) {
        Ok(output) => output,
        Err(error) => panic!("{error}"),
    }
}

#[inline]
#[track_caller]
pub(crate) fn assert_inside() {
    if CURRENT.try_with(|current| current.borrow().is_some()) != Ok(true)
        && real::runtime::Handle::try_current().is_err()
    {
        with(|_| ());
    }
}

/// The runtime that this thread has entered, leaving out the adoptive one.
pub(crate) fn entered() -> Option<Handle> {
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}

pub(super) fn replace(handle: Option<Handle>) -> Option<Handle> {
    CURRENT.try_with(|current| current.replace(handle)).ok().flatten()
}

/// Keeps a runtime current on this thread, from [`Handle::enter`].
///
/// # Panics
///
/// When dropped before a guard that was made after it.
#[derive(Debug)]
#[must_use = "the runtime is current only until this is dropped"]
pub struct EnterGuard<'a> {
    _outer: Outer,
    _tokio: real::runtime::EnterGuard<'a>,
}

impl<'a> EnterGuard<'a> {
    pub(super) fn new(handle: &'a Handle) -> Self {
        Self { _tokio: handle.real().enter(), _outer: Outer(replace(Some(handle.clone()))) }
    }
}

/// A type of its own with no lifetime, so that a runtime may be dropped before its guard.
#[derive(Debug)]
struct Outer(Option<Handle>);

impl Drop for Outer {
    fn drop(&mut self) {
        replace(self.0.take());
    }
}

/// Why [`Handle::try_current`] found no runtime.
#[derive(Debug)]
pub struct TryCurrentError {
    is_thread_ending: bool,
}

impl TryCurrentError {
    /// Whether this thread is simply in no runtime.
    pub fn is_missing_context(&self) -> bool {
        !self.is_thread_ending
    }

    /// Whether the call came from a thread-local's destructor, too late to tell.
    pub fn is_thread_local_destroyed(&self) -> bool {
        self.is_thread_ending
    }
}

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Programs and their tests match on these messages, so they are tokio's.
        f.write_str(if self.is_thread_ending {
            "The Tokio context thread-local variable has been destroyed."
        } else {
            "there is no reactor running, must be called from the context of a Tokio 1.x runtime"
        })
    }
}

impl error::Error for TryCurrentError {}
