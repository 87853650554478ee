//! What TCP and Unix listeners share.

/// As long a queue as the system allows: each one cuts this down to its own limit.
pub(in crate::net) const BACKLOG: u32 = u32::MAX;

pub(in crate::net) fn listen(socket: &socket2::Socket, backlog: u32) -> std::io::Result<()> {
    socket.listen(backlog.try_into().unwrap_or(i32::MAX))
}

/// Everything but binding, for a type with a field `source`.
macro_rules! impl_listener {
    ($type:ident, $std:ty, $stream:ident, $address:ty) => {
        impl $type {
            pub(in crate::net) fn new(socket: socket2::Socket) -> Self {
                Self { source: Source::new(socket, $crate::event_loop::Kind::Other) }
            }

            /// Waits for the next connection, and returns it with the peer's address. Any number of
            /// tasks may wait at once, and cancelling loses no connection.
            ///
            /// # Errors
            ///
            /// The process is out of descriptors or memory. The listener still works, and the
            /// connection stays queued: pause, then accept again.
            pub async fn accept(&self) -> std::io::Result<($stream, $address)> {
                self.source.io($crate::event_loop::Events::READ, || self.accept_now()).await
            }

            /// The `poll_` form of [`Self::accept`]. Only the last task to poll is woken.
            ///
            /// # Errors
            ///
            /// As for [`Self::accept`].
            pub fn poll_accept(
                &self,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<($stream, $address)>> {
                self.source.poll_io(cx, $crate::event_loop::Events::READ, || self.accept_now())
            }

            /// The connections as a stream that never ends. Each item is one [`Self::accept`], so
            /// several tasks may each have such a stream.
            pub fn incoming(
                &self,
            ) -> impl futures_core::Stream<Item = std::io::Result<$stream>> + Send + Unpin + '_
            {
                Box::pin(futures_util::stream::unfold((), move |()| async move {
                    Some((self.accept().await.map(|(stream, _)| stream), ()))
                }))
            }

            fn accept_now(&self) -> std::io::Result<($stream, $address)> {
                let (socket, peer) = $crate::sys::socket::accept(self.into())?;
                let stream = $stream::new(socket);
                // A client usually speaks first.
                stream.source().assume_ready($crate::event_loop::Events::READ);
                Ok((stream, $crate::net::common::Address::from_system(&peer)?))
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
pub(in crate::net) use impl_listener;
