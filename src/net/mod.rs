//! TCP, UDP and Unix sockets and name look-up, under tokio's names.
//!
//! Sockets are `Send + Sync`. A call goes straight to the system, and a socket needs a loop only
//! once it has to wait; with none it then returns an error. Dropping a read, an accept or a receive
//! loses nothing, and no write raises `SIGPIPE`.
//!
//! ```
//! use uvio::io::{AsyncReadExt, AsyncWriteExt};
//! use uvio::net::{TcpListener, TcpStream};
//!
//! uvio::run(async {
//!     let listener = TcpListener::bind("127.0.0.1:0").await?;
//!     let mut client = TcpStream::connect(listener.local_addr()?).await?;
//!     let (mut server, _) = listener.accept().await?;
//!
//!     client.write_all(b"hello").await?;
//!     client.close().await?;
//!     let mut text = String::new();
//!     server.read_to_string(&mut text).await?;
//!     assert_eq!(text, "hello");
//!     Ok::<(), std::io::Error>(())
//! })?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod common;
mod names;
pub mod tcp;
mod udp;
#[cfg(unix)]
pub mod unix;

pub use common::coalesce::set_write_coalescing;
pub use names::{
    AddrInfo, AddrInfoHints, Family, NameInfoFlags, Resolver, SocketType, SystemResolver,
    ToSocketAddrs, getaddrinfo, getnameinfo, lookup_host, set_resolver,
};
pub use tcp::listener::TcpListener;
pub use tcp::socket::TcpSocket;
pub use tcp::stream::TcpStream;
pub use udp::UdpSocket;
#[cfg(unix)]
pub use unix::{
    datagram::UnixDatagram, listener::UnixListener, socket::UnixSocket, stream::UnixStream,
};
