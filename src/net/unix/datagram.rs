use std::io;
use std::net::Shutdown;
use std::path::Path;
use std::task::{Context, Poll};

use socket2::{Domain, SockRef, Type};

use super::SocketAddr;
use super::address::from_path;
use super::retry::until_room;
use crate::event_loop::Events;
use crate::net::common::datagram::{self, impl_datagram};
use crate::scheduler::io::Source;
use crate::sys;

/// A Unix datagram socket. Unlike UDP it drops nothing: a sender waits for a slow receiver.
///
/// ```
/// uvio::run(async {
///     let (left, right) = uvio::net::UnixDatagram::pair()?;
///     left.send(b"ping").await?;
///     assert_eq!(right.recv(&mut [0; 16]).await?, 4);
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UnixDatagram {
    source: Source,
}

impl UnixDatagram {
    /// Makes a socket that receives at `path`. Its file stays when it is dropped.
    ///
    /// # Errors
    ///
    /// The path is too long, its folder is missing, or a file is already there.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let this = Self::unbound()?;
        SockRef::from(&this).bind(&from_path(path.as_ref())?)?;
        Ok(this)
    }

    /// Makes a socket without an address, which can send but cannot be answered.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn unbound() -> io::Result<Self> {
        sys::socket::new(Domain::UNIX, Type::DGRAM).map(Self::new)
    }

    /// Makes two unnamed sockets that are connected to each other.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn pair() -> io::Result<(Self, Self)> {
        sys::socket::pair(Type::DGRAM).map(|(a, b)| (Self::new(a), Self::new(b)))
    }

    /// Chooses the peer that [`Self::send`] sends to, and the only one that is received from.
    ///
    /// # Errors
    ///
    /// The path is too long or missing, or no socket is there.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        SockRef::from(self).connect(&from_path(path.as_ref())?)
    }

    /// Sends one datagram to `target`. A cancelled call has sent nothing.
    ///
    /// While the receiver is full it tries again at growing intervals, up to 20 ms. A
    /// [connected](Self::connect) socket is told as soon as there is room.
    ///
    /// # Errors
    ///
    /// The path is too long or missing, no socket is there, or the datagram is too long.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = from_path(target.as_ref())?;
        until_room(|| datagram::send_to(&self.source, buf, &target)).await
    }

    /// Like [`Self::send_to`], without waiting.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if there is no room, or as for [`Self::send_to`].
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = from_path(target.as_ref())?;
        self.source.try_io(Events::WRITE, || datagram::send_to(&self.source, buf, &target))
    }

    /// The `poll_` form of [`Self::send_to`]. Only the last task to poll for sending is woken, and
    /// while the receiver is full it is woken on every turn of the loop.
    ///
    /// # Errors
    ///
    /// As for [`Self::send_to`].
    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        let target = from_path(target.as_ref())?;
        self.source.poll_io(cx, Events::WRITE, || datagram::send_to(&self.source, buf, &target))
    }

    /// Ends receiving, sending or both.
    ///
    /// # Errors
    ///
    /// The system refused, as some do for a socket that is not connected.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        SockRef::from(self).shutdown(how)
    }
}

impl_datagram!(UnixDatagram, std::os::unix::net::UnixDatagram, SocketAddr);
