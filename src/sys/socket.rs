//! Making sockets, and the calls whose form differs between systems.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;

use rustix::net::SendFlags;
use socket2::{Domain, SockAddr, SockRef, Socket, Type};

use super::returns::pad;
use crate::event_loop::BorrowedDescriptor;

/// The flags of every send. Apple has no `MSG_NOSIGNAL`; its sockets get `SO_NOSIGPIPE` instead.
#[cfg(not(any(windows, target_vendor = "apple")))]
pub(crate) const SEND: SendFlags = SendFlags::NOSIGNAL;
#[cfg(any(windows, target_vendor = "apple"))]
pub(crate) const SEND: SendFlags = SendFlags::empty();

/// Makes a socket that does not block and that children do not inherit.
pub(crate) fn new(domain: Domain, kind: Type) -> io::Result<Socket> {
    #[cfg(linux_fast)]
    return Socket::new(domain, kind.nonblocking(), None);
    #[cfg(not(linux_fast))]
    adopt(Socket::new(domain, kind, None)?)
}

/// Makes two connected Unix sockets, as [`new`] makes one.
#[cfg(unix)]
pub(crate) fn pair(kind: Type) -> io::Result<(Socket, Socket)> {
    #[cfg(linux_fast)]
    return Socket::pair(Domain::UNIX, kind.nonblocking(), None);
    #[cfg(not(linux_fast))]
    Socket::pair(Domain::UNIX, kind, None).and_then(|(a, b)| Ok((adopt(a)?, adopt(b)?)))
}

/// Sets up a socket that was made elsewhere.
pub(crate) fn adopt(socket: impl Into<Socket>) -> io::Result<Socket> {
    let socket = socket.into();
    set_up(&socket).map(|()| socket)
}

/// [`adopt`], in place.
pub(crate) fn set_up(socket: &Socket) -> io::Result<()> {
    #[cfg(unix)]
    super::sigpipe::opt_out(socket.into());
    socket.set_nonblocking(true)
}

/// Takes the next connection, passing over any that ended while it was queued.
pub(crate) fn accept(listener: SockRef<'_>) -> io::Result<(Socket, SockAddr)> {
    loop {
        #[cfg(linux_fast)]
        let accepted = listener.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
        #[cfg(not(linux_fast))]
        let accepted = listener.accept().and_then(|(socket, peer)| Ok((adopt(socket)?, peer)));
        match accepted {
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Apple's systems hand such a connection over, with no address.
            #[cfg(target_vendor = "apple")]
            Ok((_, peer)) if peer.len() == 0 && !listener.local_addr()?.is_unix() => {}
            accepted => return accepted,
        }
    }
}

/// Starts to connect. Succeeds if the attempt has finished or is under way.
pub(crate) fn start_connect(socket: &Socket, peer: &SockAddr) -> io::Result<()> {
    #[cfg(unix)]
    let is_under_way = |error: &io::Error| error.raw_os_error() == Some(libc::EINPROGRESS);
    #[cfg(windows)]
    let is_under_way = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
    socket.connect(peer).or_else(|error| if is_under_way(&error) { Ok(()) } else { Err(error) })
}

/// Every system takes this many slices in one call (`IOV_MAX`).
pub(crate) const MOST_SLICES: usize = 1024;

/// The slices for one vectored write: as many as the system takes, from the first with bytes.
pub(crate) struct Gathered<'a> {
    pub(crate) slices: &'a [IoSlice<'a>],
    pub(crate) length: usize,
}

impl<'a> Gathered<'a> {
    #[inline]
    pub(crate) fn new(all: &'a [IoSlice<'a>]) -> Self {
        let first = all.iter().position(|slice| !slice.is_empty()).unwrap_or(all.len());
        let slices = &all[first..all.len().min(first + MOST_SLICES)];
        Self { slices, length: slices.iter().fold(0, |sum, it| sum.saturating_add(it.len())) }
    }
}

#[inline(always)]
pub(crate) fn send(
    socket: BorrowedDescriptor<'_>,
    bytes: &[u8],
    flags: SendFlags,
) -> io::Result<usize> {
    Ok(pad(rustix::net::send(socket, bytes, flags))?)
}

