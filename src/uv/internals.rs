//! What depends on libuv's private fields and symbols, as [`watcher`](super::watcher) does. It is
//! why the version is pinned: check both files against the source on each upgrade.

use std::ffi::c_int;

use super::ffi;

/// `uv_tcp_init`, without the spare descriptor that a loop opens along with its first stream.
///
/// Only `uv_listen`, which is not used here, needs the spare. If it took the number of a closed
/// stdio stream, closing the loop would abort.
///
/// # Safety
///
/// As for `uv_tcp_init`.
pub(super) unsafe fn tcp_init(uv: *mut ffi::uv_loop_t, tcp: *mut ffi::uv_tcp_t) -> c_int {
    // SAFETY: the loop is valid (rule 1), and the init only compares the field with -1.
    unsafe {
        let spare = (&raw mut (*uv).emfile_fd).replace(c_int::MAX);
        let status = ffi::uv_tcp_init(uv, tcp);
        (*uv).emfile_fd = spare;
        status
    }
}

/// `uv_tcp_open` for reading, less the system call that makes the socket non-blocking.
///
/// # Safety
///
/// `tcp` is open and has no descriptor, and no other handle of its loop has this one.
#[cfg(linux_fast)]
pub(super) unsafe fn tcp_lend_descriptor(tcp: *mut ffi::uv_tcp_t, descriptor: c_int) -> c_int {
    const UV_HANDLE_READABLE: c_int = 0x4000;
    unsafe extern "C" {
        fn uv__stream_open(stream: *mut ffi::uv_stream_t, descriptor: c_int, flags: c_int)
        -> c_int;
    }
    // SAFETY: this is the last step of `uv_tcp_open`, and it only sets fields (rules 3 and 5).
    unsafe { uv__stream_open(tcp.cast(), descriptor, UV_HANDLE_READABLE) }
}

/// Whether any timer is started.
///
/// # Safety
///
/// The loop is valid (rule 1).
#[inline]
pub(super) unsafe fn has_timers(uv: *mut ffi::uv_loop_t) -> bool {
    // SAFETY: as for this function.
    unsafe { (*uv).timer_heap.nelts > 0 }
}

/// Makes a stream forget its descriptor, so that `uv_close` leaves it open.
///
/// # Safety
///
/// `tcp` is not yet closing, has no requests, and is closed next.
#[cfg(linux_fast)]
pub(super) unsafe fn tcp_release_descriptor(tcp: *mut ffi::uv_tcp_t) {
    unsafe extern "C" {
        /// Removes a descriptor from epoll, and from the batch of events that is being delivered,
        /// where it could reach the next owner of the number.
        fn uv__platform_invalidate_fd(uv: *mut ffi::uv_loop_t, descriptor: c_int);
    }
    // SAFETY: these are the steps of `uv__stream_close`, less the `close` (rules 3 and 5).
    unsafe {
        ffi::uv_read_stop(tcp.cast());
        let descriptor = (&raw mut (*tcp).io_watcher.fd).replace(-1);
        if descriptor != -1 {
            uv__platform_invalidate_fd((*tcp).loop_, descriptor);
        }
    }
}
