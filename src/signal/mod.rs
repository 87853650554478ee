//! Signals, for any number of loops and threads.
//!
//! Every listener hears of every signal that comes while it exists; several that come before it
//! looks count as one. On Unix a handler that was installed earlier is still called. Once a
//! signal's last listener is dropped, the signal does what it did before, so keep a listener for as
//! long as the signal must not end the process.

#[cfg(unix)]
mod handler;
mod interrupt;
mod listener;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

use std::io;
use std::sync::atomic::Ordering;

pub(crate) use interrupt::Interrupt;
use listener::Listener;

use crate::sys::signal::CTRL_C;

/// Waits for Ctrl-C. It listens from its first poll until it returns or is dropped, so in a loop
/// that selects between events, pin one call outside the loop.
///
/// ```no_run
/// uvio::run(async {
///     uvio::signal::ctrl_c().await.unwrap();
///     println!("shutting down");
/// });
/// ```
///
/// # Errors
///
/// The system refused the handler, or the thread that passes signals on.
pub async fn ctrl_c() -> io::Result<()> {
    Listener::new(CTRL_C)?.recv().await;
    Ok(())
}

/// Keeps each Unix signal handler installed after its last listener is dropped, as tokio does. A
/// signal that was once listened for then never has its earlier effect again.
///
/// It holds for the whole process, from now on. On Windows, as under tokio, an event that has no
/// listener always has its earlier effect.
///
/// ```
/// uvio::signal::keep_handlers();
/// ```
pub fn keep_handlers() {
    listener::KEEPS_HANDLERS.store(true, Ordering::Relaxed);
}
