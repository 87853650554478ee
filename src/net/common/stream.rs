//! What TCP and Unix streams share.
//!
//! The way to a system call is inlined, since each [return after one](sys::returns) is mispredicted.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::Shutdown;
use std::task::{Context, Poll};

use rustix::fd::AsFd;
use rustix::net::RecvFlags;
use socket2::{SockRef, Socket};

use super::coalesce::Coalescer;
use crate::event_loop::{Descriptor, Events, Kind};
use crate::io::traits::{Fill, Unfilled};
use crate::scheduler::io::Source;
use crate::sys;
use crate::sys::socket::{Gathered, MOST_SLICES};

/// Every system takes this many bytes in one call, so a shorter write means that it is full.
const MOST_BYTES: usize = 1 << 30;

/// A connected byte stream.
pub(in crate::net) struct Stream {
    /// First, so that it pushes what it holds before the socket closes.
    pub(in crate::net) coalescer: Coalescer,
    source: Source,
}

impl Stream {
    pub(in crate::net) fn new(socket: Socket, kind: Kind) -> Self {
        let stream = Self::connecting(socket, kind);
        stream.source.assume_ready(Events::WRITE);
        stream
    }

    pub(in crate::net) fn connecting(socket: Socket, kind: Kind) -> Self {
        let coalescer = Coalescer::new(kind == Kind::TcpStream);
        Self { coalescer, source: Source::new(socket, kind) }
    }

    #[inline]
    pub(in crate::net) fn descriptor(&self) -> &Descriptor {
        self.source.descriptor()
    }

    /// The source, to wait on. Held writes leave first: the wait may be for their answer.
    #[inline]
    pub(in crate::net) fn source(&self) -> &Source {
        self.coalescer.push();
        &self.source
    }

    pub(in crate::net) fn into_source(self) -> Source {
        self.source
    }

    #[inline]
    pub(in crate::net) fn poll_read(
        &self,
        cx: &Context<'_>,
        buf: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        if buf.remaining() == 0 {
            return Poll::Ready(Ok(()));
        }
        self.push_if_pending(self.source.poll_stream(cx, Events::READ, || {
            self.recv(buf).map(|(_, is_drained)| ((), is_drained))
        }))
    }

    pub(in crate::net) fn poll_read_vectored(
        &self,
        cx: &Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.push_if_pending(self.source.poll_io(cx, Events::READ, || self.recv_vectored(bufs)))
    }

    pub(in crate::net) fn try_read(&self, buf: &mut (impl Fill + ?Sized)) -> io::Result<usize> {
        buf.lend_unfilled(|buf| match buf.remaining() {
            0 => Ok(0),
            _ => self.source().try_io(Events::READ, || Ok(self.recv(buf)?.0)),
        })
    }

    pub(in crate::net) fn try_read_vectored(
        &self,
        bufs: &mut [IoSliceMut<'_>],
    ) -> io::Result<usize> {
        self.source().try_io(Events::READ, || self.recv_vectored(bufs))
    }

    pub(in crate::net) fn peek(&self, buf: &mut (impl Fill + ?Sized)) -> io::Result<usize> {
        buf.lend_unfilled(|buf| buf.recv(self.descriptor().as_fd(), RecvFlags::PEEK))
    }

    #[inline]
    pub(in crate::net) fn poll_write(
        &self,
        cx: &Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.source.poll_stream(cx, Events::WRITE, || self.send(buf))
    }

    #[inline]
    pub(in crate::net) fn poll_write_vectored(
        &self,
        cx: &Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.source.poll_stream(cx, Events::WRITE, || self.send_vectored(bufs))
    }

    pub(in crate::net) fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.source.try_io(Events::WRITE, || Ok(self.send(buf)?.0))
    }

