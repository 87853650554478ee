//! Sockets and names. Every peer is a socket that the test made, on loopback or in a temporary folder.

mod loops;
mod names;
mod readiness;
#[cfg(unix)]
mod sendfile;
#[cfg(linux_fast)]
mod small_writes;
mod tcp;
mod traits;
mod udp;
#[cfg(unix)]
mod unix;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use uvio::net::{TcpListener, TcpSocket, TcpStream};

pub const ANY_PORT: &str = "127.0.0.1:0";

/// A client and its server.
pub async fn pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    Ok((client, listener.accept().await?.0))
}

/// A stream that no loop has seen, and a peer that blocks.
pub fn pair_with_std() -> io::Result<(TcpStream, std::net::TcpStream)> {
    let listener = std::net::TcpListener::bind(ANY_PORT)?;
    let client = std::net::TcpStream::connect(listener.local_addr()?)?;
    Ok((TcpStream::from_std(client)?, listener.accept()?.0))
}

/// An address that refuses connections for as long as the socket keeps it.
fn refusing() -> io::Result<(TcpSocket, SocketAddr)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let address = socket.local_addr()?;
    Ok((socket, address))
}

/// Writes until the system takes no more, and returns how much it took.
pub fn fill(stream: &TcpStream) -> io::Result<usize> {
    let (chunk, mut total) = (vec![0; 1 << 20], 0);
    loop {
        match stream.try_write(&chunk) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(total),
            written => total += written?,
        }
    }
}

/// Bytes in which a loss, a repeat or a swap shows.
fn numbered(length: usize) -> Vec<u8> {
    let mut bytes = (0..251).collect::<Vec<u8>>().repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

pub fn has_ipv6() -> bool {
    std::net::TcpListener::bind("[::1]:0").is_ok()
}

pub fn is_disconnect(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};

    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: io::Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error:?} does not say {cause:?}");
}

/// Makes SIGPIPE deadly, as a C host may leave it.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn restore_sigpipe() {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// An address that does not answer for as long as the sockets live: its listener's queue is full.
async fn silent() -> io::Result<((TcpListener, Vec<TcpStream>), SocketAddr)> {
    let (socket, address) = refusing()?;
    let (listener, mut queued) = (socket.listen(1)?, Vec::new());
    while let Ok(stream) = uvio::wait_for(TcpStream::connect(address), crate::support::ms(50)).await
    {
        queued.push(stream?);
        assert!(queued.len() < 16, "the queue does not fill");
    }
    Ok(((listener, queued), address))
}
