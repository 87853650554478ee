use std::io::{self, ErrorKind, IoSliceMut};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use crate::event_loop::{Events, Kind};
use crate::io::traits::{ByteReader, Fill, Unfilled, impl_descriptor, impl_read};
use crate::io::{Interest, Ready};
use crate::scheduler::io::Source;
use crate::sys::buffer::Chunk;

/// The reading end of a [pipe](super).
#[derive(Debug)]
pub struct Receiver {
    source: Source,
    /// Until its first writer comes, a FIFO reads as ended but does not poll as ready.
    has_been_ready: AtomicBool,
}

impl Receiver {
    pub(super) fn new(fd: OwnedFd) -> Self {
        Self { source: Source::new(fd, Kind::Other), has_been_ready: AtomicBool::new(false) }
    }

    pub(super) fn into_source(self) -> io::Result<Source> {
        Ok(self.source)
    }

    /// Waits until the pipe is ready for any of `interest`, and says for what.
    ///
    /// # Errors
    ///
    /// There is no loop to wait on.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        Ok(self.source.ready_for(interest).await?.0)
    }

    /// Waits until a read is worth trying. It may still block.
    ///
    /// # Errors
    ///
    /// There is no loop to wait on.
    pub async fn readable(&self) -> io::Result<()> {
        self.source.ready(Events::READ).await.map(drop)
    }

    /// The polling form of [`readable`](Self::readable). Only the latest waker is woken.
    pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.source.poll_ready(cx, Events::READ).map_ok(drop)
    }

    /// Reads what is there now. Zero means that every writer has gone.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if the pipe is empty.
    pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.try_fill(buf)
    }

    /// Like [`try_read`](Self::try_read), into several slices.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if the pipe is empty.
    pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.source.try_io(Events::READ, || self.read_by(|fd| Ok(rustix::io::readv(fd, bufs)?)))
    }

    /// Like [`try_read`](Self::try_read), appending to `buf`.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if the pipe is empty.
    pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
        self.try_fill(&mut Chunk(buf))
    }

    /// Calls `f`, a read of your own, if the pipe is readable. If it would block, the next wait
    /// really waits.
    ///
    /// # Errors
    ///
    /// Those of `f`, and `WouldBlock` if it was not called.
    pub fn try_io<R>(&self, f: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.source.try_if_ready(Interest::READABLE, f)
    }

    /// Linux can report that a terminal has closed before it hands over the last bytes, if both
    /// came during the call. Those are there for the next one.
    #[inline]
    fn read_by(
        &self,
        mut call: impl FnMut(BorrowedFd<'_>) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let fd = self.begun()?;
        match call(fd) {
            Err(error) if error.raw_os_error() == Some(libc::EIO) => call(fd),
            result => result,
        }
    }

    fn try_fill(&self, buf: &mut (impl Fill + ?Sized)) -> io::Result<usize> {
        self.source
            .try_io(Events::READ, || buf.lend_unfilled(|buf| self.read_by(|fd| buf.read(fd))))
    }

    /// The descriptor, or `WouldBlock` if the stream has yet to begin.
    fn begun(&self) -> io::Result<BorrowedFd<'_>> {
        if !self.has_been_ready.load(Ordering::Relaxed) {
            self.source.ready_now(Interest::READABLE)?.ok_or(ErrorKind::WouldBlock)?;
            self.has_been_ready.store(true, Ordering::Relaxed);
        }
        Ok(self.as_fd())
    }
}

/// A short read proves nothing here: a pipe in packet mode gives one packet at a time.
impl ByteReader for Receiver {
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        self.source.poll_io(cx, Events::READ, || self.read_by(|fd| buf.read(fd)).map(drop))
    }

    fn poll_read_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Events::READ, || self.read_by(|fd| Ok(rustix::io::readv(fd, bufs)?)))
    }
}

impl_read!(Receiver);
impl_descriptor!(Receiver, |receiver| receiver.source.descriptor());
