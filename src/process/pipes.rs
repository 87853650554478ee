//! This process's ends of a child's pipes.

use std::io::{self, IoSlice};
#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::process::{self, Stdio};
use std::task::{Context, Poll};

#[cfg(windows)]
use super::blocking_pipe::{Pipe as Receiver, Pipe as Sender};
use crate::io::traits::{ByteReader, ByteWriter, Unfilled, impl_handle, impl_read, impl_write};
#[cfg(unix)]
use crate::net::unix::pipe::{Receiver, Sender};

/// Writes to a child's standard input. Closing or dropping it ends that input.
///
/// Once it is closed, writes fail with `BrokenPipe` and asking for its descriptor panics.
#[derive(Debug)]
pub struct ChildStdin(Sender);

/// Reads a child's standard output.
#[derive(Debug)]
pub struct ChildStdout(Receiver);

/// Reads a child's standard error.
#[derive(Debug)]
pub struct ChildStderr(Receiver);

macro_rules! conversions {
    ($($name:ident: $end:ident),*) => {$(
        impl $name {
            /// Takes over the pipe of a child that std has started.
            ///
            /// # Errors
            ///
            /// The system refused to make it non-blocking.
            pub fn from_std(inner: process::$name) -> io::Result<Self> {
                $end::adopt(inner.into()).map(Self)
            }

            /// Gives the descriptor up, in blocking mode.
            ///
            /// # Errors
            ///
            /// Those of [`Sender::into_blocking_fd`].
            #[cfg(unix)]
            pub fn into_owned_fd(self) -> io::Result<Owned> {
                self.0.into_blocking_fd()
            }

            /// Gives the handle up.
            ///
            /// # Errors
            ///
            /// It has been closed, or a read or write is under way.
            #[cfg(windows)]
            pub fn into_owned_handle(self) -> io::Result<Owned> {
                self.0.into_handle()
            }
        }

        /// Hands the pipe to another child.
        impl TryFrom<$name> for Stdio {
            type Error = io::Error;

            fn try_from(pipe: $name) -> io::Result<Self> {
                #[cfg(unix)]
                return pipe.into_owned_fd().map(Self::from);
                #[cfg(windows)]
                return pipe.into_owned_handle().map(Self::from);
            }
        }

        impl_handle!($name, |pipe| &pipe.0);
    )*};
}

conversions!(ChildStdin: Sender, ChildStdout: Receiver, ChildStderr: Receiver);

macro_rules! readers {
    ($($name:ident),*) => {$(
        impl ByteReader for $name {
            fn poll_read_into(
                &mut self,
                cx: &mut Context<'_>,
                buf: &mut Unfilled<'_>,
            ) -> Poll<io::Result<()>> {
                self.0.poll_read_into(cx, buf)
            }
        }

        impl_read!($name);
    )*};
}

readers!(ChildStdout, ChildStderr);

impl ByteWriter for ChildStdin {
    const IS_VECTORED: bool = cfg!(unix);

    fn poll_write_slice(&mut self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.0.poll_write_slice(cx, buf)
    }

    fn poll_write_slices(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.poll_write_slices(cx, bufs)
    }

    fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_flush_writes(cx)
    }

    fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_end_writes(cx)
    }
}

impl_write!(ChildStdin);
