use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use memchr::memmem;

use super::Shared;
use crate::io::traits::{ByteReader, Unfilled, impl_read};
use crate::scheduler::budget;
use crate::server::ShutdownSignal;
use crate::server::connection::ReadAhead;

/// The reading half of a connection. It has the I/O traits for reading, buffered reading included.
///
/// Every read is safe to cancel, and one that fails consumes nothing: the bytes stay in the
/// [`buffer`](Self::buffer) for the next.
///
/// ```
/// # uvio::run(async {
/// # let server = uvio::start_server("127.0.0.1:0", async |_, mut writer| {
/// #     writer.write("length: 5\r\n\r\nhello").await
/// # }).await?;
/// let (mut reader, _writer) = uvio::open_connection(server.local_addr()?).await?;
/// assert_eq!(reader.readuntil("\r\n\r\n").await?, b"length: 5\r\n\r\n");
/// assert_eq!(reader.readexactly(5).await?, b"hello");
/// assert_eq!(reader.readline().await?, b"");
/// assert!(reader.at_eof());
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct StreamReader {
    pub(super) connection: Shared,
    pub(super) ahead: ReadAhead,
    pub(super) shutdown: ShutdownSignal,
    limit: usize,
    has_seen_eof: bool,
}

/// A line was longer than the [limit](StreamReader::set_limit). It comes inside an [`io::Error`] of
/// kind [`InvalidData`](io::ErrorKind::InvalidData).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no separator within the limit of {limit} bytes: `StreamReader::set_limit` raises it")]
#[non_exhaustive]
pub struct LimitOverrun {
    /// The limit, in bytes.
    pub limit: usize,
}

impl StreamReader {
    /// The [limit](Self::set_limit) that a reader starts with: 64 KiB.
    pub const DEFAULT_LIMIT: usize = 64 << 10;

    pub(super) fn new(connection: Shared, shutdown: ShutdownSignal) -> Self {
        let (ahead, limit) = (ReadAhead::default(), Self::DEFAULT_LIMIT);
        Self { connection, ahead, shutdown, limit, has_seen_eof: false }
    }

    /// Sets the most that [`readline`](Self::readline) and [`readuntil`](Self::readuntil) return,
    /// separator included. It bounds the memory that a peer can make them use.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// The most that a line may hold.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// The bytes that have been received and not yet returned.
    pub fn buffer(&self) -> &[u8] {
        self.ahead.unread()
    }

    /// Whether a read has met the end of the stream, and everything before it has been returned.
    pub fn at_eof(&self) -> bool {
        self.has_seen_eof && self.buffer().is_empty()
    }

    /// Tells when the connection's server begins to shut down. For a client it never does.
    pub fn shutdown_signal(&self) -> ShutdownSignal {
        self.shutdown.clone()
    }

    /// Reads what is there into `buffer`, waiting if nothing is. Zero means the end of the stream.
    ///
    /// # Errors
    ///
    /// The connection failed.
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        poll_fn(|cx| self.poll_read_slice(cx, buffer)).await
    }

    /// Reads a line, with its `\n`. At the end of the stream it returns what is left without one,
    /// and after that nothing.
    ///
    /// # Errors
    ///
    /// [`LimitOverrun`], or the connection failed.
    pub async fn readline(&mut self) -> io::Result<Vec<u8>> {
        let end = self.find(b"\n").await?.unwrap_or(self.buffer().len());
        Ok(self.ahead.take(end))
    }

    /// Reads up to and including `separator`.
    ///
    /// # Errors
    ///
    /// [`LimitOverrun`]; [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the stream ends first;
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) for an empty separator; or the connection
    /// failed.
    pub async fn readuntil(&mut self, separator: impl AsRef<[u8]>) -> io::Result<Vec<u8>> {
        if separator.as_ref().is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the separator is empty"));
        }
        match self.find(separator.as_ref()).await? {
            Some(end) => Ok(self.ahead.take(end)),
            None => Err(self.ended_before(format_args!("the separator"))),
        }
    }

    /// Reads `count` bytes. The limit does not apply, so check a count that the peer chose. Memory
    /// is taken only as the bytes arrive.
    ///
    /// # Errors
    ///
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the stream ends first, or the connection
    /// failed.
    pub async fn readexactly(&mut self, count: usize) -> io::Result<Vec<u8>> {
        self.spend_if_buffered().await;
        while self.buffer().len() < count {
            if poll_fn(|cx| self.poll_fill(cx)).await? == 0 {
                return Err(self.ended_before(format_args!("the {count} that were asked for")));
            }
        }
        Ok(self.ahead.take(count))
    }

    /// Buffers input up to `separator` and returns where that ends, unless the stream ends first.
    async fn find(&mut self, separator: &[u8]) -> io::Result<Option<usize>> {
        self.spend_if_buffered().await;
        let mut searched = 0;
        loop {
            let allowed = &self.buffer()[..self.buffer().len().min(self.limit)];
            if let Some(start) = memmem::find(&allowed[searched..], separator) {
                return Ok(Some(searched + start + separator.len()));
            }
            if self.buffer().len() > self.limit {
                let overrun = LimitOverrun { limit: self.limit };
                return Err(io::Error::new(io::ErrorKind::InvalidData, overrun));
            }
            searched = allowed.len().saturating_sub(separator.len() - 1);
            if poll_fn(|cx| self.poll_fill(cx)).await? == 0 {
                return Ok(None);
            }
        }
    }

    /// One read can buffer thousands of lines, and other tasks must not wait for them all.
    async fn spend_if_buffered(&self) {
        if !self.buffer().is_empty() {
            poll_fn(|cx| budget::spend(cx)).await;
        }
    }

    fn ended_before(&self, wanted: fmt::Arguments<'_>) -> io::Error {
        let message =
            format!("the stream ended after {} bytes, before {wanted}", self.buffer().len());
        io::Error::new(io::ErrorKind::UnexpectedEof, message)
    }

    fn poll_fill(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let read =
            |buffer: &mut [u8]| self.connection.lock().link_mut().poll_read_slice(cx, buffer);
        let count = ready!(self.ahead.poll_fill(read))?;
        self.has_seen_eof = count == 0;
        Poll::Ready(Ok(count))
    }
}

impl ByteReader for StreamReader {
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        if self.buffer().is_empty() && room > 0 {
            ready!(self.connection.lock().link_mut().poll_read_into(cx, buffer))?;
            self.has_seen_eof = buffer.remaining() == room;
        } else {
            self.ahead.consume(buffer.put(self.ahead.unread()));
        }
        Poll::Ready(Ok(()))
    }
}

impl_read!(StreamReader);

impl futures_io::AsyncBufRead for StreamReader {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.get_mut();
        if this.buffer().is_empty() {
            ready!(this.poll_fill(cx))?;
        }
        Poll::Ready(Ok(this.buffer()))
    }

    fn consume(mut self: Pin<&mut Self>, count: usize) {
        self.ahead.consume(count);
    }
}

#[cfg(feature = "tokio")]
impl tokio::io::AsyncBufRead for StreamReader {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        futures_io::AsyncBufRead::poll_fill_buf(self, cx)
    }

    fn consume(self: Pin<&mut Self>, count: usize) {
        futures_io::AsyncBufRead::consume(self, count);
    }
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamReader")
            .field("buffered", &self.buffer().len())
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}
