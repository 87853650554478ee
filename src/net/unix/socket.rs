use std::io;
use std::path::Path;

use socket2::{Domain, Socket, Type};

use super::address::from_path;
use crate::io::traits::impl_descriptor;
use crate::net::common::listener::listen;
use crate::net::{UnixDatagram, UnixListener, UnixStream};
use crate::sys;

/// A Unix socket that is not yet in use, for setting it up first.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let socket = uvio::net::UnixSocket::new_stream()?;
/// socket.bind(folder.path().join("app.sock"))?;
/// let listener = socket.listen(64)?;
/// assert!(listener.local_addr()?.as_pathname().is_some());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct UnixSocket {
    socket: Socket,
}

impl UnixSocket {
    /// Makes a datagram socket.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn new_datagram() -> io::Result<Self> {
        sys::socket::new(Domain::UNIX, Type::DGRAM).map(|socket| Self { socket })
    }

    /// Makes a stream socket.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn new_stream() -> io::Result<Self> {
        sys::socket::new(Domain::UNIX, Type::STREAM).map(|socket| Self { socket })
    }

    /// Gives the socket its path.
    ///
    /// # Errors
    ///
    /// The path is too long, its folder is missing, or a file is already there.
    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.socket.bind(&from_path(path.as_ref())?)
    }

    /// Sets the permissions, less the umask, of the file that [`Self::bind`] will make. So there is
    /// no moment at which others can connect.
    ///
    /// # Errors
    ///
    /// The file has been made already.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn set_permissions(&self, perm: super::Permissions) -> io::Result<()> {
        if self.socket.local_addr()?.as_pathname().is_some() {
            return Err(misuse("set_permissions", "bound"));
        }
        Ok(rustix::fs::fchmod(self, rustix::fs::Mode::from_raw_mode(perm.mode()))?)
    }

    /// Listens, with room for `backlog` connections that wait to be accepted.
    ///
    /// # Errors
    ///
    /// It is a datagram socket, or is not bound.
    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        let socket = self.unless(Type::DGRAM, "listen")?;
        listen(&socket, backlog)?;
        Ok(UnixListener::new(socket))
    }

    /// Connects as [`UnixStream::connect`] does.
    ///
    /// # Errors
    ///
    /// It is a datagram socket, or as for [`UnixStream::connect`].
    pub async fn connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        let (socket, peer) = (self.unless(Type::DGRAM, "connect")?, from_path(path.as_ref())?);
        UnixStream::connect_socket(socket, peer).await
    }

    /// Makes it ready to send and receive datagrams.
    ///
    /// # Errors
    ///
    /// It is a stream socket.
    pub fn datagram(self) -> io::Result<UnixDatagram> {
        self.unless(Type::STREAM, "datagram").map(UnixDatagram::new)
    }

    fn unless(self, wrong: Type, method: &str) -> io::Result<Socket> {
        if self.socket.r#type()? == wrong {
            return Err(misuse(method, if wrong == Type::STREAM { "stream" } else { "datagram" }));
        }
        Ok(self.socket)
    }
}

/// Code written for tokio matches on this text.
fn misuse(method: &str, kind: &str) -> io::Error {
    io::Error::other(format!("{method} cannot be called on a {kind} socket"))
}

impl_descriptor!(UnixSocket, |this| &this.socket);
sys::socket::impl_raw_conversions!(UnixSocket);
