//! What UDP and Unix datagram sockets share.

use std::io;

use rustix::fd::AsFd;
use rustix::net::RecvFlags;
use socket2::{SockAddr, Socket};

use super::Address;
use crate::event_loop::{Events, Kind};
use crate::io::traits::Fill;
use crate::scheduler::io::Source;
use crate::sys;

pub(in crate::net) fn new_source(socket: Socket) -> Source {
    let source = Source::new(socket, Kind::Other);
    source.assume_ready(Events::WRITE);
    source
}

#[inline]
pub(in crate::net) fn send(source: &Source, buf: &[u8]) -> io::Result<usize> {
    sys::socket::send(source.descriptor().as_fd(), buf, sys::socket::SEND)
}

#[inline]
pub(in crate::net) fn send_to(source: &Source, buf: &[u8], to: &SockAddr) -> io::Result<usize> {
    sys::socket::send_to(source.descriptor().as_fd(), buf, to)
}

#[inline]
pub(in crate::net) fn recv(
    source: &Source,
    buf: &mut (impl Fill + ?Sized),
    peek: bool,
) -> io::Result<usize> {
    let flags = if peek { RecvFlags::PEEK } else { RecvFlags::empty() };
    buf.lend_unfilled(|buf| buf.recv(source.descriptor().as_fd(), flags))
}

#[inline]
pub(in crate::net) fn recv_from<A: Address>(
    source: &Source,
    buf: &mut (impl Fill + ?Sized),
    peek: bool,
) -> io::Result<(usize, A)> {
    let socket = source.descriptor().as_fd();
    let (count, sender) = buf.lend_unfilled(|buf| buf.recv_from(socket, peek))?;
    Ok((count, A::from_system(&sender)?))
}

/// One way to receive: its waiting and `try_` forms, and its `poll_` form if it has one.
macro_rules! receive_methods {
    (
        $(#[$doc:meta])*
        $name:ident, $try_name:ident <$($B:ident)?> ($buf:ident: $Buf:ty) -> $output:ty
            = $call:ident($into:expr, $peek:literal)
        $(; $poll_name:ident -> $poll_output:ty = $narrow:expr)?
    ) => {
        $(#[$doc])*
        ///
        /// What does not fit in `buf` is cut off. Any number of tasks may wait at once, and
        /// cancelling loses nothing.
        ///
        /// # Errors
        ///
        /// The socket has a pending error, such as an earlier datagram that was refused. It still
        /// works afterwards.
        pub async fn $name<$($B: bytes::BufMut)?>(&self, $buf: $Buf) -> std::io::Result<$output> {
            let receive = || $crate::net::common::datagram::$call(&self.source, $into, $peek);
            self.source.io($crate::event_loop::Events::READ, receive).await
        }

        #[doc = concat!("Like [`Self::", stringify!($name), "`], without waiting.")]
        ///
        /// # Errors
        ///
        /// `WouldBlock` if nothing has arrived, or the socket's pending error.
        pub fn $try_name<$($B: bytes::BufMut)?>(&self, $buf: $Buf) -> std::io::Result<$output> {
            let receive = || $crate::net::common::datagram::$call(&self.source, $into, $peek);
            self.source.try_io($crate::event_loop::Events::READ, receive)
        }

        $(
            #[doc = concat!("The `poll_` form of [`Self::", stringify!($name), "`].")]
            /// Only the last task to poll for receiving is woken.
            ///
            /// # Errors
            ///
            /// The socket has a pending error.
            #[cfg(feature = "tokio")]
            pub fn $poll_name(
                &self,
                cx: &mut std::task::Context<'_>,
                buf: &mut tokio::io::ReadBuf<'_>,
            ) -> std::task::Poll<std::io::Result<$poll_output>> {
                let receive = || $crate::net::common::datagram::$call(&self.source, buf, $peek);
                self.source.poll_io(cx, $crate::event_loop::Events::READ, receive).map_ok($narrow)
            }
        )?
    };
}

/// All but what takes an address, for a type with a field `source`.
macro_rules! impl_datagram {
    ($type:ident, $std:ty, $address:ty) => {
        impl $type {
            pub(in crate::net) fn new(socket: socket2::Socket) -> Self {
                Self { source: $crate::net::common::datagram::new_source(socket) }
            }

            $crate::net::common::methods::address_method!(peer_addr -> $address);
            $crate::net::common::methods::wait_methods!(all, poll_recv_ready, poll_send_ready);

            /// Sends one datagram to the connected peer. A cancelled call has sent nothing.
            ///
            /// # Errors
            ///
            /// The socket is not connected, the datagram is too long, or the peer refused this or an
            /// earlier one. The socket still works afterwards.
            pub async fn send(&self, buf: &[u8]) -> std::io::Result<usize> {
                let send = || $crate::net::common::datagram::send(&self.source, buf);
                self.source.io($crate::event_loop::Events::WRITE, send).await
            }

            /// Like [`Self::send`], without waiting.
            ///
            /// # Errors
            ///
            /// `WouldBlock` if there is no room, or as for [`Self::send`].
            pub fn try_send(&self, buf: &[u8]) -> std::io::Result<usize> {
                let send = || $crate::net::common::datagram::send(&self.source, buf);
                self.source.try_io($crate::event_loop::Events::WRITE, send)
            }

            /// The `poll_` form of [`Self::send`]. Only the last task to poll for sending is woken.
            ///
            /// # Errors
            ///
            /// As for [`Self::send`].
            pub fn poll_send(
                &self,
                cx: &mut std::task::Context<'_>,
                buf: &[u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                let send = || $crate::net::common::datagram::send(&self.source, buf);
                self.source.poll_io(cx, $crate::event_loop::Events::WRITE, send)
            }

            $crate::net::common::datagram::receive_methods! {
                /// Waits for one datagram, and returns its length.
                recv, try_recv<>(buf: &mut [u8]) -> usize = recv(buf, false);
                poll_recv -> () = drop
            }
            $crate::net::common::datagram::receive_methods! {
                /// Waits for one datagram, and returns its length and sender.
                recv_from, try_recv_from<>(buf: &mut [u8]) -> (usize, $address)
                    = recv_from(buf, false);
                poll_recv_from -> $address = |(_, sender)| sender
            }
            $crate::net::common::datagram::receive_methods! {
                /// Waits for one datagram, appends it to `buf`, and returns its length.
                recv_buf, try_recv_buf<B>(buf: &mut B) -> usize
                    = recv(&mut $crate::sys::buffer::Chunk(buf), false)
            }
            $crate::net::common::datagram::receive_methods! {
                /// Waits for one datagram, appends it to `buf`, and returns its length and sender.
                recv_buf_from, try_recv_buf_from<B>(buf: &mut B) -> (usize, $address)
                    = recv_from(&mut $crate::sys::buffer::Chunk(buf), false)
            }

            fn source(&self) -> &Source {
                &self.source
            }

            fn descriptor(&self) -> &$crate::event_loop::Descriptor {
                self.source.descriptor()
            }

            fn into_source(self) -> Source {
                self.source
            }
        }

        $crate::net::common::methods::impl_socket!($type, $std, $address);
    };
}

pub(in crate::net) use {impl_datagram, receive_methods};
