use std::fmt;
use std::rc::Rc;

use scopeguard::ScopeGuard;

use super::waiters::Woken;
use super::{LockGuard, Waiters};
use crate::scheduler::Wait;

/// Lets tasks wait for a change to the value of a [`Lock`](super::Lock).
///
/// ```
/// use uvio::sync::{Condition, Lock};
///
/// uvio::run(async {
///     let (stock, changed) = (Lock::new(0), Condition::new());
///     let supplier = (stock.clone(), changed.clone());
///     uvio::create_task(async move {
///         *supplier.0.lock().await += 3;
///         supplier.1.notify_all();
///     });
///     let stock = changed.wait_for(stock.lock().await, |stock| *stock > 0).await;
///     assert_eq!(*stock, 3);
/// });
/// ```
#[derive(Clone, Default)]
pub struct Condition(Rc<Waiters>);

impl Condition {
    /// A condition with no waiters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Releases the lock, waits for a notification, and takes the lock again.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future leaves the lock released, and passes a notification that it had been
    /// given to the next waiter.
    pub async fn wait<'a, T>(&self, guard: LockGuard<'a, T>) -> LockGuard<'a, T> {
        // No other task runs between the release and the start of the wait.
        let lock = LockGuard::unlock(guard);
        let woken = self.0.wait(Wait::SYNC, || self.notify_one()).await;
        let unused = scopeguard::guard(woken, |woken| {
            if woken == Woken::Chosen {
                self.notify_one();
            }
        });
        let guard = lock.lock().await;
        ScopeGuard::into_inner(unused);
        guard
    }

    /// [Waits](Self::wait) until `is_met` is true of the value, which it may be already.
    pub async fn wait_for<'a, T>(
        &self,
        mut guard: LockGuard<'a, T>,
        mut is_met: impl FnMut(&mut T) -> bool,
    ) -> LockGuard<'a, T> {
        while !is_met(&mut guard) {
            guard = self.wait(guard).await;
        }
        guard
    }

    /// Wakes the `count` longest waiters, or all if there are fewer.
    pub fn notify(&self, count: usize) {
        for _ in 0..count.min(self.0.len()) {
            self.0.wake_one();
        }
    }

    /// Wakes the longest waiter, if there is one.
    pub fn notify_one(&self) {
        self.notify(1);
    }

    /// Wakes every waiter.
    pub fn notify_all(&self) {
        self.0.wake_all();
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condition").field("waiting", &self.0.len()).finish()
    }
}
