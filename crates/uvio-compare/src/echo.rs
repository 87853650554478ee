//! The echo server, written once for any runtime, and its two forms on uvio.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;

use futures_util::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use socket2::{Domain, Socket, Type};
use uvio::server::Server;
use uvio::{Protocol, Transport};

/// What a client sends, and so how the server replies.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// Its length in bytes.
    pub size: usize,
    /// If it is made of lines, their length. The server then makes one write for each.
    pub line: Option<usize>,
}

impl Message {
    /// Sixteen short requests at once, as a Redis client would send them.
    pub const PIPELINED: Self = Self::lines(16, 32);

    /// A message that is echoed as it arrives.
    pub const fn whole(size: usize) -> Self {
        Self { size, line: None }
    }

    /// A message that is echoed line by line.
    pub const fn lines(count: usize, length: usize) -> Self {
        Self { size: count * length, line: Some(length) }
    }

    /// How large a server's buffer is: at most 64 KiB, and if possible longer than the message,
    /// since a short read tells a runtime that no more is waiting.
    pub fn buffer_size(self) -> usize {
        (2 * self.size).clamp(4096, 64 * 1024)
    }
}

/// A stream with its buffer. They go together because io_uring runtimes take a buffer by value.
pub trait Connection {
    /// Reads into the start of the buffer, and returns how many bytes came.
    fn receive(&mut self) -> impl Future<Output = io::Result<usize>>;

    /// Writes all of this part of the buffer.
    fn send(&mut self, part: Range<usize>) -> impl Future<Output = io::Result<()>>;

    /// The buffer.
    fn buffer(&self) -> &[u8];
}

/// Sends back what arrives, until the client leaves.
///
/// # Errors
///
/// Those of the connection.
pub async fn echo(mut connection: impl Connection, message: Message) -> io::Result<()> {
    loop {
        let (mut start, received) = (0, connection.receive().await?);
        if received == 0 {
            return Ok(());
        }
        while start < received {
            let end = start + next_write(&connection.buffer()[start..received], message);
            connection.send(start..end).await?;
            start = end;
        }
    }
}

/// How many of the `unsent` bytes go into the next write.
#[inline]
pub fn next_write(unsent: &[u8], message: Message) -> usize {
    let newline = message.line.and_then(|_| memchr::memchr(b'\n', unsent));
    newline.map_or(unsent.len(), |newline| newline + 1)
}

/// A stream with the traits of `futures-io`.
#[derive(Debug)]
pub struct FuturesIo<S>(S, Vec<u8>);

impl<S> FuturesIo<S> {
    /// Gives `stream` a buffer for `message`.
    pub fn new(stream: S, message: Message) -> Self {
        Self(stream, vec![0; message.buffer_size()])
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection for FuturesIo<S> {
    #[inline]
    fn receive(&mut self) -> impl Future<Output = io::Result<usize>> {
        self.0.read(&mut self.1)
    }

    #[inline]
    fn send(&mut self, part: Range<usize>) -> impl Future<Output = io::Result<()>> {
        self.0.write_all(&self.1[part])
    }

    #[inline]
    fn buffer(&self) -> &[u8] {
        &self.1
    }
}

/// A non-blocking listener on a free loopback port. Every runtime gets one, so that all have the
/// same backlog.
///
/// # Errors
///
/// The system refused.
pub fn listen() -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    socket.listen(1024)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

/// Serves [`echo`] with uvio's streams, for ever.
///
/// # Errors
///
/// A connection could not be accepted.
pub async fn serve_streams(listener: TcpListener, message: Message) -> io::Result<()> {
    let listener = uvio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        uvio::create_task(echo(FuturesIo::new(stream, message), message));
    }
}

/// Serves an echo with uvio's protocols and transports, for ever.
///
/// # Errors
///
/// The listener could not be used.
pub async fn serve_protocol(listener: TcpListener, _: Message) -> io::Result<()> {
    struct Echo;

    impl Protocol for Echo {
        fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
            transport.write(data)
        }
    }

    let listener = uvio::net::TcpListener::from_std(listener)?;
    let server = Server::builder().serve_protocol(listener, || Echo);
    server.serve_forever().await;
    Ok(())
}
