//! The parts of tokio's API that deal in raw descriptors, or that are `unsafe` to call.

use crate::fs::File;

#[cfg(unix)]
pub(crate) use unix::duplicate;

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
    use std::os::unix::process::CommandExt;

    use super::File;
    use crate::io::Interest;
    use crate::io::unix::{AsyncFd, AsyncFdRegisterError};
    use crate::process::Command;

    /// A duplicate that no child inherits, and that cannot take the place of closed stdio.
    pub(crate) fn duplicate(fd: RawFd) -> io::Result<OwnedFd> {
        // SAFETY: the call is harmless for any number, and a descriptor that it returns is new.
        unsafe {
            match libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) {
                -1 => Err(io::Error::last_os_error()),
                new => Ok(OwnedFd::from_raw_fd(new)),
            }
        }
    }

    impl FromRawFd for File {
        unsafe fn from_raw_fd(fd: RawFd) -> Self {
            // SAFETY: the caller makes the same promise.
            unsafe { std::fs::File::from_raw_fd(fd) }.into()
        }
    }

    impl Command {
        /// Has the child call `f` just before it runs the program. An error fails the spawn.
        ///
        /// # Safety
        ///
        /// As for [`CommandExt::pre_exec`]: `f` runs after `fork`, so it may only do what a signal
        /// handler may.
        pub unsafe fn pre_exec<F>(&mut self, f: F) -> &mut Self
        where
            F: FnMut() -> io::Result<()> + Send + Sync + 'static,
        {
            // SAFETY: the caller makes the same promise.
            unsafe { self.as_std_mut().pre_exec(f) };
            self
        }
    }

    impl<T: AsRawFd> AsyncFd<T> {
        /// [`try_new`](Self::try_new), under tokio's newer name.
        ///
        /// # Errors
        ///
        /// Those of [`new`](Self::new).
        ///
        /// # Safety
        ///
        /// uvio asks nothing, since it watches a duplicate. tokio asks that the descriptor stay open.
        pub unsafe fn register(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
            Self::try_new(inner)
        }

        /// [`try_with_interest`](Self::try_with_interest), under tokio's newer name.
        ///
        /// # Errors
        ///
        /// Those of [`new`](Self::new).
        ///
        /// # Safety
        ///
        /// As for [`register`](Self::register).
        pub unsafe fn register_with_interest(
            inner: T,
            interest: Interest,
        ) -> Result<Self, AsyncFdRegisterError<T>> {
            Self::try_with_interest(inner, interest)
        }
    }
}

#[cfg(windows)]
impl std::os::windows::io::FromRawHandle for File {
    unsafe fn from_raw_handle(handle: std::os::windows::io::RawHandle) -> Self {
        // SAFETY: the caller makes the same promise.
        unsafe { std::fs::File::from_raw_handle(handle) }.into()
    }
}
