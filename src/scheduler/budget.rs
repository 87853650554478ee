//! Fairness: one poll of a task may only do so many operations that are ready at once.

use std::cell::Cell;
use std::task::{Context, Poll};

use super::with_current;

const OPERATIONS: i32 = 128;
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
    fn spend(&self) -> bool {
        let left = self.0.get();
        self.0.set(if left > -REFUSALS { left - 1 } else { OPERATIONS });
        left > 0
    }
}

/// Spends one operation, or makes the task yield if it has none left. Call it before the operation
/// takes anything, so that yielding loses nothing.
#[inline]
pub(crate) fn spend(cx: &Context<'_>) -> Poll<()> {
    if with_current(|scheduler| scheduler.is_none_or(|scheduler| scheduler.budget.spend())) {
        Poll::Ready(())
    } else {
        cx.waker().wake_by_ref();
        Poll::Pending
    }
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
