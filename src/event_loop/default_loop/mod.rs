//! The pure-Rust loop.

mod best;
#[cfg(unix)]
mod level;
mod watches;

use std::cell::{Cell, OnceCell};
use std::rc::Weak;
use std::sync::{self, Arc};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::{Descriptor, Driver, EventLoop, Events, Kind, Token};

/// Some systems refuse a longer timeout, and waking early is allowed.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// The system call with which a [`DefaultLoop`] waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// The platform's best: epoll, kqueue or I/O completion ports.
    #[default]
    Best,
    /// `poll`. A turn takes time in proportion to the number of descriptors.
    #[cfg(unix)]
    Poll,
    /// `select`. As slow as `Poll`, and refuses descriptors numbered `FD_SETSIZE` (1,024) or more.
    #[cfg(unix)]
    Select,
}

/// The pure-Rust loop, named `"default"`.
///
/// ```
/// use uvio::{DefaultLoop, EventLoop};
///
/// assert_eq!(DefaultLoop::new()?.name(), "default");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct DefaultLoop {
    selector: Selector,
    backend: Box<dyn Backend>,
    driver: OnceCell<Weak<dyn Driver>>,
    deadline: Cell<Option<Instant>>,
    busy: Cell<bool>,
}

impl DefaultLoop {
    /// Makes a loop on the platform's best selector.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors.
    pub fn new() -> io::Result<Self> {
        Self::with_selector(Selector::Best)
    }

    /// Makes a loop on the given selector.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors, or of those that `select` can watch.
    pub fn with_selector(selector: Selector) -> io::Result<Self> {
        #[cfg(unix)]
        crate::sys::descriptors::fill_stdio()?;
        let backend: Box<dyn Backend> = match selector {
            Selector::Best => Box::new(best::Best::new()?),
            #[cfg(unix)]
            Selector::Poll => Box::new(level::Level::new(level::Call::Poll)?),
            #[cfg(unix)]
            Selector::Select => Box::new(level::Level::new(level::Call::Select)?),
        };
        Ok(Self {
            selector,
            backend,
            driver: OnceCell::new(),
            deadline: Cell::new(None),
            busy: Cell::new(false),
        })
    }

    fn timeout(&self) -> Option<Duration> {
        if self.busy.get() {
            return Some(Duration::ZERO);
        }
        let deadline = self.deadline.get()?;
        Some(deadline.saturating_duration_since(Instant::now()).min(LONGEST_WAIT))
    }
}

impl EventLoop for DefaultLoop {
    fn name(&self) -> &'static str {
        "default"
    }

    fn attach(&self, driver: Weak<dyn Driver>) {
        self.driver.get_or_init(|| driver);
    }

    fn turn(&self) -> io::Result<()> {
        let Some(driver) = self.driver.get().and_then(Weak::upgrade) else { return Ok(()) };
        // With nothing to wait for and nothing to report, the system call can be left out.
        if !self.busy.get() || self.backend.is_watching() {
            match self.backend.wait(self.timeout(), &*driver) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        driver.run_ready();
        Ok(())
    }

    fn watch(
        &self,
        token: Token,
        descriptor: &Descriptor,
        kind: Kind,
        interest: Events,
    ) -> io::Result<()> {
        self.backend.watch(token, descriptor, kind, interest - Events::BOUNDARY)
    }

    fn unwatch(&self, token: Token) {
        self.backend.unwatch(token);
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
    }

    fn set_busy(&self, busy: bool) {
        self.busy.set(busy);
    }

    fn waker(&self) -> Waker {
        Arc::new(WeakWaker(Arc::downgrade(&self.backend.interrupter()))).into()
    }

    #[cfg(unix)]
    fn backend_fd(&self) -> Option<std::os::fd::BorrowedFd<'_>> {
        self.backend.fd()
    }
}

impl fmt::Debug for DefaultLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DefaultLoop").field("selector", &self.selector).finish_non_exhaustive()
    }
}

/// The part of the loop that differs between selectors.
trait Backend {
    /// Waits once and reports what is ready.
    fn wait(&self, timeout: Option<Duration>, driver: &dyn Driver) -> io::Result<()>;

    fn watch(
        &self,
        token: Token,
        descriptor: &Descriptor,
        kind: Kind,
        interest: Events,
    ) -> io::Result<()>;

    fn unwatch(&self, token: Token);

    fn is_watching(&self) -> bool;

    fn interrupter(&self) -> Arc<dyn Interrupt>;

    #[cfg(unix)]
    fn fd(&self) -> Option<std::os::fd::BorrowedFd<'_>> {
        None
    }
}

/// Ends a backend's current or next wait.
trait Interrupt: Send + Sync {
    fn interrupt(&self);
}

/// Weak, so that a waker that outlives the loop keeps none of its descriptors open.
struct WeakWaker(sync::Weak<dyn Interrupt>);

impl Wake for WeakWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Some(interrupter) = self.0.upgrade() {
            interrupter.interrupt();
        }
    }
}
