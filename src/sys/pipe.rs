//! Writing to a pipe without raising SIGPIPE.

use std::io::{self, IoSlice};
use std::os::fd::BorrowedFd;

use super::returns::pad;
use super::sigpipe;
use super::socket::Gathered;

/// Readies a pipe for [`write`].
#[cfg(target_vendor = "apple")]
pub(crate) fn prepare(pipe: BorrowedFd<'_>) {
    // SAFETY: the command takes an integer, and the borrow keeps the descriptor open.
    unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&pipe), libc::F_SETNOSIGPIPE, 1) };
}

/// Readies a pipe for [`write`].
#[cfg(not(target_vendor = "apple"))]
pub(crate) fn prepare(_pipe: BorrowedFd<'_>) {}

/// Like `writev(2)`. Also says whether the count proves that the pipe is full.
#[inline]
pub(crate) fn write(pipe: BorrowedFd<'_>, slices: &[IoSlice<'_>]) -> io::Result<(usize, bool)> {
    let Gathered { slices, length } = Gathered::new(slices);
    let count = if length == 0 { 0 } else { write_without_signal(pipe, slices)? };
    Ok((count, count < length))
}

#[inline]
fn write_without_signal(pipe: BorrowedFd<'_>, slices: &[IoSlice<'_>]) -> io::Result<usize> {
    #[cfg(linux_fast)]
    {
        use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

        use rustix::io::{Errno, ReadWriteFlags, pwritev2};

        /// `RWF_NOSIGNAL`, which older kernels refuse.
        const NO_SIGNAL: ReadWriteFlags = ReadWriteFlags::from_bits_retain(0x100);
        static IS_REFUSED: AtomicBool = AtomicBool::new(false);

        if !IS_REFUSED.load(Relaxed) {
            match pad(pwritev2(pipe, slices, u64::MAX, NO_SIGNAL)) {
                Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM) => {
                    IS_REFUSED.store(true, Relaxed)
                }
                result => return Ok(result?),
            }
        }
    }
    let _blocked = sigpipe::Blocked::new();
    Ok(pad(rustix::io::writev(pipe, slices))?)
}
