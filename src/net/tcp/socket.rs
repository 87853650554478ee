use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Socket, Type};

use crate::io::traits::impl_descriptor;
use crate::net::common::listener::listen;
use crate::net::common::methods::address_method;
use crate::net::common::options::{option, options};
use crate::net::{TcpListener, TcpStream};
use crate::sys;

/// A TCP socket that does not yet listen or connect, for setting options first.
///
/// ```
/// use uvio::net::TcpSocket;
///
/// let socket = TcpSocket::new_v4()?;
/// socket.set_reuseaddr(true)?;
/// socket.bind(([127, 0, 0, 1], 0).into())?;
/// let listener = socket.listen(64)?;
/// assert_ne!(listener.local_addr()?.port(), 0);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct TcpSocket {
    socket: Socket,
}

impl TcpSocket {
    /// Makes an IPv4 socket.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn new_v4() -> io::Result<Self> {
        Self::new(Domain::IPV4)
    }

    /// Makes an IPv6 socket.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors, or the system has no IPv6.
    pub fn new_v6() -> io::Result<Self> {
        Self::new(Domain::IPV6)
    }

    pub(crate) fn for_address(address: SocketAddr) -> io::Result<Self> {
        Self::new(Domain::for_address(address))
    }

    fn new(domain: Domain) -> io::Result<Self> {
        sys::socket::new(domain, Type::STREAM).map(|socket| Self { socket })
    }

    /// Takes over a socket that is not connected, such as one from `socket2`, and puts it in
    /// non-blocking mode.
    pub fn from_std_stream(std_stream: std::net::TcpStream) -> Self {
        let socket = std_stream.into();
        // An open socket does not refuse this.
        let _ = sys::socket::set_up(&socket);
        Self { socket }
    }

    /// Gives the socket its local address.
    ///
    /// # Errors
    ///
    /// The address is in use, is not this machine's, or is of the other family.
    pub fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.socket.bind(&addr.into())
    }

    /// Connects to `addr`. Cancelling closes the socket.
    ///
    /// # Errors
    ///
    /// The peer refused, or could not be reached.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        TcpStream::connect_socket(self.socket, addr).await
    }

    /// Listens, with room for `backlog` connections that wait to be accepted. The system may cut
    /// that down.
    ///
    /// # Errors
    ///
    /// Another socket listens on the address.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        listen(&self.socket, backlog)?;
        Ok(TcpListener::new(self.socket))
    }

    address_method!(local_addr -> SocketAddr);
    options!(take_error, nodelay, linger, traffic_class, device);
    option! {
        keepalive, set_keepalive: bool = keepalive, set_keepalive;
        "whether an idle connection is probed (`SO_KEEPALIVE`)"
    }
    option! {
        reuseaddr, set_reuseaddr: bool = reuse_address, set_reuse_address;
        "whether it may bind to an address that old connections still have (`SO_REUSEADDR`)"
    }
    option! {
        #[cfg(all(unix, not(any(target_os = "illumos", target_os = "solaris"))))]
        reuseport, set_reuseport: bool = reuse_port, set_reuse_port;
        "whether several sockets may listen on one address (`SO_REUSEPORT`)"
    }
    option! {
        send_buffer_size, set_send_buffer_size: u32 = send_buffer_size, set_send_buffer_size;
        "the size of the send buffer (`SO_SNDBUF`). Linux doubles what is set"
    }
    option! {
        recv_buffer_size, set_recv_buffer_size: u32 = recv_buffer_size, set_recv_buffer_size;
        "the size of the receive buffer (`SO_RCVBUF`). Linux doubles what is set"
    }
}

impl_descriptor!(TcpSocket, |this| &this.socket);
sys::socket::impl_raw_conversions!(TcpSocket);