    pub(in crate::net) fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.source.try_io(Events::WRITE, || Ok(self.send_vectored(bufs)?.0))
    }

    /// Tells the peer that nothing follows. A connection that has ended has nobody to tell.
    pub(in crate::net) fn end_writes(&self) -> io::Result<()> {
        self.coalescer.push();
        match SockRef::from(self.descriptor()).shutdown(Shutdown::Write) {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }

    #[inline]
    fn push_if_pending<T>(&self, poll: Poll<T>) -> Poll<T> {
        if poll.is_pending() {
            self.coalescer.push();
        }
        poll
    }

    /// Returns the count, and whether it proves that nothing is left to read.
    #[inline(always)]
    fn recv(&self, buf: &mut Unfilled<'_>) -> io::Result<(usize, bool)> {
        let room = buf.remaining().min(MOST_BYTES);
        let socket = self.descriptor().as_fd();
        let (count, may_be_cut) = match self.source.kind() {
            Kind::TcpStream => (buf.recv(socket, RecvFlags::empty())?, false),
            // A read from a Unix stream stops after the bytes that came with ancillary data.
            #[cfg(linux_fast)]
            _ => buf.recv_message(socket)?,
            #[cfg(not(linux_fast))]
            _ => (buf.recv(socket, RecvFlags::empty())?, true),
        };
        Ok((count, (1..room).contains(&count) && !may_be_cut))
    }

    fn recv_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        // Without the leading empty slices, a count of zero can only mean the end.
        let Some(first) = bufs.iter().position(|buf| !buf.is_empty()) else { return Ok(0) };
        let end = bufs.len().min(first + MOST_SLICES);
        sys::socket::recv_vectored(self.descriptor().as_fd(), &mut bufs[first..end])
    }

    /// Returns the count, and whether it proves that the socket is full.
    #[inline(always)]
    fn send(&self, buf: &[u8]) -> io::Result<(usize, bool)> {
        let buf = &buf[..buf.len().min(MOST_BYTES)];
        let socket = self.descriptor();
        let send = |flags| sys::socket::send(socket.as_fd(), buf, flags);
        self.coalescer.send(socket, buf.len(), send).map(|count| (count, count < buf.len()))
    }

    #[inline(always)]
    fn send_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<(usize, bool)> {
        let Gathered { slices: bufs, length } = Gathered::new(bufs);
        if length == 0 {
            return Ok((0, false));
        }
        if length == bufs[0].len() || length > MOST_BYTES {
            return self.send(&bufs[0]);
        }
        let socket = self.descriptor();
        let send = |flags| sys::socket::send_vectored(socket.as_fd(), bufs, flags);
        self.coalescer.send(socket, length, send).map(|count| (count, count < length))
    }
}

