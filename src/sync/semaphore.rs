use std::fmt;
use std::rc::Rc;

use super::permits::Permits;
use crate::scheduler::Wait;

/// Limits how many tasks do something at once. Each [`Permit`] returns exactly once, so it is also
/// asyncio's `BoundedSemaphore`.
///
/// ```
/// uvio::run(async {
///     let downloads = uvio::sync::Semaphore::new(1);
///     let permit = downloads.acquire().await;
///     assert!(downloads.try_acquire().is_none());
///     uvio::create_task(async move { drop(permit) });
///     let _next = downloads.acquire().await;
/// });
/// ```
#[derive(Clone)]
#[doc(alias = "BoundedSemaphore")]
pub struct Semaphore(Rc<Permits>);

impl Semaphore {
    /// A semaphore with this many permits.
    pub fn new(permits: usize) -> Self {
        Self(Rc::new(Permits::new(permits, Wait::SYNC)))
    }

    /// Waits for a permit.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future only gives up its place in the line.
    #[inline]
    pub fn acquire(&self) -> impl Future<Output = Permit> {
        self.0.acquire_then(|_| Permit(Some(self.clone())))
    }

    /// Takes a permit if one is free.
    pub fn try_acquire(&self) -> Option<Permit> {
        self.0.try_acquire().then(|| Permit(Some(self.clone())))
    }

    /// Adds new permits, up to `usize::MAX` free ones.
    #[doc(alias = "release")]
    pub fn add_permits(&self, count: usize) {
        self.0.release(count);
    }

    /// The number of free permits.
    pub fn available_permits(&self) -> usize {
        self.0.available()
    }

    /// Whether [`acquire`](Self::acquire) would have to wait.
    pub fn locked(&self) -> bool {
        self.available_permits() == 0
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("available", &self.available_permits()).finish()
    }
}

/// One permit of a [`Semaphore`], which gets it back when this is dropped. It can move into a task.
#[derive(Debug)]
#[must_use = "dropping the permit releases it"]
pub struct Permit(Option<Semaphore>);

impl Permit {
    /// Uses the permit up, so that the semaphore has one fewer.
    pub fn forget(mut self) {
        self.0 = None;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(semaphore) = &self.0 {
            semaphore.add_permits(1);
        }
    }
}
