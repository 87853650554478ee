//! The writing side of a stream protocol.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use socket2::{SockAddr, SockRef, Socket};

use super::successor::Successor;
use super::upgrade::{Ending, Handshake, Upgrade};
use super::{BaseTransport, Protocol};
use crate::io::traits::ByteReader;
use crate::server::Connection;
use crate::server::connection::{Closing, WriteQueue, no_ip_address};

/// A [`Protocol`]'s handle to its connection. Flow control and closing are in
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
    successor: Successor<dyn Protocol>,
}

struct Open {
    line: Line,
    queue: WriteQueue,
    eof: Eof,
}

enum Line {
    Ready(Connection),
    /// Nothing is read, and writes wait in the queue.
    Upgrading(Box<Upgrade>),
}

/// What sending has achieved.
pub(super) enum Sent {
    Handshake,
    Eof,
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
            open.check_not_ended()?;
            let Line::Ready(connection) = &mut open.line else {
                open.queue.hold(parts);
                return Ok(());
            };
            let written = self.as_driver(|cx| open.queue.write(connection.link_mut(), cx, parts));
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
        self.update(|open| {
            if let Line::Ready(connection) = &mut open.line {
                let _ = self.as_driver(|cx| connection.link_mut().poll_flush(cx));
            }
        });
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

    /// Has `protocol` get every later callback, `connection_lost` included. As in asyncio, its
    /// `connection_made` is not called. The present one is dropped before the next callback, so a
    /// protocol may replace itself, and should pass on the input that it has not used.
    pub fn set_protocol(&self, protocol: impl Protocol) {
        self.0.successor.set(self, Box::new(protocol));
    }

    /// The local address of a TCP connection.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::local_addr`], or the transport has closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.address(Socket::local_addr)
    }

    /// The remote address of a TCP connection.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::peer_addr`], or the transport has closed.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.address(Socket::peer_addr)
    }

    /// Asks the socket, which is there even while a handshake has the connection.
    fn address(&self, ask: fn(&Socket) -> io::Result<SockAddr>) -> io::Result<SocketAddr> {
        self.with_line(|line| {
            let socket = match line {
                Line::Ready(connection) => connection.link().descriptor(),
                Line::Upgrading(upgrade) => upgrade.socket(),
            };
            ask(&SockRef::from(socket))?.as_socket().ok_or_else(no_ip_address)
        })
    }

    /// Looks at the connection, for socket options or the TLS session.
    ///
    /// # Errors
    ///
    /// The transport has closed, or is making a TLS handshake.
    ///
    /// # Panics
    ///
    /// If `inspect` writes to the transport.
    pub fn with_connection<T>(&self, inspect: impl FnOnce(&Connection) -> T) -> io::Result<T> {
        self.with_line(|line| match line {
            Line::Ready(connection) => Ok(inspect(connection)),
            Line::Upgrading(_) => Err(busy()),
        })
    }

    fn with_line<T>(&self, inspect: impl FnOnce(&Line) -> io::Result<T>) -> io::Result<T> {
        inspect(&self.0.open.borrow().as_ref().ok_or_else(|| self.refusal())?.line)
    }

    pub(super) fn new(connection: Connection) -> Self {
        let open =
            Open { line: Line::Ready(connection), queue: WriteQueue::default(), eof: Eof::No };
        let (base, open) = (BaseTransport::new(), RefCell::new(Some(open)));
        Self(Rc::new(Inner { base, open, successor: Successor::none() }))
    }

    #[inline]
    pub(super) fn successor(&self) -> &Successor<dyn Protocol> {
        &self.0.successor
    }

    /// Has the driver send what is queued, and then run the handshake that `start` returns.
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    pub(super) fn upgrade(
        &self,
        start: impl FnOnce(Connection) -> Handshake + 'static,
    ) -> io::Result<()> {
        if self.is_closing() {
            return Err(self.refusal());
        }
        self.update(|open| open.check_not_ended()).transpose()?;
        self.with_connection(|_| ())?;
        let Some(Open { line: Line::Ready(connection), queue, eof }) = self.0.open.take() else {
            unreachable!("it has just lent its connection");
        };
        let line = Line::Upgrading(Box::new(Upgrade::new(connection.into_link(), queue, start)));
        self.0.open.replace(Some(Open { line, queue: WriteQueue::default(), eof }));
        self.update(|_| self.wake_driver());
        Ok(())
    }

    /// Runs `change` unless the transport has closed, and notes what is queued afterwards.
    #[inline]
    fn update<T>(&self, change: impl FnOnce(&mut Open) -> T) -> Option<T> {
        let mut open = self.0.open.borrow_mut();
        let open = open.as_mut()?;
        let changed = change(open);
        let queued = open.queue.len();
        match &open.line {
            Line::Ready(it) => self.set_queued(queued, queued == 0 && !it.link().holds_output()),
            Line::Upgrading(upgrade) => self.set_queued(queued + upgrade.queued(), false),
        }
        Some(changed)
    }

    #[inline]
    pub(super) fn poll_send(&self, cx: &mut Context<'_>) -> Poll<io::Result<Sent>> {
        self.update(|open| open.poll_send(cx)).unwrap_or(Poll::Pending)
    }

    #[inline]
    pub(super) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = |open: &mut Open| match &mut open.line {
            Line::Ready(connection) => connection.link_mut().poll_read_slice(cx, buffer),
            Line::Upgrading(_) => Poll::Pending,
        };
        self.update(read).unwrap_or(Poll::Pending)
    }

    pub(super) fn start_closing(&self) -> Ending {
        let Open { line, queue, .. } = self.0.open.take().expect("a transport closes once");
        let timeout = self.close_timeout();
        match line {
            Line::Ready(it) => Ending::Closing(Closing::new(it.into_link(), queue, timeout)),
            Line::Upgrading(upgrade) => upgrade.close(queue, timeout),
        }
    }
}

impl Open {
    #[inline]
    fn check_not_ended(&self) -> io::Result<()> {
        match self.eof {
            Eof::No => Ok(()),
            _ => Err(io::Error::new(io::ErrorKind::BrokenPipe, "write after `write_eof`")),
        }
    }

    #[inline]
    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Sent>> {
        let link = match &mut self.line {
            Line::Ready(connection) => connection.link_mut(),
            Line::Upgrading(upgrade) => {
                self.line = Line::Ready(ready!(upgrade.poll(cx))?);
                // The queue is next, once the protocol has had a look at the session.
                cx.waker().wake_by_ref();
                return Poll::Ready(Ok(Sent::Handshake));
            }
        };
        ready!(self.queue.poll_send(link, cx))?;
        if self.eof == Eof::AfterQueue {
            ready!(link.poll_write_eof(cx))?;
            self.eof = Eof::Sent;
        }
        if self.eof == Eof::Sent { Poll::Ready(Ok(Sent::Eof)) } else { Poll::Pending }
    }
}

fn busy() -> io::Error {
    io::Error::new(io::ErrorKind::ResourceBusy, "the transport is making a TLS handshake")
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
