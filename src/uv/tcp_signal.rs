use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;

use super::descriptor::Claim;
use super::handle::{Handle, Kind, Slot};
use super::{Loop, PollEvents, check, ffi, internals, watcher};

/// A `uv_tcp_t` that says when a shared socket is readable, and neither reads nor closes it.
///
/// It reports like a [`Poll`](super::Poll), but opens and closes with fewer system calls. It
/// does not keep the loop alive.
pub(crate) struct TcpSignal(Handle<State>);

struct State {
    claim: Cell<Option<Claim>>,
    started: Cell<bool>,
}

impl Kind for State {
    type Raw = ffi::uv_tcp_t;
    type Callback = dyn FnMut(&TcpSignal, PollEvents);
    const TYPE: ffi::uv_handle_type = ffi::uv_handle_type_UV_TCP;

    fn before_close(slot: &Slot<Self>) {
        // SAFETY: `uv_close` follows (rule 3), and this kind makes no requests.
        unsafe { internals::tcp_release_descriptor(slot.as_ptr()) };
    }

    fn after_close(&self) {
        self.claim.take();
    }
}

impl TcpSignal {
    pub(crate) fn new(
        event_loop: &Loop,
        socket: Arc<OwnedFd>,
        callback: impl FnMut(&Self, PollEvents) + 'static,
    ) -> io::Result<Self> {
        let number = socket.as_raw_fd();
        let claim = Claim::new(&event_loop.core, socket)?;
        let state = State { claim: Cell::new(Some(claim)), started: Cell::new(false) };
        // SAFETY: this is the init function of a TCP handle (rules 1 and 2).
        let handle = unsafe {
            Handle::new(&event_loop.core, state, |uv, raw| internals::tcp_init(uv, raw))?
        };
        // SAFETY: the socket is claimed, and taken back before close. If the poller refuses it,
        // `start` fails and libuv never tries (rules 3 and 5).
        check(unsafe { internals::tcp_lend_descriptor(handle.raw()?, number) })?;
        handle.set_keeps_alive(false);
        handle.set_callback(Some(Rc::new(RefCell::new(callback))));
        Ok(Self(handle))
    }

    #[inline]
    pub(crate) fn start(&self) -> io::Result<()> {
        if !self.0.state.started.get() {
            // SAFETY: rules 3 and 5.
            unsafe { watcher::start_reading(self.0.raw()?, Some(no_buffer), Some(on_read))? };
            self.0.state.started.set(true);
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {
        if let Ok(raw) = self.0.raw() {
            // SAFETY: rule 3.
            unsafe { ffi::uv_read_stop(raw.cast()) };
            self.0.state.started.set(false);
        }
    }

    /// Lets go of the socket at once, even inside the callback.
    pub(crate) fn close(&self) {
        super::handle::Close::close(&*self.0);
    }
}

/// Leaves the buffer empty, upon which libuv skips the read and reports `UV_ENOBUFS`.
extern "C" fn no_buffer(_: *mut ffi::uv_handle_t, _: usize, _: *mut ffi::uv_buf_t) {}

unsafe extern "C" fn on_read(raw: *mut ffi::uv_stream_t, status: isize, _: *const ffi::uv_buf_t) {
    let call = |handle| {
        let signal = TcpSignal(handle);
        // The only other status is the EOF that libuv makes of a hang-up, after which it stops.
        let events = if status == ffi::uv_errno_t_UV_ENOBUFS as isize {
            PollEvents::READABLE
        } else {
            signal.0.state.started.set(false);
            PollEvents::FAILED
        };
        signal.0.call(|callback| callback(&signal, events));
    };
    // SAFETY: rule 2.
    unsafe { Handle::enter(raw, call) }
}
