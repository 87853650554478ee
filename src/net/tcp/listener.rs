use std::io;
use std::net::SocketAddr;

use socket2::SockRef;

use crate::net::common::listener::{BACKLOG, impl_listener};
use crate::net::common::options::options;
use crate::net::names::{no_addresses, resolve};
use crate::net::{TcpSocket, TcpStream, ToSocketAddrs};
use crate::scheduler::io::Source;

/// How many ports to draw in search of one that is free on every address.
const PORT_DRAWS: usize = 16;

/// A socket that accepts TCP connections.
///
/// ```
/// use uvio::{TcpListener, TcpStream};
///
/// uvio::run(async {
///     let listener = TcpListener::bind("127.0.0.1:0").await?;
///     let client = TcpStream::connect(listener.local_addr()?).await?;
///     let (_server, peer) = listener.accept().await?;
///     assert_eq!(peer, client.local_addr()?);
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TcpListener {
    source: Source,
}

impl TcpListener {
    /// Listens on the first address of `addr` that can be bound. Port 0 lets the system choose.
    ///
    /// The queue is as long as the system allows, and on Unix `SO_REUSEADDR` is set so that a server
    /// can restart at once. For other settings use [`TcpSocket`].
    ///
    /// # Errors
    ///
    /// The address is malformed, unknown, in use or not this machine's.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        resolve(addr).await?.first_that_works(|address| Self::bind_to(address, false))
    }

    /// Listens on every address of `addr`, such as both families of `localhost`. Those with port 0
    /// all get the same port. A family that this machine lacks is left out.
    ///
    /// ```
    /// uvio::run(async {
    ///     let listeners = uvio::TcpListener::bind_all("localhost:0").await?;
    ///     let port = listeners[0].local_addr()?.port();
    ///     assert!(listeners.iter().all(|it| it.local_addr().is_ok_and(|it| it.port() == port)));
    ///     Ok::<(), std::io::Error>(())
    /// })?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::bind`], naming the address that was refused. No listener is then left open.
    pub async fn bind_all<A: ToSocketAddrs>(addr: A) -> io::Result<Vec<Self>> {
        Self::bind_resolved(resolve(addr).await?.as_slice())
    }

    pub(crate) fn bind_resolved(addresses: &[SocketAddr]) -> io::Result<Vec<Self>> {
        let mut draws_left = if addresses.iter().any(|it| it.port() == 0) { PORT_DRAWS } else { 0 };
        loop {
            match Self::bind_each(addresses) {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse && draws_left > 0 => {
                    draws_left -= 1;
                }
                result => return result,
            }
        }
    }

    fn bind_each(addresses: &[SocketAddr]) -> io::Result<Vec<Self>> {
        // An IPv6 wildcard would take the IPv4 port as well.
        let only_v6 = addresses.iter().any(SocketAddr::is_ipv4);
        let (mut listeners, mut drawn_port, mut left_out) = (Vec::new(), 0, None);
        for (index, &given) in addresses.iter().enumerate() {
            if addresses[..index].contains(&given) {
                continue;
            }
            let mut address = given;
            if given.port() == 0 {
                address.set_port(drawn_port);
            }
            match Self::bind_to(address, only_v6) {
                Ok(listener) => {
                    if given.port() == 0 {
                        drawn_port = listener.local_addr()?.port();
                    }
                    listeners.push(listener);
                }
                Err(error) if lacks_family(address, &error) => {
                    left_out = Some(naming(address, error))
                }
                Err(error) => return Err(naming(address, error)),
            }
        }
        if listeners.is_empty() {
            Err(left_out.unwrap_or_else(no_addresses))
        } else {
            Ok(listeners)
        }
    }

    fn bind_to(address: SocketAddr, only_v6: bool) -> io::Result<Self> {
        let socket = TcpSocket::for_address(address)?;
        // On Windows the option would let another program take over the port.
        if cfg!(unix) {
            socket.set_reuseaddr(true)?;
        }
        if only_v6 && address.is_ipv6() {
            SockRef::from(&socket).set_only_v6(true)?;
        }
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    options!(ttl);
}

/// Names `address` if it is at fault. Other errors keep the system's code.
fn naming(address: SocketAddr, error: io::Error) -> io::Error {
    use io::ErrorKind::{AddrInUse, AddrNotAvailable, PermissionDenied};
    match error.kind() {
        kind @ (AddrInUse | AddrNotAvailable | PermissionDenied) => {
            io::Error::new(kind, format!("cannot listen on {address}: {error}"))
        }
        _ => error,
    }
}

/// Whether `error` says that the address's family is switched off here.
fn lacks_family(address: SocketAddr, error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::AFNOSUPPORT.raw_os_error())
        || (error.kind() == io::ErrorKind::AddrNotAvailable && address.ip().is_loopback())
}

impl_listener!(TcpListener, std::net::TcpListener, TcpStream, SocketAddr);
