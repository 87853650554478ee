use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use rustix::fd::AsFd;
use socket2::{Domain, SockRef, Type};

use super::ToSocketAddrs;
use super::common::Address;
use super::common::datagram::{self, impl_datagram, receive_methods};
use super::common::options::{option, options};
use super::names::{Addresses, no_addresses, resolve};
use crate::event_loop::Events;
use crate::scheduler::io::Source;
use crate::sys;

/// A UDP socket. Every method takes `&self`, so tasks share one through an `Rc` or an `Arc`.
///
/// ```
/// use uvio::net::UdpSocket;
///
/// uvio::run(async {
///     let server = UdpSocket::bind("127.0.0.1:0").await?;
///     let client = UdpSocket::bind("127.0.0.1:0").await?;
///     client.send_to(b"ping", server.local_addr()?).await?;
///
///     let mut buf = [0; 16];
///     let (length, sender) = server.recv_from(&mut buf).await?;
///     assert_eq!((&buf[..length], sender), (&b"ping"[..], client.local_addr()?));
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UdpSocket {
    source: Source,
}

impl UdpSocket {
    /// Binds to the first address of `addr` that can be bound. Port 0 lets the system choose.
    ///
    /// # Errors
    ///
    /// The address is malformed, unknown, in use or not this machine's.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        resolve(addr).await?.first_that_works(|address| {
            let socket = sys::socket::new(Domain::for_address(address), Type::DGRAM)?;
            socket.bind(&address.into())?;
            Ok(Self::new(socket))
        })
    }

    /// Chooses the peer that [`Self::send`] sends to, and the only one that is received from.
    ///
    /// # Errors
    ///
    /// The address is malformed, unknown or of the other family.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        resolve(addr).await?.first_that_works(|peer| SockRef::from(self).connect(&peer.into()))
    }

    /// Sends one datagram to `addr`: to its first address of this socket's family, if it has
    /// several. A cancelled call has sent nothing.
    ///
    /// # Errors
    ///
    /// The address is malformed, unknown or unreachable, or the datagram is too long. The socket
    /// still works afterwards.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        let target = match resolve(addr).await? {
            Addresses::One(target) => target,
            Addresses::Many(targets) => {
                let is_v4 = self.local_addr()?.is_ipv4();
                let best = targets.into_iter().min_by_key(|target| target.is_ipv4() != is_v4);
                best.ok_or_else(no_addresses)?
            }
        };
        self.source.io(Events::WRITE, || datagram::send_to(&self.source, buf, &target.into())).await
    }

    /// Like [`Self::send_to`], without waiting.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if there is no room, or as for [`Self::send_to`].
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.source.try_io(Events::WRITE, || datagram::send_to(&self.source, buf, &target.into()))
    }

    /// The `poll_` form of [`Self::send_to`]. Only the last task to poll for sending is woken.
    ///
    /// # Errors
    ///
    /// As for [`Self::send_to`].
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        let send = || datagram::send_to(&self.source, buf, &target.into());
        self.source.poll_io(cx, Events::WRITE, send)
    }

    /// Sends the first datagrams of a list, each to its address or to the connected peer, and
    /// returns how many. On Linux that is up to 64 in one system call, and elsewhere one.
    ///
    /// It sends at least one unless the list is empty. A cancelled call has sent nothing.
    ///
    /// ```
    /// use uvio::net::UdpSocket;
    ///
    /// uvio::run(async {
    ///     let socket = UdpSocket::bind("127.0.0.1:0").await?;
    ///     let to = Some(socket.local_addr()?);
    ///     let mut left = &[("one", to), ("two", to)][..];
    ///     while !left.is_empty() {
    ///         left = &left[socket.send_batch(left).await?..];
    ///     }
    ///
    ///     let (mut bufs, mut received) = ([[0; 1500]; 8], Vec::new());
    ///     socket.recv_batch(&mut bufs, &mut received).await?;
    ///     assert_eq!(&bufs[0][..received[0].0], b"one");
    ///     Ok::<(), std::io::Error>(())
    /// })?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first datagram could not be sent, as for [`Self::send_to`].
    pub async fn send_batch<B: AsRef<[u8]>>(
        &self,
        datagrams: &[(B, Option<SocketAddr>)],
    ) -> io::Result<usize> {
        if datagrams.is_empty() {
            return Ok(0);
        }
        let send = || sys::batch::send(self.descriptor().as_fd(), datagrams);
        self.source.io(Events::WRITE, send).await
    }

    /// Waits for a datagram, takes any that are queued behind it, and returns how many it has. On
    /// Linux that is up to 64 in one system call, and elsewhere one.
    ///
    /// Each goes into the next of `bufs`, cut off if it does not fit. `received` is cleared, and then
    /// gets each one's length and sender. Cancelling loses nothing.
    ///
    /// # Errors
    ///
    /// The socket has a pending error, as for [`Self::recv_from`].
    pub async fn recv_batch<B: AsMut<[u8]>>(
        &self,
        bufs: &mut [B],
        received: &mut Vec<(usize, SocketAddr)>,
    ) -> io::Result<usize> {
        received.clear();
        if !bufs.is_empty() {
            let mut note = |length, sender: &_| {
                received.push((length, SocketAddr::from_system(sender)?));
                Ok(())
            };
            let receive = || sys::batch::recv(self.descriptor().as_fd(), bufs, &mut note);
            self.source.io(Events::READ, receive).await?;
        }
        Ok(received.len())
    }

    receive_methods! {
        /// Waits for one datagram, and returns its length. The datagram stays queued.
        peek, try_peek<>(buf: &mut [u8]) -> usize = recv(buf, true);
        poll_peek -> () = drop
    }
    receive_methods! {
        /// Waits for one datagram, and returns its length and sender. The datagram stays queued.
        peek_from, try_peek_from<>(buf: &mut [u8]) -> (usize, SocketAddr) = recv_from(buf, true);
        poll_peek_from -> SocketAddr = |(_, sender)| sender
    }

    /// Waits for one datagram, and returns its sender. The datagram stays queued.
    ///
    /// # Errors
    ///
    /// The socket has a pending error, as for [`Self::recv_from`].
    pub async fn peek_sender(&self) -> io::Result<SocketAddr> {
        self.source.io(Events::READ, || self.next_sender()).await
    }

    /// Like [`Self::peek_sender`], without waiting.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if nothing has arrived, or the socket's pending error.
    pub fn try_peek_sender(&self) -> io::Result<SocketAddr> {
        self.source.try_io(Events::READ, || self.next_sender())
    }

    /// The `poll_` form of [`Self::peek_sender`]. Only the last task to poll for receiving is woken.
    ///
    /// # Errors
    ///
    /// The socket has a pending error.
    pub fn poll_peek_sender(&self, cx: &mut Context<'_>) -> Poll<io::Result<SocketAddr>> {
        self.source.poll_io(cx, Events::READ, || self.next_sender())
    }

    fn next_sender(&self) -> io::Result<SocketAddr> {
        SocketAddr::from_system(&SockRef::from(self).peek_sender()?)
    }

    /// Joins an IPv4 multicast group on the interface with this address. With
    /// [`Ipv4Addr::UNSPECIFIED`] the system chooses.
    ///
    /// # Errors
    ///
    /// `multiaddr` is no group, or there is no such interface.
    pub fn join_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        SockRef::from(self).join_multicast_v4(&multiaddr, &interface)
    }

    /// Joins an IPv6 multicast group on the interface with this index. With 0 the system chooses.
    ///
    /// # Errors
    ///
    /// `multiaddr` is no group, or there is no such interface.
    pub fn join_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        SockRef::from(self).join_multicast_v6(multiaddr, interface)
    }

    /// Undoes [`Self::join_multicast_v4`].
    ///
    /// # Errors
    ///
    /// The socket is not in the group.
    pub fn leave_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        SockRef::from(self).leave_multicast_v4(&multiaddr, &interface)
    }

    /// Undoes [`Self::join_multicast_v6`].
    ///
    /// # Errors
    ///
    /// The socket is not in the group.
    pub fn leave_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        SockRef::from(self).leave_multicast_v6(multiaddr, interface)
    }

    options!(ttl, traffic_class, device);
    option! {
        broadcast, set_broadcast: bool = broadcast, set_broadcast;
        "whether it may send to a broadcast address (`SO_BROADCAST`)"
    }
    option! {
        multicast_loop_v4, set_multicast_loop_v4: bool = multicast_loop_v4, set_multicast_loop_v4;
        "whether this machine receives the socket's own IPv4 multicasts (`IP_MULTICAST_LOOP`)"
    }
    option! {
        multicast_loop_v6, set_multicast_loop_v6: bool = multicast_loop_v6, set_multicast_loop_v6;
        "whether this machine receives the socket's own IPv6 multicasts (`IPV6_MULTICAST_LOOP`)"
    }
    option! {
        multicast_ttl_v4, set_multicast_ttl_v4: u32 = multicast_ttl_v4, set_multicast_ttl_v4;
        "how many hops an IPv4 multicast may make (`IP_MULTICAST_TTL`)"
    }
}

impl_datagram!(UdpSocket, std::net::UdpSocket, SocketAddr);
