//! Protocols on UDP and Unix datagram sockets.

use std::io;
#[cfg(unix)]
use std::path::Path;
use std::task::{Context, Poll, ready};

use super::base::Notice;
use super::driver::{Driver, Endpoint};
use super::outbox::{Closing, Outbox};
use super::{BaseTransport, DatagramSocket, DatagramTransport};
#[cfg(unix)]
use crate::net::UnixDatagram;
use crate::net::{ToSocketAddrs, UdpSocket};
use crate::server::connection::linger::Undelivered;
use crate::server::connection::with_shared_buffer;
use crate::server::throttle::Throttle;

/// The callbacks of one UDP socket or, as `DatagramProtocol<UnixDatagram>`, of a Unix one. They come
/// in the order that a [`Protocol`](super::Protocol)'s do.
///
/// One bad datagram must not stop a service, so only an error from `connection_made` closes the
/// transport. The others go to the exception handler, at most one in 10 seconds.
///
/// ```
/// use std::{io, net::SocketAddr};
/// use uvio::{DatagramProtocol, DatagramTransport};
///
/// struct Echo;
///
/// impl DatagramProtocol for Echo {
///     fn datagram_received(
///         &mut self,
///         transport: &DatagramTransport,
///         data: &[u8],
///         sender: SocketAddr,
///     ) -> io::Result<()> {
///         transport.sendto(data, sender)
///     }
/// }
///
/// # uvio::run(async {
/// let endpoint = uvio::create_datagram_endpoint("127.0.0.1:0", Echo).await?;
/// let client = uvio::net::UdpSocket::bind("127.0.0.1:0").await?;
/// client.send_to(b"ping", endpoint.local_addr()?).await?;
/// assert_eq!(client.recv(&mut [0; 16]).await?, 4);
/// # io::Result::Ok(()) }).unwrap();
/// ```
#[allow(unused_variables, clippy::missing_errors_doc)]
pub trait DatagramProtocol<S: DatagramSocket = UdpSocket>: 'static {
    /// The socket is ready. Clone the transport to send from elsewhere.
    fn connection_made(&mut self, transport: &DatagramTransport<S>) -> io::Result<()> {
        Ok(())
    }

    /// A whole datagram has arrived. It may be empty.
    fn datagram_received(
        &mut self,
        transport: &DatagramTransport<S>,
        data: &[u8],
        sender: S::Address,
    ) -> io::Result<()>;

    /// Receiving failed, as when a connected socket's peer is unreachable, or a queued datagram was
    /// refused. By default the error is passed on to the exception handler.
    fn error_received(
        &mut self,
        transport: &DatagramTransport<S>,
        error: io::Error,
    ) -> io::Result<()> {
        Err(error)
    }

    /// The queue has passed the [high-water mark](BaseTransport::set_write_buffer_limits).
    fn pause_writing(&mut self, transport: &DatagramTransport<S>) -> io::Result<()> {
        Ok(())
    }

    /// The queue has fallen to the low-water mark.
    fn resume_writing(&mut self, transport: &DatagramTransport<S>) -> io::Result<()> {
        Ok(())
    }

    /// The socket has closed. By default, an error that cost queued datagrams goes to the exception
    /// handler.
    fn connection_lost(&mut self, error: Option<io::Error>) {
        error.into_iter().for_each(Undelivered::report);
    }
}

struct DatagramEndpoint<S: DatagramSocket> {
    protocol: Box<dyn DatagramProtocol<S>>,
    transport: DatagramTransport<S>,
    failures: Throttle,
}

impl<S: DatagramSocket> DatagramEndpoint<S> {
    /// The protocol that is due, and the transport to call it with.
    fn parts(&mut self) -> (&mut dyn DatagramProtocol<S>, &DatagramTransport<S>) {
        (self.transport.successor().take_over(&mut self.protocol), &self.transport)
    }

    fn report(&self, handled: io::Result<()>) {
        handled.unwrap_or_else(|error| self.failures.raise("a datagram protocol failed", error));
    }
}

impl<S: DatagramSocket> Endpoint for DatagramEndpoint<S> {
    type Closing = Closing<S>;

    fn base(&self) -> &BaseTransport {
        &self.transport
    }

