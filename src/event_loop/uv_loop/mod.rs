//! The libuv loop. Callbacks alone drive it, so it also works on a loop that a host runs.

mod reporter;
#[cfg(linux_fast)]
mod stream;
mod watch;

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::{Descriptor, Driver, EventLoop, Events, Kind, Token};
use crate::uv;
use reporter::Reporter;
use watch::Watch;

/// Tokens index a `Vec`, so a wild one must not decide its size.
const TOKEN_LIMIT: Token = 1 << 22;

/// The event loop on libuv.
///
/// ```
/// use uvio::{EventLoop, UvLoop};
///
/// assert_eq!(UvLoop::new()?.name(), "uv");
/// # std::io::Result::Ok(())
/// ```
pub struct UvLoop {
    reporter: Rc<Reporter>,
    watches: RefCell<Vec<Option<Watch>>>,
    /// Runs the tasks after each poll for I/O.
    _check: uv::Check,
    /// Active while tasks are ready, which keeps the poll from waiting.
    idle: uv::Idle,
    timer: uv::Timer,
    deadline: Cell<Option<Instant>>,
    /// Takes wakes from other threads. Apart from `idle`, only this keeps the loop alive.
    wake: uv::Async,
    uv: uv::Loop,
}

impl UvLoop {
    /// Creates a loop.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn new() -> io::Result<Self> {
        Self::with_loop(uv::Loop::new()?)
    }

    /// Builds on an existing libuv loop, such as [one that a host runs](uv::Loop::from_host).
    ///
    /// # Errors
    ///
    /// The bindings do not match the libuv that is linked in.
    pub fn with_loop(uv: uv::Loop) -> io::Result<Self> {
        let reporter = Rc::new(Reporter::default());
        let check = uv::Check::new(&uv, {
            let reporter = reporter.clone();
            move |_| reporter.run_ready()
        })?;
        check.set_keeps_alive(false);
        check.start()?;
        // Timers fire after the check phase, so one that does has come too late for its iteration.
        // It stays due, and keeps the next from waiting, until the deadline is set again.
        let timer = uv::Timer::new(&uv, |timer| drop(timer.start(Duration::ZERO)))?;
        timer.set_keeps_alive(false);
        let wake = uv::Async::new(&uv, |_| {})?;
        wake.set_keeps_alive(!uv.is_hosted());
        Ok(Self {
            reporter,
            watches: RefCell::default(),
            _check: check,
            idle: uv::Idle::new(&uv, |_| {})?,
            timer,
            deadline: Cell::new(None),
            wake,
            uv,
        })
    }
}

impl EventLoop for UvLoop {
    fn name(&self) -> &'static str {
        "uv"
    }

    fn attach(&self, driver: Weak<dyn Driver>) {
        self.reporter.attach(driver);
    }

    fn turn(&self) -> io::Result<()> {
        self.uv.run(uv::RunMode::Once).map(drop)
    }

    fn watch(
        &self,
        token: Token,
        descriptor: &Descriptor,
        kind: Kind,
        interest: Events,
    ) -> io::Result<()> {
        let mut watches = self.watches.borrow_mut();
        if let Some(Some(watch)) = watches.get_mut(token) {
            return watch.add(self, token, interest);
        }
        if token >= TOKEN_LIMIT {
            let message = format!("token {token} is past the uv loop's limit of {TOKEN_LIMIT}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        // On kqueue libuv refuses files with another error, and takes block devices.
        if cfg!(not(target_os = "linux")) && kind == Kind::Other {
            descriptor.refuse_files()?;
        }
        let mut watch = Watch::new(self, token, descriptor.share(), kind)?;
        watch.add(self, token, interest)?;
        if watches.len() <= token {
            watches.resize_with(token + 1, || None);
        }
        watches[token] = Some(watch);
        Ok(())
    }

    fn unwatch(&self, token: Token) {
        if let Some(watch) = self.watches.borrow_mut().get_mut(token) {
            *watch = None;
        }
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        match deadline {
            _ if self.deadline.replace(deadline) == deadline => {}
            Some(deadline) => self.timer.start_at(deadline).expect("the timer is open"),
            None => self.timer.stop(),
        }
    }

    fn set_busy(&self, busy: bool) {
        if busy { self.idle.start().expect("the idle handle is open") } else { self.idle.stop() }
    }

    fn waker(&self) -> Waker {
        self.wake.sender().into()
    }

    fn set_alive(&self, alive: bool) {
        // A loop of our own must wait in `turn` even with no task.
        self.wake.set_keeps_alive(alive || !self.uv.is_hosted());
    }

    fn backend_fd(&self) -> Option<BorrowedFd<'_>> {
        self.uv.backend_fd().ok()
    }

    fn needs_turn(&self) -> bool {
        self.uv.backend_timeout() == Some(Duration::ZERO)
    }
}

impl fmt::Debug for UvLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UvLoop").field(&self.uv).finish()
    }
}
