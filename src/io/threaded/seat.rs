//! State that a thread works on while any number of handles wait for it.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, MutexGuard};
use std::task::{Context, Poll, Waker};

use slab::Slab;

use crate::lock::Mutex;
use crate::scheduler::Wait;

#[derive(Default)]
pub(super) struct Room<S> {
    state: S,
    seats: Slab<Option<Waker>>,
}

impl<S> Room<S> {
    pub(super) fn new(state: S) -> Self {
        Self { state, seats: Slab::new() }
    }

    /// Whether no handle is left. The thread is not one.
    pub(super) fn is_empty(&self) -> bool {
        self.seats.is_empty()
    }

    /// Releases the lock, then wakes whoever waits.
    pub(super) fn announce(mut this: MutexGuard<'_, Self>) {
        let wakers: Vec<_> = this.seats.iter_mut().filter_map(|(_, seat)| seat.take()).collect();
        drop(this);
        wakers.into_iter().for_each(Waker::wake);
    }
}

impl<S> Deref for Room<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.state
    }
}

impl<S> DerefMut for Room<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.state
    }
}

/// One handle's place in a [`Room`], with space for one waker.
pub(super) struct Seat<S> {
    pub(super) room: Arc<Mutex<Room<S>>>,
    /// `None` once it has been left.
    key: Option<usize>,
}

impl<S> Seat<S> {
    pub(super) fn new(room: Arc<Mutex<Room<S>>>) -> Self {
        let key = Some(room.lock().seats.insert(None));
        Self { room, key }
    }

    /// Waits until the state `is_ready`, and keeps it locked.
    pub(super) fn poll_until(
        &self,
        cx: &Context<'_>,
        is_ready: impl FnOnce(&S) -> bool,
    ) -> Poll<MutexGuard<'_, Room<S>>> {
        let room = self.room.lock();
        if is_ready(&room) { Poll::Ready(room) } else { self.wait(cx, room) }
    }

    /// Waits for the next [announcement](Room::announce).
    pub(super) fn wait<T>(&self, cx: &Context<'_>, mut room: MutexGuard<'_, Room<S>>) -> Poll<T> {
        let _displaced = self.key.map(|key| room.seats[key].replace(cx.waker().clone()));
        drop(room);
        Wait::THREAD.note();
        Poll::Pending
    }

    /// Gives the seat up, as dropping it does. The last to leave calls `lock_up`.
    pub(super) fn leave<T>(&mut self, lock_up: impl FnOnce(&mut S) -> T) -> Option<T> {
        let key = self.key.take()?;
        let mut room = self.room.lock();
        let _waker = room.seats.remove(key);
        let result = room.is_empty().then(|| lock_up(&mut room));
        drop(room);
        result
    }
}

impl<S> Clone for Seat<S> {
    fn clone(&self) -> Self {
        Self::new(self.room.clone())
    }
}

impl<S> Drop for Seat<S> {
    fn drop(&mut self) {
        self.leave(|_| ());
    }
}
