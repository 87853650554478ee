//! The sending side of a datagram protocol.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use super::BaseTransport;
use crate::net::UdpSocket;
use crate::server::connection::linger::{Farewell, Stall, Undelivered};

/// A [`DatagramProtocol`](super::DatagramProtocol)'s handle to its socket; the example is there.
/// Flow control and closing are in [`BaseTransport`].
///
/// Clones may be kept anywhere on the loop's thread. Dropping them does not close the socket.
#[derive(Clone)]
pub struct DatagramTransport(Rc<Inner>);

struct Inner {
    base: BaseTransport,
    /// `None` once the driver has begun to close it.
    outbox: RefCell<Option<Outbox>>,
}

struct Outbox {
    socket: UdpSocket,
    queue: VecDeque<Datagram>,
    queued: usize,
}

struct Datagram {
    data: Box<[u8]>,
    target: Option<SocketAddr>,
}

impl Datagram {
    /// Empty datagrams take memory too.
    fn size(&self) -> usize {
        size_of::<Self>() + self.data.len()
    }
}

impl DatagramTransport {
    /// Sends a datagram now, or queues it if the kernel has no room. If a queued one fails, the
    /// protocol's `error_received` is called.
    ///
    /// # Errors
    ///
    /// The system refused this datagram, or [too much is
    /// queued](BaseTransport::set_max_write_buffer_size); the transport stays open. Or it is closing.
    pub fn sendto(&self, data: impl AsRef<[u8]>, target: SocketAddr) -> io::Result<()> {
        self.send_or_queue(data.as_ref(), Some(target))
    }

    /// Like [`sendto`](Self::sendto), to the peer of a connected socket.
    ///
    /// # Errors
    ///
    /// Those of [`sendto`](Self::sendto).
    pub fn send(&self, data: impl AsRef<[u8]>) -> io::Result<()> {
        self.send_or_queue(data.as_ref(), None)
    }

    fn send_or_queue(&self, data: &[u8], target: Option<SocketAddr>) -> io::Result<()> {
        self.admit_write()?;
        self.update(|outbox| {
            if outbox.queue.is_empty()
                && let Poll::Ready(sent) = self.as_driver(|cx| outbox.poll_send(cx, data, target))
            {
                return sent;
            }
            outbox.push(data, target);
            Ok(())
        })
        .unwrap_or_else(|| Err(self.refusal()))
    }

    /// The address that the socket is bound to.
    ///
    /// # Errors
    ///
    /// The transport has closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.with_socket(UdpSocket::local_addr)?
    }

    /// Looks at the socket, for its options.
    ///
    /// # Errors
    ///
    /// The transport has closed.
    ///
    /// # Panics
    ///
    /// If `inspect` sends through the transport.
    pub fn with_socket<T>(&self, inspect: impl FnOnce(&UdpSocket) -> T) -> io::Result<T> {
        let outbox = self.0.outbox.borrow();
        outbox.as_ref().map(|outbox| inspect(&outbox.socket)).ok_or_else(|| self.refusal())
    }

    pub(super) fn new(socket: UdpSocket) -> Self {
        let outbox = Outbox { socket, queue: VecDeque::new(), queued: 0 };
        Self(Rc::new(Inner { base: BaseTransport::new(), outbox: RefCell::new(Some(outbox)) }))
    }

    /// Runs `change` unless the transport has closed, and notes what is queued afterwards.
    fn update<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> Option<T> {
        let mut outbox = self.0.outbox.borrow_mut();
        let outbox = outbox.as_mut()?;
        let changed = change(outbox);
        self.set_queued(outbox.queued, outbox.queue.is_empty());
        Some(changed)
    }

    pub(super) fn poll_send_queue(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.update(|outbox| outbox.poll_send_queue(cx)).unwrap_or(Poll::Pending)
    }

    pub(super) fn poll_receive(
        &self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        self.with_socket(|socket| {
            loop {
                ready!(socket.poll_recv_ready(cx))?;
                match socket.try_recv_from(buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    received => return Poll::Ready(received),
                }
            }
        })?
    }

    pub(super) fn start_closing(&self) -> Closing {
        let outbox = self.0.outbox.take().expect("a transport closes once");
        Closing { outbox, timeout: self.close_timeout(), stall: Stall::default(), failure: None }
    }
}

