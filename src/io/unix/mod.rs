//! Waiting for any descriptor that the system can watch.
//!
//! The loop watches a duplicate, so closing the original does it no harm. The blocking mode is left
//! alone: set non-blocking mode yourself unless one call after each wait is all that you make.

mod async_fd;
mod callbacks;
mod guard;

use std::io::{self, ErrorKind};
use std::os::fd::RawFd;

pub use async_fd::{AsyncFd, AsyncFdRegisterError, AsyncFdTryNewError};
pub use guard::{AsyncFdReadyGuard, AsyncFdReadyMutGuard, TryIoError};

use super::Interest;
use crate::event_loop::Kind;
use crate::scheduler::io::Source;
use crate::scheduler::with_current;

/// Duplicates `fd`. If a loop is running, it says at once whether it can watch it.
fn watch_duplicate(fd: RawFd, interest: Interest) -> io::Result<Source> {
    let source = Source::new(crate::sys::raw::duplicate(fd)?, Kind::Other);
    if with_current(|current| current.is_some()) {
        source.watch_now(interest.events()).map_err(|error| match error.raw_os_error() {
            Some(libc::EPERM) => io::Error::new(
                ErrorKind::InvalidInput,
                format!(
                    "cannot watch descriptor {fd}: a regular file, a directory or a device such as \
                     /dev/null is always ready, so use `uvio::fs::File`"
                ),
            ),
            _ => error,
        })?;
    }
    Ok(source)
}
