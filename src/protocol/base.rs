//! What stream and datagram transports share: flow control and the way that they end.

use std::cell::{Cell, RefCell};
use std::task::{Context, Waker};
use std::time::Duration;
use std::{fmt, io};

use event_listener::Event;

use crate::scheduler::budget;
use crate::server::connection::linger::CLOSE_TIMEOUT;

const HIGH_WATER: usize = 64 << 10;
const MAX_WRITE_BUFFER: usize = 64 << 20;

/// The methods that [`Transport`](super::Transport) and
/// [`DatagramTransport`](super::DatagramTransport) share, and dereference to.
///
/// A write never waits, so three things bound what a peer that does not read can cost:
///
/// 1. Above the [high-water mark](Self::set_write_buffer_limits) the protocol is told to pause, and
///    [`drain`](Self::drain) waits.
/// 2. If the protocol goes on answering input, [reading pauses](Self::set_auto_pause) by itself.
/// 3. At the [maximum](Self::set_max_write_buffer_size), writes fail.
pub struct BaseTransport {
    /// The task that calls the protocol and sends the queue.
    driver: RefCell<Waker>,
    phase: Cell<Phase>,
    failure: RefCell<Option<io::Error>>,
    /// Wakes `drain`, `flush` and `wait_closed`.
    changed: Event,
    close_timeout: Cell<Duration>,

    queued: Cell<usize>,
    is_flushed: Cell<bool>,
    high_water: Cell<usize>,
    low_water: Cell<usize>,
    max_queued: Cell<usize>,
    is_writing_paused: Cell<bool>,
    /// Whether the protocol has yet to hear of the latest pause.
    has_pause_to_tell: Cell<bool>,
    was_told_to_pause: Cell<bool>,

    is_reading_paused: Cell<bool>,
    auto_pause: Cell<bool>,
    /// Whether the protocol is handling input that came while writing was paused.
    is_answering_late: Cell<bool>,
    is_auto_paused: Cell<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Open,
    /// Sending what is left.
    Closing,
    /// Failed or aborted, which the protocol has yet to hear.
    Broken,
    Closed,
}

/// What a protocol is told, apart from input and the end.
#[derive(Clone, Copy)]
pub(super) enum Notice {
    ConnectionMade,
    PauseWriting,
    ResumeWriting,
    Shutdown,
}

impl BaseTransport {
    /// Stops reading, sends what is queued, closes, and then calls `connection_lost`. It gives up on
    /// a peer that takes nothing for the [close timeout](Self::set_close_timeout).
    pub fn close(&self) {
        self.advance(Phase::Closing);
    }

    /// Discards what is queued, closes, and then calls `connection_lost`.
    pub fn abort(&self) {
        self.advance(Phase::Broken);
    }

    /// Whether it is closing or has closed, and so takes no more writes.
    pub fn is_closing(&self) -> bool {
        self.phase.get() != Phase::Open
    }

    /// Waits until it has closed and `connection_lost` has been called. It is safe to cancel.
    ///
    /// # Errors
    ///
    /// The one that `connection_lost` got.
    pub async fn wait_closed(&self) -> io::Result<()> {
        while self.phase.get() != Phase::Closed {
            self.changed.listen().await;
        }
        self.failure().map_or(Ok(()), Err)
    }

    /// Sets how long closing waits for a peer that takes nothing. The default is 30 seconds.
    pub fn set_close_timeout(&self, timeout: Duration) {
        self.close_timeout.set(timeout);
    }

    /// Stops passing input to the protocol. It waits in the kernel, which slows the peer down.
    pub fn pause_reading(&self) {
        self.is_reading_paused.set(true);
    }

    /// Undoes [`pause_reading`](Self::pause_reading).
    pub fn resume_reading(&self) {
        if self.is_reading_paused.replace(false) {
            self.wake_driver();
        }
    }

    /// Whether it is open and reading is not paused, by request or by itself.
    pub fn is_reading(&self) -> bool {
        !(self.is_closing() || self.is_reading_paused.get() || self.is_auto_paused.get())
    }

