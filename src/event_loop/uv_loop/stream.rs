//! Watches a TCP stream: a `uv_tcp_t` for reads, and a second handle only while a task waits for
//! space or for urgent data, which a `uv_tcp_t` cannot report.

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::OwnedFd;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

use super::UvLoop;
use super::watch::narrow;
use crate::event_loop::Token;
use crate::uv::{Poll, PollEvents, TcpSignal, Timer};

/// How often to look at a socket for which no duplicate could be made.
const RETRY: Duration = Duration::from_millis(5);

pub(super) struct Stream {
    socket: Arc<OwnedFd>,
    reads: Option<TcpSignal>,
    rest: Option<Rc<Rest>>,
}

/// The watch for everything but reads.
#[derive(Default)]
struct Rest {
    /// What has been asked for and not yet reported.
    awaited: Cell<PollEvents>,
    handle: RefCell<Option<RestHandle>>,
}

enum RestHandle {
    Poll(Poll),
    Retry(Timer),
}

impl Stream {
    pub(super) fn new(socket: Arc<OwnedFd>) -> Self {
        Self { socket, reads: None, rest: None }
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        event_loop: &UvLoop,
        token: Token,
        interest: PollEvents,
    ) -> io::Result<()> {
        if interest.contains(PollEvents::READABLE) {
            match &self.reads {
                Some(reads) => reads.start()?,
                None => self.open_reads(event_loop, token)?,
            }
        }
        self.add_rest(event_loop, token, interest - PollEvents::READABLE)
    }

    pub(super) fn close(&mut self) {
        if let Some(reads) = &self.reads {
            reads.close();
        }
        if let Some(rest) = &self.rest {
            rest.close();
        }
    }

    fn open_reads(&mut self, event_loop: &UvLoop, token: Token) -> io::Result<()> {
        // Until now the other watch had the socket to itself. If still needed, it moves aside.
        let awaited = self.rest.take().map_or(PollEvents::empty(), |rest| {
            rest.close();
            rest.awaited.get()
        });
        let reporter = event_loop.reporter.clone();
        let opened = TcpSignal::new(&event_loop.uv, self.socket.clone(), move |reads, events| {
            reporter.report(token, events, |unused| {
                if unused.contains(PollEvents::READABLE) {
                    reads.stop();
                }
            });
        });
        let started = opened.and_then(|reads| self.reads.insert(reads).start());
        self.add_rest(event_loop, token, awaited).and(started)
    }

    #[inline]
    fn add_rest(
        &mut self,
        event_loop: &UvLoop,
        token: Token,
        events: PollEvents,
    ) -> io::Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let rest = self.rest.get_or_insert_default().clone();
        rest.awaited.set(rest.awaited.get() | events);
        let mut handle = rest.handle.borrow_mut();
        let handle = match &mut *handle {
            Some(handle) => handle,
            none => none.insert(self.open_rest(event_loop, token, Rc::downgrade(&rest))?),
        };
        match handle {
            RestHandle::Poll(poll) => poll.start(poll.interest() | events),
            RestHandle::Retry(_) => Ok(()),
        }
    }

    fn open_rest(
        &self,
        event_loop: &UvLoop,
        token: Token,
        rest: Weak<Rest>,
    ) -> io::Result<RestHandle> {
        let reporter = event_loop.reporter.clone();
        // libuv allows one handle a descriptor. A stream that is only connecting or writing has none.
        let descriptor = match self.reads {
            None => Ok(self.socket.clone()),
            Some(_) => self.socket.try_clone().map(Arc::new),
        };
        if let Ok(descriptor) = descriptor {
            let poll = Poll::new(&event_loop.uv, descriptor, move |poll, events| {
                let Some(rest) = rest.upgrade() else { return };
                rest.answer(events);
                reporter.report(token, events, |unused| {
                    if (poll.interest() - unused).is_empty() {
                        rest.close()
                    } else {
                        narrow(poll, unused)
                    }
                });
            })?;
            poll.set_keeps_alive(false);
            return Ok(RestHandle::Poll(poll));
        }
        let socket = Arc::downgrade(&self.socket);
        let timer = Timer::new(&event_loop.uv, move |_| {
            let Some(rest) = rest.upgrade() else { return };
            let Some(events) = socket.upgrade().map(|socket| probe(&socket)) else { return };
            let events = events & (rest.awaited.get() | PollEvents::FAILED);
            if !events.is_empty() {
                rest.answer(events);
                if rest.awaited.get().is_empty() {
                    rest.close();
                }
                reporter.report(token, events, |_| {});
                // Timers fire after the check phase, and the next poll may wait for long.
                reporter.run_ready();
            }
        })?;
        timer.set_keeps_alive(false);
        timer.start_repeating(RETRY)?;
        Ok(RestHandle::Retry(timer))
    }
}

impl Rest {
    fn answer(&self, events: PollEvents) {
        let failed = events.contains(PollEvents::FAILED);
        self.awaited.set(if failed { PollEvents::empty() } else { self.awaited.get() - events });
    }

    fn close(&self) {
        match self.handle.take() {
            Some(RestHandle::Poll(poll)) => poll.close(),
            Some(RestHandle::Retry(timer)) => timer.close(),
            None => {}
        }
    }
}

/// What the socket is ready for right now, apart from reads.
fn probe(socket: &OwnedFd) -> PollEvents {
    let mut polled = [PollFd::new(socket, PollFlags::OUT | PollFlags::PRI)];
    // A failed call reports nothing, and the timer comes round again.
    let _ = rustix::event::poll(&mut polled, Some(&Timespec::default()));
    let ready = polled[0].revents();
    let mut events = PollEvents::empty();
    events.set(PollEvents::WRITABLE, ready.contains(PollFlags::OUT));
    events.set(PollEvents::PRIORITIZED, ready.contains(PollFlags::PRI));
    events.set(PollEvents::FAILED, ready.intersects(PollFlags::ERR | PollFlags::HUP));
    events
}
