//! One type for the sockets that a server can listen on.

use std::io;
use std::net::SocketAddr;
#[cfg(unix)]
use std::path::Path;
use std::task::{Context, Poll, ready};

use socket2::SockRef;

use super::Connection;
#[cfg(unix)]
use super::SocketFile;
use super::connection::no_ip_address;
use crate::net::{TcpListener, TcpStream, ToSocketAddrs, lookup_host};
#[cfg(unix)]
use crate::net::{UnixListener, UnixStream};

/// The TCP sockets, or the Unix socket, for a [`Server`](super::Server) to listen on. Bind them here,
/// or convert a [`TcpListener`] or `UnixListener` that you have set up yourself.
///
/// ```
/// # uvio::run(async {
/// let listener = uvio::server::Listener::bind("127.0.0.1:0").await?;
/// assert_ne!(listener.local_addr()?.port(), 0);
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct Listener(Kind);

#[derive(Debug)]
enum Kind {
    /// At least one.
    Tcp(Vec<TcpListener>),
    #[cfg(unix)]
    Unix { _file: Option<SocketFile>, listener: UnixListener },
}

/// A new connection, and where it came from if that was an IP address.
pub(super) type Accepted = (Connection, Option<SocketAddr>);

impl Listener {
    /// Listens on every address that `address` stands for, such as both families of `localhost`.
    /// With port 0 they all get the same port. A family that this machine lacks is left out.
    ///
    /// # Errors
    ///
    /// Those of [`TcpListener::bind_all`].
    pub async fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        TcpListener::bind_all(address).await.map(Self::tcp)
    }

    /// Like [`bind`](Self::bind), on several names or addresses.
    ///
    /// ```
    /// # uvio::run(async {
    /// let listener = uvio::server::Listener::bind_all(["localhost:0", "[::1]:0"]).await?;
    /// let port = listener.local_addr()?.port();
    /// assert!(listener.local_addrs()?.iter().all(|address| address.port() == port));
    /// # std::io::Result::Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`bind`](Self::bind) for any of them, or there is none.
    pub async fn bind_all(addresses: impl IntoIterator<Item: ToSocketAddrs>) -> io::Result<Self> {
        let mut resolved = Vec::new();
        for address in addresses {
            resolved.extend(lookup_host(address).await?);
        }
        Self::bind(&resolved[..]).await
    }

    pub(super) fn tcp(listeners: Vec<TcpListener>) -> Self {
        if cfg!(linux_fast) {
            for listener in &listeners {
                // Connections inherit it, which saves a call for each. No TCP socket refuses it.
                let _ = SockRef::from(listener).set_tcp_nodelay(true);
            }
        }
        Self(Kind::Tcp(listeners))
    }

    /// Listens on a new socket file, which is removed when the listener closes.
    ///
    /// # Errors
    ///
    /// Those of [`UnixListener::bind`]. A file that is already there is never replaced.
    #[cfg(unix)]
    pub fn bind_unix(path: impl AsRef<Path>) -> io::Result<Self> {
        let listener = UnixListener::bind(&path)?;
        Ok(Self(Kind::Unix { _file: SocketFile::at(path.as_ref()), listener }))
    }

    /// The first of a TCP listener's addresses.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](io::ErrorKind::Unsupported) on a Unix socket.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.local_addrs()?.first().copied().ok_or_else(no_ip_address)
    }

    /// All of its IP addresses, in the order that they were given. A Unix socket has none.
    ///
    /// # Errors
    ///
    /// The system could not tell.
    pub fn local_addrs(&self) -> io::Result<Vec<SocketAddr>> {
        match &self.0 {
            Kind::Tcp(listeners) => listeners.iter().map(TcpListener::local_addr).collect(),
            #[cfg(unix)]
            Kind::Unix { .. } => Ok(Vec::new()),
        }
    }

    pub(super) fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Accepted>> {
        Poll::Ready(Ok(match &mut self.0 {
            Kind::Tcp(listeners) => {
                let (stream, peer) = ready!(in_turn(listeners, |it| it.poll_accept(cx)))?;
                accepted_tcp(stream, Some(peer))
            }
            #[cfg(unix)]
            Kind::Unix { listener, .. } => (ready!(listener.poll_accept(cx))?.0.into(), None),
        }))
    }

    /// Asks the kernel itself, which may have connections that the loop has yet to report.
    pub(super) fn accept_now(&mut self) -> Poll<io::Result<Accepted>> {
        let accept = |listener: SockRef<'_>| match listener.accept() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
            accepted => Poll::Ready(accepted.and_then(|it| it.0.set_nonblocking(true).and(Ok(it)))),
        };
        Poll::Ready(Ok(match &mut self.0 {
            Kind::Tcp(listeners) => {
                let (socket, peer) = ready!(in_turn(listeners, |it| accept(it.into())))?;
                accepted_tcp(TcpStream::from_std(socket.into())?, peer.as_socket())
            }
            #[cfg(unix)]
            Kind::Unix { listener, .. } => {
                let (socket, _) = ready!(accept(SockRef::from(&*listener)))?;
                (UnixStream::from_std(socket.into())?.into(), None)
            }
        }))
    }
}

/// Asks each until one is ready. That one goes to the back, so a busy address starves no other.
fn in_turn<T>(
    listeners: &mut [TcpListener],
    mut ask: impl FnMut(&TcpListener) -> Poll<T>,
) -> Poll<T> {
    for index in 0..listeners.len() {
        if let Poll::Ready(answer) = ask(&listeners[index]) {
            listeners.rotate_left(index + 1);
            return Poll::Ready(answer);
        }
    }
    Poll::Pending
}

fn accepted_tcp(stream: TcpStream, peer: Option<SocketAddr>) -> Accepted {
    if cfg!(not(linux_fast)) {
        // Refused only by a connection that has been reset, which its first read will tell.
        let _ = stream.set_nodelay(true);
    }
    (stream.into(), peer)
}

impl From<TcpListener> for Listener {
    fn from(listener: TcpListener) -> Self {
        Self::tcp(vec![listener])
    }
}

/// Its socket file stays when it closes.
#[cfg(unix)]
impl From<UnixListener> for Listener {
    fn from(listener: UnixListener) -> Self {
        Self(Kind::Unix { _file: None, listener })
    }
}
