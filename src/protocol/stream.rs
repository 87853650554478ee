//! Protocols on byte streams, and the ways to connect one.

use std::io;
#[cfg(unix)]
use std::path::Path;
use std::task::{Context, Poll, ready};

use super::base::Notice;
use super::driver::{Driver, Endpoint};
use super::transport::Sent;
use super::upgrade::Ending;
use super::{BaseTransport, Transport};
use crate::net::ToSocketAddrs;
use crate::server::connection::linger::Undelivered;
use crate::server::connection::with_shared_buffer;
use crate::server::{Connection, Listener, Server, ServerBuilder};

/// The callbacks of one TCP, Unix or TLS connection. The [module](super) has an example.
///
/// `connection_made` comes first and `connection_lost` last, once each. No callback runs inside
/// another, or inside a method of the transport.
///
/// An error from a callback closes the transport, and goes to `connection_lost` and to the
/// exception handler. If the connection itself has failed, as when `write` met a reset, only
/// `connection_lost` hears of it. After a panic the protocol is not called again.
#[allow(unused_variables, clippy::missing_errors_doc)]
pub trait Protocol: 'static {
    /// The connection is open. Clone the transport to write from elsewhere.
    fn connection_made(&mut self, transport: &Transport) -> io::Result<()> {
        Ok(())
    }

    /// Bytes have arrived: at least one, in pieces that need not match the peer's writes.
    fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()>;

    /// The peer will send no more. Return true to keep the transport open for writing. By default
    /// it closes.
    fn eof_received(&mut self, transport: &Transport) -> io::Result<bool> {
        Ok(false)
    }

    /// The queue has passed the [high-water mark](BaseTransport::set_write_buffer_limits).
    fn pause_writing(&mut self, transport: &Transport) -> io::Result<()> {
        Ok(())
    }

    /// The queue has fallen to the low-water mark.
    fn resume_writing(&mut self, transport: &Transport) -> io::Result<()> {
        Ok(())
    }

    /// The handshake that `start_tls_server` or `start_tls_client` began has succeeded. What was
    /// written meanwhile has yet to leave, so `abort` here keeps it from the peer. A transport that
    /// is closed during the handshake sends it without this call.
    fn tls_established(&mut self, transport: &Transport) -> io::Result<()> {
        Ok(())
    }

    /// The server has begun a [graceful shutdown](Server::shutdown). Close the transport as soon as
    /// the work in hand is done.
    fn shutdown_requested(&mut self, transport: &Transport) -> io::Result<()> {
        Ok(())
    }

    /// The connection has closed: in good order or by `abort` if there is no `error`. By default,
    /// an error that cost queued output goes to the exception handler.
    fn connection_lost(&mut self, error: Option<io::Error>) {
        error.into_iter().for_each(Undelivered::report);
    }
}

struct StreamEndpoint {
    protocol: Box<dyn Protocol>,
    transport: Transport,
    has_seen_eof: bool,
}

impl StreamEndpoint {
    fn start(transport: Transport, protocol: impl Protocol) -> Driver<Self> {
        Driver::new(Self { protocol: Box::new(protocol), transport, has_seen_eof: false })
    }

    /// The protocol that is due, and the transport to call it with.
    #[inline]
    fn parts(&mut self) -> (&mut dyn Protocol, &Transport) {
        (self.transport.successor().take_over(&mut self.protocol), &self.transport)
    }
}

impl Endpoint for StreamEndpoint {
    type Closing = Ending;

    #[inline]
    fn base(&self) -> &BaseTransport {
        &self.transport
    }

