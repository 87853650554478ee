//! The level-triggered selectors, `poll` and `select`.
//!
//! Each wait hands the kernel its whole set anew, so arming and disarming are free. A report
//! therefore disarms what it answers, and a descriptor that stays ready cannot make the loop spin.

use std::cell::RefCell;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::iter;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

use super::watches::Watches;
use super::{Backend, Interrupt};
use crate::event_loop::{Descriptor, Driver, Events, Kind, Token};
use crate::sys::select;

const WAKE: Token = Token::MAX;

#[derive(Clone, Copy)]
pub(super) enum Call {
    Poll,
    Select,
}

impl Call {
    fn admit(self, fd: BorrowedFd<'_>) -> io::Result<()> {
        match self {
            Self::Poll if cfg!(target_vendor = "apple") => check_pollable(fd),
            Self::Poll => Ok(()),
            Self::Select => select::check_limit(fd),
        }
    }

    /// Waits, then replaces each entry's interest with what it is ready for.
    fn wait(
        self,
        set: &mut [(BorrowedFd<'_>, Events)],
        limit: Option<&Timespec>,
    ) -> io::Result<()> {
        match self {
            Self::Poll => poll(set, limit),
            Self::Select => select::select(set, limit),
        }
    }
}

pub(super) struct Level {
    call: Call,
    watches: RefCell<Watches<Descriptor>>,
    pipe: Arc<WakePipe>,
}

impl Level {
    pub fn new(call: Call) -> io::Result<Self> {
        let pipe = WakePipe::new()?;
        call.admit(pipe.reader.as_fd())?;
        Ok(Self { call, watches: RefCell::new(Watches::new()), pipe: Arc::new(pipe) })
    }

    fn wait_for_reports(&self, timeout: Option<Duration>) -> io::Result<Vec<(Token, Events)>> {
        let timeout = timeout.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
        let watches = self.watches.borrow();
        // `poll` reports a hang-up even with no interest, so an unarmed watch is left out.
        let armed = watches.iter().filter(|(_, watch)| !watch.armed.is_empty());
        let (tokens, mut set): (Vec<_>, Vec<_>) = armed
            .map(|(token, watch)| (token, (watch.source.as_fd(), watch.armed)))
            .chain(iter::once((WAKE, (self.pipe.reader.as_fd(), Events::READ))))
            .unzip();
        self.call.wait(&mut set, timeout.as_ref())?;
        let reports = iter::zip(tokens, set).map(|(token, (_, events))| (token, events));
        Ok(reports.filter(|(_, events)| !events.is_empty()).collect())
    }
}

impl Backend for Level {
    fn wait(&self, timeout: Option<Duration>, driver: &dyn Driver) -> io::Result<()> {
        for (token, events) in self.wait_for_reports(timeout)? {
            if token == WAKE {
                self.pipe.drain();
            } else {
                self.watches.borrow_mut().disarm(token, events);
                driver.ready(token, events);
            }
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
        let mut watches = self.watches.borrow_mut();
        if let Some(watch) = watches.get_mut(token) {
            watch.armed |= interest;
            return Ok(());
        }
        if kind != Kind::TcpStream {
            descriptor.refuse_files()?;
        }
        self.call.admit(descriptor.as_fd())?;
        watches.insert(token, descriptor, interest, || Ok(descriptor.clone()))
    }

    fn unwatch(&self, token: Token) {
        self.watches.borrow_mut().remove(token);
    }

    fn is_watching(&self) -> bool {
        !self.watches.borrow().is_empty()
    }

    fn interrupter(&self) -> Arc<dyn Interrupt> {
        self.pipe.clone()
    }
}

fn poll(set: &mut [(BorrowedFd<'_>, Events)], timeout: Option<&Timespec>) -> io::Result<()> {
    const FLAGS: [(Events, PollFlags); 3] = [
        (Events::READ, PollFlags::IN),
        (Events::WRITE, PollFlags::OUT),
        (Events::PRIORITY, PollFlags::PRI),
    ];
    let to_poll_fd = |&(fd, interest): &(_, Events)| {
        let flags = FLAGS.iter().filter(|(event, _)| interest.contains(*event));
        PollFd::from_borrowed_fd(fd, flags.map(|&(_, flag)| flag).collect())
    };
    let mut fds: Vec<_> = set.iter().map(to_poll_fd).collect();
    rustix::event::poll(&mut fds, timeout)?;
    for ((_, events), fd) in iter::zip(set, fds) {
        let ready = fd.revents();
        *events = if ready.intersects(PollFlags::ERR | PollFlags::HUP | PollFlags::NVAL) {
            Events::all()
        } else {
            FLAGS
                .iter()
                .filter(|(_, flag)| ready.contains(*flag))
                .map(|&(event, _)| event)
                .collect()
        };
    }
    Ok(())
}

/// Apple's `poll` calls most devices invalid, at once and every time, so a wait on one would spin.
fn check_pollable(fd: BorrowedFd<'_>) -> io::Result<()> {
    let mut fds = [PollFd::from_borrowed_fd(fd, PollFlags::IN)];
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, Some(&Timespec::default())))?;
    if fds[0].revents().contains(PollFlags::NVAL) {
        let message = "this system's poll cannot watch the device; use Selector::Select";
        return Err(io::Error::new(io::ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// Readable after a wake. Its ends close together, so a late wake cannot raise `SIGPIPE`.
struct WakePipe {
    reader: PipeReader,
    writer: PipeWriter,
}

impl WakePipe {
    fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        Ok(Self { reader, writer })
    }

    fn drain(&self) {
        let mut buffer = [0; 256];
        while (&self.reader).read(&mut buffer).is_ok_and(|count| count == buffer.len()) {}
    }
}

impl Interrupt for WakePipe {
    fn interrupt(&self) {
        // This fails only on a full pipe, which ends the wait just as well.
        let _ = (&self.writer).write(&[0]);
    }
}
