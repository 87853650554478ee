//! Readiness that has been seen, and lasts until it is cleared.

use std::os::fd::AsRawFd;
use std::{fmt, io};

use super::AsyncFd;
use crate::event_loop::Events;
use crate::io::{Interest, Ready};
use crate::scheduler::io::{Seen, Source};

/// What one wait found.
pub(super) struct Report {
    interest: Interest,
    seen: Seen,
    ready: Ready,
    /// Only the direction is known. The details cost a system call, so they wait to be asked for.
    is_vague: bool,
}

impl Report {
    pub(super) fn exact(interest: Interest, (ready, seen): (Ready, Seen)) -> Self {
        Self { interest, seen, ready, is_vague: false }
    }

    /// `interest` is one direction.
    pub(super) fn vague(interest: Interest, (_, seen): (Events, Seen)) -> Self {
        let ready = if interest.is_readable() { Ready::READABLE } else { Ready::WRITABLE };
        Self { interest, seen, ready, is_vague: true }
    }

    fn ready(&self, source: &Source) -> Ready {
        let details = self.is_vague.then(|| source.ready_now(self.interest).ok()?).flatten();
        self.ready | details.unwrap_or(Ready::EMPTY)
    }

    fn clear(&mut self, source: &Source, cleared: Ready) {
        if self.ready.is_empty() {
            return;
        }
        self.ready = self.ready - cleared;
        self.is_vague &= !self.ready.is_empty();
        // An end is final, and an edge-triggered loop would not report it again.
        let may_have_ended = source.reported().contains(Events::BOUNDARY);
        let now = may_have_ended.then(|| source.ready_now(self.interest).ok()?).flatten();
        let now = now.unwrap_or(Ready::EMPTY);
        let mut blocked = Events::empty();
        blocked.set(Events::READ, cleared.is_readable() && !now.is_read_closed());
        blocked.set(Events::WRITE, cleared.is_writable() && !now.is_write_closed());
        let directions =
            Ready::READABLE | Ready::WRITABLE | Ready::READ_CLOSED | Ready::WRITE_CLOSED;
        blocked.set(Events::PRIORITY, !(cleared - directions).is_empty());
        source.set_blocked(blocked & self.interest.events(), self.seen);
    }
}

/// The call that was given to `try_io` would have blocked, and the readiness is now cleared.
#[derive(Debug)]
pub struct TryIoError(());

/// Says that an [`AsyncFd`] was ready. Unless this clears the readiness, the next wait ends at once.
#[must_use = "clear the readiness once a call would block, or call `retain_ready`"]
pub struct AsyncFdReadyGuard<'a, T: AsRawFd> {
    pub(super) async_fd: &'a AsyncFd<T>,
    pub(super) report: Report,
}

/// Like [`AsyncFdReadyGuard`], with mutable access to the inner value.
#[must_use = "clear the readiness once a call would block, or call `retain_ready`"]
pub struct AsyncFdReadyMutGuard<'a, T: AsRawFd> {
    pub(super) async_fd: &'a mut AsyncFd<T>,
    pub(super) report: Report,
}

macro_rules! guard_methods {
    ($guard:ident, $lent:ty) => {
        impl<'a, Inner: AsRawFd> $guard<'a, Inner> {
            /// Has the next wait really wait. Call it only once a call would block.
            pub fn clear_ready(&mut self) {
                self.clear_ready_matching(Ready::ALL);
            }

            /// Like [`clear_ready`](Self::clear_ready), for `ready` alone.
            pub fn clear_ready_matching(&mut self, ready: Ready) {
                self.report.clear(&self.async_fd.source, ready);
            }

            /// Leaves the readiness set, as dropping the guard does.
            pub fn retain_ready(&mut self) {}

            /// What the descriptor is ready for, less what has been cleared.
            pub fn ready(&self) -> Ready {
                self.report.ready(&self.async_fd.source)
            }

            /// Calls `f`, and clears the readiness if that would block.
            ///
            /// # Errors
            ///
            /// `f` would block. Its other errors are in the inner result.
            pub fn try_io<R>(
                &mut self,
                f: impl FnOnce($lent) -> io::Result<R>,
            ) -> Result<io::Result<R>, TryIoError> {
                let result = f(self.async_fd);
                if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
                    self.clear_ready();
                    return Err(TryIoError(()));
                }
                Ok(result)
            }
        }

        impl<T: AsRawFd + fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($guard)).field("async_fd", &self.async_fd).finish()
            }
        }
    };
}

guard_methods!(AsyncFdReadyGuard, &'a AsyncFd<Inner>);
guard_methods!(AsyncFdReadyMutGuard, &mut AsyncFd<Inner>);

impl<'a, Inner: AsRawFd> AsyncFdReadyGuard<'a, Inner> {
    /// The [`AsyncFd`] that is ready.
    pub fn get_ref(&self) -> &'a AsyncFd<Inner> {
        self.async_fd
    }

    /// Its inner value.
    pub fn get_inner(&self) -> &'a Inner {
        self.async_fd.get_ref()
    }
}

impl<Inner: AsRawFd> AsyncFdReadyMutGuard<'_, Inner> {
    /// The [`AsyncFd`] that is ready.
    pub fn get_ref(&self) -> &AsyncFd<Inner> {
        self.async_fd
    }

    /// The [`AsyncFd`] that is ready.
    pub fn get_mut(&mut self) -> &mut AsyncFd<Inner> {
        self.async_fd
    }

    /// Its inner value.
    pub fn get_inner(&self) -> &Inner {
        self.async_fd.get_ref()
    }

    /// Its inner value.
    pub fn get_inner_mut(&mut self) -> &mut Inner {
        self.async_fd.get_mut()
    }
}
