use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Context, Poll};

use crate::event_loop::{Events, Kind};
use crate::io::traits::{ByteWriter, impl_descriptor, impl_write};
use crate::io::{Interest, Ready};
use crate::scheduler::io::Source;
use crate::sys;

const CLOSED: &str = "the pipe sender has been shut down";

/// The writing end of a [pipe](super).
///
/// Closing it through an I/O trait closes the descriptor, so that the reader sees the end. After
/// that its methods fail with `BrokenPipe`, and `as_fd` and `as_raw_fd` panic.
#[derive(Debug)]
pub struct Sender(Option<Source>);

impl Sender {
    pub(super) fn new(fd: OwnedFd) -> Self {
        sys::pipe::prepare(fd.as_fd());
        Self(Some(Source::new(fd, Kind::Other)))
    }

    pub(super) fn into_source(self) -> io::Result<Source> {
        self.0.ok_or_else(closed)
    }

    fn source(&self) -> io::Result<&Source> {
        self.0.as_ref().ok_or_else(closed)
    }

    /// Waits until the pipe is ready for any of `interest`, and says for what.
    ///
    /// # Errors
    ///
    /// There is no loop to wait on.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        Ok(self.source()?.ready_for(interest).await?.0)
    }

    /// Waits until a write is worth trying. It may still block.
    ///
    /// # Errors
    ///
    /// There is no loop to wait on.
    pub async fn writable(&self) -> io::Result<()> {
        self.source()?.ready(Events::WRITE).await.map(drop)
    }

    /// The polling form of [`writable`](Self::writable). Only the latest waker is woken.
    pub fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.source()?.poll_ready(cx, Events::WRITE).map_ok(drop)
    }

    /// Writes what fits now.
    ///
    /// # Errors
    ///
    /// `WouldBlock` if the pipe is full, and `BrokenPipe` if it has no reader.
    pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.try_write_vectored(&[IoSlice::new(buf)])
    }

    /// Like [`try_write`](Self::try_write), from several slices.
    ///
    /// # Errors
    ///
    /// Those of [`try_write`](Self::try_write).
    pub fn try_write_vectored(&self, buf: &[IoSlice<'_>]) -> io::Result<usize> {
        let source = self.source()?;
        source.try_io(Events::WRITE, || Ok(sys::pipe::write(source.descriptor().as_fd(), buf)?.0))
    }

    /// Calls `f`, a write of your own, if the pipe is writable. If it would block, the next wait
    /// really waits.
    ///
    /// # Errors
    ///
    /// Those of `f`, and `WouldBlock` if it was not called.
    pub fn try_io<R>(&self, f: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.source()?.try_if_ready(Interest::WRITABLE, f)
    }
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, CLOSED)
}

impl ByteWriter for Sender {
    const IS_VECTORED: bool = true;

    fn poll_write_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let source = self.source()?;
        source
            .poll_stream(cx, Events::WRITE, || sys::pipe::write(source.descriptor().as_fd(), bufs))
    }

    fn poll_flush_writes(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_end_writes(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0 = None;
        Poll::Ready(Ok(()))
    }
}

impl_write!(Sender);
impl_descriptor!(Sender, |sender| sender.0.as_ref().expect(CLOSED).descriptor());
