//! A datagram socket, with the datagrams that the kernel had no room for.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::DatagramSocket;
use crate::scheduler::budget;
use crate::server::connection::linger::{Farewell, Stall, Undelivered, has_loop};

/// What a queued datagram counts for beside its bytes, since empty ones take memory too.
pub(super) const OVERHEAD: usize = 64;

type Sending = Pin<Box<dyn Future<Output = io::Result<usize>>>>;

pub(super) struct Outbox<S: DatagramSocket> {
    #[cfg(unix)]
    pub(super) file: Option<crate::server::SocketFile>,
    pub(super) socket: Rc<S>,
    /// The datagram that waits for room, and its length. Only the socket knows how to wait: for a
    /// Unix receiver that takes a timer.
    first: Option<(Sending, usize)>,
    queue: VecDeque<Datagram<S::Address>>,
    queued: usize,
}

struct Datagram<A> {
    data: Box<[u8]>,
    target: Option<A>,
}

impl<S: DatagramSocket> Outbox<S> {
    pub(super) fn new(socket: S) -> Self {
        Self {
            #[cfg(unix)]
            file: None,
            socket: Rc::new(socket),
            first: None,
            queue: VecDeque::new(),
            queued: 0,
        }
    }

    pub(super) fn queued(&self) -> usize {
        self.queued
    }

    pub(super) fn push(&mut self, data: &[u8], target: Option<S::Address>) {
        self.queued += OVERHEAD + data.len();
        self.queue.push_back(Datagram { data: data.into(), target });
    }

    /// Returns `None` if there is no room.
    pub(super) fn try_send(
        &self,
        data: &[u8],
        target: Option<&S::Address>,
    ) -> Option<io::Result<()>> {
        match self.socket.send_now(data, target) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            sent => Some(sent.map(drop)),
        }
    }

    /// Is ready when the queue is empty, or with the error of a datagram that has left it.
    pub(super) fn poll_send_queue(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.queued > 0 {
            let (sent, length) = ready!(self.poll_send_next(cx));
            self.queued -= OVERHEAD + length;
            sent?;
        }
        self.queue.shrink_to_fit();
        Poll::Ready(Ok(()))
    }

    fn poll_send_next(&mut self, cx: &mut Context<'_>) -> Poll<(io::Result<()>, usize)> {
        if self.first.is_none() {
            ready!(budget::spend(cx));
            let Datagram { data, target } = self.queue.pop_front().expect("something is queued");
            let (socket, length) = (self.socket.clone(), data.len());
            if let Some(sent) = self.try_send(&data, target.as_ref()) {
                return Poll::Ready((sent, length));
            }
            let sending = async move { socket.send_later(&data, target).await };
            self.first = Some((Box::pin(sending), length));
        }
        let Some((sending, length)) = self.first.as_mut().filter(|_| has_loop()) else {
            return Poll::Pending;
        };
        let sent = (ready!(sending.as_mut().poll(cx)).map(drop), *length);
        self.first = None;
        Poll::Ready(sent)
    }

    pub(super) fn close(self, timeout: Duration) -> Closing<S> {
        Closing { outbox: self, timeout, stall: Stall::default(), failure: None }
    }
}

pub(super) struct Closing<S: DatagramSocket> {
    outbox: Outbox<S>,
    timeout: Duration,
    stall: Stall,
    /// The first datagram that was refused. The rest are still sent.
    failure: Option<io::Error>,
}

impl<S: DatagramSocket> Farewell for Closing<S> {
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Poll::Ready(sent) = self.outbox.poll_send_queue(cx) {
            match sent {
                Ok(()) => return Poll::Ready(self.failure.take().map_or(Ok(()), Err)),
                Err(error) => _ = self.failure.get_or_insert(Undelivered::because(error)),
            }
        }
        let stalled = ready!(self.stall.poll(cx, [self.queued(), 0], self.timeout));
        Poll::Ready(Err(self.give_up(stalled)))
    }

    fn queued(&self) -> usize {
        self.outbox.queued
    }

    fn holds_output(&self) -> bool {
        self.queued() > 0
    }
}
