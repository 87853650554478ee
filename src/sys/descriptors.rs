//! The process's table of descriptors: gaps where stdio should be, and no room left.

use std::io;
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};

use rustix::fs::{Mode, OFlags};

/// Opens `/dev/null` on each of 0, 1 and 2 that is closed, for good. Otherwise what is printed would
/// go to whatever took the number, and libuv would abort on closing it.
pub(crate) fn fill_stdio() -> io::Result<()> {
    for number in 0..=libc::STDERR_FILENO {
        // SAFETY: reading the flags of a number is harmless, whoever owns it.
        if unsafe { libc::fcntl(number, libc::F_GETFD) } == -1 {
            let null = rustix::fs::open("/dev/null", OFlags::RDWR, Mode::empty())?;
            if is_stdio(null.as_raw_fd()) {
                let _ = null.into_raw_fd();
            }
        }
    }
    Ok(())
}

pub(crate) fn is_stdio(number: RawFd) -> bool {
    number <= libc::STDERR_FILENO
}

/// The error of a process that has no descriptor left, for calls that fail without saying so.
pub(crate) fn shortage() -> Option<io::Error> {
    let error = rustix::io::fcntl_dupfd_cloexec(io::stderr(), 0).err()?;
    (error == rustix::io::Errno::MFILE).then(|| error.into())
}
