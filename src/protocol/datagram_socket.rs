//! The kinds of socket under a datagram endpoint.

use std::io;
use std::task::{Context, Poll};

use crate::net::UdpSocket;
#[cfg(unix)]
use crate::net::{UnixDatagram, unix};

/// A socket that a [`DatagramProtocol`](super::DatagramProtocol) can run on: [`UdpSocket`] or
/// `UnixDatagram`. Only uvio implements it.
pub trait DatagramSocket: Sealed<Self::Address> + 'static {
    /// Where a datagram comes from or goes to.
    type Address;
}

/// Public in a private module, so that no other crate can name it. A target of `None` is the
/// connected peer.
pub trait Sealed<A> {
    fn address(&self) -> io::Result<A>;

    fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    fn receive_now(&self, buffer: &mut [u8]) -> io::Result<(usize, A)>;

    fn send_now(&self, data: &[u8], target: Option<&A>) -> io::Result<usize>;

    fn send_later(&self, data: &[u8], target: Option<A>)
    -> impl Future<Output = io::Result<usize>>;
}

macro_rules! impl_datagram_socket {
    ($socket:ty, $address:ty, |$target:ident| $argument:expr) => {
        impl DatagramSocket for $socket {
            type Address = $address;
        }

        impl Sealed<$address> for $socket {
            fn address(&self) -> io::Result<$address> {
                self.local_addr()
            }

            #[inline]
            fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_recv_ready(cx)
            }

            #[inline]
            fn receive_now(&self, buffer: &mut [u8]) -> io::Result<(usize, $address)> {
                self.try_recv_from(buffer)
            }

            #[inline]
            fn send_now(&self, data: &[u8], target: Option<&$address>) -> io::Result<usize> {
                match target {
                    Some($target) => self.try_send_to(data, $argument),
                    None => self.try_send(data),
                }
            }

            async fn send_later(&self, data: &[u8], target: Option<$address>) -> io::Result<usize> {
                match &target {
                    Some($target) => self.send_to(data, $argument).await,
                    None => self.send(data).await,
                }
            }
        }
    };
}

impl_datagram_socket!(UdpSocket, std::net::SocketAddr, |target| *target);
#[cfg(unix)]
impl_datagram_socket!(UnixDatagram, unix::SocketAddr, |target| path_of(target)?);

#[cfg(unix)]
fn path_of(target: &unix::SocketAddr) -> io::Result<std::borrow::Cow<'_, std::path::Path>> {
    target.to_path().ok_or_else(|| {
        let why = "cannot send to a Unix socket that has no name: it must be bound to be answered";
        io::Error::new(io::ErrorKind::InvalidInput, why)
    })
}
