use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use super::Waiters;
use super::waiters::Woken;
use crate::scheduler::Wait;
use crate::task::consume_budget;

/// A [`Barrier`] was aborted, or reset during the wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the barrier was aborted or reset")]
pub struct BrokenBarrier;

/// Holds tasks until a set number of them wait, and then starts over.
///
/// ```
/// uvio::run(async {
///     let barrier = uvio::sync::Barrier::new(2);
///     let other = barrier.clone();
///     let last = uvio::create_task(async move { other.wait().await });
///     assert_eq!(barrier.wait().await, Ok(false));
///     assert_eq!(last.await.unwrap(), Ok(true));
/// });
/// ```
#[derive(Clone)]
pub struct Barrier(Rc<Shared>);

struct Shared {
    parties: usize,
    is_broken: Cell<bool>,
    /// Those who pass are chosen one by one; a break wakes them all.
    waiters: Waiters,
}

impl Barrier {
    /// A barrier that opens for `parties` tasks at a time.
    ///
    /// # Panics
    ///
    /// If `parties` is zero.
    #[track_caller]
    pub fn new(parties: usize) -> Self {
        assert!(parties > 0, "a barrier needs at least one party");
        Self(Rc::new(Shared { parties, is_broken: Cell::new(false), waiters: Waiters::default() }))
    }

    /// Waits for the other parties. Gives true to one task of each round: the last to arrive.
    ///
    /// # Errors
    ///
    /// [`BrokenBarrier`] after [`abort`](Self::abort), or a [`reset`](Self::reset) during the wait.
    ///
    /// # Cancel safety
    ///
    /// A task that stops waiting no longer counts as a party.
    pub async fn wait(&self) -> Result<bool, BrokenBarrier> {
        consume_budget().await;
        if self.is_broken() {
            return Err(BrokenBarrier);
        }
        let waiters = &self.0.waiters;
        if self.waiting() + 1 == self.parties() {
            (1..self.parties()).for_each(|_| _ = waiters.wake_one());
            return Ok(true);
        }
        match waiters.wait(Wait::SYNC, || {}).await {
            Woken::Chosen => Ok(false),
            Woken::WithAll => Err(BrokenBarrier),
        }
    }

    /// Fails the current waits, and later ones until a [`reset`](Self::reset).
    pub fn abort(&self) {
        self.0.is_broken.set(true);
        self.0.waiters.wake_all();
    }

    /// Fails the current waits, and makes the barrier as new.
    pub fn reset(&self) {
        self.0.is_broken.set(false);
        self.0.waiters.wake_all();
    }

    /// Whether it has been aborted and not reset.
    pub fn is_broken(&self) -> bool {
        self.0.is_broken.get()
    }

    /// The number of tasks that open it.
    pub fn parties(&self) -> usize {
        self.0.parties
    }

    /// The number of tasks that wait now.
    pub fn waiting(&self) -> usize {
        self.0.waiters.len()
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Barrier")
            .field("parties", &self.parties())
            .field("waiting", &self.waiting())
            .field("is_broken", &self.is_broken())
            .finish()
    }
}
