//! A child's pipe on Windows. No loop can watch one, so it works as a file does.

use std::io::{self, ErrorKind, IoSlice};
use std::os::windows::io::OwnedHandle;
use std::task::{Context, Poll, ready};

use crate::fs::File;
use crate::io::traits::{ByteReader, ByteWriter, Unfilled, impl_handle};

const CLOSED: &str = "the child's input has been shut down";

#[derive(Debug)]
pub(super) struct Pipe(Option<File>);

impl Pipe {
    pub(super) fn adopt(handle: OwnedHandle) -> io::Result<Self> {
        Ok(Self(Some(handle.into())))
    }

    pub(super) fn into_handle(self) -> io::Result<OwnedHandle> {
        let std = self.0.ok_or_else(closed)?.try_into_std();
        std.map(Into::into)
            .map_err(|_| io::Error::other("a read or write is under way on the pipe"))
    }

    fn file(&mut self) -> io::Result<&mut File> {
        self.0.as_mut().ok_or_else(closed)
    }
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, CLOSED)
}

impl ByteReader for Pipe {
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        self.file()?.poll_read_into(cx, buf)
    }
}

impl ByteWriter for Pipe {
    fn poll_write_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.file()?.poll_write_slices(cx, bufs)
    }

    fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.as_mut().map_or(Poll::Ready(Ok(())), |file| file.poll_flush_writes(cx))
    }

    fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = ready!(self.poll_flush_writes(cx));
        self.0 = None;
        Poll::Ready(flushed)
    }
}

impl_handle!(Pipe, |pipe| pipe.0.as_ref().expect(CLOSED));
