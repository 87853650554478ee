//! Methods that several socket types have word for word.

/// `from_std`, `into_std`, `TryFrom`, `local_addr`, `take_error`, `Debug` and the descriptor traits.
/// The type has `fn new(Socket)`, `fn descriptor(&self)` and `fn into_source(self)`.
macro_rules! impl_socket {
    ($type:ident, $std:ty, $address:ty) => {
        impl $type {
            /// Takes over a socket from the standard library, and puts it in non-blocking mode.
            ///
            /// # Errors
            ///
            /// The system refused to change the mode.
            pub fn from_std(socket: $std) -> std::io::Result<Self> {
                $crate::sys::socket::adopt(socket).map(Self::new)
            }

            /// Hands the socket to the standard library, still in non-blocking mode.
            ///
            /// # Errors
            ///
            /// A loop on another thread still watches it, and no descriptor is left for a duplicate.
            pub fn into_std(self) -> std::io::Result<$std> {
                self.into_source().into_owned().map(Into::into)
            }

            $crate::net::common::methods::address_method!(local_addr -> $address);
            $crate::net::common::options::options!(take_error);
        }

        impl TryFrom<$std> for $type {
            type Error = std::io::Error;

            fn try_from(socket: $std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let socket = socket2::SockRef::from(self);
                let mut fields = f.debug_struct(stringify!($type));
                for (name, address) in [("addr", socket.local_addr()), ("peer", socket.peer_addr())] {
                    let public = <$address as $crate::net::common::Address>::from_system;
                    if let Ok(address) = address.and_then(|address| public(&address)) {
                        fields.field(name, &address);
                    }
                }
                fields.field("descriptor", self.descriptor()).finish()
            }
        }

        $crate::io::traits::impl_descriptor!($type, |socket| socket.descriptor());
    };
}

/// `local_addr` or `peer_addr`.
macro_rules! address_method {
    (local_addr -> $address:ty) => {
        $crate::net::common::methods::address_method! {
            /// The address that the socket is bound to. After a bind to port 0 it tells the port.
            ///
            /// # Errors
            ///
            /// The system could not tell.
            @ local_addr -> $address
        }
    };
    (peer_addr -> $address:ty) => {
        $crate::net::common::methods::address_method! {
            /// The address that the socket is connected to.
            ///
            /// # Errors
            ///
            /// It is not connected.
            @ peer_addr -> $address
        }
    };
    ($(#[$doc:meta])* @ $name:ident -> $address:ty) => {
        $(#[$doc])*
        pub fn $name(&self) -> std::io::Result<$address> {
            $crate::net::common::Address::from_system(&socket2::SockRef::from(self).$name()?)
        }
    };
}

/// The named waits for readiness. The type has `fn source(&self)`.
macro_rules! wait_methods {
    (@ ready) => {
        /// Waits until the socket is ready for any of `interest`, and says for what. Any number of
        /// tasks may wait at once, and cancelling loses nothing.
        ///
        /// # Errors
        ///
        /// It has to wait, and there is no loop that can watch it.
        pub async fn ready(
            &self,
            interest: $crate::io::Interest,
        ) -> std::io::Result<$crate::io::Ready> {
            Ok(self.source().ready_for(interest).await?.0)
        }
    };
    (@ readable) => { $crate::net::common::methods::wait_methods!(@ async readable, READ, "read"); };
    (@ writable) => { $crate::net::common::methods::wait_methods!(@ async writable, WRITE, "write"); };
    (@ async $name:ident, $event:ident, $verb:literal) => {
        #[doc = concat!("Waits until a ", $verb, " is worth trying. It may still block.")]
        /// Any number of tasks may wait at once, and cancelling loses nothing.
        ///
        /// # Errors
        ///
        /// It has to wait, and there is no loop that can watch it.
        pub async fn $name(&self) -> std::io::Result<()> {
            self.source().ready($crate::event_loop::Events::$event).await.map(drop)
        }
    };
    (@ poll $name:ident, $event:ident, $wait:literal) => {
        #[doc = concat!("The `poll_` form of [`Self::", $wait, "`].")]
        /// Only the last task to poll in this direction is woken.
        ///
        /// # Errors
        ///
        /// It has to wait, and there is no loop that can watch it.
        pub fn $name(&self, cx: &mut std::task::Context<'_>) -> std::task::Poll<std::io::Result<()>> {
            self.source().poll_ready(cx, $crate::event_loop::Events::$event).map_ok(drop)
        }
    };
    (all, $poll_read:ident, $poll_write:ident) => {
        $crate::net::common::methods::wait_methods!(ready, readable, writable);
        $crate::net::common::methods::wait_methods!(@ poll $poll_read, READ, "readable");
        $crate::net::common::methods::wait_methods!(@ poll $poll_write, WRITE, "writable");

        /// Runs your own system call on the socket, once. If it would block, the next wait for
        /// `interest` really waits. So return `WouldBlock` only when the socket did.
        ///
        /// # Errors
        ///
        /// Whatever `f` returns.
        pub fn try_io<R>(
            &self,
            interest: $crate::io::Interest,
            f: impl FnOnce() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            self.source().try_io(interest.events(), f)
        }

        /// Runs your own system call on the socket until it does not block, and waits for
        /// `interest` in between. Return `WouldBlock` only when the socket did.
        ///
        /// # Errors
        ///
        /// Any other error from `f`, or there is no loop that can watch the socket.
        pub async fn async_io<R>(
            &self,
            interest: $crate::io::Interest,
            f: impl FnMut() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            self.source().io(interest.events(), f).await
        }
    };
    ($($name:ident),+) => { $($crate::net::common::methods::wait_methods!(@ $name);)+ };
}

pub(in crate::net) use {address_method, impl_socket, wait_methods};
