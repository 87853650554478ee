//! Several datagrams in one system call. Neither function takes an empty list.
//!
//! The portable forms move one datagram: a loop would save no call, and would have to drop an error
//! that came after the first.

use std::io;
use std::net::SocketAddr;

use socket2::SockAddr;

use super::socket::SEND;
use crate::event_loop::BorrowedDescriptor;

/// Sends the first datagrams, and returns how many.
#[cfg(not(linux_fast))]
pub(crate) fn send(
    socket: BorrowedDescriptor<'_>,
    datagrams: &[(impl AsRef<[u8]>, Option<SocketAddr>)],
) -> io::Result<usize> {
    match &datagrams[0] {
        (bytes, Some(target)) => rustix::net::sendto(socket, bytes.as_ref(), SEND, target)?,
        (bytes, None) => rustix::net::send(socket, bytes.as_ref(), SEND)?,
    };
    Ok(1)
}

/// Fills the first buffers, and tells `note` each datagram's length and sender.
#[cfg(not(linux_fast))]
pub(crate) fn recv(
    socket: BorrowedDescriptor<'_>,
    bufs: &mut [impl AsMut<[u8]>],
    mut note: impl FnMut(usize, &SockAddr) -> io::Result<()>,
) -> io::Result<()> {
    use super::buffer::Fill;

    let (length, sender) = bufs[0].as_mut().lend_unfilled(|buf| buf.recv_from(socket, false))?;
    note(length, &sender)
}

#[cfg(linux_fast)]
pub(crate) use linux::{recv, send};

#[cfg(linux_fast)]
mod linux {
    use std::mem::{self, MaybeUninit};
    use std::os::fd::AsRawFd;
    use std::ptr;

    use socket2::SockAddrStorage;

    use super::*;

    /// Enough to make the cost of the call negligible, and few enough for the stack.
    const MOST: usize = 64;

    /// Sends the first datagrams, and returns how many.
    pub(crate) fn send(
        socket: BorrowedDescriptor<'_>,
        datagrams: &[(impl AsRef<[u8]>, Option<SocketAddr>)],
    ) -> io::Result<usize> {
        let mut parts = [const { MaybeUninit::uninit() }; MOST];
        let mut headers = [MaybeUninit::uninit(); MOST];
        for (((bytes, target), part), header) in datagrams.iter().zip(&mut parts).zip(&mut headers)
        {
            let bytes = bytes.as_ref();
            let slice = libc::iovec { iov_base: bytes.as_ptr() as *mut _, iov_len: bytes.len() };
            let (slice, target) = part.write((slice, target.map(SockAddr::from)));
            let name = target.as_ref().map(|target| (target.as_ptr() as *mut _, target.len()));
            header.write(new_header(slice, name.unwrap_or((ptr::null_mut(), 0))));
        }
        let (headers, count) = (headers.as_mut_ptr().cast(), datagrams.len().min(MOST) as _);
        // SAFETY: the first `count` headers are written, and what they point to outlives the call.
        check(unsafe { libc::sendmmsg(socket.as_raw_fd(), headers, count, SEND.bits() as _) })
    }

    /// Fills the first buffers, and tells `note` each datagram's length and sender.
    pub(crate) fn recv(
        socket: BorrowedDescriptor<'_>,
        bufs: &mut [impl AsMut<[u8]>],
        mut note: impl FnMut(usize, &SockAddr) -> io::Result<()>,
    ) -> io::Result<()> {
        let count = bufs.len().min(MOST) as _;
        let mut parts = [const { MaybeUninit::uninit() }; MOST];
        let mut headers = [MaybeUninit::uninit(); MOST];
        for ((buf, part), header) in bufs.iter_mut().zip(&mut parts).zip(&mut headers) {
            let buf = buf.as_mut();
            let slice = libc::iovec { iov_base: buf.as_mut_ptr().cast(), iov_len: buf.len() };
            let (slice, sender) = part.write((slice, SockAddrStorage::zeroed()));
            let size = sender.size_of();
            header.write(new_header(slice, (ptr::from_mut(sender).cast(), size)));
        }
        let first = headers.as_mut_ptr().cast();
        // SAFETY: the first `count` headers are written, and point to memory that we may write.
        let result =
            unsafe { libc::recvmmsg(socket.as_raw_fd(), first, count, 0, ptr::null_mut()) };
        for (header, part) in headers.iter().zip(&parts).take(check(result)?) {
            // SAFETY: the kernel fills no more than `count` headers, so both were written above,
            // and it has stored an address of the length that it states.
            let (length, sender) = unsafe {
                let (header, (_, sender)) = (header.assume_init_ref(), part.assume_init_read());
                (header.msg_len, SockAddr::new(sender, header.msg_hdr.msg_namelen))
            };
            note(length as usize, &sender)?;
        }
        Ok(())
    }

    fn new_header(
        slice: *mut libc::iovec,
        name: (*mut libc::c_void, libc::socklen_t),
    ) -> libc::mmsghdr {
        // SAFETY: a header of zeroes is valid, and has no address, slices or control buffer.
        let mut header: libc::mmsghdr = unsafe { mem::zeroed() };
        (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (slice, 1);
        (header.msg_hdr.msg_name, header.msg_hdr.msg_namelen) = name;
        header
    }

    fn check(result: libc::c_int) -> io::Result<usize> {
        usize::try_from(result).map_err(|_| io::Error::last_os_error())
    }
}
