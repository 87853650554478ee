//! The task behind a transport. Only it calls the protocol, so callbacks never nest.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, ready};
use std::{io, thread};

use super::base::{BaseTransport, Notice, Phase, copy};
use crate::Exception;
use crate::server::ShutdownSignal;
use crate::server::connection::linger::{Farewell, Undelivered};

/// A protocol together with its transport. The errors that its methods return are the protocol's
/// own; the socket's go to [`BaseTransport::fail`].
pub(super) trait Endpoint: 'static {
    type Closing: Farewell;

    fn base(&self) -> &BaseTransport;

    /// Sends as much of the queue as the socket takes.
    fn send(&mut self, cx: &mut Context<'_>) -> io::Result<()>;

    /// Passes one read to the protocol.
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    fn notify(&mut self, notice: Notice) -> io::Result<()>;

    /// Takes the socket and the queue away from the transport.
    fn start_closing(&mut self) -> Self::Closing;

    fn connection_lost(&mut self, error: Option<io::Error>);
}

pub(super) struct Driver<E: Endpoint> {
    endpoint: E,
    /// Boxed, to keep the task of an open connection small.
    closing: Option<Box<E::Closing>>,
    protocol_error: Option<io::Error>,
}

impl<E: Endpoint> Driver<E> {
    /// Tells the protocol of its connection.
    pub(super) fn new(endpoint: E) -> Self {
        let mut this = Self { endpoint, closing: None, protocol_error: None };
        this.notify(Notice::ConnectionMade);
        this
    }

    /// Runs in a new task. An error of `connection_made` goes to the caller instead.
    #[track_caller]
    pub(super) fn spawn(self) -> io::Result<()> {
        let refused = self.protocol_error.as_ref().map(copy);
        let is_reported = refused.is_some();
        crate::create_task(async move {
            let mut this = self;
            if let Err(error) = this.run(ShutdownSignal::NEVER).await
                && !is_reported
            {
                Exception::new("a protocol failed").with_error(error).raise();
            }
        });
        refused.map_or(Ok(()), Err)
    }

    /// Runs until the transport has closed. The error is that of a callback.
    pub(super) async fn run(&mut self, shutdown: ShutdownSignal) -> io::Result<()> {
        let mut requested = pin!(Some(shutdown.requested()));
        let mut is_registered = false;
        poll_fn(|cx| {
            self.endpoint.base().set_driver(cx.waker());
            // A task's waker never changes, so there is no need to register for every message.
            if (!std::mem::replace(&mut is_registered, true) || shutdown.is_requested())
                && requested.as_mut().as_pin_mut().is_some_and(|it| it.poll(cx).is_ready())
            {
                requested.set(None);
                self.notify(Notice::Shutdown);
            }
            ready!(self.poll_open(cx));
            self.poll_close(cx)
        })
        .await;
        self.protocol_error.take().map_or(Ok(()), Err)
    }

    #[inline]
    fn poll_open(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while !self.endpoint.base().is_closing() {
            let handled = self.endpoint.send(cx);
            self.check(handled);
            let base = self.endpoint.base();
            if let Some(notice) = base.take_notice() {
                self.notify(notice);
            } else if base.is_reading() {
                let handled = ready!(self.endpoint.poll_receive(cx));
                self.check(handled);
            } else if !base.is_closing() {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }

    fn notify(&mut self, notice: Notice) {
        if !self.endpoint.base().is_closing() {
            let handled = self.endpoint.notify(notice);
            self.check(handled);
        }
    }

    /// A callback that passes on the failure of its own transport is not at fault.
    #[inline]
    fn check(&mut self, handled: io::Result<()>) {
        if let Err(error) = handled
            && !self.endpoint.base().has_failed()
        {
            self.protocol_error = Some(error);
            self.endpoint.base().close();
        }
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let closing = self.closing.get_or_insert_with(|| Box::new(self.endpoint.start_closing()));
        let base = self.endpoint.base();
        let failure = if base.phase() == Phase::Broken {
            break_off(base, &**closing)
        } else {
            let finished = closing.poll_finish(cx);
            base.set_queued(closing.queued(), !closing.holds_output());
            ready!(finished).err()
        };
        self.closing = None;
        self.finish(failure);
        Poll::Ready(())
    }

    fn finish(&mut self, failure: Option<io::Error>) {
        let failure = failure.or_else(|| self.protocol_error.as_ref().map(copy));
        self.endpoint.base().finish(failure.as_ref());
        if !thread::panicking() {
            self.endpoint.connection_lost(failure);
        } else if let Some(failure) = failure {
            Undelivered::report(failure);
        }
    }
}

/// An abort that was asked for is no failure.
fn break_off(base: &BaseTransport, closing: &impl Farewell) -> Option<io::Error> {
    Some(closing.give_up(base.refusal())).filter(|_| base.has_failed())
}

impl<E: Endpoint> Drop for Driver<E> {
    /// The task was cancelled or has panicked, unless the transport has closed.
    fn drop(&mut self) {
        let phase = self.endpoint.base().phase();
        if phase == Phase::Closed {
            return;
        }
        let closing = self.closing.take().map_or_else(|| self.endpoint.start_closing(), |it| *it);
        let failure = if phase == Phase::Broken {
            break_off(self.endpoint.base(), &closing)
        } else {
            closing.linger();
            let why = "the transport's task was cancelled or panicked";
            Some(io::Error::new(io::ErrorKind::ConnectionAborted, why))
        };
        self.finish(failure);
    }
}
