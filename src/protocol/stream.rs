//! Protocols on byte streams, and the ways to connect one.

use std::io;
#[cfg(unix)]
use std::path::Path;
use std::task::{Context, Poll, ready};

use super::base::Notice;
use super::driver::{Driver, Endpoint};
use super::{BaseTransport, Transport};
use crate::net::ToSocketAddrs;
use crate::server::connection::linger::Undelivered;
use crate::server::connection::{Closing, with_shared_buffer};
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

struct StreamEndpoint<P> {
    protocol: P,
    transport: Transport,
    has_seen_eof: bool,
}

impl<P: Protocol> StreamEndpoint<P> {
    fn start(transport: Transport, protocol: P) -> Driver<Self> {
        Driver::new(Self { protocol, transport, has_seen_eof: false })
    }
}

impl<P: Protocol> Endpoint for StreamEndpoint<P> {
    type Closing = Closing;

    #[inline]
    fn base(&self) -> &BaseTransport {
        &self.transport
    }

    #[inline]
    fn send(&mut self, cx: &mut Context<'_>) {
        match self.transport.poll_send(cx) {
            Poll::Ready(Err(error)) => drop(self.transport.fail(error)),
            Poll::Ready(Ok(())) if self.has_seen_eof => self.transport.close(),
            _ => {}
        }
    }

    #[inline]
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { protocol, transport, has_seen_eof } = self;
        if *has_seen_eof {
            return Poll::Pending;
        }
        with_shared_buffer(|buffer| {
            Poll::Ready(match ready!(transport.poll_read(cx, buffer)) {
                Err(error) => Err(transport.fail(error)),
                Ok(0) => {
                    *has_seen_eof = true;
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
        match notice {
            Notice::ConnectionMade => self.protocol.connection_made(&self.transport),
            Notice::PauseWriting => self.protocol.pause_writing(&self.transport),
            Notice::ResumeWriting => self.protocol.resume_writing(&self.transport),
            Notice::Shutdown => self.protocol.shutdown_requested(&self.transport),
        }
    }

    fn start_closing(&mut self) -> Closing {
        self.transport.start_closing()
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.protocol.connection_lost(error);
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

/// Listens on a TCP address, and gives each connection a protocol from `factory`. The
/// [module](super) has an example, and [`Server::builder`] has settings.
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