    /// By default, reading pauses when the protocol answers input that came while writing was
    /// paused, and resumes when writing does. Turn that off if both ends send without limit before
    /// they read, since each would wait for the other.
    pub fn set_auto_pause(&self, enabled: bool) {
        self.auto_pause.set(enabled);
        if !enabled && self.is_auto_paused.replace(false) {
            self.wake_driver();
        }
    }

    /// How many bytes are queued.
    pub fn get_write_buffer_size(&self) -> usize {
        if self.phase.get() >= Phase::Broken { 0 } else { self.queued.get() }
    }

    /// The low-water and high-water marks.
    pub fn get_write_buffer_limits(&self) -> (usize, usize) {
        (self.low_water.get(), self.high_water.get())
    }

    /// Writing pauses when more than `high` bytes are queued, and resumes at `low` or fewer. The
    /// defaults are 16 KiB and 64 KiB.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `low` is above `high`.
    pub fn set_write_buffer_limits(&self, low: usize, high: usize) -> io::Result<()> {
        if low > high {
            let message = format!("the low-water mark ({low}) is above the high one ({high})");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        self.low_water.set(low);
        self.high_water.set(high);
        self.check_marks();
        Ok(())
    }

    /// A write that finds more than `max` bytes queued fails with
    /// [`QuotaExceeded`](io::ErrorKind::QuotaExceeded). That also breaks off a stream, which cannot
    /// go on with a gap. The default is 64 MiB.
    pub fn set_max_write_buffer_size(&self, max: usize) {
        self.max_queued.set(max);
    }

    /// Whether the queue has passed the high-water mark and not yet fallen to the low one. Unlike
    /// `pause_writing`, which waits for the running callback to return, it is true at once.
    pub fn is_writing_paused(&self) -> bool {
        self.is_writing_paused.get()
    }

    /// Waits while writing is paused. It is safe to cancel.
    ///
    /// # Errors
    ///
    /// The transport failed, or was aborted first.
    pub async fn drain(&self) -> io::Result<()> {
        self.wait_until(|| !self.is_writing_paused.get()).await
    }

    /// Waits until the kernel has everything that was written. It is safe to cancel.
    ///
    /// # Errors
    ///
    /// The transport failed, or was aborted first.
    pub async fn flush(&self) -> io::Result<()> {
        self.wait_until(|| self.is_flushed.get()).await
    }

    async fn wait_until(&self, is_done: impl Fn() -> bool) -> io::Result<()> {
        crate::task::consume_budget().await;
        while !is_done() && self.phase.get() < Phase::Broken {
            self.changed.listen().await;
        }
        if is_done() && !self.has_failed() { Ok(()) } else { Err(self.refusal()) }
    }
}

impl BaseTransport {
    pub(super) fn new() -> Self {
        Self {
            driver: RefCell::new(Waker::noop().clone()),
            phase: Cell::new(Phase::Open),
            failure: RefCell::default(),
            changed: Event::new(),
            close_timeout: Cell::new(CLOSE_TIMEOUT),
            queued: Cell::new(0),
            is_flushed: Cell::new(true),
            high_water: Cell::new(HIGH_WATER),
            low_water: Cell::new(HIGH_WATER / 4),
            max_queued: Cell::new(MAX_WRITE_BUFFER),
            is_writing_paused: Cell::new(false),
            has_pause_to_tell: Cell::new(false),
            was_told_to_pause: Cell::new(false),
            is_reading_paused: Cell::new(false),
            auto_pause: Cell::new(true),
            is_answering_late: Cell::new(false),
            is_auto_paused: Cell::new(false),
        }
    }

    #[inline]
    pub(super) fn phase(&self) -> Phase {
        self.phase.get()
    }

    pub(super) fn close_timeout(&self) -> Duration {
        self.close_timeout.get()
    }

    fn advance(&self, phase: Phase) {
        if self.phase.get() < phase {
            self.phase.set(phase);
            self.wake_driver();
            self.changed.notify(usize::MAX);
        }
    }

