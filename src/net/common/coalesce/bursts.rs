//! Decides which writes to hold. For a stream that never holds, that costs a few plain loads and
//! stores: tasks that race on the counters can only spoil the guess.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::sync::{Arc, OnceLock};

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
    has_several: AtomicBool,
    streak: AtomicU8,
    hold: OnceLock<Arc<Hold>>,
}

impl Coalescer {
    pub(in crate::net) fn new(enabled: bool) -> Self {
        Self {
            is_enabled: enabled.into(),
            poll: ENDED.into(),
            has_several: false.into(),
            streak: 0.into(),
            hold: OnceLock::new(),
        }
    }

    pub(in crate::net) fn set_enabled(&self, enabled: bool) {
        self.is_enabled.store(enabled, Relaxed);
        self.push();
    }

    /// Calls `send` with the flags for a write of `length` bytes.
    #[inline]
    pub(in crate::net) fn send(
        &self,
        socket: &Descriptor,
        length: usize,
        send: impl FnOnce(SendFlags) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if length > SMALL || !self.is_enabled.load(Relaxed) {
            return send(SEND);
        }
        with_current(|scheduler| match scheduler {
            Some(scheduler) if scheduler.tasks.current_poll().is_some_and(|it| self.count(it)) => {
                self.hold.get_or_init(|| Hold::new(socket)).send(scheduler, send)
            }
            _ => send(SEND),
        })
    }

    /// Ends the burst, and sends whatever is held.
    #[inline]
    pub(in crate::net) fn push(&self) {
        self.poll.store(ENDED, Relaxed);
        if let Some(hold) = self.hold.get() {
            hold.push();
        }
    }

    /// Counts a small write, and says whether to hold it.
    #[inline]
    fn count(&self, poll: u64) -> bool {
        let poll = poll as u32;
        let continues = self.poll.load(Relaxed) == poll;
        let mut streak = self.streak.load(Relaxed);
        if !continues {
            streak = if self.has_several.load(Relaxed) { streak.saturating_add(1) } else { 0 };
            self.streak.store(streak, Relaxed);
            self.poll.store(poll, Relaxed);
        }
        self.has_several.store(continues, Relaxed);
        streak >= STREAK
    }
}

impl Drop for Coalescer {
    fn drop(&mut self) {
        if let Some(hold) = self.hold.get() {
            hold.release();
        }
    }
}
