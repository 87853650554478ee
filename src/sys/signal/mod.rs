//! Signals, and their counterpart on Windows, behind the same four functions.

#[cfg(unix)]
mod semaphore;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
