//! From a file to a stream.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use super::invalid_input;
use super::stream::Stream;
use crate::event_loop::Events;
use crate::sys::socket::SEND;

/// The most for one system call, which may have to wait for the disk.
const CHUNK: usize = 256 * 1024;
/// The portable form reads again what the socket did not take, so it reads less at a time.
const COPY: usize = 64 * 1024;
/// No file reaches past this.
const LAST_OFFSET: u64 = i64::MAX as u64;

impl Stream {
    pub(in crate::net) async fn sendfile(
        &self,
        file: BorrowedFd<'_>,
        offset: u64,
        length: u64,
    ) -> io::Result<u64> {
        let end = offset.saturating_add(length).min(LAST_OFFSET);
        let (mut position, mut buffer) = (offset, Vec::new());
        while position < end {
            let count = (end - position).min(CHUNK as u64) as usize;
            let socket = self.descriptor().as_fd();
            let send = || send_chunk(socket, file, position, count, &mut buffer);
            match self.source().io(Events::WRITE, send).await? {
                0 => break,
                sent => position += sent as u64,
            }
        }
        Ok(position - offset)
    }
}

/// Sends up to `count` bytes from `offset`. `buffer` stays empty until the bytes must be copied.
fn send_chunk(
    socket: BorrowedFd<'_>,
    file: BorrowedFd<'_>,
    offset: u64,
    count: usize,
    buffer: &mut Vec<u8>,
) -> io::Result<usize> {
    use rustix::io::Errno;

    #[cfg(linux_fast)]
    if buffer.is_empty() {
        // `sendfile` has no flag against the signal.
        let _no_signal = crate::sys::sigpipe::Blocked::new();
        match rustix::fs::sendfile(socket, file, Some(&mut { offset }), count) {
            // Not every file supports it. If something else is wrong, the read below says what.
            Err(Errno::INVAL | Errno::NOSYS | Errno::SPIPE | Errno::OVERFLOW) => {}
            result => return Ok(result?),
        }
    }
    buffer.resize(count.min(COPY), 0);
    match rustix::io::pread(file, &mut buffer[..], offset) {
        Ok(0) => Ok(0),
        Ok(read) => Ok(rustix::net::send(socket, &buffer[..read], SEND)?),
        Err(Errno::SPIPE | Errno::AGAIN) => {
            Err(invalid_input("sendfile needs a file that can be read at an offset"))
        }
        Err(error) => Err(error.into()),
    }
}
