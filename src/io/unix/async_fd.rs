//! A value whose descriptor tasks can wait for.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::task::{Context, Poll};
use std::{error, fmt, io};

use super::guard::{AsyncFdReadyGuard, AsyncFdReadyMutGuard, Report};
use super::watch_duplicate;
use crate::io::Interest;
use crate::scheduler::io::Source;

/// Lets tasks wait for the descriptor of `T`. Any number may wait at once, and cancelling a wait
/// loses nothing.
///
/// ```
/// use std::io::{Read, Write};
///
/// use uvio::io::Interest;
/// use uvio::io::unix::AsyncFd;
///
/// let (near, mut far) = std::os::unix::net::UnixStream::pair()?;
/// near.set_nonblocking(true)?;
/// let near = AsyncFd::new(near)?;
/// far.write_all(b"hi")?;
/// let read = near.async_io(Interest::READABLE, |mut socket| socket.read(&mut [0; 8]));
/// assert_eq!(uvio::run(read)?, 2);
/// # std::io::Result::Ok(())
/// ```
pub struct AsyncFd<T: AsRawFd> {
    pub(super) source: Source,
    inner: T,
}

impl<T: AsRawFd> AsyncFd<T> {
    /// Watches a [duplicate](super) of the descriptor that `inner` has now.
    ///
    /// # Errors
    ///
    /// The descriptor is not open, or none is left for the duplicate. One that is always ready, as
    /// a regular file is, gives `InvalidInput`; with no loop running, the first wait fails instead.
    pub fn new(inner: T) -> io::Result<Self> {
        Ok(Self::try_new(inner)?)
    }

    /// Like [`new`](Self::new), for a descriptor that is only expected to be ready for `interest`.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new).
    pub fn with_interest(inner: T, interest: Interest) -> io::Result<Self> {
        Ok(Self::try_with_interest(inner, interest)?)
    }

    /// Like [`new`](Self::new), but an error gives `inner` back.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new).
    pub fn try_new(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_with_interest(inner, Interest::READABLE | Interest::WRITABLE)
    }

