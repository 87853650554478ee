//! A waker is a number: the loop, the task's slot and the low bits of its id.
//!
//! Cloning and dropping one are free, and waking on the loop's thread uses no atomic operation.

use std::ptr;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::{TaskId, TaskKey};
use crate::scheduler::inbox::{INDEX_BITS, Message};
use crate::scheduler::{Address, Scheduler, with_local};

/// The bits that name a slot, which limit the tasks of one loop.
pub(super) const SLOT_BITS: u32 = if usize::BITS == 64 { 28 } else { 22 };
const ID_SHIFT: u32 = INDEX_BITS + SLOT_BITS;

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, |_| {});

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::scheduler) struct WakeKey(usize);

impl WakeKey {
    #[inline]
    pub(super) fn new(TaskKey { id, slot, home }: TaskKey) -> Self {
        Self((id.get() << ID_SHIFT | u64::from(slot) << INDEX_BITS | u64::from(home)) as usize)
    }

    #[inline]
    fn address(self) -> Address {
        Address::from_index((self.0 & ((1 << INDEX_BITS) - 1)) as u16)
    }

    #[inline]
    pub(super) fn slot(self) -> u32 {
        (self.0 >> INDEX_BITS & ((1 << SLOT_BITS) - 1)) as u32
    }

    /// Whether it was made for the task with this id, as far as there is room to tell. On 32-bit
    /// targets there is none, and a stale waker causes one needless poll.
    #[inline]
    pub(super) fn is_for(self, id: TaskId) -> bool {
        ((id.get() << ID_SHIFT) as usize ^ self.0) as u64 >> ID_SHIFT == 0
    }

    #[inline]
    pub(super) fn waker(self) -> Waker {
        // SAFETY: the data is never dereferenced, and each function is safe on any thread.
        unsafe { Waker::new(ptr::without_provenance(self.0), &VTABLE) }
    }
}

#[inline]
fn clone(data: *const ()) -> RawWaker {
    RawWaker::new(data, &VTABLE)
}

#[inline]
fn wake(data: *const ()) {
    let key = WakeKey(data.addr());
    with_local(key.address(), move |local| match local {
        Some(scheduler) => scheduler.tasks.wake(key),
        None => post(key),
    });
}

#[inline(never)]
fn post(key: WakeKey) {
    key.address().inbox().post(key.address(), Message::Wake(key));
}

impl Scheduler {
    /// Wakes a waker of any origin. A foreign one that panics cannot unwind through the loop.
    #[inline]
    pub(in crate::scheduler) fn wake(&self, waker: Waker) {
        let key = WakeKey(waker.data().addr());
        if ptr::eq(waker.vtable(), &VTABLE) && key.address().matches(self.id()) {
            std::mem::forget(waker);
            self.tasks.wake(key);
        } else {
            self.contain("a waker", || waker.wake());
        }
    }
}
