//! Readiness: what every socket and pipe is built on.
//!
//! An operation is tried first, and waits only once it would block. So a descriptor costs the loop
//! nothing until then, and an operation that is dropped has taken nothing.

mod binding;
mod gate;
mod waiters;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

pub(super) use binding::Sources;
use binding::{Shared, State};
pub(crate) use gate::Seen;
use waiters::Seat;

use super::{Wait, budget, with_current};
use crate::event_loop::{Descriptor, Events, Kind, OwnedDescriptor, Token};

#[cfg(linux_fast)]
pub(super) const ALARM_TOKEN: Token = 0;
/// The token of the first source. The alarm's comes before it.
pub(super) const FIRST_TOKEN: Token = 1;

/// A descriptor that tasks on any thread can wait for.
///
/// The `poll_` methods keep one waker for reading and one for writing. The `async` ones serve any
/// number of tasks at once.
pub(crate) struct Source(Arc<Shared>);

impl Source {
    pub(crate) fn new(descriptor: impl Into<OwnedDescriptor>, kind: Kind) -> Self {
        Self(Arc::new(Shared::new(Descriptor::new(descriptor), kind)))
    }

    #[inline]
    pub(crate) fn descriptor(&self) -> &Descriptor {
        &self.0.descriptor
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.0.kind
    }

    /// Ends the watch and takes the descriptor back.
    pub(crate) fn into_owned(self) -> io::Result<OwnedDescriptor> {
        let descriptor = self.0.descriptor.clone();
        drop(self);
        descriptor.into_owned()
    }

    /// Has the running loop watch the descriptor now, to learn whether it can.
    #[cfg(unix)]
    pub(crate) fn watch_now(&self, interest: Events) -> io::Result<()> {
        self.0.ask(self.0.state.lock(), interest)?;
        self.0.state.lock().take_failure().map_or(Ok(()), Err)
    }

    /// Counts `events` as reported, so that the first wait for them need not ask a loop.
    pub(crate) fn assume_ready(&self, events: Events) {
        self.0.state.lock().reported |= events;
    }

    /// Runs `operation` once. It always makes the call, since nothing may be watching.
    pub(crate) fn try_io<T>(
        &self,
        interest: Events,
        operation: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let seen = self.seen();
        let result = operation();
        if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            self.set_blocked(interest, seen);
        }
        result
    }

    /// Runs `operation` until it does not block, waiting for `interest` in between.
    #[inline(always)]
    pub(crate) fn poll_io<T>(
        &self,
        cx: &Context<'_>,
        interest: Events,
        operation: impl FnMut() -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        self.poll_operation(cx, &mut Seat::Shared, interest, operation).map_ok(|(value, _)| value)
    }

    /// Like [`Self::poll_io`], for a byte stream. `operation` also says whether it came up short,
    /// which proves that the next would block and so saves making it.
    #[inline(always)]
    pub(crate) fn poll_stream<T>(
        &self,
        cx: &Context<'_>,
        interest: Events,
        operation: impl FnMut() -> io::Result<(T, bool)>,
    ) -> Poll<io::Result<T>> {
        let ((value, is_short), seen) =
            ready!(self.poll_operation(cx, &mut Seat::Shared, interest, operation))?;
        if is_short {
            let mut state = self.0.state.lock();
            if state.short_means_blocked() {
                self.0.gate.block(&mut state, interest, seen);
            }
        }
        Poll::Ready(Ok(value))
    }

    /// Runs `operation` until it does not block, waiting for `interest` in between.
    pub(crate) async fn io<T>(
        &self,
        interest: Events,
        mut operation: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let mut seat = self.own_seat();
        let done = poll_fn(|cx| self.poll_operation(cx, &mut seat, interest, &mut operation)).await;
        done.map(|(value, _)| value)
    }

    /// Waits until the loop has reported any of `interest` and nothing has blocked on it since.
    pub(crate) fn poll_ready(
        &self,
        cx: &Context<'_>,
        interest: Events,
    ) -> Poll<io::Result<(Events, Seen)>> {
        self.poll_reported(cx, &mut Seat::Shared, interest)
    }

    /// Waits until the loop has reported any of `interest` and nothing has blocked on it since.
    pub(crate) async fn ready(&self, interest: Events) -> io::Result<(Events, Seen)> {
        let mut seat = self.own_seat();
        poll_fn(|cx| self.poll_reported(cx, &mut seat, interest)).await
    }

    /// What the loop has reported, and has not blocked since.
    #[cfg(unix)]
    pub(crate) fn reported(&self) -> Events {
        self.0.state.lock().reported
    }

    /// What has blocked, and has not been reported since.
    #[cfg(unix)]
    pub(crate) fn blocked(&self) -> Events {
        self.0.gate.read().0
    }

    pub(crate) fn seen(&self) -> Seen {
        self.0.gate.read().1
    }

    /// Records that `interest` would block, unless the loop has reported since `seen`.
    pub(crate) fn set_blocked(&self, interest: Events, seen: Seen) {
        self.0.gate.block(&mut self.0.state.lock(), interest, seen);
    }

    fn own_seat(&self) -> scopeguard::ScopeGuard<Seat, impl FnOnce(Seat)> {
        scopeguard::guard(Seat::Own(None), |seat| {
            if let Seat::Own(Some(key)) = seat {
                // Bound, so that the waker is dropped after the lock is released.
                let _waker = self.0.state.lock().waiters.leave(key);
            }
        })
    }

    #[inline(always)]
    fn poll_operation<T>(
        &self,
        cx: &Context<'_>,
        seat: &mut Seat,
        interest: Events,
        mut operation: impl FnMut() -> io::Result<T>,
    ) -> Poll<io::Result<(T, Seen)>> {
        let mut has_tried = false;
        loop {
            let (blocked, mut seen) = self.0.gate.read();
            // A thread without a loop tries once in any case: the descriptor's loop may be stopped.
            if blocked.contains(interest) && (has_tried || with_current(|it| it.is_some())) {
                (_, seen) = ready!(self.poll_until(cx, seat, interest, |_| !self.0.gate.read().0))?;
            }
            has_tried = true;
            ready!(budget::spend(cx));
            match operation() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.set_blocked(interest, seen);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return Poll::Ready(result.map(|value| (value, seen))),
            }
        }
    }

    fn poll_reported(
        &self,
        cx: &Context<'_>,
        seat: &mut Seat,
        interest: Events,
    ) -> Poll<io::Result<(Events, Seen)>> {
        let reported = ready!(self.poll_until(cx, seat, interest, |state| state.reported));
        budget::spend_on_readiness(cx).map(|()| reported)
    }

    /// Waits until `open` has any of `interest`.
    #[inline(never)]
    fn poll_until(
        &self,
        cx: &Context<'_>,
        seat: &mut Seat,
        interest: Events,
        open: impl Fn(&State) -> Events,
    ) -> Poll<io::Result<(Events, Seen)>> {
        let mut state = self.0.state.lock();
        let events = open(&state) & interest;
        if !events.is_empty() {
            return Poll::Ready(Ok((events, self.seen())));
        }
        if let Some(failure) = state.take_failure() {
            return Poll::Ready(Err(failure));
        }
        // Bound, so that the waker is dropped after `ask` has released the lock.
        let _displaced = state.waiters.wait(seat, interest, cx.waker());
        self.0.ask(state, interest)?;
        if interest == Events::WRITE { Wait::WRITE } else { Wait::READ }.note();
        Poll::Pending
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.descriptor.fmt(f)
    }
}