    #[inline]
    fn send(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        match self.transport.poll_send(cx) {
            Poll::Ready(Err(error)) => drop(self.transport.fail(error)),
            Poll::Ready(Ok(Sent::Eof)) if self.has_seen_eof => self.transport.close(),
            Poll::Ready(Ok(Sent::Handshake)) => {
                let (protocol, transport) = self.parts();
                return protocol.tls_established(transport);
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.has_seen_eof {
            return Poll::Pending;
        }
        with_shared_buffer(|buffer| {
            let read = ready!(self.transport.poll_read(cx, buffer));
            self.has_seen_eof = matches!(read, Ok(0));
            let (protocol, transport) = self.parts();
            Poll::Ready(match read {
                Err(error) => Err(transport.fail(error)),
                Ok(0) => {
                    if !protocol.eof_received(transport)? {
                        transport.close();
                    }
                    Ok(())
                }
                Ok(count) => {
                    transport.answering(|| protocol.data_received(transport, &buffer[..count]))
                }
            })
        })
    }

    fn notify(&mut self, notice: Notice) -> io::Result<()> {
        let (protocol, transport) = self.parts();
        match notice {
            Notice::ConnectionMade => protocol.connection_made(transport),
            Notice::PauseWriting => protocol.pause_writing(transport),
            Notice::ResumeWriting => protocol.resume_writing(transport),
            Notice::Shutdown => protocol.shutdown_requested(transport),
        }
    }

    fn start_closing(&mut self) -> Ending {
        self.transport.start_closing()
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.parts().0.connection_lost(error);
    }
}

impl Drop for StreamEndpoint {
    /// After a panic a successor may still be waiting, and may own the transport that holds it.
    fn drop(&mut self) {
        self.parts();
    }
}

impl Transport {
    /// Hands an open TCP, Unix or TLS stream to `protocol`, whose `connection_made` is called
    /// before this returns.
    ///
    /// # Errors
    ///
    /// That of `connection_made`.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn attach(stream: impl Into<Connection>, protocol: impl Protocol) -> io::Result<Self> {
        let transport = Self::new(stream.into());
        StreamEndpoint::start(transport.clone(), protocol).spawn().map(|()| transport)
    }
}

impl ServerBuilder {
    /// Starts serving with a new protocol for each connection, as [`create_server`] does.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn serve_protocol<P: Protocol>(
        self,
        listener: impl Into<Listener>,
        mut factory: impl FnMut() -> P + 'static,
    ) -> Server {
        self.serve(listener, move |connection, shutdown| {
            let protocol = factory();
            let mut driver = StreamEndpoint::start(Transport::new(connection), protocol);
            async move { driver.run(shutdown).await }
        })
    }
}

/// Listens on all that `address` resolves to, and gives each connection a protocol from `factory`.
/// The [module](super) has an example, and [`Server::builder`] has settings.
///
/// # Errors
///
/// Those of [`Listener::bind`].
pub async fn create_server<P: Protocol>(
    address: impl ToSocketAddrs,
    factory: impl FnMut() -> P + 'static,
) -> io::Result<Server> {
    Ok(Server::builder().serve_protocol(Listener::bind(address).await?, factory))
}

/// Like [`create_server`], on a new socket file that is removed when the server closes.
///
/// # Errors
///
/// Those of [`Listener::bind_unix`].
#[cfg(unix)]
pub async fn create_unix_server<P: Protocol>(
    path: impl AsRef<Path>,
    factory: impl FnMut() -> P + 'static,
) -> io::Result<Server> {
    Ok(Server::builder().serve_protocol(Listener::bind_unix(path)?, factory))
}

/// Connects over TCP and hands the connection to `protocol`. [`Transport`] has an example.
///
/// # Errors
///
/// Those of [`TcpStream::connect`](crate::net::TcpStream::connect) and of `connection_made`.
pub async fn create_connection(
    address: impl ToSocketAddrs,
    protocol: impl Protocol,
) -> io::Result<Transport> {
    Transport::attach(Connection::connect(address).await?, protocol)
}

/// Like [`create_connection`], to a Unix socket.
///
/// # Errors
///
/// Those of [`UnixStream::connect`](crate::net::UnixStream::connect) and of `connection_made`.
#[cfg(unix)]
pub async fn create_unix_connection(
    path: impl AsRef<Path>,
    protocol: impl Protocol,
) -> io::Result<Transport> {
    Transport::attach(crate::net::UnixStream::connect(path).await?, protocol)
}