/// The `try_read` methods and the read traits, for a type with `fn stream(&self) -> &Stream`.
macro_rules! impl_stream_reader {
    (@traits $type:ty) => {
        impl $crate::io::traits::ByteReader for $type {
            #[inline]
            fn poll_read_into(
                &mut self,
                cx: &mut std::task::Context<'_>,
                buf: &mut $crate::io::traits::Unfilled<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                self.stream().poll_read(cx, buf)
            }

            fn poll_read_slices(
                &mut self,
                cx: &mut std::task::Context<'_>,
                bufs: &mut [std::io::IoSliceMut<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.stream().poll_read_vectored(cx, bufs)
            }
        }

        $crate::io::traits::impl_read!($type);
    };
    ($type:ty) => {
        impl $type {
            /// Reads without waiting. Returns 0 at the end of the stream, or if `buf` is empty.
            ///
            /// # Errors
            ///
            /// `WouldBlock` if nothing has arrived: wait with [`Self::readable`]. Or the connection
            /// has failed.
            pub fn try_read(&self, buf: &mut [u8]) -> std::io::Result<usize> {
                self.stream().try_read(buf)
            }

            /// Like [`Self::try_read`], but fills several slices in order.
            ///
            /// # Errors
            ///
            /// As for [`Self::try_read`].
            pub fn try_read_vectored(
                &self,
                bufs: &mut [std::io::IoSliceMut<'_>],
            ) -> std::io::Result<usize> {
                self.stream().try_read_vectored(bufs)
            }

            /// Like [`Self::try_read`], but appends to `buf`.
            ///
            /// # Errors
            ///
            /// As for [`Self::try_read`].
            pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> std::io::Result<usize> {
                self.stream().try_read(&mut $crate::sys::buffer::Chunk(buf))
            }
        }

        $crate::net::common::stream::impl_stream_reader!(@traits $type);
    };
}

/// The `try_write` methods and the write traits, for a type with `fn stream(&self) -> &Stream`.
macro_rules! impl_stream_writer {
    (@traits $type:ty) => {
        impl $crate::io::traits::ByteWriter for $type {
            const IS_VECTORED: bool = true;

            #[inline]
            fn poll_write_slice(
                &mut self,
                cx: &mut std::task::Context<'_>,
                buf: &[u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.stream().poll_write(cx, buf)
            }

            #[inline]
            fn poll_write_slices(
                &mut self,
                cx: &mut std::task::Context<'_>,
                bufs: &[std::io::IoSlice<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.stream().poll_write_vectored(cx, bufs)
            }

            #[inline]
            fn poll_flush_writes(
                &mut self,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                self.stream().coalescer.push();
                std::task::Poll::Ready(Ok(()))
            }

            fn poll_end_writes(
                &mut self,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(self.stream().end_writes())
            }
        }

        $crate::io::traits::impl_write!($type);
    };
    ($type:ty) => {
        impl $type {
            /// Writes as much of `buf` as the system takes without waiting.
            ///
            /// # Errors
            ///
            /// `WouldBlock` if it takes nothing: wait with [`Self::writable`]. Or the connection has
            /// ended.
            pub fn try_write(&self, buf: &[u8]) -> std::io::Result<usize> {
                self.stream().try_write(buf)
            }

            /// Like [`Self::try_write`], but from several slices in order.
            ///
            /// # Errors
            ///
            /// As for [`Self::try_write`].
            pub fn try_write_vectored(
                &self,
                bufs: &[std::io::IoSlice<'_>],
            ) -> std::io::Result<usize> {
                self.stream().try_write_vectored(bufs)
            }
        }

        $crate::net::common::stream::impl_stream_writer!(@traits $type);
    };
}

/// Everything but connecting, for a type with a field `stream`.
macro_rules! impl_stream {
    ($type:ident, $std:ty, $address:ty, $kind:expr) => {
        impl $type {
            pub(in crate::net) fn new(socket: socket2::Socket) -> Self {
                Self { stream: Stream::new(socket, $kind) }
            }

            $crate::net::common::methods::address_method!(peer_addr -> $address);
            $crate::net::common::methods::wait_methods!(all, poll_read_ready, poll_write_ready);

            /// Sends `length` bytes of `file` from `offset`, or as many as it has, and returns how
            /// many. On Linux they never pass through this process. The file's own position stays.
            ///
            /// Bytes that the system has not cached are read from the disk on the loop's thread.
            /// After cancelling, an unknown part has been sent.
            ///
            /// # Errors
            ///
            /// The connection has ended, or `file` cannot be read at an offset.
            #[cfg(unix)]
            pub async fn sendfile(
                &self,
                file: impl std::os::fd::AsFd,
                offset: u64,
                length: u64,
            ) -> std::io::Result<u64> {
                self.stream.sendfile(file.as_fd(), offset, length).await
            }

            #[inline]
            pub(super) fn stream(&self) -> &Stream {
                &self.stream
            }

            pub(super) fn source(&self) -> &$crate::scheduler::io::Source {
                self.stream.source()
            }

            #[inline]
            pub(crate) fn descriptor(&self) -> &$crate::event_loop::Descriptor {
                self.stream.descriptor()
            }

            fn into_source(self) -> $crate::scheduler::io::Source {
                self.stream.into_source()
            }
        }

        impl AsRef<Self> for $type {
            fn as_ref(&self) -> &Self {
                self
            }
        }

        $crate::net::common::methods::impl_socket!($type, $std, $address);
        $crate::net::common::stream::impl_stream_reader!($type);
        $crate::net::common::stream::impl_stream_reader!(@traits &$type);
        $crate::net::common::stream::impl_stream_writer!($type);
        $crate::net::common::stream::impl_stream_writer!(@traits &$type);
    };
}

pub(in crate::net) use {impl_stream, impl_stream_reader, impl_stream_writer};
