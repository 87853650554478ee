//! Reading into memory that need not be initialised, whoever's buffer type holds it.
//!
//! An [`Unfilled`] keeps two rules: its first `filled` bytes are initialised, and it never writes an
//! uninitialised byte. It is only lent to a closure that takes any lifetime, so no two can be swapped.

use std::io;
use std::mem::MaybeUninit;

use rustix::net::RecvFlags;
use socket2::SockAddr;

use super::returns::pad;
use crate::event_loop::BorrowedDescriptor;

/// The free part of a caller's buffer. Each read appends to what is filled.
pub(crate) struct Unfilled<'a> {
    bytes: &'a mut [MaybeUninit<u8>],
    filled: usize,
}

impl Unfilled<'_> {
    /// How many bytes have been read into it.
    #[inline]
    pub(crate) fn filled(&self) -> usize {
        self.filled
    }

    /// How many more bytes fit.
    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.bytes.len() - self.filled
    }

    /// Copies as much of `bytes` as fits, and returns how much that was.
    #[inline]
    pub(crate) fn put(&mut self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(self.remaining());
        self.free()[..count].write_copy_of_slice(&bytes[..count]);
        self.advance(count)
    }

    /// Calls `read(2)`.
    #[cfg(unix)]
    #[inline]
    pub(crate) fn read(&mut self, from: BorrowedDescriptor<'_>) -> io::Result<usize> {
        let count = pad(rustix::io::read(from, self.free()))?.0.len();
        Ok(self.advance(count))
    }

    /// Reads up to `limit` bytes at a file's position, or fails if that would wait for the disk.
    #[cfg(linux_fast)]
    pub(crate) fn read_without_waiting(
        &mut self,
        from: BorrowedDescriptor<'_>,
        limit: usize,
    ) -> io::Result<usize> {
        use std::ffi::c_long;
        use std::os::fd::AsRawFd;

        let free = self.free();
        let slice =
            libc::iovec { iov_base: free.as_mut_ptr().cast(), iov_len: free.len().min(limit) };
        // Both halves of an offset of -1, which means the file's own position.
        let (count, here): (c_long, c_long) = (1, -1);
        let (fd, flags) = (c_long::from(from.as_raw_fd()), c_long::from(libc::RWF_NOWAIT));
        // SAFETY: there is one slice, which we may write for the length of the call.
        let result = unsafe {
            libc::syscall(libc::SYS_preadv2, fd, &raw const slice, count, here, here, flags)
        };
        let count = usize::try_from(result).map_err(|_| io::Error::last_os_error())?;
        Ok(self.advance(count))
    }

    /// Calls `recv(2)`.
    #[inline]
    pub(crate) fn recv(
        &mut self,
        from: BorrowedDescriptor<'_>,
        flags: RecvFlags,
    ) -> io::Result<usize> {
        let ((received, _), _) = pad(rustix::net::recv(from, self.free(), flags))?;
        let count = received.len();
        Ok(self.advance(count))
    }

    /// Calls `recvfrom(2)`, and with `peek` leaves the datagram queued.
    #[inline]
    pub(crate) fn recv_from(
        &mut self,
        from: BorrowedDescriptor<'_>,
        peek: bool,
    ) -> io::Result<(usize, SockAddr)> {
        let (count, sender) = super::socket::recv_from(from, self.free(), peek)?;
        Ok((self.advance(count), sender))
    }

    /// Calls `recvmsg(2)`, and also says whether ancillary data came with the bytes.
    #[cfg(linux_fast)]
    #[inline]
    pub(crate) fn recv_message(
        &mut self,
        from: BorrowedDescriptor<'_>,
    ) -> io::Result<(usize, bool)> {
        use rustix::net::{ReturnFlags, recvmsg};

        let free = self.free();
        let mut slice = libc::iovec { iov_base: free.as_mut_ptr().cast(), iov_len: free.len() };
        // SAFETY: std promises that the layouts match. Only the kernel follows the pointer, and it
        // only writes.
        let slices = unsafe { &mut *(&raw mut slice).cast::<[io::IoSliceMut<'_>; 1]>() };
        let message = pad(recvmsg(from, slices, &mut Default::default(), RecvFlags::empty()))?;
        Ok((self.advance(message.bytes), message.flags.contains(ReturnFlags::CTRUNC)))
    }

    #[inline]
    fn free(&mut self) -> &mut [MaybeUninit<u8>] {
        &mut self.bytes[self.filled..]
    }

    /// The caller has just written `count` bytes at the start of the free part.
    #[inline]
    fn advance(&mut self, count: usize) -> usize {
        self.filled += count;
        count
    }
}

/// A buffer that can be read into.
pub(crate) trait Fill {
    /// Lends the free part to `read`, then counts what it filled.
    fn lend_unfilled<T>(&mut self, read: impl FnOnce(&mut Unfilled<'_>) -> T) -> T;
}

impl Fill for [u8] {
    #[inline]
    fn lend_unfilled<T>(&mut self, read: impl FnOnce(&mut Unfilled<'_>) -> T) -> T {
        // SAFETY: the layouts match, and an `Unfilled` never writes an uninitialised byte.
        let bytes = unsafe { &mut *(std::ptr::from_mut(self) as *mut [MaybeUninit<u8>]) };
        read(&mut Unfilled { bytes, filled: 0 })
    }
}

/// The next chunk of a [`bytes::BufMut`].
pub(crate) struct Chunk<'a, B>(pub(crate) &'a mut B);

impl<B: bytes::BufMut> Fill for Chunk<'_, B> {
    #[inline]
    fn lend_unfilled<T>(&mut self, read: impl FnOnce(&mut Unfilled<'_>) -> T) -> T {
        // SAFETY: an `Unfilled` reads only what it has written, and writes no uninitialised byte.
        let bytes = unsafe { self.0.chunk_mut().as_uninit_slice_mut() };
        let mut unfilled = Unfilled { bytes, filled: 0 };
        let result = read(&mut unfilled);
        let filled = unfilled.filled;
        // SAFETY: the filled bytes are initialised.
        unsafe { self.0.advance_mut(filled) };
        result
    }
}

#[cfg(feature = "tokio")]
impl Fill for tokio::io::ReadBuf<'_> {
    #[inline]
    fn lend_unfilled<T>(&mut self, read: impl FnOnce(&mut Unfilled<'_>) -> T) -> T {
        // SAFETY: an `Unfilled` never writes an uninitialised byte.
        let bytes = unsafe { self.unfilled_mut() };
        let mut unfilled = Unfilled { bytes, filled: 0 };
        let result = read(&mut unfilled);
        let filled = unfilled.filled;
        // SAFETY: the filled bytes are initialised.
        unsafe { self.assume_init(filled) };
        self.advance(filled);
        result
    }
}

#[cfg(feature = "hyper")]
impl Fill for hyper::rt::ReadBufCursor<'_> {
    #[inline]
    fn lend_unfilled<T>(&mut self, read: impl FnOnce(&mut Unfilled<'_>) -> T) -> T {
        // SAFETY: an `Unfilled` never writes an uninitialised byte.
        let bytes = unsafe { self.as_mut() };
        let mut unfilled = Unfilled { bytes, filled: 0 };
        let result = read(&mut unfilled);
        let filled = unfilled.filled;
        // SAFETY: the filled bytes are initialised.
        unsafe { self.advance(filled) };
        result
    }
}
