//! A fair count of anything that tasks take turns at: a lock, or a queue's items and free places.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::waiters::{Place, Waiters, Woken};
use crate::scheduler::{Wait, budget};

/// A released permit goes straight to the longest waiter, so none is available while anyone waits,
/// and a newcomer cannot jump the line.
pub(super) struct Permits {
    available: Cell<usize>,
    is_closed: Cell<bool>,
    wait: Wait,
    waiters: Waiters,
}

impl Permits {
    pub(super) fn new(available: usize, wait: Wait) -> Self {
        let (available, is_closed) = (Cell::new(available), Cell::new(false));
        Self { available, is_closed, wait, waiters: Waiters::default() }
    }

    #[inline]
    pub(super) fn available(&self) -> usize {
        self.available.get()
    }

    #[inline]
    pub(super) fn try_acquire(&self) -> bool {
        self.available().checked_sub(1).map(|left| self.available.set(left)).is_some()
    }

    /// Waits for a permit and calls `act`, without the cost of an `async fn`'s own state machine.
    /// `act` is given false if it would have to wait after [`Self::close`].
    #[inline]
    pub(super) fn acquire_then<T>(&self, act: impl FnMut(bool) -> T) -> impl Future<Output = T> {
        Acquire { permits: self, place: Place::default(), act }
    }

    #[inline(always)]
    pub(super) fn release(&self, mut count: usize) {
        while count > 0 && self.waiters.wake_one() {
            count -= 1;
        }
        self.available.update(|available| available.saturating_add(count));
    }

    #[cold]
    fn give_up(&self, place: &mut Place) {
        if self.waiters.leave(place) {
            self.release(1);
        }
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    pub(super) fn close(&self) {
        self.is_closed.set(true);
        self.waiters.wake_all();
    }
}

struct Acquire<'a, A> {
    permits: &'a Permits,
    place: Place,
    act: A,
}

impl<A> Unpin for Acquire<'_, A> {}

impl<T, A: FnMut(bool) -> T> Future for Acquire<'_, A> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let Self { permits, place, act } = self.get_mut();
        let is_acquired = if !place.is_taken() && (permits.available() > 0 || permits.is_closed()) {
            ready!(budget::spend(cx));
            permits.try_acquire()
        } else {
            ready!(permits.waiters.poll(place, cx, permits.wait)) == Woken::Chosen
        };
        Poll::Ready(act(is_acquired))
    }
}

impl<A> Drop for Acquire<'_, A> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.place.is_taken() {
            self.permits.give_up(&mut self.place);
        }
    }
}
