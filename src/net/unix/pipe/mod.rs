//! Pipes and FIFOs.
//!
//! A write with no reader fails with `BrokenPipe`, and never raises `SIGPIPE`. Cancelling a read or
//! a write moves no byte.
//!
//! ```
//! use uvio::io::{AsyncReadExt, AsyncWriteExt};
//!
//! uvio::run(async {
//!     let (mut sender, mut receiver) = uvio::net::unix::pipe::pipe()?;
//!     sender.write_all(b"hello").await?;
//!     sender.close().await?;
//!     assert_eq!(receiver.read_to_end(&mut Vec::new()).await?, 5);
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

mod receiver;
mod sender;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use receiver::Receiver;
use rustix::fs::{FileType, OFlags};
use rustix::io::ioctl_fionbio;
pub use sender::Sender;

/// Makes a pipe.
///
/// # Errors
///
/// The process is out of descriptors.
pub fn pipe() -> io::Result<(Sender, Receiver)> {
    let (sender, receiver) = mio::unix::pipe::new()?;
    Ok((Sender::new(sender.into()), Receiver::new(receiver.into())))
}

/// How to open a FIFO.
///
/// ```no_run
/// let commands = uvio::net::unix::pipe::OpenOptions::new().open_receiver("commands.fifo")?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    read_write: bool,
    unchecked: bool,
}

impl OpenOptions {
    /// Options that are all off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens the FIFO for both directions. A sender then needs no reader yet, and a receiver waits
    /// for the next writer when one leaves.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn read_write(&mut self, value: bool) -> &mut Self {
        self.read_write = value;
        self
    }

    /// Skips the check that the file is a FIFO.
    pub fn unchecked(&mut self, value: bool) -> &mut Self {
        self.unchecked = value;
        self
    }

    /// Opens the reading end. Its first read waits for a writer.
    ///
    /// # Errors
    ///
    /// Those of opening a file, and `InvalidInput` if it is not a FIFO.
    pub fn open_receiver<P: AsRef<Path>>(&self, path: P) -> io::Result<Receiver> {
        self.open(path.as_ref(), false).map(Receiver::new)
    }

    /// Opens the writing end.
    ///
    /// # Errors
    ///
    /// Those of [`open_receiver`](Self::open_receiver), and `ENXIO` if the FIFO has no reader.
    pub fn open_sender<P: AsRef<Path>>(&self, path: P) -> io::Result<Sender> {
        self.open(path.as_ref(), true).map(Sender::new)
    }

    fn open(&self, path: &Path, writes: bool) -> io::Result<OwnedFd> {
        let mut options = fs::OpenOptions::new();
        options.read(self.read_write || !writes).write(self.read_write || writes);
        let fd = options.custom_flags(libc::O_NONBLOCK).open(path)?.into();
        if !self.unchecked {
            check_is_pipe(&fd)?;
        }
        Ok(fd)
    }
}

fn check_is_pipe(fd: &OwnedFd) -> io::Result<()> {
    match FileType::from_raw_mode(rustix::fs::fstat(fd)?.st_mode) {
        FileType::Fifo => Ok(()),
        other => Err(io::Error::new(ErrorKind::InvalidInput, format!("not a pipe: {other:?}"))),
    }
}

/// Gives one end its conversions. It has `new` and `into_source`.
macro_rules! conversions {
    ($end:ident, $wrong_mode:ident, $use:literal) => {
        impl $end {
            /// Like [`from_owned_fd`](Self::from_owned_fd).
            ///
            /// # Errors
            ///
            /// Those of [`from_owned_fd`](Self::from_owned_fd).
            pub fn from_file(file: File) -> io::Result<Self> {
                Self::from_owned_fd(file.into())
            }

            /// Takes over one end of a pipe, and puts it in non-blocking mode.
            ///
            /// # Errors
            ///
            #[doc = concat!("`InvalidInput` if it is not a pipe, or not open for ", $use, ".")]
            pub fn from_owned_fd(owned_fd: OwnedFd) -> io::Result<Self> {
                check_is_pipe(&owned_fd)?;
                if rustix::fs::fcntl_getfl(&owned_fd)? & OFlags::RWMODE == OFlags::$wrong_mode {
                    let message = concat!("the pipe is not open for ", $use);
                    return Err(io::Error::new(ErrorKind::InvalidInput, message));
                }
                Self::adopt(owned_fd)
            }

            /// Like [`from_owned_fd_unchecked`](Self::from_owned_fd_unchecked).
            ///
            /// # Errors
            ///
            /// None: the signature is tokio's.
            pub fn from_file_unchecked(file: File) -> io::Result<Self> {
                Self::from_owned_fd_unchecked(file.into())
            }

            /// Takes over a descriptor as it is. It must be in non-blocking mode already.
            ///
            /// # Errors
            ///
            /// None: the signature is tokio's.
            pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<Self> {
                Ok(Self::new(owned_fd))
            }

            /// Gives the descriptor up in blocking mode, as a child process expects it.
            ///
            /// # Errors
            ///
            /// Those of [`into_nonblocking_fd`](Self::into_nonblocking_fd).
            pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
                let fd = self.into_nonblocking_fd()?;
                ioctl_fionbio(&fd, false)?;
                Ok(fd)
            }

            /// Gives the descriptor up as it is.
            ///
            /// # Errors
            ///
            /// It is a sender that has been closed. Or another thread's loop still holds the
            /// descriptor, and none is left for a duplicate.
            pub fn into_nonblocking_fd(self) -> io::Result<OwnedFd> {
                self.into_source()?.into_owned()
            }

            /// Takes over what is known to be the right end of a pipe.
            pub(crate) fn adopt(fd: OwnedFd) -> io::Result<Self> {
                ioctl_fionbio(&fd, true)?;
                Ok(Self::new(fd))
            }
        }
    };
}

conversions!(Sender, RDONLY, "writing");
conversions!(Receiver, WRONLY, "reading");
