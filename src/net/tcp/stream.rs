use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{SockRef, Socket};

use super::race;
use crate::event_loop::{Events, Kind};
use crate::net::common::options::{option, options};
use crate::net::common::stream::{Stream, impl_stream};
use crate::net::names::{Addresses, resolve};
use crate::net::{TcpSocket, ToSocketAddrs};
use crate::sys;

/// The pause between connection attempts that RFC 8305 recommends.
const STAGGER: Duration = Duration::from_millis(250);

/// A TCP connection.
///
/// Read and write it through the [I/O traits](crate::io), which `&TcpStream` has too. Bytes that a
/// write reported are in the kernel. Closing through a trait sends FIN and leaves the reading side
/// open; dropping closes both.
///
/// ```
/// use uvio::io::{AsyncReadExt, AsyncWriteExt};
/// use uvio::{TcpListener, TcpStream};
///
/// uvio::run(async {
///     let listener = TcpListener::bind("127.0.0.1:0").await?;
///     let mut client = TcpStream::connect(listener.local_addr()?).await?;
///     let (server, _) = listener.accept().await?;
///     uvio::create_task(async move { uvio::io::copy(&server, &mut &server).await });
///
///     client.write_all(b"ping").await?;
///     let mut reply = [0; 4];
///     client.read_exact(&mut reply).await?;
///     assert_eq!(&reply, b"ping");
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TcpStream {
    stream: Stream,
}

/// `peek` and `poll_peek`, with this receiver.
macro_rules! peek_methods {
    ($receiver:ty) => {
        /// Waits for bytes and copies them to `buf`, leaving them to be read. Returns 0 at the end
        /// of the stream. Cancelling loses nothing.
        ///
        /// # Errors
        ///
        /// The connection has failed.
        pub async fn peek(self: $receiver, buf: &mut [u8]) -> std::io::Result<usize> {
            let stream = self.stream();
            stream.source().io($crate::event_loop::Events::READ, || stream.peek(buf)).await
        }

        /// The `poll_` form of [`Self::peek`]. Only the last task to poll for reading is woken.
        ///
        /// # Errors
        ///
        /// The connection has failed.
        #[cfg(feature = "tokio")]
        pub fn poll_peek(
            self: $receiver,
            cx: &mut std::task::Context<'_>,
            buf: &mut tokio::io::ReadBuf<'_>,
        ) -> std::task::Poll<std::io::Result<usize>> {
            let stream = self.stream();
            stream.source().poll_io(cx, $crate::event_loop::Events::READ, || stream.peek(buf))
        }
    };
}
pub(super) use peek_methods;

impl TcpStream {
    /// Connects to `addr`.
    ///
    /// Several addresses race ("happy eyeballs", RFC 8305): the families take turns, and the next
    /// attempt starts when one fails or after 250 ms. The first to connect wins, and the others are
    /// closed. Cancelling closes them all.
    ///
    /// # Errors
    ///
    /// The address is malformed or unknown, or every attempt failed; then it is the last error.
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        Self::connect_staggered(addr, STAGGER).await
    }

    /// Like [`Self::connect`], with `stagger` between attempts. Zero starts all at once, and
    /// [`Duration::MAX`] tries one at a time.
    ///
    /// # Errors
    ///
    /// As for [`Self::connect`].
    pub async fn connect_staggered<A: ToSocketAddrs>(
        addr: A,
        stagger: Duration,
    ) -> io::Result<Self> {
        match resolve(addr).await? {
            Addresses::One(address) => Self::connect_to(address).await,
            // Boxed, so that the usual case has a small future.
            Addresses::Many(addresses) => Box::pin(race::connect(addresses, stagger)).await,
        }
    }

    pub(super) async fn connect_to(address: SocketAddr) -> io::Result<Self> {
        TcpSocket::for_address(address)?.connect(address).await
    }

    pub(super) async fn connect_socket(socket: Socket, address: SocketAddr) -> io::Result<Self> {
        sys::socket::start_connect(&socket, &address.into())?;
        let this = Self { stream: Stream::connecting(socket, Kind::TcpStream) };
        // Linux has often finished a local connect by now. Windows names the peer too early to ask.
        if cfg!(not(linux_fast)) {
            this.writable().await?;
        }
        this.source().io(Events::WRITE, || this.connect_result()).await?;
        this.source().assume_ready(Events::WRITE);
        Ok(this)
    }

    fn connect_result(&self) -> io::Result<()> {
        let socket = SockRef::from(self);
        if cfg!(linux_fast) && socket.peer_addr().is_ok() {
            return Ok(());
        }
        match socket.take_error()? {
            Some(error) => Err(error),
            None => socket.peer_addr().map(drop).map_err(|error| match error.kind() {
                io::ErrorKind::NotConnected => io::ErrorKind::WouldBlock.into(),
                _ => error,
            }),
        }
    }

    peek_methods!(&Self);
    options!(nodelay, linger, ttl);
    option! {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        quickack, set_quickack: bool = tcp_quickack, set_tcp_quickack;
        "whether acknowledgements leave at once, until the system changes it (`TCP_QUICKACK`)"
    }

    /// Says whether this stream may send the small writes of one poll as one packet. See
    /// [`set_write_coalescing`](crate::net::set_write_coalescing), which must allow it too.
    pub fn set_write_coalescing(&self, enabled: bool) {
        self.stream.coalescer.set_enabled(enabled);
    }
}

impl_stream!(TcpStream, std::net::TcpStream, SocketAddr, Kind::TcpStream);
