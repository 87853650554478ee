//! What a TCP socket's kernel buffer still holds.

use std::ffi::c_int;
use std::io;
use std::os::fd::AsFd;

use rustix::ioctl::{Getter, Opcode, ioctl};

/// How many of the bytes that were written the peer has yet to acknowledge.
pub(crate) fn unacknowledged(socket: impl AsFd) -> io::Result<usize> {
    // On a socket this request is named `SIOCOUTQ`.
    const REQUEST: Opcode = libc::TIOCOUTQ as Opcode;
    // SAFETY: the request writes one `int` and has no other effect, whatever the descriptor.
    let count = unsafe { ioctl(socket, Getter::<REQUEST, c_int>::new()) }?;
    Ok(count.try_into().unwrap_or(0))
}
