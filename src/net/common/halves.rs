//! The halves that TCP and Unix streams split into.

/// Defines the four halves of a stream type, `ReuniteError`, and the methods that split it.
macro_rules! define_halves {
    ($stream:ident, $address:ty) => {
        use std::sync::Arc;

        use $crate::net::common::stream::{Stream, impl_stream_reader, impl_stream_writer};

        #[doc = concat!("The reading half of a borrowed [`", stringify!($stream), "`].")]
        #[derive(Debug)]
        pub struct ReadHalf<'a> {
            whole: &'a $stream,
        }

        #[doc = concat!("The writing half of a borrowed [`", stringify!($stream), "`].")]
        #[derive(Debug)]
        pub struct WriteHalf<'a> {
            whole: &'a $stream,
        }

        #[doc = concat!("The reading half of a [`", stringify!($stream), "`].")]
        #[derive(Debug)]
        pub struct OwnedReadHalf {
            whole: Arc<$stream>,
        }

        #[doc = concat!("The writing half of a [`", stringify!($stream), "`].")]
        /// Dropping it tells the peer that nothing follows.
        #[derive(Debug)]
        pub struct OwnedWriteHalf {
            whole: Arc<$stream>,
            ends_on_drop: bool,
        }

        /// Two halves that could not be reunited, handed back.
        #[derive(Debug, thiserror::Error)]
        #[error("cannot reunite halves of different streams")]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl $stream {
            /// Lends the stream as two halves, to read and write at once within one task.
            ///
            /// Where [`AsyncReadExt`](crate::io::AsyncReadExt) is in scope, `stream.split()` finds
            /// that trait's method, whose halves share a lock. Call this one by its path.
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf { whole: self }, WriteHalf { whole: self })
            }

            /// Turns the stream into two halves that can go to different tasks or threads.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                let whole = Arc::new(self);
                (OwnedReadHalf { whole: whole.clone() }, OwnedWriteHalf { whole, ends_on_drop: true })
            }
        }

        impl OwnedReadHalf {
            /// Puts the stream together again.
            ///
            /// # Errors
            ///
            /// The halves come from different streams.
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$stream, ReuniteError> {
                if !Arc::ptr_eq(&self.whole, &other.whole) {
                    return Err(ReuniteError(self, other));
                }
                other.forget();
                Ok(Arc::into_inner(self.whole).expect("a stream has only two halves"))
            }
        }

        impl OwnedWriteHalf {
            /// Puts the stream together again.
            ///
            /// # Errors
            ///
            /// The halves come from different streams.
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$stream, ReuniteError> {
                other.reunite(self)
            }

            /// Drops this half without telling the peer, who learns when the other half is dropped.
            pub fn forget(mut self) {
                self.ends_on_drop = false;
            }
        }

        impl Drop for OwnedWriteHalf {
            fn drop(&mut self) {
                if self.ends_on_drop {
                    // It fails only on a connection that has ended, which the reader will see.
                    let _ = self.stream().end_writes();
                }
            }
        }

        define_halves!(@half ReadHalf<'_>, $stream, $address, readable, impl_stream_reader);
        define_halves!(@half OwnedReadHalf, $stream, $address, readable, impl_stream_reader);
        define_halves!(@half WriteHalf<'_>, $stream, $address, writable, impl_stream_writer);
        define_halves!(@half OwnedWriteHalf, $stream, $address, writable, impl_stream_writer);
    };
    (@half $half:ty, $stream:ident, $address:ty, $wait:ident, $direction:ident) => {
        $direction!($half);

        impl $half {
            $crate::net::common::methods::wait_methods!(ready, $wait);

            /// The address of this end.
            ///
            /// # Errors
            ///
            /// The system could not tell.
            pub fn local_addr(&self) -> std::io::Result<$address> {
                self.whole.local_addr()
            }

            /// The address of the other end.
            ///
            /// # Errors
            ///
            /// The connection has ended.
            pub fn peer_addr(&self) -> std::io::Result<$address> {
                self.whole.peer_addr()
            }

            #[inline]
            fn stream(&self) -> &Stream {
                self.whole.stream()
            }

            fn source(&self) -> &$crate::scheduler::io::Source {
                self.whole.source()
            }
        }

        impl AsRef<$stream> for $half {
            fn as_ref(&self) -> &$stream {
                &self.whole
            }
        }
    };
}
pub(in crate::net) use define_halves;