    /// Breaks the transport off, and returns the error for the caller.
    pub(super) fn fail(&self, error: io::Error) -> io::Error {
        if self.phase.get() < Phase::Broken {
            self.failure.replace(Some(copy(&error)));
            self.abort();
        }
        error
    }

    pub(super) fn finish(&self, failure: Option<&io::Error>) {
        self.failure.replace(failure.map(copy));
        self.driver.replace(Waker::noop().clone());
        self.advance(Phase::Closed);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.borrow().is_some()
    }

    pub(super) fn failure(&self) -> Option<io::Error> {
        self.failure.borrow().as_ref().map(copy)
    }

    /// Why it can no longer be used.
    pub(super) fn refusal(&self) -> io::Error {
        self.failure()
            .unwrap_or_else(|| io::Error::new(io::ErrorKind::BrokenPipe, "the transport is closed"))
    }

    #[inline]
    pub(super) fn set_driver(&self, driver: &Waker) {
        self.driver.borrow_mut().clone_from(driver);
    }

    pub(super) fn wake_driver(&self) {
        self.driver.borrow().wake_by_ref();
    }

    /// Polls from a method that cannot wait. The driver is woken to finish what is left.
    #[inline]
    pub(super) fn as_driver<T>(&self, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
        budget::unconstrained(|| poll(&mut Context::from_waker(&self.driver.borrow())))
    }

    /// Called before each write.
    #[inline]
    pub(super) fn admit_write(&self) -> io::Result<()> {
        if self.is_closing() {
            return Err(self.refusal());
        }
        if self.queued.get() > self.max_queued.get() {
            let message = format!(
                "over {} bytes wait for a peer that is not reading: heed `pause_writing`, await \
                 `drain`, or raise `set_max_write_buffer_size`",
                self.max_queued.get()
            );
            return Err(io::Error::new(io::ErrorKind::QuotaExceeded, message));
        }
        if self.is_answering_late.get() && self.auto_pause.get() {
            self.is_auto_paused.set(true);
        }
        Ok(())
    }

    /// Runs the callback that handles input. One large answer does not pause reading, or a client
    /// that sends much to an echo server would stop taking the echo.
    #[inline]
    pub(super) fn answering<T>(&self, callback: impl FnOnce() -> T) -> T {
        self.is_answering_late.set(self.is_writing_paused.get());
        let result = callback();
        self.is_answering_late.set(false);
        result
    }

    #[inline]
    pub(super) fn set_queued(&self, queued: usize, is_flushed: bool) {
        if self.queued.replace(queued) != queued {
            self.check_marks();
        }
        if !self.is_flushed.replace(is_flushed) && is_flushed {
            self.changed.notify(usize::MAX);
        }
    }

    fn check_marks(&self) {
        let was_paused = self.is_writing_paused.get();
        let mark = if was_paused { &self.low_water } else { &self.high_water };
        let is_paused = self.queued.get() > mark.get();
        if is_paused == was_paused {
            return;
        }
        self.is_writing_paused.set(is_paused);
        if is_paused {
            self.has_pause_to_tell.set(!self.was_told_to_pause.get());
        } else {
            self.is_answering_late.set(false);
            self.is_auto_paused.set(false);
            self.changed.notify(usize::MAX);
        }
        self.wake_driver();
    }

    /// Even a pause that is over is told, since a protocol that saw it waits for the resumption.
    #[inline]
    pub(super) fn take_notice(&self) -> Option<Notice> {
        if self.has_pause_to_tell.take() {
            self.was_told_to_pause.set(true);
            return Some(Notice::PauseWriting);
        }
        (!self.is_writing_paused.get() && self.was_told_to_pause.take())
            .then_some(Notice::ResumeWriting)
    }
}

/// An error cannot be cloned, and several callers may need to hear this one.
pub(super) fn copy(error: &io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(code) => io::Error::from_raw_os_error(code),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}

impl fmt::Debug for BaseTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BaseTransport")
            .field("phase", &self.phase.get())
            .field("reading", &self.is_reading())
            .field("queued", &self.get_write_buffer_size())
            .finish()
    }
}
