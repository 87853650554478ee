use std::io;
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{AsSocket, BorrowedSocket, OwnedSocket};
use std::sync::Arc;

/// An owned file descriptor, or on Windows a socket.
#[cfg(unix)]
pub type OwnedDescriptor = OwnedFd;
/// An owned file descriptor, or on Windows a socket.
#[cfg(windows)]
pub type OwnedDescriptor = OwnedSocket;

/// A borrowed file descriptor, or on Windows a socket.
#[cfg(unix)]
pub type BorrowedDescriptor<'a> = BorrowedFd<'a>;
/// A borrowed file descriptor, or on Windows a socket.
#[cfg(windows)]
pub type BorrowedDescriptor<'a> = BorrowedSocket<'a>;

/// A descriptor shared by its user and the loop that watches it.
///
/// It closes with the last clone, so it can never be closed under a watch.
#[derive(Clone, Debug)]
pub struct Descriptor(Arc<OwnedDescriptor>);

impl Descriptor {
    /// Takes ownership of a descriptor.
    pub fn new(owned: impl Into<OwnedDescriptor>) -> Self {
        Self(Arc::new(owned.into()))
    }

    /// Takes the descriptor back, or a duplicate if a clone still holds it.
    ///
    /// # Errors
    ///
    /// A duplicate was needed and the process is out of descriptors.
    pub fn into_owned(self) -> io::Result<OwnedDescriptor> {
        Arc::try_unwrap(self.0).or_else(|shared| shared.try_clone())
    }

    /// Refuses storage with the error that epoll gives. Other selectors would call it always ready.
    #[cfg(unix)]
    pub(super) fn refuse_files(&self) -> io::Result<()> {
        use rustix::fs::FileType::{self, BlockDevice, Directory, RegularFile};

        match FileType::from_raw_mode(rustix::fs::fstat(self)?.st_mode) {
            RegularFile | Directory | BlockDevice => Err(rustix::io::Errno::PERM.into()),
            _ => Ok(()),
        }
    }

    /// A clone in the form that the libuv wrapper takes.
    #[cfg(uv_loop)]
    pub(crate) fn share(&self) -> Arc<OwnedDescriptor> {
        self.0.clone()
    }
}

#[cfg(unix)]
impl AsFd for Descriptor {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[cfg(windows)]
impl AsSocket for Descriptor {
    #[inline]
    fn as_socket(&self) -> BorrowedSocket<'_> {
        self.0.as_socket()
    }
}

/// What a descriptor is, for a loop that has a better way to watch some kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A TCP stream, connected or connecting.
    TcpStream,
    /// A connected Unix stream socket.
    UnixStream,
    /// Anything else. It may be in blocking mode, and must be left in the mode that it is in.
    Other,
}
