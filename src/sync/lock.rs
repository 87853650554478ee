use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::permits::Permits;
use crate::scheduler::Wait;

/// Gives one task at a time the use of a value, even across awaits. It is not re-entrant, and a
/// panic does not poison it.
///
/// ```
/// uvio::run(async {
///     let count = uvio::sync::Lock::new(0);
///     let add = |count: uvio::sync::Lock<u32>| async move {
///         let mut count = count.lock().await;
///         uvio::yield_now().await;
///         *count += 1;
///     };
///     uvio::gather([add(count.clone()), add(count.clone())]).await;
///     assert_eq!(*count.lock().await, 2);
/// });
/// ```
pub struct Lock<T = ()>(Rc<Shared<T>>);

struct Shared<T> {
    turn: Permits,
    value: RefCell<T>,
}

impl<T> Lock<T> {
    /// An unlocked lock around `value`.
    pub fn new(value: T) -> Self {
        Self(Rc::new(Shared { turn: Permits::new(1, Wait::SYNC), value: RefCell::new(value) }))
    }

    /// Waits for the lock, which is held until the guard is dropped.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future only gives up its place in the line.
    #[doc(alias = "acquire")]
    #[inline]
    pub fn lock(&self) -> impl Future<Output = LockGuard<'_, T>> {
        self.0.turn.acquire_then(|_| self.guard())
    }

    /// Takes the lock, unless it is held or promised to a waiter.
    pub fn try_lock(&self) -> Option<LockGuard<'_, T>> {
        self.0.turn.try_acquire().then(|| self.guard())
    }

    /// Whether [`lock`](Self::lock) would have to wait.
    pub fn locked(&self) -> bool {
        self.0.turn.available() == 0
    }

    #[inline]
    fn guard(&self) -> LockGuard<'_, T> {
        LockGuard { value: self.0.value.borrow_mut(), held: Held(self) }
    }
}

impl<T> Clone for Lock<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T: Default> Default for Lock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug> fmt::Debug for Lock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock")
            .field("locked", &self.locked())
            .field("value", &self.0.value)
            .finish()
    }
}

/// Holds a [`Lock`], and gives access to its value.
#[must_use = "dropping the guard releases the lock"]
pub struct LockGuard<'a, T = ()> {
    // First, so that the borrow has ended when the next holder is woken.
    value: RefMut<'a, T>,
    held: Held<'a, T>,
}

struct Held<'a, T>(&'a Lock<T>);

impl<T> Drop for Held<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.0.turn.release(1);
    }
}

impl<'a, T> LockGuard<'a, T> {
    pub(super) fn unlock(guard: Self) -> &'a Lock<T> {
        guard.held.0
    }
}

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for LockGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
