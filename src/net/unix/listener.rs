use std::io;
use std::path::Path;

use socket2::{Domain, SockAddr, Type};

use super::SocketAddr;
use super::address::from_path;
use crate::net::UnixStream;
use crate::net::common::listener::{BACKLOG, impl_listener, listen};
use crate::scheduler::io::Source;
use crate::sys;

/// A socket that accepts Unix stream connections. Its file stays when it is dropped.
///
/// ```
/// use uvio::net::{UnixListener, UnixStream};
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("app.sock");
/// uvio::run(async {
///     let listener = UnixListener::bind(&path)?;
///     let _client = UnixStream::connect(&path).await?;
///     let (_server, peer) = listener.accept().await?;
///     assert!(peer.is_unnamed());
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UnixListener {
    source: Source,
}

impl UnixListener {
    /// Listens at `path`, with as long a queue as the system allows.
    ///
    /// # Errors
    ///
    /// The path is too long, its folder is missing, or a file is already there.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::bind_to(&from_path(path.as_ref())?)
    }

    /// Like [`Self::bind`], at an address.
    ///
    /// # Errors
    ///
    /// As for [`Self::bind`].
    pub fn bind_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        Self::bind_to(&socket_addr.to_system()?)
    }

    fn bind_to(address: &SockAddr) -> io::Result<Self> {
        let socket = sys::socket::new(Domain::UNIX, Type::STREAM)?;
        socket.bind(address)?;
        listen(&socket, BACKLOG)?;
        Ok(Self::new(socket))
    }
}

impl_listener!(UnixListener, std::os::unix::net::UnixListener, UnixStream, SocketAddr);
