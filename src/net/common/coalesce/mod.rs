//! Sends the small writes of one poll as one packet.
//!
//! A *burst* is the small writes that a task makes to a stream in one poll, with no flush or wait on
//! that stream between them. Once recent bursts each had several writes, the next is sent with
//! `MSG_MORE`: the kernel takes the bytes but holds the packet, until we push it.
//!
//! Only Linux has that flag. Elsewhere every write leaves at once.

#[cfg(linux_fast)]
mod bursts;
#[cfg(linux_fast)]
mod hold;

use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(linux_fast)]
pub(in crate::net) use bursts::Coalescer;
#[cfg(not(linux_fast))]
pub(in crate::net) use direct::Coalescer;

static IS_ENABLED: AtomicBool = AtomicBool::new(true);

/// Says whether TCP streams may send the small writes of one poll as one packet. It is on at first,
/// holds for the whole process, and only has an effect on Linux.
///
/// Written bytes are in the kernel either way. The packet leaves when the task next waits, or on
/// flush, so turn this off only if a task writes and then blocks or computes without flushing.
/// [`TcpStream::set_write_coalescing`](crate::TcpStream::set_write_coalescing) is for one stream.
///
/// ```
/// uvio::net::set_write_coalescing(false);
/// ```
pub fn set_write_coalescing(enabled: bool) {
    IS_ENABLED.store(enabled, Ordering::Relaxed);
}

#[cfg(not(linux_fast))]
mod direct {
    use std::io;

    use rustix::net::SendFlags;

    use crate::event_loop::Descriptor;

    pub(in crate::net) struct Coalescer;

    impl Coalescer {
        pub(in crate::net) fn new(_enabled: bool) -> Self {
            Self
        }

        pub(in crate::net) fn set_enabled(&self, _enabled: bool) {}

        pub(in crate::net) fn send(
            &self,
            _socket: &Descriptor,
            _length: usize,
            send: impl FnOnce(SendFlags) -> io::Result<usize>,
        ) -> io::Result<usize> {
            send(crate::sys::socket::SEND)
        }

        pub(in crate::net) fn push(&self) {}
    }
}
