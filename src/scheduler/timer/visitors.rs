//! Timers that a thread without a loop sets on its standby loop.
//!
//! Such a thread cannot learn its timer's slot, so it names the timer by a *ticket* of its own: a
//! number too high to be a slot.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Waker;

use super::TimerKey;
use crate::scheduler::Scheduler;

const TICKET: u32 = 1 << 31;

/// The slot of each ticket.
#[derive(Default)]
pub(in crate::scheduler) struct Visitors(RefCell<HashMap<TimerKey, u32>>);

/// Tickets wrap around, but a key also holds the deadline.
pub(super) fn new_ticket() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed) | TICKET
}

#[inline]
pub(super) fn is_ticket(slot: u32) -> bool {
    slot & TICKET != 0
}

impl Scheduler {
    /// Sets a timer's waker for another thread. Returns a waker that must be woken instead.
    pub(in crate::scheduler) fn time_from_afar(
        &self,
        mut key: TimerKey,
        waker: Waker,
    ) -> Option<Waker> {
        if is_ticket(key.slot) {
            let mut visitors = self.visitors.0.borrow_mut();
            let Some(&slot) = visitors.get(&key) else {
                visitors.insert(key, self.timers.borrow_mut().insert(key.deadline, waker));
                return None;
            };
            key.slot = slot;
        }
        self.timers.borrow_mut().swap_waker(key, waker)
    }

    /// Returns the timer's waker if it had not fired.
    #[inline]
    pub(super) fn remove_timer(&self, mut key: TimerKey) -> Option<Waker> {
        if is_ticket(key.slot) {
            key.slot = self.redeem(key)?;
        }
        self.timers.borrow_mut().remove(key)
    }

    #[cold]
    fn redeem(&self, ticket: TimerKey) -> Option<u32> {
        self.visitors.0.borrow_mut().remove(&ticket)
    }
}