    /// Like [`with_interest`](Self::with_interest), but an error gives `inner` back.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new).
    pub fn try_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        match watch_duplicate(inner.as_raw_fd(), interest) {
            Ok(source) => Ok(Self { source, inner }),
            Err(cause) => Err(AsyncFdRegisterError { inner, cause }),
        }
    }

    /// The inner value.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The inner value. Giving it another descriptor does not change the one that is watched.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Ends the watch.
    pub fn into_inner(self) -> T {
        self.inner
    }

    /// Waits until the descriptor is ready for any of `interest`.
    ///
    /// # Errors
    ///
    /// There is no loop to wait on, or it cannot watch the descriptor.
    pub async fn ready(&self, interest: Interest) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        let found = self.source.ready_for(interest).await?;
        Ok(self.guard(Report::exact(interest, found)))
    }

    /// Like [`ready`](Self::ready), with mutable access.
    ///
    /// # Errors
    ///
    /// Those of [`ready`](Self::ready).
    pub async fn ready_mut(
        &mut self,
        interest: Interest,
    ) -> io::Result<AsyncFdReadyMutGuard<'_, T>> {
        let found = self.source.ready_for(interest).await?;
        Ok(self.guard_mut(Report::exact(interest, found)))
    }

    /// Waits until the descriptor is readable.
    ///
    /// # Errors
    ///
    /// Those of [`ready`](Self::ready).
    pub async fn readable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        wait(&self.source, Interest::READABLE).await.map(|report| self.guard(report))
    }

    /// Like [`readable`](Self::readable), with mutable access.
    ///
    /// # Errors
    ///
    /// Those of [`ready`](Self::ready).
    pub async fn readable_mut(&mut self) -> io::Result<AsyncFdReadyMutGuard<'_, T>> {
        wait(&self.source, Interest::READABLE).await.map(|report| self.guard_mut(report))
    }

    /// The polling form of [`readable`](Self::readable). Only the latest waker is woken.
    pub fn poll_read_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.poll_wait(cx, Interest::READABLE).map_ok(|report| self.guard(report))
    }

    /// The polling form of [`readable_mut`](Self::readable_mut). Only the latest waker is woken.
    pub fn poll_read_ready_mut<'a>(
        &'a mut self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyMutGuard<'a, T>>> {
        self.poll_wait(cx, Interest::READABLE).map_ok(|report| self.guard_mut(report))
    }

    /// Waits until the descriptor is writable.
    ///
    /// # Errors
    ///
    /// Those of [`ready`](Self::ready).
    pub async fn writable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        wait(&self.source, Interest::WRITABLE).await.map(|report| self.guard(report))
    }

    /// Like [`writable`](Self::writable), with mutable access.
    ///
    /// # Errors
    ///
    /// Those of [`ready`](Self::ready).
    pub async fn writable_mut(&mut self) -> io::Result<AsyncFdReadyMutGuard<'_, T>> {
        wait(&self.source, Interest::WRITABLE).await.map(|report| self.guard_mut(report))
    }

    /// The polling form of [`writable`](Self::writable). Only the latest waker is woken.
    pub fn poll_write_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.poll_wait(cx, Interest::WRITABLE).map_ok(|report| self.guard(report))
    }

    /// The polling form of [`writable_mut`](Self::writable_mut). Only the latest waker is woken.
    pub fn poll_write_ready_mut<'a>(
        &'a mut self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyMutGuard<'a, T>>> {
        self.poll_wait(cx, Interest::WRITABLE).map_ok(|report| self.guard_mut(report))
    }

    /// Calls `f` each time that the descriptor is ready for `interest`, until it does not block.
    ///
    /// # Errors
    ///
    /// Those of `f` and of [`ready`](Self::ready).
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        mut f: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        retry(&self.source, interest, || f(&self.inner)).await
    }

    /// Like [`async_io`](Self::async_io), with mutable access.
    ///
    /// # Errors
    ///
    /// Those of `f` and of [`ready`](Self::ready).
    pub async fn async_io_mut<R>(
        &mut self,
        interest: Interest,
        mut f: impl FnMut(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        retry(&self.source, interest, || f(&mut self.inner)).await
    }

    /// Calls `f` if the descriptor is ready for `interest`, and clears that if `f` would block.
    ///
    /// # Errors
    ///
    /// Those of `f`, and `WouldBlock` if it was not called.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        f: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.source.try_if_ready(interest, || f(&self.inner))
    }

    /// Like [`try_io`](Self::try_io), with mutable access.
    ///
    /// # Errors
    ///
    /// Those of `f`, and `WouldBlock` if it was not called.
    pub fn try_io_mut<R>(
        &mut self,
        interest: Interest,
        f: impl FnOnce(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.source.try_if_ready(interest, || f(&mut self.inner))
    }

    fn poll_wait(&self, cx: &Context<'_>, direction: Interest) -> Poll<io::Result<Report>> {
        self.source
            .poll_ready(cx, direction.events())
            .map_ok(|found| Report::vague(direction, found))
    }

    fn guard(&self, report: Report) -> AsyncFdReadyGuard<'_, T> {
        AsyncFdReadyGuard { async_fd: self, report }
    }

    fn guard_mut(&mut self, report: Report) -> AsyncFdReadyMutGuard<'_, T> {
        AsyncFdReadyMutGuard { async_fd: self, report }
    }
}

async fn wait(source: &Source, direction: Interest) -> io::Result<Report> {
    Ok(Report::vague(direction, source.ready(direction.events()).await?))
}

/// Unlike a socket's calls, this waits before the first try: the descriptor may be a blocking one.
async fn retry<R>(
    source: &Source,
    interest: Interest,
    mut call: impl FnMut() -> io::Result<R>,
) -> io::Result<R> {
    loop {
        source.ready(interest.events()).await?;
        match source.try_io(interest.events(), &mut call) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
    }
}

impl<T: AsRawFd> AsRawFd for AsyncFd<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.inner.as_raw_fd()
    }
}

/// Lends the duplicate, because nothing promises that the descriptor of `T` is still open.
impl<T: AsRawFd> AsFd for AsyncFd<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.source.descriptor().as_fd()
    }
}

impl<T: AsRawFd + fmt::Debug> fmt::Debug for AsyncFd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncFd").field("inner", &self.inner).finish_non_exhaustive()
    }
}

/// Why an [`AsyncFd`] could not be made, with the value that it was to hold.
pub struct AsyncFdRegisterError<T> {
    inner: T,
    cause: io::Error,
}

/// tokio's older name for [`AsyncFdRegisterError`].
pub type AsyncFdTryNewError<T> = AsyncFdRegisterError<T>;

impl<T> AsyncFdRegisterError<T> {
    /// The value and the cause.
    pub fn into_parts(self) -> (T, io::Error) {
        (self.inner, self.cause)
    }
}

impl<T> fmt::Debug for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncFdRegisterError").field("cause", &self.cause).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)
    }
}

impl<T> error::Error for AsyncFdRegisterError<T> {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        Some(&self.cause)
    }
}

impl<T> From<AsyncFdRegisterError<T>> for io::Error {
    fn from(error: AsyncFdRegisterError<T>) -> Self {
        error.cause
    }
}
