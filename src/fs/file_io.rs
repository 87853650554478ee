//! Reading, writing and seeking, each after whatever was started before it.

use std::fs;
use std::io::{self, ErrorKind, IoSlice, Seek, SeekFrom};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::{File, cached};
use crate::io::threaded::{Destination, ReadAhead};
use crate::io::traits::{ByteReader, ByteWriter, Unfilled, impl_read, impl_write};
use crate::scheduler::budget;

impl File {
    /// Waits until nothing is under way, and the system's position is the caller's.
    pub(super) fn poll_settle(&mut self, cx: &Context<'_>) -> Poll<()> {
        // Whoever started that seek has gone, and a failed one changes nothing.
        let _ = ready!(self.poll_started_seek(cx));
        ready!(self.writes.poll_idle(cx));
        poll_give_back(cx, &self.reads, &self.std)
    }

    fn poll_started_seek(&mut self, cx: &Context<'_>) -> Poll<io::Result<()>> {
        if let Some(target) = self.started_seek {
            let result = ready!(self.poll_seek_to(cx, target));
            self.started_seek = None;
            self.last_position = result?;
        }
        Poll::Ready(Ok(()))
    }

    /// All the waiting comes first, so a seek that is cancelled has done nothing.
    fn poll_seek_to(&self, cx: &Context<'_>, target: SeekFrom) -> Poll<io::Result<u64>> {
        ready!(self.writes.poll_idle(cx));
        self.reads.poll_rewind(cx, |unread| seek(&self.std, target, unread))
    }
}

/// Undoes a cancelled read. A file that cannot seek, such as a FIFO, keeps the bytes instead.
pub(super) fn poll_give_back(cx: &Context<'_>, reads: &ReadAhead, std: &fs::File) -> Poll<()> {
    let rewind = |unread| match unread {
        0 => Ok(0),
        _ => seek(std, SeekFrom::Current(0), unread),
    };
    reads.poll_rewind(cx, rewind).map(drop)
}

/// Seeks as if the last `unread` bytes had never been read.
fn seek(mut std: &fs::File, target: SeekFrom, unread: usize) -> io::Result<u64> {
    let SeekFrom::Current(offset) = target else { return std.seek(target) };
    let offset = offset.checked_sub_unsigned(unread as u64).ok_or(ErrorKind::InvalidInput)?;
    std.seek(SeekFrom::Current(offset))
}

impl ByteReader for File {
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_started_seek(cx))?;
        ready!(self.writes.poll_idle(cx));
        let Self { std, reads, cached, limit, .. } = self;
        reads.poll_read(cx, buf, *limit, |buf| cached.read(std, buf, *limit), || std.clone())
    }
}

impl Destination for Arc<fs::File> {
    fn ignores_bounds(&self) -> bool {
        cached::is_plain_file(self)
    }
}

impl ByteWriter for File {
    const IS_VECTORED: bool = true;

    fn poll_write_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_started_seek(cx))?;
        ready!(poll_give_back(cx, &self.reads, &self.std));
        self.writes.poll_write(cx, bufs, self.limit, || self.std.clone())
    }

    fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writes.poll_flush(cx)
    }

    fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writes.poll_flush(cx)
    }
}

impl_read!(File);
impl_write!(File);

impl futures_io::AsyncSeek for File {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pos: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        ready!(budget::spend(cx));
        ready!(self.poll_started_seek(cx))?;
        self.poll_seek_to(cx, pos)
    }
}

#[cfg(feature = "tokio")]
impl tokio::io::AsyncSeek for File {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        if self.started_seek.is_some() {
            return Err(io::Error::other("a seek is under way: call `poll_complete` first"));
        }
        self.started_seek = Some(position);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        ready!(budget::spend(cx));
        self.poll_started_seek(cx).map_ok(|()| self.last_position)
    }
}
