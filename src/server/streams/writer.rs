use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use super::Shared;
use crate::scheduler::{budget, with_current};
use crate::server::Connection;
use crate::server::connection::linger::{CLOSE_TIMEOUT, is_cut_off};
use crate::server::connection::link::impl_write_through_link;
use crate::time::timeout;

/// The writing half of a connection. It has the I/O traits for writing.
///
/// [`write`](Self::write) is asyncio's `write` and `drain` in one: it waits while the peer is not
/// reading, so nothing piles up. Dropping the writer ends the stream, and the
/// [connection](Connection) closes once the reader is dropped too.
///
/// ```
/// # uvio::run(async {
/// # let server = uvio::start_server("127.0.0.1:0", async |reader, mut writer| {
/// #     futures::io::copy_buf(reader, &mut writer).await.map(drop)
/// # }).await?;
/// let (mut reader, mut writer) = uvio::open_connection(server.local_addr()?).await?;
/// writer.writelines(&["no ", "newline"]).await?;
/// writer.write_eof().await?;
/// assert_eq!(reader.readline().await?, b"no newline");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct StreamWriter {
    pub(super) connection: Shared,
    pub(super) owes_eof: bool,
}

impl StreamWriter {
    pub(super) fn new(connection: Shared) -> Self {
        Self { connection, owes_eof: true }
    }

    /// Writes all of `data`. When it returns, the kernel has the bytes, even under TLS.
    ///
    /// # Errors
    ///
    /// The connection failed, or the stream has been ended.
    ///
    /// # Cancellation
    ///
    /// Any first part of `data` may have been written.
    pub async fn write(&mut self, data: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_parts(&mut [IoSlice::new(data.as_ref())]).await
    }

    /// Like [`write`](Self::write) for each of `parts`, in as few system calls as possible. It adds
    /// no line ends.
    ///
    /// # Errors
    ///
    /// Those of [`write`](Self::write).
    pub async fn writelines(&mut self, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let mut parts: Vec<_> = parts.iter().map(|part| IoSlice::new(part.as_ref())).collect();
        self.write_parts(&mut parts).await
    }

    async fn write_parts(&mut self, mut parts: &mut [IoSlice<'_>]) -> io::Result<()> {
        IoSlice::advance_slices(&mut parts, 0);
        poll_fn(|cx| {
            let mut connection = self.connection.lock();
            while !parts.is_empty() {
                match ready!(connection.link_mut().poll_write(cx, parts))? {
                    0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                    written => IoSlice::advance_slices(&mut parts, written),
                }
            }
            connection.link_mut().poll_send_held(cx)
        })
        .await
    }

    /// Ends the stream. The reader goes on receiving.
    ///
    /// # Errors
    ///
    /// The connection failed.
    pub async fn write_eof(&mut self) -> io::Result<()> {
        poll_fn(|cx| self.poll_write_eof(cx)).await
    }

    /// Does what dropping it does, but waits for the result.
    ///
    /// # Errors
    ///
    /// The connection failed.
    pub async fn close(mut self) -> io::Result<()> {
        self.write_eof().await
    }

    /// The local address of a TCP connection.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::local_addr`].
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.with_connection(Connection::local_addr)
    }

    /// The remote address of a TCP connection.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::peer_addr`].
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.with_connection(Connection::peer_addr)
    }

    /// Looks at the connection, for socket options or the TLS session. It is locked meanwhile, so
    /// `inspect` must not use the reader or the writer.
    pub fn with_connection<T>(&self, inspect: impl FnOnce(&Connection) -> T) -> T {
        inspect(&self.connection.lock())
    }

    fn poll_write_eof(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.owes_eof {
            ready!(self.connection.lock().link_mut().poll_write_eof(cx))?;
            self.owes_eof = false;
        }
        Poll::Ready(Ok(()))
    }
}

impl_write_through_link!(StreamWriter, |writer| writer.connection.lock().link_mut());

impl Drop for StreamWriter {
    /// An error here comes up again when the connection closes, which reports any loss.
    fn drop(&mut self) {
        let is_last = Arc::strong_count(&self.connection) == 1;
        let mut cx = Context::from_waker(Waker::noop());
        if is_last
            || is_cut_off()
            || budget::unconstrained(|| self.poll_write_eof(&mut cx)).is_ready()
        {
            return;
        }
        // TLS is backed up, and the reader may be waiting for the answer to what it holds.
        let connection = Arc::downgrade(&self.connection);
        let finish = poll_fn(move |cx| match connection.upgrade() {
            Some(connection) => connection.lock().link_mut().poll_write_eof(cx).map(drop),
            None => Poll::Ready(()),
        });
        if with_current(|current| current.is_some()) {
            crate::create_task(timeout(CLOSE_TIMEOUT, finish));
        }
    }
}
