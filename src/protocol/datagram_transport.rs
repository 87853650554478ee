//! The sending side of a datagram protocol.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use super::outbox::{Closing, Outbox};
use super::successor::Successor;
use super::{BaseTransport, DatagramProtocol, DatagramSocket};
use crate::net::UdpSocket;

/// A [`DatagramProtocol`]'s handle to its socket; the example is there.
/// Flow control and closing are in [`BaseTransport`].
///
/// Clones may be kept anywhere on the loop's thread. Dropping them does not close the socket.
pub struct DatagramTransport<S: DatagramSocket = UdpSocket>(Rc<Inner<S>>);

struct Inner<S: DatagramSocket> {
    base: BaseTransport,
    /// `None` once the driver has begun to close it.
    outbox: RefCell<Option<Outbox<S>>>,
    successor: Successor<dyn DatagramProtocol<S>>,
}

impl<S: DatagramSocket> DatagramTransport<S> {
    /// Sends a datagram now, or queues it if the kernel has no room. If a queued one fails, the
    /// protocol's `error_received` is called.
    ///
    /// # Errors
    ///
    /// The system refused this datagram, or [too much is
    /// queued](BaseTransport::set_max_write_buffer_size); the transport stays open. Or it is closing.
    pub fn sendto(&self, data: impl AsRef<[u8]>, target: S::Address) -> io::Result<()> {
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

    fn send_or_queue(&self, data: &[u8], target: Option<S::Address>) -> io::Result<()> {
        self.admit_write()?;
        self.update(|outbox| {
            if outbox.queued() == 0 {
                match outbox.try_send(data, target.as_ref()) {
                    Some(sent) => return sent,
                    None => self.wake_driver(),
                }
            }
            outbox.push(data, target);
            Ok(())
        })
        .unwrap_or_else(|| Err(self.refusal()))
    }

    /// Like [`Transport::set_protocol`](super::Transport::set_protocol).
    pub fn set_protocol(&self, protocol: impl DatagramProtocol<S>) {
        self.0.successor.set(self, Box::new(protocol));
    }

    /// The address that the socket is bound to.
    ///
    /// # Errors
    ///
    /// The transport has closed.
    pub fn local_addr(&self) -> io::Result<S::Address> {
        self.with_socket(S::address)?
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
    pub fn with_socket<T>(&self, inspect: impl FnOnce(&S) -> T) -> io::Result<T> {
        let outbox = self.0.outbox.borrow();
        outbox.as_ref().map(|outbox| inspect(&outbox.socket)).ok_or_else(|| self.refusal())
    }

    pub(super) fn new(outbox: Outbox<S>) -> Self {
        let (base, outbox) = (BaseTransport::new(), RefCell::new(Some(outbox)));
        Self(Rc::new(Inner { base, outbox, successor: Successor::none() }))
    }

    pub(super) fn successor(&self) -> &Successor<dyn DatagramProtocol<S>> {
        &self.0.successor
    }

    /// Runs `change` unless the transport has closed, and notes what is queued afterwards.
    fn update<T>(&self, change: impl FnOnce(&mut Outbox<S>) -> T) -> Option<T> {
        let mut outbox = self.0.outbox.borrow_mut();
        let outbox = outbox.as_mut()?;
        let changed = change(outbox);
        self.set_queued(outbox.queued(), outbox.queued() == 0);
        Some(changed)
    }

    pub(super) fn poll_send_queue(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.update(|outbox| outbox.poll_send_queue(cx)).unwrap_or(Poll::Pending)
    }

    pub(super) fn poll_receive(
        &self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<(usize, S::Address)>> {
        self.with_socket(|socket| {
            loop {
                ready!(socket.poll_readable(cx))?;
                match socket.receive_now(buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    // Only a Unix datagram can be this long, and it may have been cut off.
                    Ok((length, _)) if length == buffer.len() => {
                        let why = format!("discarded a datagram of {length} bytes or more");
                        return Poll::Ready(Err(io::Error::new(io::ErrorKind::InvalidData, why)));
                    }
                    received => return Poll::Ready(received),
                }
            }
        })?
    }

    pub(super) fn start_closing(&self) -> Closing<S> {
        self.0.outbox.take().expect("a transport closes once").close(self.close_timeout())
    }
}

impl<S: DatagramSocket> Clone for DatagramTransport<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: DatagramSocket> Deref for DatagramTransport<S> {
    type Target = BaseTransport;

    #[inline]
    fn deref(&self) -> &BaseTransport {
        &self.0.base
    }
}

impl<S: DatagramSocket> fmt::Debug for DatagramTransport<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DatagramTransport").field(&self.0.base).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;
    use std::time::Duration;

    use super::*;
    use crate::protocol::outbox::OVERHEAD;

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
            transport.set_max_write_buffer_size(OVERHEAD + 1);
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
