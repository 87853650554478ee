//! Sockets. They are uvio's, which have tokio's names and signatures.

pub use uvio::net::{
    TcpListener, TcpSocket, TcpStream, ToSocketAddrs, UdpSocket, lookup_host, tcp,
};
#[cfg(unix)]
pub use uvio::net::{UnixDatagram, UnixListener, UnixSocket, UnixStream, unix};