#[inline]
pub(crate) fn send_vectored(
    socket: BorrowedDescriptor<'_>,
    slices: &[IoSlice<'_>],
    flags: SendFlags,
) -> io::Result<usize> {
    #[cfg(linux_fast)]
    return Ok(pad(rustix::net::sendmsg(socket, slices, &mut Default::default(), flags))?);
    #[cfg(not(linux_fast))]
    SockRef::from(&socket).send_vectored_with_flags(slices, flags.bits().cast_signed())
}

#[inline]
pub(crate) fn send_to(
    socket: BorrowedDescriptor<'_>,
    bytes: &[u8],
    target: &SockAddr,
) -> io::Result<usize> {
    #[cfg(linux_fast)]
    {
        // SAFETY: a `SockAddr` holds an address of that length.
        let target =
            unsafe { rustix::net::SocketAddrAny::read(target.as_ptr().cast(), target.len()) };
        Ok(pad(rustix::net::sendto(socket, bytes, SEND, &target))?)
    }
    #[cfg(not(linux_fast))]
    SockRef::from(&socket).send_to_with_flags(bytes, target, SEND.bits().cast_signed())
}

/// Fills the start of `room`, and says how much of it. With `peek` the datagram stays queued.
#[inline]
pub(super) fn recv_from(
    socket: BorrowedDescriptor<'_>,
    room: &mut [MaybeUninit<u8>],
    peek: bool,
) -> io::Result<(usize, SockAddr)> {
    #[cfg(linux_fast)]
    {
        use rustix::net::{RecvFlags, recvfrom};

        let flags = if peek { RecvFlags::PEEK } else { RecvFlags::empty() };
        let ((received, _), _, sender) = pad(recvfrom(socket, room, flags))?;
        // SAFETY: both types hold a `sockaddr_storage`, of which this copies the part in use.
        let ((), sender) = unsafe {
            SockAddr::try_init(|storage, length| {
                *length = sender.as_ref().map_or(0, |sender| sender.addr_len());
                if let Some(sender) = &sender {
                    storage.cast::<u8>().copy_from(sender.as_ptr().cast(), *length as usize);
                }
                Ok(())
            })?
        };
        Ok((received.len(), sender))
    }
    #[cfg(not(linux_fast))]
    {
        let socket = SockRef::from(&socket);
        if peek { socket.peek_from(room) } else { socket.recv_from(room) }
    }
}

#[inline]
pub(crate) fn recv_vectored(
    socket: BorrowedDescriptor<'_>,
    slices: &mut [IoSliceMut<'_>],
) -> io::Result<usize> {
    io::Read::read_vectored(&mut &*SockRef::from(&socket), slices)
}

/// Gives a type that wraps a [`Socket`] in a field `socket` the conversions from and into a raw one.
macro_rules! impl_raw_conversions {
    ($type:ty) => {
        #[cfg(unix)]
        $crate::sys::socket::impl_raw_conversions!(
            $type, std::os::fd: RawFd, FromRawFd::from_raw_fd, IntoRawFd::into_raw_fd
        );
        #[cfg(windows)]
        $crate::sys::socket::impl_raw_conversions!(
            $type, std::os::windows::io: RawSocket,
            FromRawSocket::from_raw_socket, IntoRawSocket::into_raw_socket
        );
    };
    ($type:ty, $($os:ident)::+: $raw:ident, $From:ident::$from:ident, $Into:ident::$into:ident) => {
        #[allow(unsafe_code)]
        impl $($os)::+::$From for $type {
            /// The socket must be in non-blocking mode.
            unsafe fn $from(raw: $($os)::+::$raw) -> Self {
                // SAFETY: our caller makes the same promise, that the socket is open and theirs.
                Self { socket: unsafe { $($os)::+::$From::$from(raw) } }
            }
        }

        impl $($os)::+::$Into for $type {
            fn $into(self) -> $($os)::+::$raw {
                $($os)::+::$Into::$into(self.socket)
            }
        }
    };
}
pub(crate) use impl_raw_conversions;
