//! A safe wrapper over libuv, usable by itself with callbacks.
//!
//! ```
//! use std::time::Duration;
//! use uvio::uv;
//!
//! let event_loop = uv::Loop::new()?;
//! let timer = uv::Timer::new(&event_loop, |_| println!("10 ms have passed"))?;
//! timer.start(Duration::from_millis(10))?;
//! event_loop.run(uv::RunMode::Default)?;
//! # std::io::Result::Ok(())
//! ```
//!
//! Handles are cheap to clone. One closes on `close()`, with its last clone or with its [`Loop`],
//! whichever comes first; that drops its callback, and calls that need it open then return an
//! error. Any call is allowed inside any callback. A panic in a callback comes out of
//! [`Loop::run`].
//!
//! # Ownership rules
//!
//! Each `unsafe` block in this module cites the rules that it relies on.
//!
//! 1. **Loop.** A `uv_loop_t` stays valid, at one address, until its [`Loop`] is dropped and the
//!    close callbacks of all our handles have run. No handle opens once that drop has begun.
//! 2. **Handle.** A handle is the first field of a reference-counted slot. The loop holds one
//!    reference from init until the close callback, so the pointer in any callback is a live slot.
//! 3. **Open.** Only an open handle is passed to libuv, and it is closed once. No user code runs
//!    between that check and the call.
//! 4. **Request.** A request and its bytes are boxed. libuv owns the box from the call that
//!    accepts it until its one callback.
//! 5. **Descriptor.** A descriptor is one that the poller accepts, has one handle on a loop, and
//!    stays open while that handle is. libuv closes only those given to it, which are above 2.
//! 6. **Thread.** Everything stays on the loop's thread, except `uv_async_send`, which shares a
//!    lock with close.
//! 7. **Callback.** Callbacks never nest, since a loop refuses to run twice at once and no call
//!    used here invokes one inline. None unwinds into C.

#![allow(unsafe_code)]

mod async_handle;
mod descriptor;
mod event_loop;
mod handle;
mod internals;
mod phase;
mod poll;
mod request;
mod tcp;
mod tcp_listener;
#[cfg(linux_fast)]
mod tcp_signal;
mod timer;
mod watcher;

use std::ffi::{CStr, c_int};
use std::io;

use libuv_sys2 as ffi;

pub use async_handle::{Async, AsyncSender};
pub use event_loop::{Loop, RunMode};
pub use handle::live_handles;
pub use phase::{Check, Idle};
pub use poll::{Poll, PollEvents};
pub use tcp::Tcp;
pub use tcp_listener::TcpListener;
#[cfg(linux_fast)]
pub(crate) use tcp_signal::TcpSignal;
pub use timer::Timer;

/// The version of the libuv that is linked in.
///
/// ```
/// assert!(uvio::uv::version().starts_with("1."));
/// ```
pub fn version() -> &'static str {
    // SAFETY: libuv returns a string literal.
    let version = unsafe { CStr::from_ptr(ffi::uv_version_string()) };
    version.to_str().expect("libuv's version is ASCII")
}

/// On Unix, libuv's error codes are negated `errno` values.
fn check(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::from_raw_os_error(-status)) } else { Ok(()) }
}

/// The bindings are generated with other flags than libuv is compiled with, so they may disagree.
fn check_size<T>(size_in_c: usize) -> io::Result<()> {
    if size_of::<T>() == size_in_c {
        return Ok(());
    }
    let (name, size) = (std::any::type_name::<T>(), size_of::<T>());
    let message = format!("{name} has {size} bytes in the bindings but {size_in_c} in libuv");
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

fn closed() -> io::Error {
    io::Error::other("the libuv handle or its loop is closed")
}
