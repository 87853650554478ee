//! The life cycle of a stream's requests: connect, write and shutdown (rule 4).

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::rc::Rc;

use super::event_loop::Core;
use super::{check, check_size, ffi};

/// libuv's struct for a kind of request.
pub(super) trait RawRequest {
    const TYPE: ffi::uv_req_type;
}

impl RawRequest for ffi::uv_connect_t {
    const TYPE: ffi::uv_req_type = ffi::uv_req_type_UV_CONNECT;
}

impl RawRequest for ffi::uv_write_t {
    const TYPE: ffi::uv_req_type = ffi::uv_req_type_UV_WRITE;
}

impl RawRequest for ffi::uv_shutdown_t {
    const TYPE: ffi::uv_req_type = ffi::uv_req_type_UV_SHUTDOWN;
}

type OnDone<R> = Option<unsafe extern "C" fn(*mut R, c_int)>;

#[repr(C)]
struct Request<R, F> {
    raw: MaybeUninit<R>,
    core: Rc<Core>,
    done: F,
}

/// Starts a request. `done`, and all that it captures, lives until the request ends.
///
/// # Safety
///
/// `start` passes both its arguments to libuv, and fails only if libuv keeps neither.
pub(super) unsafe fn submit<R: RawRequest, F: FnOnce(io::Result<()>) + 'static>(
    core: &Rc<Core>,
    done: F,
    start: impl FnOnce(*mut R, OnDone<R>) -> c_int,
) -> io::Result<()> {
    // SAFETY: returns a constant.
    check_size::<R>(unsafe { ffi::uv_req_size(R::TYPE) })?;
    let request = Request::<R, F> { raw: MaybeUninit::zeroed(), core: core.clone(), done };
    let request = Box::into_raw(Box::new(request));
    check(start(request.cast(), Some(on_done::<R, F>))).inspect_err(|_| {
        // SAFETY: libuv refused the request, so the box is still ours (rule 4).
        drop(unsafe { Box::from_raw(request) });
    })
}

unsafe extern "C" fn on_done<R, F: FnOnce(io::Result<()>)>(raw: *mut R, status: c_int) {
    // SAFETY: this is the request's one callback, which hands the box back (rule 4).
    let Request { core, done, .. } = *unsafe { Box::from_raw(raw.cast::<Request<R, F>>()) };
    core.catch(move || done(check(status)));
}
