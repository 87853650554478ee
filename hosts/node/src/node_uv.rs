//! Waits on Node's loop, through the libuv that the `node` executable exports.
//!
//! Nothing here assumes the layout of a handle, so it suits every libuv 1.x.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use napi::{Env, Result};

type Raw = *mut c_void;

const UV_IDLE: c_int = 6;
const UV_POLL: c_int = 8;
const UV_TIMER: c_int = 13;
const UV_READABLE: c_int = 1;

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> Raw;
    fn free(memory: Raw);

    safe fn uv_handle_size(kind: c_int) -> usize;
    fn uv_handle_get_data(handle: Raw) -> Raw;
    fn uv_handle_set_data(handle: Raw, data: Raw);
    fn uv_unref(handle: Raw);
    fn uv_close(handle: Raw, closed: unsafe extern "C" fn(Raw));
    fn uv_idle_init(uv: Raw, idle: Raw) -> c_int;
    fn uv_idle_start(idle: Raw, callback: unsafe extern "C" fn(Raw)) -> c_int;
    fn uv_idle_stop(idle: Raw) -> c_int;
    fn uv_poll_init(uv: Raw, poll: Raw, descriptor: c_int) -> c_int;
    fn uv_poll_start(
        poll: Raw,
        events: c_int,
        callback: unsafe extern "C" fn(Raw, c_int, c_int),
    ) -> c_int;
    fn uv_timer_init(uv: Raw, timer: Raw) -> c_int;
    fn uv_timer_start(
        timer: Raw,
        callback: unsafe extern "C" fn(Raw),
        millis: u64,
        repeat: u64,
    ) -> c_int;
    fn uv_timer_stop(timer: Raw) -> c_int;
}

/// Calls a function when a descriptor is readable or a timeout has passed, without keeping Node
/// running. Drop it no later than the environment's cleanup.
pub struct Trigger {
    /// Serves a timeout of zero. In some versions, a timer that restarts with zero starves I/O.
    idle: Handle,
    timer: Handle,
    _poll: Handle,
    /// Declared last, so that it closes after its handle.
    _descriptor: OwnedFd,
}

impl Trigger {
    pub fn new(env: &Env, descriptor: OwnedFd, callback: fn()) -> Result<Self> {
        let (uv, number) = (env.get_uv_event_loop()?.cast(), descriptor.as_raw_fd());
        // SAFETY: the loop is this thread's, and each kind is paired with its init function.
        unsafe {
            let idle = Handle::new(UV_IDLE, callback, |raw| uv_idle_init(uv, raw))?;
            let timer = Handle::new(UV_TIMER, callback, |raw| uv_timer_init(uv, raw))?;
            let poll = Handle::new(UV_POLL, callback, |raw| uv_poll_init(uv, raw, number))?;
            uv_poll_start(poll.0, UV_READABLE, on_readable);
            Ok(Self { idle, timer, _poll: poll, _descriptor: descriptor })
        }
    }

    pub fn set_timeout(&self, timeout: Option<Duration>) {
        let millis = timeout.map(|timeout| timeout.as_nanos().div_ceil(1_000_000));
        // SAFETY: both handles are open.
        unsafe {
            uv_idle_stop(self.idle.0);
            uv_timer_stop(self.timer.0);
            match millis.map(u64::try_from) {
                Some(Ok(0)) => uv_idle_start(self.idle.0, on_due),
                Some(Ok(millis)) => uv_timer_start(self.timer.0, on_due, millis, 0),
                Some(Err(_)) | None => 0,
            };
        }
    }
}

/// An open handle, whose data is the function to call.
struct Handle(Raw);

impl Handle {
    /// # Safety
    ///
    /// `init` is the init function of `kind`.
    unsafe fn new(
        kind: c_int,
        callback: fn(),
        init: impl FnOnce(Raw) -> c_int,
    ) -> io::Result<Self> {
        // SAFETY: the memory has the size that Node's libuv asks for, and is used only once `init`
        // has accepted it.
        unsafe {
            let raw = calloc(1, uv_handle_size(kind));
            if raw.is_null() {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            let status = init(raw);
            if status < 0 {
                free(raw);
                return Err(io::Error::from_raw_os_error(-status));
            }
            uv_handle_set_data(raw, callback as Raw);
            uv_unref(raw);
            Ok(Self(raw))
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the only close, and libuv calls `free` when it is done with the memory.
        unsafe { uv_close(self.0, free) };
    }
}

unsafe extern "C" fn on_due(handle: Raw) {
    // SAFETY: the data of each of our handles is a `fn()`.
    let callback = unsafe { std::mem::transmute::<Raw, fn()>(uv_handle_get_data(handle)) };
    callback();
}

unsafe extern "C" fn on_readable(handle: Raw, _status: c_int, _events: c_int) {
    // SAFETY: libuv passes one of our handles.
    unsafe { on_due(handle) }
}
