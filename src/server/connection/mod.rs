//! One type for TCP, Unix and TLS streams, which servers, streams and protocols all build on.

mod buffer;
mod closing;
pub(crate) mod linger;
pub(crate) mod link;
mod queue;

use std::io;
use std::net::SocketAddr;

pub(crate) use buffer::{ReadAhead, with_shared_buffer};
pub(crate) use closing::Closing;
use linger::{CLOSE_TIMEOUT, Farewell};
use link::Ends;
pub(crate) use link::Link;
pub(crate) use queue::WriteQueue;

#[cfg(unix)]
use crate::net::UnixStream;
use crate::net::{TcpStream, ToSocketAddrs};

/// A TCP, Unix or TLS stream. It has the same I/O traits as [`TcpStream`].
///
/// Dropping it closes it in good order: in the background, it sends what TLS still holds, and it
/// keeps unread input from making the kernel discard the last of the output. The end of
/// [`run`](crate::run) waits for that, for as long as the peer makes progress. Output that is lost
/// all the same is reported to the exception handler.
///
/// ```
/// # uvio::run(async {
/// let listener = uvio::net::TcpListener::bind("127.0.0.1:0").await?;
/// let connection = uvio::server::Connection::connect(listener.local_addr()?).await?;
/// assert_eq!(connection.peer_addr()?, listener.local_addr()?);
/// let (reader, writer) = connection.into_streams();
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct Connection(
    /// `None` only on the way out.
    Option<Link>,
);

impl Connection {
    /// Connects over TCP, with `TCP_NODELAY` set.
    ///
    /// # Errors
    ///
    /// Those of [`TcpStream::connect`].
    pub async fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(stream.into())
    }

    /// The local address of a TCP connection.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](io::ErrorKind::Unsupported) on a Unix socket: see `unix`.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp().ok_or_else(no_ip_address)?.local_addr()
    }

    /// The remote address of a TCP connection.
    ///
    /// # Errors
    ///
    /// As for [`local_addr`](Self::local_addr), or the connection has been reset.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.tcp().ok_or_else(no_ip_address)?.peer_addr()
    }

    /// The TCP socket underneath, for its options.
    pub fn tcp(&self) -> Option<&TcpStream> {
        match self.link().plain() {
            Link::Tcp(stream, _) => Some(stream),
            #[cfg(any(unix, feature = "tls"))]
            _ => None,
        }
    }

    /// The Unix socket underneath, for its addresses and its peer's credentials.
    #[cfg(unix)]
    pub fn unix(&self) -> Option<&UnixStream> {
        match self.link().plain() {
            Link::Unix(stream, _) => Some(stream),
            _ => None,
        }
    }

    pub(crate) fn new(link: Link) -> Self {
        Self(Some(link))
    }

    #[inline]
    pub(crate) fn link(&self) -> &Link {
        self.0.as_ref().expect("a connection has its link until it goes")
    }

    #[inline]
    pub(crate) fn link_mut(&mut self) -> &mut Link {
        self.0.as_mut().expect("a connection has its link until it goes")
    }

    /// The caller becomes responsible for closing it.
    pub(crate) fn into_link(mut self) -> Link {
        self.0.take().expect("a connection has its link until it goes")
    }
}

link::impl_io_through_link!(Connection, |connection| connection.link_mut());

pub(crate) fn no_ip_address() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "a Unix socket has no IP address")
}

impl From<TcpStream> for Connection {
    fn from(stream: TcpStream) -> Self {
        Self::new(Link::Tcp(stream, Ends::default()))
    }
}

#[cfg(unix)]
impl From<UnixStream> for Connection {
    fn from(stream: UnixStream) -> Self {
        Self::new(Link::Unix(stream, Ends::default()))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match self.0.take() {
            // Its owner has had the error, so there is nothing left to send or to report.
            #[cfg(feature = "tls")]
            Some(Link::Tls(session)) if session.has_failed => {}
            Some(link) => Closing::new(link, WriteQueue::default(), CLOSE_TIMEOUT).linger(),
            None => {}
        }
    }
}
