//! Readiness in detail.
//!
//! Loops differ in what they can tell of an error or a hang-up, so they only say when to look. One
//! `poll(2)` that does not wait then gives the same answer on all of them.

use std::{fmt, io, ops};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::Interest;
use crate::event_loop::Events;
use crate::scheduler::io::{Seen, Source};

/// What a descriptor is ready for.
///
/// ```
/// use uvio::io::Ready;
///
/// // A read at the end of a stream does not block.
/// assert!(Ready::READ_CLOSED.is_readable());
/// assert!((Ready::ALL - Ready::ALL).is_empty());
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(u8);

impl Ready {
    /// Nothing.
    pub const EMPTY: Self = Self(0);
    /// A read would not block.
    pub const READABLE: Self = Self(1);
    /// A write would not block.
    pub const WRITABLE: Self = Self(1 << 1);
    /// Nothing more will arrive. Bytes may still wait to be read.
    pub const READ_CLOSED: Self = Self(1 << 2);
    /// Nothing more can be written.
    pub const WRITE_CLOSED: Self = Self(1 << 3);
    /// Urgent data has arrived.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Self = Self::URGENT;
    const URGENT: Self = Self(1 << 4);
    /// An error is pending.
    pub const ERROR: Self = Self(1 << 5);
    /// Every state that this platform has.
    pub const ALL: Self = match cfg!(any(target_os = "linux", target_os = "android")) {
        true => Self(0b11_1111),
        false => Self(0b11_1111 & !Self::URGENT.0),
    };

    /// Whether it is ready for nothing.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// Whether a read would not block, which is also so at the end of the stream.
    pub fn is_readable(self) -> bool {
        self.has(Self::READABLE | Self::READ_CLOSED)
    }

    /// Whether a write would not block, which is also so once it would fail.
    pub fn is_writable(self) -> bool {
        self.has(Self::WRITABLE | Self::WRITE_CLOSED)
    }

    /// Whether it includes [`Self::READ_CLOSED`].
    pub fn is_read_closed(self) -> bool {
        self.has(Self::READ_CLOSED)
    }

    /// Whether it includes [`Self::WRITE_CLOSED`].
    pub fn is_write_closed(self) -> bool {
        self.has(Self::WRITE_CLOSED)
    }

    /// Whether it includes [`Self::PRIORITY`].
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn is_priority(self) -> bool {
        self.has(Self::URGENT)
    }

    /// Whether it includes [`Self::ERROR`].
    pub fn is_error(self) -> bool {
        self.has(Self::ERROR)
    }

    fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }

    /// What the result of `poll(2)` means to someone with this `interest`.
    fn from_poll(found: PollFlags, interest: Interest) -> Self {
        let (reads, writes) = (interest.is_readable(), interest.is_writable());
        // Apple's `poll` cannot tell for most devices, so there only the next call can.
        let unknown = found.contains(PollFlags::NVAL);
        let found = if unknown { PollFlags::IN | PollFlags::OUT } else { found };
        let (failed, hung_up) = (found.contains(PollFlags::ERR), found.contains(PollFlags::HUP));
        let has_room = found.intersects(PollFlags::OUT);
        // Whoever did not ask about errors meets this one in the next call, which will not block.
        let next_call_fails = failed && !interest.is_error();
        // A hang-up is final, so it also ends a wait for urgent data or an error.
        let hears_of_end = reads || !writes;
        // Windows also calls it a hang-up when the peer has only stopped writing.
        let writes_ended = hung_up && cfg!(unix) || failed && (hung_up || has_room);
        let states = [
            (Self::READABLE, reads && (found.intersects(PollFlags::IN) || next_call_fails)),
            (Self::WRITABLE, writes && (has_room || next_call_fails)),
            (Self::READ_CLOSED, hears_of_end && (hung_up || found.intersects(PEER_CLOSED))),
            (Self::WRITE_CLOSED, writes && writes_ended),
            (Self::URGENT, found.contains(PollFlags::PRI) && interest != Interest::ERROR),
            (Self::ERROR, failed && interest.is_error()),
        ];
        states.into_iter().filter(|state| state.1).fold(Self::EMPTY, |all, state| all | state.0)
    }
}

#[cfg(target_os = "linux")]
const PEER_CLOSED: PollFlags = PollFlags::RDHUP;
#[cfg(not(target_os = "linux"))]
const PEER_CLOSED: PollFlags = PollFlags::empty();

impl Source {
    /// Waits for `interest`, and says exactly what the descriptor is ready for.
    pub(crate) async fn ready_for(&self, interest: Interest) -> io::Result<(Ready, Seen)> {
        loop {
            let (_, seen) = self.ready(interest.events()).await?;
            if let Some(ready) = self.probe(interest, seen)? {
                return Ok((ready, seen));
            }
        }
    }

    /// Asks the system. If the report that was `seen` is out of date, takes it back.
    fn probe(&self, interest: Interest, seen: Seen) -> io::Result<Option<Ready>> {
        let ready = self.ready_now(interest)?;
        if ready.is_none() {
            self.set_blocked(interest.events(), seen);
        }
        Ok(ready)
    }

    /// Runs `operation` once, unless the descriptor is not ready or has blocked since it last was.
    #[cfg(unix)]
    pub(crate) fn try_if_ready<T>(
        &self,
        interest: Interest,
        operation: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let events = interest.events();
        let is_ready = self.reported().intersects(events)
            || (!self.blocked().contains(events) && self.ready_now(interest)?.is_some());
        let would_block = io::ErrorKind::WouldBlock;
        let result =
            if is_ready { self.try_io(events, operation) } else { Err(would_block.into()) };
        if result.as_ref().is_err_and(|error| error.kind() == would_block) {
            // Only a report can unblock it. With no loop to make one, asking unblocks it now.
            let _ = self.watch_now(events);
        }
        result
    }

    /// What the system says now, whatever has been reported.
    pub(crate) fn ready_now(&self, interest: Interest) -> io::Result<Option<Ready>> {
        let events = interest.events();
        let mut asked = PollFlags::empty();
        asked.set(PollFlags::IN | PEER_CLOSED, events.contains(Events::READ));
        asked.set(PollFlags::OUT, events.contains(Events::WRITE));
        asked.set(PollFlags::PRI, events.contains(Events::PRIORITY));
        let mut polled = [PollFd::new(self.descriptor(), asked)];
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&Timespec::default())))?;
        let found = polled[0].revents();
        // On Windows the end of the peer's stream is reported unasked, and is no news to a writer.
        let is_news = |ready: &Ready| cfg!(unix) || !ready.is_empty();
        Ok((!found.is_empty()).then(|| Ready::from_poll(found, interest)).filter(is_news))
    }
}

impl ops::BitOr for Ready {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl ops::BitOrAssign for Ready {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl ops::BitAnd for Ready {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl ops::Sub for Ready {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Debug for Ready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ["READABLE", "WRITABLE", "READ_CLOSED", "WRITE_CLOSED", "PRIORITY", "ERROR"];
        let set = (0..).zip(names).filter(|(bit, _)| self.has(Self(1 << bit)));
        write!(f, "Ready({})", set.map(|(_, name)| name).collect::<Vec<_>>().join(" | "))
    }
}
