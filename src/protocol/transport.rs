//! The writing side of a stream protocol.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::BaseTransport;
use crate::io::traits::ByteReader;
use crate::server::Connection;
use crate::server::connection::{Closing, WriteQueue};

/// A [`Protocol`](super::Protocol)'s handle to its connection. Flow control and closing are in
/// [`BaseTransport`].
///
/// Clones may be kept anywhere on the loop's thread. Dropping them does not close the connection.
/// What is queued when [`run`](crate::run) ends is still sent, or its loss reported.
///
/// ```
/// # use {std::io, uvio::{Protocol, Transport}};
/// # struct Ignore;
/// # impl Protocol for Ignore {
/// #     fn data_received(&mut self, _: &Transport, _: &[u8]) -> io::Result<()> { Ok(()) }
/// # }
/// # uvio::run(async {
/// # let server = uvio::create_server("127.0.0.1:0", || Ignore).await?;
/// let transport = uvio::create_connection(server.local_addr()?, Ignore).await?;
/// for _ in 0..100 {
///     transport.write([0; 10_000])?;
///     transport.drain().await?;
/// }
/// transport.close();
/// transport.wait_closed().await
/// # }).unwrap();
/// ```
#[derive(Clone)]
pub struct Transport(Rc<Inner>);

struct Inner {
    base: BaseTransport,
    /// `None` once the driver has begun to close it.
    open: RefCell<Option<Open>>,
}

struct Open {
    connection: Connection,
    queue: WriteQueue,
    eof: Eof,
}

#[derive(Clone, Copy, PartialEq)]
enum Eof {
    No,
    AfterQueue,
    Sent,
}

impl Transport {
    /// Writes `data` now, and queues what the kernel has no room for.
    ///
    /// # Errors
    ///
    /// The connection has failed, is closing, has had its [end](Self::write_eof) written, or has
    /// [too much queued](BaseTransport::set_max_write_buffer_size).
    #[inline]
    pub fn write(&self, data: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_parts(&[IoSlice::new(data.as_ref())])
    }

    /// Like [`write`](Self::write) for each of `parts`, with one system call for up to 16 of them.
    /// It adds no line ends.
    ///
    /// # Errors
    ///
    /// Those of [`write`](Self::write).
    pub fn writelines(&self, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let mut slices = [IoSlice::new(&[]); 16];
        parts.chunks(slices.len()).try_for_each(|parts| {
            for (slice, part) in slices.iter_mut().zip(parts) {
                *slice = IoSlice::new(part.as_ref());
            }
            self.write_parts(&slices[..parts.len()])
        })
    }

    fn write_parts(&self, parts: &[IoSlice<'_>]) -> io::Result<()> {
        if let Err(refusal) = self.admit_write() {
            return Err(if self.is_closing() { refusal } else { self.fail(refusal) });
        }
        self.update(|open| {
            if open.eof != Eof::No {
                return Err(io::Error::new(io::ErrorKind::BrokenPipe, "write after `write_eof`"));
            }
            let written =
                self.as_driver(|cx| open.queue.write(open.connection.link_mut(), cx, parts));
            written.map_err(|error| self.fail(error))
        })
        .unwrap_or_else(|| Err(self.refusal()))
    }

    /// Waits until the kernel has everything that was written, and has it send any packet that it
    /// is [holding back](crate::net::set_write_coalescing). It is safe to cancel.
    ///
    /// # Errors
    ///
    /// The transport failed, or was aborted first.
    pub async fn flush(&self) -> io::Result<()> {
        self.0.base.flush().await?;
        // With nothing left to send, this neither waits nor fails.
        let _ = self.update(|open| self.as_driver(|cx| open.connection.link_mut().poll_flush(cx)));
        Ok(())
    }

    /// Ends the stream after what is queued. Reading goes on, and the transport closes when the
    /// peer has ended its side too.
    pub fn write_eof(&self) {
        self.update(|open| {
            if open.eof == Eof::No {
                open.eof = Eof::AfterQueue;
                self.wake_driver();
            }
        });
    }

    /// The local address of a TCP connection.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::local_addr`], or the transport has closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.with_connection(Connection::local_addr)?
    }

    /// The remote address of a TCP connection.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::peer_addr`], or the transport has closed.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.with_connection(Connection::peer_addr)?
    }

    /// Looks at the connection, for socket options or the TLS session.
    ///
    /// # Errors
    ///
    /// The transport has closed.
    ///
    /// # Panics
    ///
    /// If `inspect` writes to the transport.
    pub fn with_connection<T>(&self, inspect: impl FnOnce(&Connection) -> T) -> io::Result<T> {
        let open = self.0.open.borrow();
        open.as_ref().map(|open| inspect(&open.connection)).ok_or_else(|| self.refusal())
    }

    pub(super) fn new(connection: Connection) -> Self {
        let open = Open { connection, queue: WriteQueue::default(), eof: Eof::No };
        Self(Rc::new(Inner { base: BaseTransport::new(), open: RefCell::new(Some(open)) }))
    }

    /// Runs `change` unless the transport has closed, and notes what is queued afterwards.
    #[inline]
    fn update<T>(&self, change: impl FnOnce(&mut Open) -> T) -> Option<T> {
        let mut open = self.0.open.borrow_mut();
        let open = open.as_mut()?;
        let changed = change(open);
        let queued = open.queue.len();
        self.set_queued(queued, queued == 0 && !open.connection.link().holds_output());
        Some(changed)
    }

    /// Is ready once the end of the stream has been sent.
    #[inline]
    pub(super) fn poll_send(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let send = |open: &mut Open| {
            ready!(open.queue.poll_send(open.connection.link_mut(), cx))?;
            if open.eof == Eof::AfterQueue {
                ready!(open.connection.link_mut().poll_write_eof(cx))?;
                open.eof = Eof::Sent;
            }
            if open.eof == Eof::Sent { Poll::Ready(Ok(())) } else { Poll::Pending }
        };
        self.update(send).unwrap_or(Poll::Pending)
    }

    #[inline]
    pub(super) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.update(|open| open.connection.link_mut().poll_read_slice(cx, buffer))
            .unwrap_or(Poll::Pending)
    }

    pub(super) fn start_closing(&self) -> Closing {
        let open = self.0.open.take().expect("a transport closes once");
        Closing::new(open.connection.into_link(), open.queue, self.close_timeout())
    }
}

impl Deref for Transport {
    type Target = BaseTransport;

    #[inline]
    fn deref(&self) -> &BaseTransport {
        &self.0.base
    }
}

/// Clones are equal.
impl PartialEq for Transport {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Transport {}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transport").field(&self.0.base).finish()
    }
}
