//! The Rust side of a program whose `main` and event loop are in `host.c`.

#![no_main]
#![expect(unsafe_code, reason = "these functions are called from C")]

use std::error::Error;
use std::ffi::c_void;
use std::io;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use futures_util::AsyncReadExt;
use uvio::net::TcpListener;
use uvio::{Loop, UvLoop, uv};

/// Attaches to the host's loop. Returns null on failure.
///
/// # Safety
///
/// See [`uv::Loop::from_host`].
#[unsafe(no_mangle)]
unsafe extern "C" fn guest_attach(host: NonNull<c_void>) -> Option<Box<Loop>> {
    let attach = || -> Result<Loop, Box<dyn Error>> {
        // SAFETY: the caller promises what `from_host` asks.
        let host = unsafe { uv::Loop::from_host(host) }?;
        Ok(Loop::new(UvLoop::with_loop(host)?)?)
    };
    attach().inspect_err(|error| eprintln!("cannot attach: {error}")).ok().map(Box::new)
}

/// Cancels the tasks that are left, and closes the guest's handles.
#[unsafe(no_mangle)]
extern "C" fn guest_detach(guest: Box<Loop>) {
    if let Err(error) = guest.close() {
        eprintln!("cannot detach: {error}");
    }
}

/// Calls `done` from a task after `millis`, with the milliseconds that really passed.
#[unsafe(no_mangle)]
extern "C" fn guest_sleep(guest: &Loop, millis: u32, done: extern "C" fn(f64)) {
    guest.create_task(async move {
        let start = Instant::now();
        uvio::sleep(Duration::from_millis(millis.into())).await;
        done(start.elapsed().as_secs_f64() * 1e3);
    });
}

/// Serves one client on loopback, and calls `listening` with the port.
#[unsafe(no_mangle)]
extern "C" fn guest_echo_once(guest: &Loop, listening: extern "C" fn(u16)) {
    let serve = async move {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        listening(listener.local_addr()?.port());
        let (reader, mut writer) = AsyncReadExt::split(listener.accept().await?.0);
        futures_util::io::copy(reader, &mut writer).await?;
        io::Result::Ok(())
    };
    guest.create_task(async { serve.await.unwrap_or_else(|error| eprintln!("echo: {error}")) });
}
