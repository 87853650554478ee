//! Protocols on UDP sockets.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use super::base::Notice;
use super::datagram_transport::Closing;
use super::driver::{Driver, Endpoint};
use super::{BaseTransport, DatagramTransport};
use crate::net::{ToSocketAddrs, UdpSocket};
use crate::server::connection::linger::Undelivered;
use crate::server::connection::with_shared_buffer;
use crate::server::throttle::Throttle;

/// The callbacks of one UDP socket. They come in the order that a [`Protocol`](super::Protocol)'s do.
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
pub trait DatagramProtocol: 'static {
    /// The socket is ready. Clone the transport to send from elsewhere.
    fn connection_made(&mut self, transport: &DatagramTransport) -> io::Result<()> {
        Ok(())
    }

    /// A whole datagram has arrived. It may be empty.
    fn datagram_received(
        &mut self,
        transport: &DatagramTransport,
        data: &[u8],
        sender: SocketAddr,
    ) -> io::Result<()>;

    /// Receiving failed, as when a connected socket's peer is unreachable, or a queued datagram was
    /// refused. By default the error is passed on to the exception handler.
    fn error_received(
        &mut self,
        transport: &DatagramTransport,
        error: io::Error,
    ) -> io::Result<()> {
        Err(error)
    }

    /// The queue has passed the [high-water mark](BaseTransport::set_write_buffer_limits).
    fn pause_writing(&mut self, transport: &DatagramTransport) -> io::Result<()> {
        Ok(())
    }

    /// The queue has fallen to the low-water mark.
    fn resume_writing(&mut self, transport: &DatagramTransport) -> io::Result<()> {
        Ok(())
    }

    /// The socket has closed. By default, an error that cost queued datagrams goes to the exception
    /// handler.
    fn connection_lost(&mut self, error: Option<io::Error>) {
        error.into_iter().for_each(Undelivered::report);
    }
}

struct DatagramEndpoint<P> {
    protocol: P,
    transport: DatagramTransport,
    failures: Throttle,
}

impl<P> DatagramEndpoint<P> {
    fn report(&self, handled: io::Result<()>) {
        handled.unwrap_or_else(|error| self.failures.raise("a datagram protocol failed", error));
    }
}

impl<P: DatagramProtocol> Endpoint for DatagramEndpoint<P> {
    type Closing = Closing;

    fn base(&self) -> &BaseTransport {
        &self.transport
    }

    fn send(&mut self, cx: &mut Context<'_>) {
        while !self.transport.is_closing()
            && let Poll::Ready(Err(error)) = self.transport.poll_send_queue(cx)
        {
            let handled = self.protocol.error_received(&self.transport, error);
            self.report(handled);
        }
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { protocol, transport, .. } = self;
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
        let handled = match notice {
            Notice::ConnectionMade => return self.protocol.connection_made(&self.transport),
            Notice::PauseWriting => self.protocol.pause_writing(&self.transport),
            Notice::ResumeWriting => self.protocol.resume_writing(&self.transport),
            Notice::Shutdown => Ok(()),
        };
        self.report(handled);
        Ok(())
    }

    fn start_closing(&mut self) -> Closing {
        self.transport.start_closing()
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.protocol.connection_lost(error);
    }
}

impl DatagramTransport {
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
    pub fn attach(socket: UdpSocket, protocol: impl DatagramProtocol) -> io::Result<Self> {
        let (transport, failures) = (Self::new(socket), Throttle::default());
        let endpoint = DatagramEndpoint { protocol, transport: transport.clone(), failures };
        Driver::new(endpoint).spawn().map(|()| transport)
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
