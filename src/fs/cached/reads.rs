//! Reading bytes that are in the page cache.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use super::KERNEL;
use crate::io::traits::Unfilled;

/// Tries such reads on one file, until the system says that it cannot do them.
#[derive(Default)]
pub(crate) struct CachedReads {
    is_refused: bool,
}

impl CachedReads {
    /// Returns `None` if the read might block.
    pub(crate) fn read(
        &mut self,
        file: &File,
        buf: &mut Unfilled<'_>,
        limit: usize,
    ) -> Option<io::Result<usize>> {
        // These versions may report the end of a file too soon: see BUGS in `readv(2)`.
        if self.is_refused || matches!(*KERNEL, (5, 9 | 10)) {
            return None;
        }
        let result = buf.read_without_waiting(file.as_fd(), limit);
        match result.as_ref().err().and_then(io::Error::raw_os_error) {
            Some(libc::EAGAIN | libc::EINTR) => None,
            Some(libc::EOPNOTSUPP | libc::ENOSYS | libc::EINVAL | libc::EPERM) => {
                self.is_refused = true;
                None
            }
            _ => Some(result),
        }
    }
}