impl Outbox {
    fn push(&mut self, data: &[u8], target: Option<SocketAddr>) {
        let datagram = Datagram { data: data.into(), target };
        self.queued += datagram.size();
        self.queue.push_back(datagram);
    }

    fn poll_send(
        &self,
        cx: &mut Context<'_>,
        data: &[u8],
        target: Option<SocketAddr>,
    ) -> Poll<io::Result<()>> {
        match target {
            Some(target) => self.socket.poll_send_to(cx, data, target).map_ok(drop),
            None => self.socket.poll_send(cx, data).map_ok(drop),
        }
    }

    /// Is ready when the queue is empty, or with the error of a datagram that has left it.
    fn poll_send_queue(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Some(next) = self.queue.front() {
            let sent = ready!(self.poll_send(cx, &next.data, next.target));
            self.queued -= next.size();
            self.queue.pop_front();
            sent?;
        }
        self.queue.shrink_to_fit();
        Poll::Ready(Ok(()))
    }
}

pub(super) struct Closing {
    outbox: Outbox,
    timeout: Duration,
    stall: Stall,
    /// The first datagram that was refused. The rest are still sent.
    failure: Option<io::Error>,
}

impl Farewell for Closing {
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Poll::Ready(sent) = self.outbox.poll_send_queue(cx) {
            match sent {
                Ok(()) => return Poll::Ready(self.failure.take().map_or(Ok(()), Err)),
                Err(error) => _ = self.failure.get_or_insert(Undelivered::because(error)),
            }
        }
        let stalled = ready!(self.stall.poll(cx, [self.queued(), 0], self.timeout));
        Poll::Ready(Err(self.give_up(stalled)))
    }

    fn queued(&self) -> usize {
        self.outbox.queued
    }

    fn holds_output(&self) -> bool {
        !self.outbox.queue.is_empty()
    }
}

impl Deref for DatagramTransport {
    type Target = BaseTransport;

    #[inline]
    fn deref(&self) -> &BaseTransport {
        &self.0.base
    }
}

impl fmt::Debug for DatagramTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DatagramTransport").field(&self.0.base).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DatagramProtocol;

    struct Ignore;

    impl DatagramProtocol for Ignore {
        fn datagram_received(
            &mut self,
            _: &DatagramTransport,
            _: &[u8],
            _: SocketAddr,
        ) -> io::Result<()> {
            Ok(())
        }
    }

    /// Loopback never runs out of room, so the queue is started by hand.
    #[test]
    fn queued_datagrams_leave_in_order_while_open_and_at_the_end_of_run() -> io::Result<()> {
        let peer = std::net::UdpSocket::bind("127.0.0.1:0")?;
        peer.set_read_timeout(Some(Duration::from_secs(30)))?;
        let target = peer.local_addr()?;
        let back_up = |transport: &DatagramTransport| {
            transport.update(|outbox| outbox.push(b"1", Some(target)));
            transport.sendto("22", target)
        };
        crate::run(async {
            let transport = crate::create_datagram_endpoint("127.0.0.1:0", Ignore).await?;
            transport.set_max_write_buffer_size(size_of::<Datagram>() + 1);
            back_up(&transport)?;
            let refused = transport.sendto("333", target).unwrap_err();
            assert_eq!(refused.kind(), io::ErrorKind::QuotaExceeded);
            transport.flush().await?;
            back_up(&transport)
        })?;
        for length in [1, 2, 1, 2] {
            assert_eq!(peer.recv(&mut [0; 8])?, length);
        }
        Ok(())
    }
}
