//! Unix signals.

use std::ffi::c_int;
use std::io;
use std::task::{Context, Poll};

use super::Listener;

/// Starts to listen for a signal. It needs no running loop.
///
/// ```
/// use uvio::signal::unix::{SignalKind, signal};
///
/// uvio::run(async {
///     let mut reloads = signal(SignalKind::hangup())?;
///     let command = format!("kill -HUP {}", std::process::id());
///     std::process::Command::new("sh").args(["-c", &command]).status()?;
///     reloads.recv().await;
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
///
/// # Errors
///
/// [`InvalidInput`](io::ErrorKind::InvalidInput) for a number that names no signal, and for
/// `SIGKILL`, `SIGSTOP`, `SIGILL`, `SIGFPE` and `SIGSEGV`. The system may also refuse the thread
/// that passes signals on.
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    Listener::new(kind.0).map(Signal)
}

/// A listener, from [`signal`]. It may move between threads and outlive any loop.
#[derive(Debug)]
#[must_use = "the signal has its earlier effect again once this is dropped"]
pub struct Signal(Listener);

impl Signal {
    /// Waits until the signal has come since the last call. It never returns `None`, and cancelling
    /// it loses no signal.
    pub async fn recv(&mut self) -> Option<()> {
        self.0.recv().await;
        Some(())
    }

    /// The polling form of [`recv`](Self::recv). Only the latest waker is woken.
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
        self.0.poll_count(cx).map(|_| Some(()))
    }
}

/// Names a signal.
///
/// ```
/// assert_eq!(uvio::signal::unix::SignalKind::interrupt().as_raw_value(), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignalKind(c_int);

impl SignalKind {
    /// The signal with this number.
    pub const fn from_raw(signum: c_int) -> Self {
        Self(signum)
    }

    /// The signal's number.
    pub const fn as_raw_value(&self) -> c_int {
        self.0
    }

    /// `SIGALRM`: a timer set with `alarm` has run out.
    pub const fn alarm() -> Self {
        Self(libc::SIGALRM)
    }

    /// `SIGCHLD`: a child process has ended or stopped. Waiting for a child does not use it.
    pub const fn child() -> Self {
        Self(libc::SIGCHLD)
    }

    /// `SIGHUP`: the terminal has gone or, for a service, a request to reload.
    pub const fn hangup() -> Self {
        Self(libc::SIGHUP)
    }

    /// `SIGINFO`: a request for a status report.
    #[cfg(any(
        target_vendor = "apple",
        target_os = "dragonfly",
        target_os = "freebsd",
        target_os = "netbsd",
        target_os = "openbsd",
        target_os = "illumos"
    ))]
    pub const fn info() -> Self {
        Self(libc::SIGINFO)
    }

    /// `SIGINT`: Ctrl-C.
    pub const fn interrupt() -> Self {
        Self(libc::SIGINT)
    }

    /// `SIGIO`: a descriptor in signal-driven mode is ready.
    pub const fn io() -> Self {
        Self(libc::SIGIO)
    }

    /// `SIGPIPE`: a write found no reader.
    pub const fn pipe() -> Self {
        Self(libc::SIGPIPE)
    }

    /// `SIGQUIT`: a request to end with a core dump.
    pub const fn quit() -> Self {
        Self(libc::SIGQUIT)
    }

    /// `SIGTERM`: a request to end.
    pub const fn terminate() -> Self {
        Self(libc::SIGTERM)
    }

    /// `SIGUSR1`: free for the program to define.
    pub const fn user_defined1() -> Self {
        Self(libc::SIGUSR1)
    }

    /// `SIGUSR2`: free for the program to define.
    pub const fn user_defined2() -> Self {
        Self(libc::SIGUSR2)
    }

    /// `SIGWINCH`: the terminal has changed size.
    pub const fn window_change() -> Self {
        Self(libc::SIGWINCH)
    }
}

impl From<c_int> for SignalKind {
    fn from(signum: c_int) -> Self {
        Self(signum)
    }
}

impl From<SignalKind> for c_int {
    fn from(kind: SignalKind) -> Self {
        kind.0
    }
}