    fn send(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        while !self.transport.is_closing()
            && let Poll::Ready(Err(error)) = self.transport.poll_send_queue(cx)
        {
            let (protocol, transport) = self.parts();
            let handled = protocol.error_received(transport, error);
            self.report(handled);
        }
        Ok(())
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let (protocol, transport) = self.parts();
        let handled = ready!(with_shared_buffer(|buffer| {
            Poll::Ready(match ready!(transport.poll_receive(cx, buffer)) {
                Ok((length, sender)) => transport
                    .answering(|| protocol.datagram_received(transport, &buffer[..length], sender)),
                Err(error) => protocol.error_received(transport, error),
            })
        }));
        self.report(handled);
        Poll::Ready(Ok(()))
    }

    fn notify(&mut self, notice: Notice) -> io::Result<()> {
        let (protocol, transport) = self.parts();
        let handled = match notice {
            Notice::ConnectionMade => return protocol.connection_made(transport),
            Notice::PauseWriting => protocol.pause_writing(transport),
            Notice::ResumeWriting => protocol.resume_writing(transport),
            Notice::Shutdown => Ok(()),
        };
        self.report(handled);
        Ok(())
    }

    fn start_closing(&mut self) -> Closing<S> {
        self.transport.start_closing()
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.parts().0.connection_lost(error);
    }
}

impl<S: DatagramSocket> Drop for DatagramEndpoint<S> {
    /// After a panic a successor may still be waiting, and may own the transport that holds it.
    fn drop(&mut self) {
        self.parts();
    }
}

impl<S: DatagramSocket> DatagramTransport<S> {
    /// Hands a socket, connected or not, to `protocol`, whose `connection_made` is called before
    /// this returns.
    ///
    /// # Errors
    ///
    /// That of `connection_made`.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn attach(socket: S, protocol: impl DatagramProtocol<S>) -> io::Result<Self> {
        Self::new(Outbox::new(socket)).start(Box::new(protocol))
    }

    #[track_caller]
    fn start(self, protocol: Box<dyn DatagramProtocol<S>>) -> io::Result<Self> {
        let (transport, failures) = (self.clone(), Throttle::default());
        Driver::new(DatagramEndpoint { protocol, transport, failures }).spawn().map(|()| self)
    }
}

/// Binds a UDP socket and hands it to `protocol`. [`DatagramProtocol`] has an example. To connect
/// the socket or set options first, use [`DatagramTransport::attach`].
///
/// # Errors
///
/// Those of [`UdpSocket::bind`] and of `connection_made`.
pub async fn create_datagram_endpoint(
    address: impl ToSocketAddrs,
    protocol: impl DatagramProtocol,
) -> io::Result<DatagramTransport> {
    DatagramTransport::attach(UdpSocket::bind(address).await?, protocol)
}

/// Like [`create_datagram_endpoint`], on a new socket file that is removed when the endpoint closes.
///
/// Unlike UDP it drops nothing: a datagram for a receiver that is full waits in the queue, and holds
/// up those behind it.
///
/// ```
/// use std::io;
/// use uvio::net::{UnixDatagram, unix::SocketAddr};
/// use uvio::{DatagramProtocol, DatagramTransport};
///
/// struct Echo;
///
/// impl DatagramProtocol<UnixDatagram> for Echo {
///     fn datagram_received(
///         &mut self,
///         transport: &DatagramTransport<UnixDatagram>,
///         data: &[u8],
///         sender: SocketAddr,
///     ) -> io::Result<()> {
///         transport.sendto(data, sender)
///     }
/// }
///
/// # uvio::run(async {
/// # let directory = tempfile::tempdir()?;
/// # let (path, client_path) = (directory.path().join("echo"), directory.path().join("client"));
/// uvio::create_unix_datagram_endpoint(&path, Echo).await?;
/// let client = UnixDatagram::bind(client_path)?;
/// client.send_to(b"ping", &path).await?;
/// assert_eq!(client.recv(&mut [0; 16]).await?, 4);
/// # io::Result::Ok(()) }).unwrap();
/// ```
///
/// # Errors
///
/// Those of [`UnixDatagram::bind`] and of `connection_made`.
#[cfg(unix)]
pub async fn create_unix_datagram_endpoint(
    path: impl AsRef<Path>,
    protocol: impl DatagramProtocol<UnixDatagram>,
) -> io::Result<DatagramTransport<UnixDatagram>> {
    let mut outbox = Outbox::new(UnixDatagram::bind(&path)?);
    outbox.file = crate::server::SocketFile::at(path.as_ref());
    DatagramTransport::new(outbox).start(Box::new(protocol))
}
