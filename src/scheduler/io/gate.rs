//! What an operation must know before it tries, in one word that is read without a lock.

use std::sync::atomic::Ordering;

use super::binding::State;
use crate::event_loop::Events;
use crate::scheduler::sync::AtomicU32;

/// The events that were found to block and have not been reported since, below a count of reports.
///
/// It changes only under the lock of its [`State`], which the methods that change it take as proof.
#[derive(Default)]
pub(super) struct Gate(AtomicU32);

/// When a descriptor was seen ready. It keeps an old "would block" from hiding a newer report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seen(u32);

impl Gate {
    /// What is blocked, and as of when.
    #[inline]
    pub(super) fn read(&self) -> (Events, Seen) {
        let word = self.0.load(Ordering::Acquire);
        (Events::from_bits_retain(word as u8), Seen(word >> u8::BITS))
    }

    #[inline]
    fn write(&self, blocked: Events, Seen(reports): Seen) {
        self.0.store(reports << u8::BITS | u32::from(blocked.bits()), Ordering::Release);
    }

    /// Records that `interest` would block, unless the loop has reported since `seen`.
    #[inline]
    pub(super) fn block(&self, state: &mut State, interest: Events, seen: Seen) {
        let (blocked, now) = self.read();
        if now == seen {
            self.write(blocked | interest, now);
            state.reported -= interest;
        }
    }

    #[inline]
    pub(super) fn report(&self, state: &mut State, events: Events) {
        let (blocked, Seen(reports)) = self.read();
        self.write(blocked - events, Seen(reports + 1));
        state.reported |= events;
    }

    /// Has every operation try again.
    pub(super) fn open(&self, _: &mut State) {
        self.write(Events::empty(), self.read().1);
    }
}
