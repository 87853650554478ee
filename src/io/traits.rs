//! One implementation of a stream, offered through the I/O traits of futures, tokio and hyper.
//!
//! Implement [`ByteReader`] or [`ByteWriter`] on an `Unpin` type, then write `impl_read!(Type)` or
//! `impl_write!(Type)`. Generic parameters go first, in brackets: `impl_read!([S: Unpin] Tls<S>)`.

use std::io::{self, IoSlice, IoSliceMut};
use std::task::{Context, Poll};

pub(crate) use crate::sys::buffer::{Fill, Unfilled};

/// The reading side of a stream.
pub(crate) trait ByteReader {
    /// Reads into `buf`. Filling nothing means the end of the stream.
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>>;

    /// Reads into several slices; by default only into the first that has room.
    fn poll_read_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let first = bufs.iter_mut().find(|buf| !buf.is_empty());
        self.poll_read_slice(cx, first.map_or(&mut [], |buf| buf))
    }

    #[inline]
    fn poll_read_slice(&mut self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        buf.lend_unfilled(|buf| self.poll_read_into(cx, buf).map_ok(|()| buf.filled()))
    }
}

/// The writing side of a stream.
pub(crate) trait ByteWriter {
    /// Whether writing several slices at once does better than writing each.
    #[cfg_attr(not(any(feature = "tokio", feature = "hyper")), expect(dead_code))]
    const IS_VECTORED: bool = false;

    #[inline]
    fn poll_write_slice(&mut self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_slices(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>>;

    fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Flushes, and tells the reader that nothing follows.
    fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;
}

/// Gives a [`ByteReader`] every crate's read trait.
macro_rules! impl_read {
    ([$($generics:tt)*] $type:ty) => {
        const _: () = {
            use std::io::{IoSliceMut, Result};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            use $crate::io::traits::ByteReader;

            impl<$($generics)*> futures_io::AsyncRead for $type {
                #[inline]
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &mut [u8],
                ) -> Poll<Result<usize>> {
                    ByteReader::poll_read_slice(self.get_mut(), cx, buf)
                }

                #[inline]
                fn poll_read_vectored(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    bufs: &mut [IoSliceMut<'_>],
                ) -> Poll<Result<usize>> {
                    ByteReader::poll_read_slices(self.get_mut(), cx, bufs)
                }
            }

            #[cfg(feature = "tokio")]
            impl<$($generics)*> tokio::io::AsyncRead for $type {
                #[inline]
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &mut tokio::io::ReadBuf<'_>,
                ) -> Poll<Result<()>> {
                    $crate::io::traits::Fill::lend_unfilled(buf, |buf| {
                        ByteReader::poll_read_into(self.get_mut(), cx, buf)
                    })
                }
            }

            #[cfg(feature = "hyper")]
            impl<$($generics)*> hyper::rt::Read for $type {
                #[inline]
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    mut buf: hyper::rt::ReadBufCursor<'_>,
                ) -> Poll<Result<()>> {
                    $crate::io::traits::Fill::lend_unfilled(&mut buf, |buf| {
                        ByteReader::poll_read_into(self.get_mut(), cx, buf)
                    })
                }
            }
        };
    };
    ($type:ty) => {
        $crate::io::traits::impl_read!([] $type);
    };
}

/// Gives a [`ByteWriter`] every crate's write trait.
macro_rules! impl_write {
    (@trait $trait:path, $end:ident $(, $is_vectored:ident)?; [$($generics:tt)*] $type:ty) => {
        const _: () = {
            use std::io::{IoSlice, Result};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            use $crate::io::traits::ByteWriter;

            impl<$($generics)*> $trait for $type {
                #[inline]
                fn poll_write(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &[u8],
                ) -> Poll<Result<usize>> {
                    ByteWriter::poll_write_slice(self.get_mut(), cx, buf)
                }

                #[inline]
                fn poll_write_vectored(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    bufs: &[IoSlice<'_>],
                ) -> Poll<Result<usize>> {
                    ByteWriter::poll_write_slices(self.get_mut(), cx, bufs)
                }

                #[inline]
                fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
                    ByteWriter::poll_flush_writes(self.get_mut(), cx)
                }

                fn $end(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
                    ByteWriter::poll_end_writes(self.get_mut(), cx)
                }

                $(fn $is_vectored(&self) -> bool {
                    <Self as ByteWriter>::IS_VECTORED
                })?
            }
        };
    };
    ([$($generics:tt)*] $type:ty) => {
        $crate::io::traits::impl_write!(
            @trait futures_io::AsyncWrite, poll_close; [$($generics)*] $type
        );
        #[cfg(feature = "tokio")]
        $crate::io::traits::impl_write!(
            @trait tokio::io::AsyncWrite, poll_shutdown, is_write_vectored; [$($generics)*] $type
        );
        #[cfg(feature = "hyper")]
        $crate::io::traits::impl_write!(
            @trait hyper::rt::Write, poll_shutdown, is_write_vectored; [$($generics)*] $type
        );
    };
    ($type:ty) => {
        $crate::io::traits::impl_write!([] $type);
    };
}

/// Gives a type `AsFd` and `AsRawFd`, or on Windows their socket forms, from a field that has them:
/// `impl_descriptor!(Pipe, |pipe| pipe.source.descriptor())`.
macro_rules! impl_descriptor {
    ($type:ty, |$this:ident| $descriptor:expr) => {
        #[cfg(unix)]
        impl std::os::fd::AsFd for $type {
            #[inline]
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                let $this = self;
                std::os::fd::AsFd::as_fd($descriptor)
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsRawFd for $type {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&std::os::fd::AsFd::as_fd(self))
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsSocket for $type {
            #[inline]
            fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
                let $this = self;
                std::os::windows::io::AsSocket::as_socket($descriptor)
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawSocket for $type {
            fn as_raw_socket(&self) -> std::os::windows::io::RawSocket {
                let socket = std::os::windows::io::AsSocket::as_socket(self);
                std::os::windows::io::AsRawSocket::as_raw_socket(&socket)
            }
        }
    };
}

/// Like [`impl_descriptor`], for what Windows knows by a handle and not as a socket.
macro_rules! impl_handle {
    ($type:ty, |$this:ident| $handle:expr) => {
        #[cfg(unix)]
        $crate::io::traits::impl_descriptor!($type, |$this| $handle);

        #[cfg(windows)]
        impl std::os::windows::io::AsHandle for $type {
            fn as_handle(&self) -> std::os::windows::io::BorrowedHandle<'_> {
                let $this = self;
                std::os::windows::io::AsHandle::as_handle($handle)
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawHandle for $type {
            fn as_raw_handle(&self) -> std::os::windows::io::RawHandle {
                let handle = std::os::windows::io::AsHandle::as_handle(self);
                std::os::windows::io::AsRawHandle::as_raw_handle(&handle)
            }
        }
    };
}

pub(crate) use {impl_descriptor, impl_handle, impl_read, impl_write};
