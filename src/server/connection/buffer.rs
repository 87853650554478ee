//! Reads go to a buffer that the thread's connections share, so an idle one needs none.

use std::cell::RefCell;
use std::io;
use std::task::{Poll, ready};

const SHARED_SIZE: usize = 256 << 10;
/// The most that one read adds to a connection's own buffer.
const READ_AHEAD: usize = 64 << 10;
/// A connection's own buffer is freed when it runs dry, unless it is this small.
const KEPT_CAPACITY: usize = 2 << 10;

thread_local! {
    /// One buffer, and a second where uses nest, as when a protocol reads through TLS.
    static SHARED: RefCell<Vec<Box<[u8]>>> = const { RefCell::new(Vec::new()) };
}

/// Lends the thread's read buffer.
#[inline]
pub(crate) fn with_shared_buffer<T>(borrow: impl FnOnce(&mut [u8]) -> T) -> T {
    let spare = SHARED.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
    let mut buffer = spare.unwrap_or_else(|| vec![0; SHARED_SIZE].into());
    let result = borrow(&mut buffer);
    // While the thread exits there is nowhere to keep it.
    let _ = SHARED.try_with(|spare| spare.borrow_mut().push(buffer));
    result
}

/// Bytes that have been read and not yet consumed.
#[derive(Default)]
pub(crate) struct ReadAhead {
    bytes: Vec<u8>,
    consumed: usize,
}

impl From<&[u8]> for ReadAhead {
    fn from(unread: &[u8]) -> Self {
        Self { bytes: unread.to_vec(), consumed: 0 }
    }
}

impl ReadAhead {
    #[inline]
    pub(crate) fn unread(&self) -> &[u8] {
        &self.bytes[self.consumed..]
    }

    #[inline]
    pub(crate) fn consume(&mut self, count: usize) {
        self.consumed += count.min(self.unread().len());
    }

    /// Adds what `read` gives, and returns how much that was.
    pub(crate) fn poll_fill(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        self.bytes.drain(..std::mem::take(&mut self.consumed));
        let filled = with_shared_buffer(|buffer| {
            let count = ready!(read(&mut buffer[..READ_AHEAD]))?;
            self.bytes.extend_from_slice(&buffer[..count]);
            Poll::Ready(Ok(count))
        });
        if self.bytes.is_empty() && self.bytes.capacity() > KEPT_CAPACITY {
            self.bytes = Vec::new();
        }
        filled
    }

    /// Takes the next `count` bytes, without a copy if they are all that there is.
    pub(crate) fn take(&mut self, count: usize) -> Vec<u8> {
        if self.consumed == 0 && count == self.bytes.len() {
            return std::mem::take(&mut self.bytes);
        }
        let taken = self.unread()[..count].to_vec();
        self.consumed += count;
        taken
    }
}
