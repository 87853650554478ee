//! The least that an echo server on libuv can do: `uv_try_write` from the read callback, and one
//! buffer for all. It calls libuv directly, since a limit must not include any of uvio's code.
//!
//! Rules for the unsafe code:
//! 1. A handle or request is boxed, and freed only in its last callback.
//! 2. The read buffer is never freed. libuv fills it and calls back before it reads again.
#![expect(unsafe_code, reason = "calls C")]

use std::cell::Cell;
use std::ffi::c_int;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::{io, mem, slice};

use libuv_sys2::*;
use uvio_compare::echo::Message;

thread_local! {
    static BUFFER: Cell<Option<uv_buf_t>> = const { Cell::new(None) };
}

/// What the socket did not take at once.
#[repr(C)]
struct Write {
    request: uv_write_t,
    bytes: Vec<u8>,
}

pub fn serve_echo(listener: OwnedFd, message: Message) -> io::Result<()> {
    BUFFER.set(Some(describe(vec![0; message.buffer_size()].leak())));
    // SAFETY: rule 1. The listener is never closed, and libuv owns its descriptor.
    unsafe {
        let server = new_tcp();
        check(uv_tcp_open(server, listener.into_raw_fd()))?;
        check(uv_listen(server.cast(), 1024, Some(on_connection)))?;
        check(uv_run(uv_default_loop(), uv_run_mode_UV_RUN_DEFAULT))
    }
}

fn check(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::from_raw_os_error(-status)) } else { Ok(()) }
}

fn describe(bytes: &mut [u8]) -> uv_buf_t {
    uv_buf_t { base: bytes.as_mut_ptr().cast(), len: bytes.len() }
}

fn new_tcp() -> *mut uv_tcp_t {
    let tcp = Box::into_raw(Box::<uv_tcp_t>::new_uninit()).cast();
    // SAFETY: rule 1. This initialises the handle, and makes no socket, so it cannot fail.
    unsafe { uv_tcp_init(uv_default_loop(), tcp) };
    tcp
}

unsafe extern "C" fn on_connection(server: *mut uv_stream_t, _: c_int) {
    let tcp = new_tcp();
    // SAFETY: rule 1.
    unsafe {
        if uv_accept(server, tcp.cast()) < 0
            || uv_tcp_nodelay(tcp, 1) < 0
            || uv_read_start(tcp.cast(), Some(on_alloc), Some(on_read)) < 0
        {
            uv_close(tcp.cast(), Some(on_close));
        }
    }
}

unsafe extern "C" fn on_alloc(_: *mut uv_handle_t, _: usize, buffer: *mut uv_buf_t) {
    // SAFETY: libuv passes a place to fill (rule 2).
    unsafe { buffer.write(BUFFER.get().expect("set before the loop runs")) };
}

unsafe extern "C" fn on_read(stream: *mut uv_stream_t, length: isize, buffer: *const uv_buf_t) {
    // SAFETY: libuv filled `length` bytes (rule 2). A request owns the bytes that it sends (rule 1).
    unsafe {
        let Ok(length) = usize::try_from(length) else {
            return uv_close(stream.cast(), Some(on_close));
        };
        if length == 0 {
            return;
        }
        let bytes = slice::from_raw_parts_mut((*buffer).base.cast(), length);
        let written = uv_try_write(stream, &describe(bytes), 1).max(0) as usize;
        if written < length {
            let write = Write { request: mem::zeroed(), bytes: bytes[written..].to_vec() };
            let write = Box::into_raw(Box::new(write));
            let rest = describe(&mut (*write).bytes);
            if uv_write(write.cast(), stream, &rest, 1, Some(on_written)) < 0 {
                drop(Box::from_raw(write));
            }
        }
    }
}

unsafe extern "C" fn on_written(request: *mut uv_write_t, _: c_int) {
    // SAFETY: rule 1. The request is the first field of its `Write`.
    drop(unsafe { Box::from_raw(request.cast::<Write>()) });
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: rule 1.
    drop(unsafe { Box::from_raw(handle.cast::<mem::MaybeUninit<uv_tcp_t>>()) });
}
