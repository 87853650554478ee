//! One type for the sockets that a server can listen on.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};
#[cfg(unix)]
use std::{fs, os::unix::fs::MetadataExt, path::Path, path::PathBuf};

use socket2::SockRef;

use super::Connection;
use crate::net::{TcpListener, TcpStream, ToSocketAddrs};
#[cfg(unix)]
use crate::net::{UnixListener, UnixStream};

/// A TCP or Unix socket for a [`Server`](super::Server) to listen on. Bind one here, or convert a
/// [`TcpListener`] or `UnixListener` that you have set up yourself.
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
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix {
        /// Dropped first: while the socket is open, no other file can have its file's identity.
        _file: Option<SocketFile>,
        listener: UnixListener,
    },
}

/// A new connection, and where it came from if that was an IP address.
pub(super) type Accepted = (Connection, Option<SocketAddr>);

impl Listener {
    /// Listens on the first of the addresses that can be bound.
    ///
    /// # Errors
    ///
    /// Those of [`TcpListener::bind`].
    pub async fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        TcpListener::bind(address).await.map(Self::from)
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

    /// The address of a TCP listener.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](io::ErrorKind::Unsupported) on a Unix socket.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        match &self.0 {
            Kind::Tcp(listener) => listener.local_addr(),
            #[cfg(unix)]
            Kind::Unix { .. } => Err(super::connection::no_ip_address()),
        }
    }

    pub(super) fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<Accepted>> {
        Poll::Ready(Ok(match &self.0 {
            Kind::Tcp(listener) => {
                let (stream, peer) = ready!(listener.poll_accept(cx))?;
                accepted_tcp(stream, Some(peer))
            }
            #[cfg(unix)]
            Kind::Unix { listener, .. } => (ready!(listener.poll_accept(cx))?.0.into(), None),
        }))
    }

    /// Asks the kernel itself, which may have connections that the loop has yet to report.
    pub(super) fn accept_now(&self) -> io::Result<Accepted> {
        let accept = |listener: SockRef<'_>| {
            let (socket, peer) = listener.accept()?;
            socket.set_nonblocking(true).map(|()| (socket, peer))
        };
        Ok(match &self.0 {
            Kind::Tcp(listener) => {
                let (socket, peer) = accept(listener.into())?;
                accepted_tcp(TcpStream::from_std(socket.into())?, peer.as_socket())
            }
            #[cfg(unix)]
            Kind::Unix { listener, .. } => {
                (UnixStream::from_std(accept(listener.into())?.0.into())?.into(), None)
            }
        })
    }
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
        if cfg!(linux_fast) {
            // Connections inherit it, which saves a call for each. No TCP socket refuses it.
            let _ = SockRef::from(&listener).set_tcp_nodelay(true);
        }
        Self(Kind::Tcp(listener))
    }
}

/// Its socket file stays when it closes.
#[cfg(unix)]
impl From<UnixListener> for Listener {
    fn from(listener: UnixListener) -> Self {
        Self(Kind::Unix { _file: None, listener })
    }
}

/// Removes a socket file when dropped, unless another has taken its place.
#[cfg(unix)]
#[derive(Debug)]
struct SocketFile {
    path: PathBuf,
    identity: (u64, u64),
}

#[cfg(unix)]
impl SocketFile {
    /// An abstract name has no file.
    fn at(path: &Path) -> Option<Self> {
        Some(Self { identity: Self::identify(path)?, path: std::path::absolute(path).ok()? })
    }

    fn identify(path: &Path) -> Option<(u64, u64)> {
        fs::symlink_metadata(path).ok().map(|file| (file.dev(), file.ino()))
    }
}

#[cfg(unix)]
impl Drop for SocketFile {
    fn drop(&mut self) {
        if Self::identify(&self.path) == Some(self.identity)
            && let Err(error) = fs::remove_file(&self.path)
        {
            let message = format!("cannot remove the socket file {}", self.path.display());
            crate::Exception::new(message).with_error(error).raise();
        }
    }
}
