//! The writes that a thread makes in one go.

use std::io::{self, IoSlice, Write};

/// Bounds the queue's memory when the writes are tiny.
const WRITES_PER_BATCH: usize = 4096;

/// What queued writes go to.
pub(crate) trait Destination: Write + Send + 'static {
    /// Whether writes may be joined. Their bounds mean something to devices, and to files such as
    /// those of `/sys`.
    fn ignores_bounds(&self) -> bool {
        false
    }
}

pub(super) struct Batch<W> {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
    /// Held only while there is something to write, so that an idle file has one owner.
    destination: Option<W>,
}

impl<W: Destination> Batch<W> {
    pub(super) fn has_room(&self, length: usize, limit: usize) -> bool {
        self.bytes.len() <= limit - length && self.lengths.len() < WRITES_PER_BATCH
    }

    pub(super) fn push(
        &mut self,
        parts: &[IoSlice<'_>],
        length: usize,
        destination: impl FnOnce() -> W,
    ) {
        let end = self.bytes.len() + length;
        self.bytes.reserve(length);
        for part in parts {
            self.bytes.extend_from_slice(&part[..part.len().min(end - self.bytes.len())]);
        }
        self.lengths.push(length);
        self.destination.get_or_insert_with(destination);
    }

    /// Leaves the batch empty.
    pub(super) fn write(&mut self) -> io::Result<()> {
        let Some(mut destination) = self.destination.take() else { return Ok(()) };
        // A file may be a FIFO, and stdout is often a pipe.
        #[cfg(unix)]
        let _no_signal = crate::sys::sigpipe::Blocked::new();
        if self.lengths.len() > 1 && destination.ignores_bounds() {
            self.lengths.splice(.., [self.bytes.len()]);
        }
        let mut rest = &self.bytes[..];
        let result = self.lengths.drain(..).try_for_each(|length| {
            destination.write_all(rest.split_off(..length).unwrap_or_default())
        });
        self.bytes.clear();
        result.and_then(|()| destination.flush())
    }
}

impl<W> Default for Batch<W> {
    fn default() -> Self {
        Self { bytes: Vec::new(), lengths: Vec::new(), destination: None }
    }
}
