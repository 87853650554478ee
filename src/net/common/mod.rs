//! What the kinds of socket share. Methods that are the same on several types are macros here.

pub(super) mod coalesce;
pub(super) mod datagram;
pub(super) mod halves;
pub(super) mod listener;
pub(super) mod methods;
pub(super) mod options;
#[cfg(unix)]
mod sendfile;
pub(super) mod stream;

use std::io;
use std::net::SocketAddr;

use socket2::SockAddr;

/// The public form of one family's addresses.
pub(super) trait Address: Sized {
    fn from_system(address: &SockAddr) -> io::Result<Self>;
}

impl Address for SocketAddr {
    #[inline]
    fn from_system(address: &SockAddr) -> io::Result<Self> {
        address.as_socket().ok_or_else(|| invalid_input("the socket is neither IPv4 nor IPv6"))
    }
}

pub(super) fn invalid_input(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message.into())
}
