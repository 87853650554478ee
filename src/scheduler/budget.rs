//! Fairness: one poll of a task may only do so many operations that are ready at once.

use std::cell::Cell;
use std::task::{Context, Poll};

use super::{standby, with_current};

const OPERATIONS: i32 = 128;
/// Code written for tokio counts on a check for readiness to be free, for as long as it takes to
/// fill a socket. So such checks may go this far past the budget.
const OVERDRAFT: i32 = 4096;
const BYTES_PER_OPERATION: usize = 32 << 10;
/// A task that is refused this often without returning runs a blocking executor inside its poll.
/// It gets a new budget, since it would otherwise spin for ever.
const REFUSALS: i32 = 1 << 16;

pub(super) struct Budget(Cell<i32>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(OPERATIONS))
    }
}

impl Budget {
    #[inline]
    pub(super) fn refill(&self) {
        self.0.set(OPERATIONS);
    }

    #[inline]
    fn spend(&self, overdraft: i32) -> bool {
        let left = self.0.get();
        self.0.set(if left > -REFUSALS { left - 1 } else { OPERATIONS });
        left > -overdraft
    }
}

/// Spends one operation, or makes the task yield if it has none left. Call it before the operation
/// takes anything, so that yielding loses nothing.
#[inline]
pub(crate) fn spend(cx: &Context<'_>) -> Poll<()> {
    spend_with(cx, 0)
}

/// Like [`spend`], for a wait that only finds a descriptor ready.
#[inline]
pub(crate) fn spend_on_readiness(cx: &Context<'_>) -> Poll<()> {
    spend_with(cx, OVERDRAFT)
}

#[inline]
fn spend_with(cx: &Context<'_>, overdraft: i32) -> Poll<()> {
    match with_current(|scheduler| scheduler.map(|it| it.budget.spend(overdraft))) {
        Some(true) => Poll::Ready(()),
        Some(false) => {
            cx.waker().wake_by_ref();
            Poll::Pending
        }
        None => standby::spend(cx),
    }
}

/// Spends more for an operation that has copied many bytes on the loop's thread.
#[inline]
pub(crate) fn charge_for_copy(bytes: usize) {
    let operations = (bytes / BYTES_PER_OPERATION).min(OPERATIONS as usize) as i32;
    with_current(|scheduler| {
        scheduler.inspect(|it| it.budget.0.set(it.budget.0.get() - operations));
    });
}

/// Gives the running task a whole budget again.
pub(crate) fn refill() {
    with_current(|scheduler| scheduler.map(|scheduler| scheduler.budget.refill()));
}

/// Runs `poll` outside the budget.
pub(crate) fn unconstrained<T>(poll: impl FnOnce() -> T) -> T {
    with_current(|scheduler| {
        let Some(scheduler) = scheduler else { return poll() };
        let budget = &scheduler.budget.0;
        let _restore = scopeguard::guard(budget.replace(i32::MAX), |left| budget.set(left));
        poll()
    })
}
