use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use socket2::{Domain, SockAddr, Socket, Type};

use super::address::from_path;
use super::retry::until_room;
use super::{SocketAddr, UCred};
use crate::event_loop::Kind;
use crate::net::common::stream::{Stream, impl_stream};
use crate::sys;

/// A connected Unix stream socket. It reads, writes and closes as a
/// [`TcpStream`](crate::TcpStream) does.
///
/// ```
/// use uvio::io::{AsyncReadExt, AsyncWriteExt};
/// use uvio::net::UnixStream;
///
/// uvio::run(async {
///     let (mut left, mut right) = UnixStream::pair()?;
///     left.write_all(b"ping").await?;
///     let mut received = [0; 4];
///     right.read_exact(&mut received).await?;
///     assert_eq!(&received, b"ping");
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UnixStream {
    stream: Stream,
}

impl UnixStream {
    /// Connects to the listener at `path`. On Linux it waits while the listener's queue is full.
    /// Cancelling closes the socket.
    ///
    /// # Errors
    ///
    /// The path is too long or missing, or nothing listens there.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let peer = from_path(path.as_ref())?;
        Self::connect_socket(sys::socket::new(Domain::UNIX, Type::STREAM)?, peer).await
    }

    /// Like [`Self::connect`], to an address.
    ///
    /// # Errors
    ///
    /// Nothing listens there.
    pub async fn connect_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        let peer = socket_addr.to_system()?;
        Self::connect_socket(sys::socket::new(Domain::UNIX, Type::STREAM)?, peer).await
    }

    pub(super) async fn connect_socket(socket: Socket, peer: SockAddr) -> io::Result<Self> {
        until_room(|| sys::socket::start_connect(&socket, &peer)).await?;
        // The connection is queued by now. Like tokio's, this call lets the listener run first, and
        // fails if it has closed instead of accepting.
        crate::yield_now().await;
        socket.take_error()?.map_or_else(|| Ok(Self::new(socket)), Err)
    }

    /// Makes two unnamed sockets that are connected to each other.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn pair() -> io::Result<(Self, Self)> {
        sys::socket::pair(Type::STREAM).map(|(a, b)| (Self::new(a), Self::new(b)))
    }

    /// Who the peer was when it connected or began to listen.
    ///
    /// # Errors
    ///
    /// The system could not tell.
    pub fn peer_cred(&self) -> io::Result<UCred> {
        sys::credentials::of_peer(self.as_fd()).map(|(uid, gid, pid)| UCred { uid, gid, pid })
    }
}

impl_stream!(UnixStream, std::os::unix::net::UnixStream, SocketAddr, Kind::UnixStream);
