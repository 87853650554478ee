use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use super::descriptor::Claim;
use super::handle::{Handle, Kind, handle_type};
use super::watcher::{self, Trigger};
use super::{Loop, ffi};

bitflags::bitflags! {
    /// What a [`Poll`] watches for or reports. A hang-up reports all that is watched for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PollEvents: u8 {
        /// A read or an accept would not block.
        const READABLE = ffi::uv_poll_event_UV_READABLE as u8;
        /// A write would not block.
        const WRITABLE = ffi::uv_poll_event_UV_WRITABLE as u8;
        /// The peer has stopped writing. On kqueue it comes only along with `READABLE`.
        const DISCONNECT = ffi::uv_poll_event_UV_DISCONNECT as u8;
        /// Urgent data has arrived.
        const PRIORITIZED = ffi::uv_poll_event_UV_PRIORITIZED as u8;
        /// Only ever reported: the descriptor has an error, which the next system call on it will
        /// name, and the handle has stopped.
        const FAILED = 1 << 7;
    }
}

handle_type! {
    /// Calls back on every iteration in which a descriptor is ready.
    ///
    /// ```
    /// use std::os::fd::OwnedFd;
    /// use uvio::uv::{Loop, Poll, PollEvents, RunMode};
    ///
    /// let event_loop = Loop::new()?;
    /// let (_reader, writer) = std::io::pipe()?;
    /// let poll = Poll::new(&event_loop, OwnedFd::from(writer), |poll, events| {
    ///     assert_eq!(events, PollEvents::WRITABLE);
    ///     poll.stop();
    /// })?;
    /// poll.start(PollEvents::WRITABLE)?;
    /// event_loop.run(RunMode::Default)?;
    /// # std::io::Result::Ok(())
    /// ```
    Poll(State), callback(PollEvents)
}

struct State {
    claim: Cell<Option<Claim>>,
    interest: Cell<PollEvents>,
    trigger: Cell<Trigger>,
}

impl Kind for State {
    type Raw = ffi::uv_poll_t;
    type Callback = dyn FnMut(&Poll, PollEvents);
    const TYPE: ffi::uv_handle_type = ffi::uv_handle_type_UV_POLL;

    fn after_close(&self) {
        self.claim.take();
        self.interest.take();
    }
}

impl Poll {
    /// Creates a stopped handle, which holds `descriptor` until it closes. A descriptor in blocking
    /// mode stays in it.
    ///
    /// # Errors
    ///
    /// The descriptor already has a handle on this loop, or cannot be polled, like a regular file.
    pub fn new(
        event_loop: &Loop,
        descriptor: impl Into<Arc<OwnedFd>>,
        callback: impl FnMut(&Self, PollEvents) + 'static,
    ) -> io::Result<Self> {
        let descriptor = descriptor.into();
        let claim = Claim::new(&event_loop.core, descriptor.clone())?;
        let state = State {
            claim: Cell::new(Some(claim)),
            interest: Cell::default(),
            trigger: Cell::new(Trigger::Level),
        };
        let mode = fcntl_getfl(&descriptor)?;
        // SAFETY: this is the init function of a poll handle, and it tries the descriptor on the
        // poller (rules 1, 2 and 5).
        let poll = Self(unsafe {
            let init = |uv, raw| ffi::uv_poll_init(uv, raw, descriptor.as_raw_fd());
            Handle::new(&event_loop.core, state, init)?
        });
        // The init turned blocking off, for every process that shares the descriptor.
        if !mode.contains(OFlags::NONBLOCK) {
            fcntl_setfl(&descriptor, mode)?;
        }
        poll.set_callback(callback);
        Ok(poll)
    }

    /// Watches for `interest`, in place of what was watched for. Only a change costs system calls.
    ///
    /// # Errors
    ///
    /// The handle is closed, or libuv cannot watch for urgent data on this system. Or the kernel
    /// refuses, as when the descriptor is a poller that watches this loop; then the handle stops.
    pub fn start(&self, interest: PollEvents) -> io::Result<()> {
        let raw = self.0.raw()?;
        // libuv aborts on a bit that it does not know.
        let interest = interest & !PollEvents::FAILED;
        if interest == self.interest() {
            return Ok(());
        }
        // On the BSDs libuv asks kqueue for a filter that does not exist.
        let has_urgent = cfg!(any(target_os = "linux", target_vendor = "apple"));
        if interest.contains(PollEvents::PRIORITIZED) && !has_urgent {
            let message = "libuv cannot watch for urgent data on this system";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        self.0.state.interest.set(interest);
        // SAFETY: rules 3 and 5.
        unsafe { watcher::start_poll(raw, interest, self.0.state.trigger.get(), Some(on_poll)) }
            .inspect_err(|_| self.stop())
    }

    /// Has a stopped handle call back only once for each change, and go on after an error.
    #[cfg(linux_fast)]
    pub(crate) fn report_changes_only(&self) {
        self.0.state.trigger.set(Trigger::Edge);
    }

    /// Watches for nothing.
    pub fn stop(&self) {
        // This fails only on a closed handle, which is stopped.
        let _ = self.start(PollEvents::empty());
    }

    /// What is being watched for.
    #[inline]
    pub fn interest(&self) -> PollEvents {
        self.0.state.interest.get()
    }
}

unsafe extern "C" fn on_poll(raw: *mut ffi::uv_poll_t, status: c_int, events: c_int) {
    let call = |handle| {
        let poll = Poll(handle);
        // The status is `UV_EBADF`, whatever the error.
        let events = if status < 0 {
            match poll.0.state.trigger.get() {
                // SAFETY: libuv has just stopped it, and only a started handle is called.
                #[cfg(linux_fast)]
                Trigger::Edge => unsafe { watcher::resume_poll(raw, poll.interest()) },
                _ => poll.0.state.interest.set(PollEvents::empty()),
            }
            PollEvents::FAILED
        } else {
            PollEvents::from_bits_truncate(events as u8)
        };
        poll.0.call(|callback| callback(&poll, events));
    };
    // SAFETY: rule 2.
    unsafe { Handle::enter(raw, call) }
}
