//! Standard input, output and error.
//!
//! They block on other threads: watching them would take non-blocking mode, which a process shares
//! with its shell and its neighbours in a pipeline.

use std::fmt;
use std::io::{self, IoSlice, Read, Write};
use std::sync::LazyLock;
use std::task::{Context, Poll};

use super::threaded::{DEFAULT_LIMIT, Destination, Queue, ReadAhead, WriteBehind};
use super::traits::{ByteReader, ByteWriter, Unfilled, impl_handle, impl_read, impl_write};

/// A handle to standard input.
///
/// All handles share one buffer, so the bytes of a cancelled read go to the next one. Such a read
/// does not delay exit, but until input comes it holds the lock of [`std::io::stdin`].
///
/// ```no_run
/// use uvio::io::{AsyncBufReadExt, BufReader};
///
/// let mut line = String::new();
/// uvio::run(BufReader::new(uvio::io::stdin()).read_line(&mut line))?;
/// # std::io::Result::Ok(())
/// ```
pub fn stdin() -> Stdin {
    static SHARED: LazyLock<ReadAhead> = LazyLock::new(ReadAhead::new);
    Stdin { std: io::stdin(), reads: SHARED.clone() }
}

/// Standard input, from [`stdin`].
pub struct Stdin {
    std: io::Stdin,
    reads: ReadAhead,
}

impl ByteReader for Stdin {
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        self.reads.poll_read(cx, buf, DEFAULT_LIMIT, |_| None, || Patient(io::stdin()))
    }
}

impl_read!(Stdin);
impl_handle!(Stdin, |stdin| &stdin.std);

impl fmt::Debug for Stdin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.std.fmt(f)
    }
}

macro_rules! output {
    ($open:ident, $name:ident, $what:literal) => {
        #[doc = concat!("A handle to ", $what, ".")]
        ///
        /// All handles share one queue, which is delivered in order by the end of
        /// [`run`](crate::run). Flush before printing with std, or calling [`std::process::exit`].
        /// An error that no handle is left to return goes to the exception handler.
        ///
        /// ```
        /// use uvio::io::AsyncWriteExt;
        ///
        #[doc = concat!("uvio::run(uvio::io::", stringify!($open), "().write_all(b\"hello\\n\"))?;")]
        /// # std::io::Result::Ok(())
        /// ```
        pub fn $open() -> $name {
            static SHARED: LazyLock<Queue<Patient<io::$name>>> = LazyLock::new(|| Queue::new($what));
            $name { std: io::$open(), writes: SHARED.handle() }
        }

        #[doc = concat!("The writer of ", $what, ", from [`", stringify!($open), "`].")]
        pub struct $name {
            std: io::$name,
            writes: WriteBehind<Patient<io::$name>>,
        }

        impl ByteWriter for $name {
            const IS_VECTORED: bool = true;

            fn poll_write_slices(
                &mut self,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                self.writes.poll_write(cx, bufs, DEFAULT_LIMIT, || Patient(io::$open()))
            }

            fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.writes.poll_flush(cx)
            }

            fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.writes.poll_flush(cx)
            }
        }

        impl_write!($name);
        impl_handle!($name, |output| &output.std);

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.std.fmt(f)
            }
        }
    };
}

output!(stdout, Stdout, "standard output");
output!(stderr, Stderr, "standard error");

/// Blocks even if another program has left the stream in non-blocking mode.
struct Patient<S>(S);

#[cfg(unix)]
use std::os::fd::AsFd as Stream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Stream;

impl<S: Stream> Patient<S> {
    #[cfg(unix)]
    fn retry<T>(
        &mut self,
        is_write: bool,
        mut call: impl FnMut(&mut S) -> io::Result<T>,
    ) -> io::Result<T> {
        use rustix::event::{PollFd, PollFlags, poll};

        let flags = if is_write { PollFlags::OUT } else { PollFlags::IN };
        loop {
            match call(&mut self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
            let mut polled = [PollFd::new(&self.0, flags)];
            rustix::io::retry_on_intr(|| poll(&mut polled, None))?;
            // Apple's `poll` does not wait for every terminal.
            if polled[0].revents().contains(PollFlags::NVAL) {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
    }

    /// Windows has no such mode.
    #[cfg(windows)]
    fn retry<T>(&mut self, _: bool, call: impl FnOnce(&mut S) -> io::Result<T>) -> io::Result<T> {
        call(&mut self.0)
    }
}

impl<S: Stream + Read> Read for Patient<S> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.retry(false, |stream| stream.read(buf))
    }
}

impl<S: Stream + Write + Send + 'static> Destination for Patient<S> {}

impl<S: Stream + Write> Write for Patient<S> {
    /// Goes round std's buffer, which would keep the bytes of a failed write and try them again at
    /// exit, and round its habit of calling a write to a bad descriptor a success.
    #[cfg(unix)]
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.retry(true, |stream| {
            stream.flush()?;
            Ok(rustix::io::write(stream, buf)?)
        })
    }

    #[cfg(windows)]
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.retry(true, |stream| stream.write(buf))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.retry(true, S::flush)
    }
}
