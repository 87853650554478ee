//! The platform's best selector, through mio.
//!
//! epoll and kqueue are edge-triggered: an interest is registered when it is first asked for, and
//! stays. On Windows a report uses its interest up, and the next `watch` registers it again.

use std::cell::RefCell;
use std::io;
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use mio::Interest;

use super::watches::Watches;
use super::{Backend, Interrupt};
use crate::event_loop::{Descriptor, Driver, Events, Kind, Token};
use crate::sys::mio_source::Source;

/// Few enough that a socket is still in the processor's cache when its task runs.
const EVENTS_PER_POLL: usize = 256;
const WAKE: mio::Token = mio::Token(usize::MAX);

pub(super) struct Best {
    watches: RefCell<Watches<Source>>,
    poll: RefCell<mio::Poll>,
    events: RefCell<mio::Events>,
    waker: Arc<mio::Waker>,
    /// A duplicate of the selector's descriptor, which cannot be lent out of its cell.
    #[cfg(unix)]
    fd: once_cell::unsync::OnceCell<OwnedFd>,
}

impl Best {
    pub fn new() -> io::Result<Self> {
        let poll = mio::Poll::new()?;
        Ok(Self {
            watches: RefCell::new(Watches::new()),
            waker: Arc::new(mio::Waker::new(poll.registry(), WAKE)?),
            poll: RefCell::new(poll),
            events: RefCell::new(mio::Events::with_capacity(EVENTS_PER_POLL)),
            #[cfg(unix)]
            fd: Default::default(),
        })
    }

    #[inline(never)]
    fn register(
        &self,
        token: Token,
        descriptor: &Descriptor,
        kind: Kind,
        mut wanted: Events,
    ) -> io::Result<()> {
        // A read stops short at an urgent mark, so the reader must hear of one.
        if cfg!(linux_fast) && kind != Kind::Other && wanted.contains(Events::READ) {
            wanted |= Events::PRIORITY;
        }
        let Some(interest) = to_interest(wanted)? else { return Ok(()) };
        let poll = self.poll.borrow();
        let mut watches = self.watches.borrow_mut();
        if let Some(watch) = watches.get_mut(token) {
            poll.registry().reregister(&mut watch.source, mio::Token(token), interest)?;
            watch.armed = wanted;
            return Ok(());
        }
        #[cfg(all(unix, not(target_os = "linux")))]
        descriptor.refuse_files()?;
        watches.insert(token, descriptor, wanted, || {
            let mut source = Source::new(descriptor.clone());
            poll.registry().register(&mut source, mio::Token(token), interest)?;
            Ok(source)
        })
    }
}

impl Backend for Best {
    fn wait(&self, timeout: Option<Duration>, driver: &dyn Driver) -> io::Result<()> {
        let mut events = self.events.borrow_mut();
        self.poll.borrow_mut().poll(&mut events, timeout)?;
        for event in events.iter().filter(|event| event.token() != WAKE) {
            let (token, ready) = (event.token().0, to_events(event));
            if cfg!(windows) {
                self.watches.borrow_mut().disarm(token, ready);
            }
            driver.ready(token, ready);
        }
        Ok(())
    }

    fn watch(
        &self,
        token: Token,
        descriptor: &Descriptor,
        kind: Kind,
        interest: Events,
    ) -> io::Result<()> {
        let armed = self.watches.borrow_mut().get_mut(token).map_or(Events::empty(), |w| w.armed);
        if armed.contains(interest) {
            return Ok(());
        }
        self.register(token, descriptor, kind, armed | interest)
    }

    fn unwatch(&self, token: Token) {
        if let Some(mut source) = self.watches.borrow_mut().remove(token) {
            // Closing would not do: epoll goes on reporting a descriptor that has a duplicate.
            // This fails only if the system has dropped the registration already.
            let _ = self.poll.borrow().registry().deregister(&mut source);
        }
    }

    fn is_watching(&self) -> bool {
        !self.watches.borrow().is_empty()
    }

    fn interrupter(&self) -> Arc<dyn Interrupt> {
        self.waker.clone()
    }

    #[cfg(unix)]
    fn fd(&self) -> Option<BorrowedFd<'_>> {
        let duplicate = || self.poll.borrow().registry().as_fd().try_clone_to_owned();
        self.fd.get_or_try_init(duplicate).ok().map(AsFd::as_fd)
    }
}

impl Interrupt for mio::Waker {
    fn interrupt(&self) {
        // A waker has nobody to tell, and its descriptor is open for as long as it lives.
        let _ = self.wake();
    }
}

fn to_interest(events: Events) -> io::Result<Option<Interest>> {
    let each = [
        (Events::READ, Interest::READABLE),
        (Events::WRITE, Interest::WRITABLE),
        #[cfg(target_os = "linux")]
        (Events::PRIORITY, Interest::PRIORITY),
    ];
    if cfg!(not(target_os = "linux")) && events.contains(Events::PRIORITY) {
        let message = "this platform's selector cannot watch for urgent data";
        return Err(io::Error::new(io::ErrorKind::Unsupported, message));
    }
    let wanted = each.into_iter().filter(|(event, _)| events.contains(*event));
    Ok(wanted.map(|(_, interest)| interest).reduce(Interest::add))
}

fn to_events(event: &mio::event::Event) -> Events {
    if event.is_error() || event.is_write_closed() {
        return Events::all();
    }
    let mut events = Events::empty();
    // A peer's half-close is news for the reader alone.
    events.set(Events::READ, event.is_readable() || event.is_read_closed());
    events.set(Events::WRITE, event.is_writable());
    events.set(Events::PRIORITY, event.is_priority());
    // On kqueue mio does not tell of an urgent mark, so one may lie in any data.
    let may_be_marked =
        if cfg!(all(unix, not(linux_fast))) { event.is_readable() } else { event.is_priority() };
    events.set(Events::BOUNDARY, event.is_read_closed() || may_be_marked);
    events
}
