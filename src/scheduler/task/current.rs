//! This thread's running scheduler.

use std::cell::Cell;
use std::ptr;

use crate::Error;
use crate::scheduler::Scheduler;

thread_local! {
    static CURRENT: Cell<*const Scheduler> = const { Cell::new(ptr::null()) };
}

/// Calls `act` with the scheduler that runs on this thread, if any.
#[inline(always)]
pub(crate) fn with_current<T>(act: impl FnOnce(Option<&Scheduler>) -> T) -> T {
    // SAFETY: rule 6. The call that set the pointer is below us on this stack, and the reference
    // cannot outlive `act`.
    act(unsafe { CURRENT.get().as_ref() })
}

/// Calls `act` with the scheduler that runs on this thread. Panics at the caller if none does.
#[inline]
#[track_caller]
pub(crate) fn with_running<T>(act: impl FnOnce(&Scheduler) -> T) -> T {
    match with_current(|current| current.map(act)) {
        Some(result) => result,
        None => panic!("{}", Error::NoRunningLoop),
    }
}

/// Leaves this thread without a current scheduler while `act` runs.
pub(in crate::scheduler) fn without_current<T>(act: impl FnOnce() -> T) -> T {
    let _restore = scopeguard::guard(CURRENT.replace(ptr::null()), |outer| CURRENT.set(outer));
    act()
}

impl Scheduler {
    /// Makes this the current scheduler while `act` runs.
    #[inline]
    pub(in crate::scheduler) fn enter<T>(&self, act: impl FnOnce() -> T) -> T {
        let _restore = scopeguard::guard(CURRENT.replace(self), |outer| CURRENT.set(outer));
        act()
    }
}
