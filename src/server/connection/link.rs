//! The kinds of stream behind a connection.

use std::io::{self, IoSlice};
use std::task::{Context, Poll, ready};

use socket2::SockRef;

use crate::io::traits::{ByteReader, ByteWriter, Unfilled};
use crate::net::TcpStream;
#[cfg(unix)]
use crate::net::UnixStream;
#[cfg(feature = "tls")]
use crate::tls::Session;

/// A stream of any kind. Dropping it closes the socket at once, whatever it holds.
#[derive(Debug)]
pub(crate) enum Link {
    Tcp(TcpStream, Ends),
    #[cfg(unix)]
    Unix(UnixStream, Ends),
    #[cfg(feature = "tls")]
    Tls(Box<Session>),
}

/// Which directions of a socket have ended, so that closing need not ask the kernel again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ends {
    has_sent_eof: bool,
    pub(super) has_seen_eof: bool,
}

macro_rules! on_any_kind {
    ($link:expr, $stream:ident => $call:expr) => {
        match $link {
            Link::Tcp($stream, _) => $call,
            #[cfg(unix)]
            Link::Unix($stream, _) => $call,
            #[cfg(feature = "tls")]
            Link::Tls($stream) => $call,
        }
    };
}

impl ByteReader for Link {
    #[inline]
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(on_any_kind!(self, stream => stream.poll_read_into(cx, buffer)))?;
        if room > 0
            && buffer.remaining() == room
            && let Some(ends) = self.ends()
        {
            ends.has_seen_eof = true;
        }
        Poll::Ready(Ok(()))
    }
}

impl Link {
    #[inline]
    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        match parts {
            [only] => on_any_kind!(self, stream => stream.poll_write_slice(cx, only)),
            _ => on_any_kind!(self, stream => stream.poll_write_slices(cx, parts)),
        }
    }

    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        on_any_kind!(self, stream => stream.poll_flush_writes(cx))
    }

    /// Sends what is held, then the end of the stream. Reading goes on.
    pub(crate) fn poll_write_eof(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.ends().is_some_and(|ends| ends.has_sent_eof) {
            ready!(on_any_kind!(self, stream => stream.poll_end_writes(cx)))?;
            self.ends().into_iter().for_each(|ends| ends.has_sent_eof = true);
        }
        Poll::Ready(Ok(()))
    }

    /// TLS has none: it may end while its socket goes on.
    pub(super) fn ends(&mut self) -> Option<&mut Ends> {
        match self {
            Self::Tcp(_, ends) => Some(ends),
            #[cfg(unix)]
            Self::Unix(_, ends) => Some(ends),
            #[cfg(feature = "tls")]
            Self::Tls(_) => None,
        }
    }

    /// Hands what is held to the kernel. Unlike a flush, it lets small writes share a packet.
    #[inline]
    #[cfg_attr(not(feature = "tls"), allow(unused_variables))]
    pub(crate) fn poll_send_held(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            #[cfg(feature = "tls")]
            Self::Tls(session) => session.poll_send_held(cx),
            _ => Poll::Ready(Ok(())),
        }
    }

    /// Whether it has accepted bytes that the kernel has not.
    #[inline]
    pub(crate) fn holds_output(&self) -> bool {
        match self {
            #[cfg(feature = "tls")]
            Self::Tls(session) => session.holds_output(),
            _ => false,
        }
    }

    /// The socket under any TLS.
    pub(crate) fn plain(&self) -> &Self {
        match self {
            #[cfg(feature = "tls")]
            Self::Tls(session) => session.link().plain(),
            plain => plain,
        }
    }

    pub(super) fn plain_mut(&mut self) -> &mut Self {
        match self {
            #[cfg(feature = "tls")]
            Self::Tls(session) => session.link_mut().plain_mut(),
            plain => plain,
        }
    }

    pub(super) fn socket(&self) -> SockRef<'_> {
        self.descriptor().into()
    }

    pub(crate) fn descriptor(&self) -> &crate::event_loop::Descriptor {
        match self {
            Self::Tcp(stream, _) => stream.descriptor(),
            #[cfg(unix)]
            Self::Unix(stream, _) => stream.descriptor(),
            #[cfg(feature = "tls")]
            Self::Tls(session) => session.link().descriptor(),
        }
    }
}

/// Gives every crate's write trait to a type that can reach a [`Link`].
macro_rules! impl_write_through_link {
    ($type:ty, |$this:ident| $link:expr) => {
        const _: () = {
            use std::io::{IoSlice, Result};
            use std::task::{Context, Poll};

            impl $crate::io::traits::ByteWriter for $type {
                const IS_VECTORED: bool = true;

                #[inline]
                fn poll_write_slices(
                    &mut self,
                    cx: &mut Context<'_>,
                    parts: &[IoSlice<'_>],
                ) -> Poll<Result<usize>> {
                    let $this = self;
                    $link.poll_write(cx, parts)
                }

                fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
                    let $this = self;
                    $link.poll_flush(cx)
                }

                fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
                    let $this = self;
                    $link.poll_write_eof(cx)
                }
            }
        };
        $crate::io::traits::impl_write!($type);
    };
}

/// Gives every crate's read and write traits to a type that owns a [`Link`].
macro_rules! impl_io_through_link {
    ($type:ty, |$this:ident| $link:expr) => {
        impl $crate::io::traits::ByteReader for $type {
            #[inline]
            fn poll_read_into(
                &mut self,
                cx: &mut std::task::Context<'_>,
                buffer: &mut $crate::io::traits::Unfilled<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                let $this = self;
                $link.poll_read_into(cx, buffer)
            }
        }
        $crate::io::traits::impl_read!($type);
        $crate::server::connection::link::impl_write_through_link!($type, |$this| $link);
    };
}

pub(crate) use {impl_io_through_link, impl_write_through_link};
