//! Output that outlives its owner: it is sent in the background, or its loss is reported.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{io, thread};

use socket2::SockRef;

use crate::Exception;
use crate::event_loop::Descriptor;
use crate::scheduler::{budget, with_current};
use crate::time::{Sleep, sleep};

/// How long a closing connection waits for a peer that takes nothing, unless told otherwise.
pub(crate) const CLOSE_TIMEOUT: Duration = Duration::from_secs(30);

const FIRST_CHECK: Duration = Duration::from_millis(1);
const LAST_CHECK: Duration = Duration::from_millis(250);

thread_local! {
    static CUTTING_OFF: Cell<bool> = const { Cell::new(false) };
}

/// The connections that `drop` drops close at once, instead of delivering what they hold.
pub(crate) fn cut_off(drop: impl FnOnce()) {
    let _restore = scopeguard::guard(CUTTING_OFF.replace(true), |outer| CUTTING_OFF.set(outer));
    drop();
}

/// Whether a connection that is dropped now was interrupted, and must not seem to have finished.
pub(crate) fn is_cut_off() -> bool {
    CUTTING_OFF.get() || thread::panicking()
}

/// Whether a timer can be set. A destructor may run with no loop, or while its loop closes.
pub(crate) fn has_loop() -> bool {
    with_current(|current| current.is_some_and(|scheduler| !scheduler.is_closed()))
}

/// Makes the close a reset, so that the peer cannot take part of the data for all of it.
pub(crate) fn reset_at_close(socket: &Descriptor) {
    let _ = SockRef::from(socket).set_linger(Some(Duration::ZERO));
}

/// Output that was accepted and will never be sent.
#[derive(Debug, thiserror::Error)]
#[error("buffered output was not delivered: {0}")]
pub(crate) struct Undelivered(io::Error);

impl Undelivered {
    pub(crate) fn because(cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), Self(cause))
    }

    /// Raises `error` if it stands for lost output. Other ends of a connection are routine.
    pub(crate) fn report(error: io::Error) {
        if error.get_ref().is_some_and(|inner| inner.is::<Self>()) {
            Exception::new("a connection ended early").with_error(error).raise();
        }
    }
}

/// The last work of a connection or endpoint.
pub(crate) trait Farewell: Sized + 'static {
    /// Ends by itself, within a bound if the peer takes nothing.
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// How many bytes wait in a queue.
    fn queued(&self) -> usize;

    /// Whether the kernel has yet to get any of the output.
    fn holds_output(&self) -> bool;

    /// Lets the peer know, if there is a way, that output was lost.
    fn signal_loss(&self) {}

    /// Stops trying. Returns `cause`, marked as [`Undelivered`] if output is lost.
    fn give_up(&self, cause: io::Error) -> io::Error {
        if !self.holds_output() {
            return cause;
        }
        self.signal_loss();
        Undelivered::because(cause)
    }

    /// Finishes with nobody waiting, in a task that the end of `run` waits for.
    fn linger(mut self) {
        let stop = |this: Self, why: &str| {
            let cause = io::Error::new(io::ErrorKind::ConnectionAborted, why);
            Undelivered::report(this.give_up(cause));
        };
        if is_cut_off() {
            return stop(self, "its task panicked, or outlasted the server's shutdown");
        }
        let mut cx = Context::from_waker(Waker::noop());
        if let Poll::Ready(result) = budget::unconstrained(|| self.poll_finish(&mut cx)) {
            return result.unwrap_or_else(Undelivered::report);
        }
        let mut this =
            scopeguard::guard(self, move |this| stop(this, "no loop is left to send it"));
        let finish = async move {
            let result = poll_fn(|cx| this.poll_finish(cx)).await;
            drop(scopeguard::ScopeGuard::into_inner(this));
            result.unwrap_or_else(Undelivered::report);
        };
        with_current(|current| current.map(|scheduler| scheduler.spawn_lingering(finish)));
    }
}

/// Notices when a count of what is left has stopped changing.
#[derive(Default)]
pub(crate) struct Stall {
    last_change: Option<([usize; 2], Instant)>,
    pause: Duration,
    next_check: Option<Sleep>,
}

impl Stall {
    /// Is ready once `left` has been the same for `limit`. Until then it wakes the task now and
    /// then, because the kernel does not announce small progress.
    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        left: [usize; 2],
        limit: Duration,
    ) -> Poll<io::Error> {
        self.last_change.take_if(|(before, _)| *before != left);
        if self.last_change.get_or_insert_with(|| (left, Instant::now())).1.elapsed() >= limit {
            let message = format!("the peer took nothing for {limit:?}");
            return Poll::Ready(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        while has_loop() {
            let timer = self.next_check.get_or_insert_with(|| {
                self.pause = (self.pause * 2).clamp(FIRST_CHECK, LAST_CHECK);
                sleep(self.pause)
            });
            if Pin::new(timer).poll(cx).is_pending() {
                break;
            }
            self.next_check = None;
        }
        Poll::Pending
    }
}
