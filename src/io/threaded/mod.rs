//! Reads and writes that can only block, done on another thread: what files and stdio share.

mod batch;
mod read_ahead;
mod seat;
mod write_behind;

pub(crate) use batch::Destination;
pub(crate) use read_ahead::ReadAhead;
#[cfg(linux_fast)]
pub(crate) use write_behind::has_queued_writes;
pub(crate) use write_behind::{Queue, WriteBehind};

/// The most bytes that one read or write moves, unless a file is told otherwise.
pub(crate) const DEFAULT_LIMIT: usize = 2 << 20;
