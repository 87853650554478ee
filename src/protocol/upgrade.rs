//! Putting TLS under a transport that is in use, and closing one that is in the middle of that.

use std::future::pending;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::event_loop::Descriptor;
use crate::server::Connection;
use crate::server::connection::linger::{Farewell, Stall, has_loop, reset_at_close};
use crate::server::connection::{Closing, Link, WriteQueue};

pub(super) type Handshake = Pin<Box<dyn Future<Output = io::Result<Connection>>>>;

/// It sends the earlier output as it was written, and then makes the handshake.
pub(super) struct Upgrade {
    socket: Descriptor,
    /// `None` once the handshake has the link.
    before: Option<Before>,
    handshake: Handshake,
}

struct Before {
    link: Link,
    queue: WriteQueue,
    start: Box<dyn FnOnce(Connection) -> Handshake>,
}

impl Upgrade {
    pub(super) fn new(
        link: Link,
        queue: WriteQueue,
        start: impl FnOnce(Connection) -> Handshake + 'static,
    ) -> Self {
        let socket = link.descriptor().clone();
        let before = Some(Before { link, queue, start: Box::new(start) });
        Self { socket, before, handshake: Box::pin(pending()) }
    }

    /// How much of the earlier output is left.
    pub(super) fn queued(&self) -> usize {
        self.before.as_ref().map_or(0, |before| before.queue.len())
    }

    pub(super) fn socket(&self) -> &Descriptor {
        &self.socket
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Connection>> {
        if let Some(Before { link, queue, .. }) = &mut self.before {
            ready!(queue.poll_send(link, cx))?;
        }
        if let Some(Before { link, start, .. }) = self.before.take() {
            self.handshake = start(Connection::new(link));
        }
        self.handshake.as_mut().poll(cx)
    }

    /// The handshake is finished only if `queue` holds output that needs it.
    pub(super) fn close(mut self: Box<Self>, queue: WriteQueue, timeout: Duration) -> Ending {
        match self.before.take_if(|_| queue.len() == 0) {
            Some(before) => Ending::Closing(Closing::new(before.link, before.queue, timeout)),
            None => Ending::Upgrading { upgrade: self, queue, timeout, stall: Stall::default() },
        }
    }
}

/// The last work of a stream transport.
pub(super) enum Ending {
    Upgrading { upgrade: Box<Upgrade>, queue: WriteQueue, timeout: Duration, stall: Stall },
    Closing(Closing),
}

impl Farewell for Ending {
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let failure = match self {
            Self::Closing(closing) => return closing.poll_finish(cx),
            Self::Upgrading { queue, .. } if queue.len() == 0 => return Poll::Ready(Ok(())),
            // The handshake's timer needs a loop.
            Self::Upgrading { .. } if !has_loop() => return Poll::Pending,
            Self::Upgrading { upgrade, queue, timeout, stall } => match upgrade.poll(cx) {
                Poll::Pending => ready!(stall.poll(cx, [upgrade.queued(), 0], *timeout)),
                Poll::Ready(Err(error)) => error,
                Poll::Ready(Ok(connection)) => {
                    let (link, queue) = (connection.into_link(), std::mem::take(queue));
                    *self = Self::Closing(Closing::new(link, queue, *timeout));
                    return self.poll_finish(cx);
                }
            },
        };
        Poll::Ready(Err(self.give_up(failure)))
    }

    fn queued(&self) -> usize {
        match self {
            Self::Upgrading { upgrade, queue, .. } => upgrade.queued() + queue.len(),
            Self::Closing(closing) => closing.queued(),
        }
    }

    fn holds_output(&self) -> bool {
        match self {
            Self::Upgrading { .. } => self.queued() > 0,
            Self::Closing(closing) => closing.holds_output(),
        }
    }

    fn signal_loss(&self) {
        match self {
            Self::Upgrading { upgrade, .. } => reset_at_close(&upgrade.socket),
            Self::Closing(closing) => closing.signal_loss(),
        }
    }
}
