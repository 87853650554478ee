//! Decides which writes to hold. For a stream that never holds, that costs a few plain loads and
//! stores: tasks that race on the counters can only spoil the guess.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use once_cell::race::OnceBox;
use rustix::net::SendFlags;

use super::hold::Hold;
use crate::event_loop::Descriptor;
use crate::scheduler::with_current;
use crate::sys::socket::SEND;

/// A longer write fills packets by itself.
const SMALL: usize = 16 * 1024;
/// This many bursts in a row must have had several writes.
const STREAK: u8 = 2;
/// Stands for the poll of a burst that has ended.
const ENDED: u32 = 0;

pub(in crate::net) struct Coalescer {
    is_enabled: AtomicBool,
    /// The low bits of the number of the poll that made the last burst.
    poll: AtomicU32,
    /// The writes of the current burst, and of the one before.
    writes: AtomicU8,
    last_writes: AtomicU8,
    /// Whether the one before that had as many.
    is_regular: AtomicBool,
    streak: AtomicU8,
    /// One word, since every stream has it and few fill it.
    hold: OnceBox<Arc<Hold>>,
}

impl Coalescer {
    pub(in crate::net) fn new(enabled: bool) -> Self {
        Self {
            is_enabled: enabled.into(),
            poll: ENDED.into(),
            writes: 0.into(),
            last_writes: 0.into(),
            is_regular: false.into(),
            streak: 0.into(),
            hold: OnceBox::new(),
        }
    }

    pub(in crate::net) fn set_enabled(&self, enabled: bool) {
        self.is_enabled.store(enabled, Relaxed);
        self.push();
    }

    /// Calls `send` with the flags for a write of `length` bytes.
    #[inline(always)]
    pub(in crate::net) fn send(
        &self,
        socket: &Descriptor,
        length: usize,
        send: impl FnOnce(SendFlags) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let may_hold = length <= SMALL && self.is_enabled.load(Relaxed);
        let poll = with_current(|current| current.filter(|_| may_hold)?.tasks.current_poll());
        match poll.and_then(|poll| self.count(poll)) {
            Some(is_last) => {
                self.hold.get_or_init(|| Hold::new(socket).into()).send(socket, is_last, send)
            }
            None => send(SEND),
        }
    }

    /// Ends the burst, and sends whatever is held.
    #[inline]
    pub(in crate::net) fn push(&self) {
        self.poll.store(ENDED, Relaxed);
        if let Some(hold) = self.hold.get() {
            hold.push();
        }
    }

    /// Counts a small write. If its burst is held, says whether this write should be its last.
    #[inline]
    fn count(&self, poll: u64) -> Option<bool> {
        let mut writes = self.writes.load(Relaxed);
        if self.poll.load(Relaxed) != poll as u32 {
            let streak = if writes > 1 { self.streak.load(Relaxed).saturating_add(1) } else { 0 };
            self.streak.store(streak, Relaxed);
            self.is_regular.store(self.last_writes.load(Relaxed) == writes, Relaxed);
            self.last_writes.store(writes, Relaxed);
            self.poll.store(poll as u32, Relaxed);
            writes = 0;
        }
        writes = writes.saturating_add(1);
        self.writes.store(writes, Relaxed);
        (self.streak.load(Relaxed) >= STREAK)
            .then(|| self.is_regular.load(Relaxed) && writes == self.last_writes.load(Relaxed))
    }
}

impl Drop for Coalescer {
    fn drop(&mut self) {
        if let Some(hold) = self.hold.get() {
            hold.release();
        }
    }
}
