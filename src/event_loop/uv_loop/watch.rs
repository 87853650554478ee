use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use super::UvLoop;
use super::reporter::{BOUNDARIES, to_poll_events};
#[cfg(linux_fast)]
use super::stream::Stream;
use crate::event_loop::{Events, Kind, Token};
use crate::uv::{Poll, PollEvents};

/// The handles that watch one descriptor. They stay on between reports, as each change costs system
/// calls, and stop for an event only when it comes back unused.
pub(super) enum Watch {
    #[cfg(linux_fast)]
    Stream(Stream),
    /// With the events that it watches for along with reads.
    Polled(Poll, PollEvents),
}

impl Watch {
    pub(super) fn new(
        event_loop: &UvLoop,
        token: Token,
        descriptor: Arc<OwnedFd>,
        kind: Kind,
    ) -> io::Result<Self> {
        match kind {
            #[cfg(linux_fast)]
            Kind::TcpStream => Ok(Self::Stream(Stream::new(descriptor))),
            _ => {
                let reporter = event_loop.reporter.clone();
                // A reader stops at a short read, so an edge must tell it of a boundary ahead.
                let boundaries = match kind {
                    _ if cfg!(not(linux_fast)) => PollEvents::empty(),
                    Kind::Other => PollEvents::DISCONNECT,
                    _ => BOUNDARIES,
                };
                let poll = Poll::new(&event_loop.uv, descriptor, move |poll, events| {
                    reporter.report(token, events, |unused| narrow(poll, unused - boundaries));
                })?;
                poll.set_keeps_alive(false);
                #[cfg(linux_fast)]
                poll.report_changes_only();
                Ok(Self::Polled(poll, boundaries))
            }
        }
    }

    #[inline]
    #[cfg_attr(not(linux_fast), expect(unused_variables))]
    pub(super) fn add(
        &mut self,
        event_loop: &UvLoop,
        token: Token,
        interest: Events,
    ) -> io::Result<()> {
        let interest = to_poll_events(interest);
        match self {
            #[cfg(linux_fast)]
            Self::Stream(stream) => stream.add(event_loop, token, interest),
            Self::Polled(poll, boundaries) if interest.contains(PollEvents::READABLE) => {
                poll.start(poll.interest() | interest | *boundaries)
            }
            Self::Polled(poll, _) => poll.start(poll.interest() | interest),
        }
    }
}

impl Drop for Watch {
    /// A running callback holds a clone of its handle, so dropping ours would not free the
    /// descriptor in time.
    fn drop(&mut self) {
        match self {
            #[cfg(linux_fast)]
            Self::Stream(stream) => stream.close(),
            Self::Polled(poll, _) => poll.close(),
        }
    }
}

/// Stops watching for the `unused` events.
#[inline]
pub(super) fn narrow(poll: &Poll, unused: PollEvents) {
    if poll.interest().intersects(unused) {
        poll.start(poll.interest() - unused).expect("a started handle can watch for less");
    }
}
