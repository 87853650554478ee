//! Closing a stream without losing its last bytes.
//!
//! Handing them to the kernel is not enough. Input that is unread at the close, or arrives after
//! it, makes TCP reset the connection and discard whatever it has not sent. TLS 1.3 provokes that
//! by itself, with its session tickets. So the socket stays open, discarding input, until the peer
//! has acknowledged everything or has ended its own side.

use std::io::{self, Read};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::linger::{Farewell, Stall, reset_at_close};
use super::{Link, WriteQueue, with_shared_buffer};
use crate::io::traits::ByteReader;

/// How long to wait for progress once the kernel has everything. It goes on sending afterwards.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Closing {
    link: Link,
    queue: WriteQueue,
    timeout: Duration,
    stall: Stall,
    has_sent_eof: bool,
    has_seen_eof: bool,
    has_seen_input: bool,
}

impl Closing {
    pub(crate) fn new(mut link: Link, queue: WriteQueue, timeout: Duration) -> Self {
        let stall = Stall::default();
        let has_seen_eof = link.plain_mut().ends().is_some_and(|ends| ends.has_seen_eof);
        let (has_sent_eof, has_seen_input) = (false, false);
        Self { link, queue, timeout, stall, has_sent_eof, has_seen_eof, has_seen_input }
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.has_sent_eof {
            ready!(self.queue.poll_send(&mut self.link, cx))?;
            // With all the data sent, this fails only if the peer has already gone.
            self.has_seen_eof |= ready!(self.link.poll_write_eof(cx)).is_err();
            self.has_sent_eof = true;
        }
        Poll::Ready(Ok(()))
    }

    /// Reads once, without asking the loop to watch a socket that is about to close.
    fn discard_waiting_input(&mut self) {
        match with_shared_buffer(|buffer| (&*self.link.socket()).read(buffer)) {
            Ok(1..) => self.has_seen_input = true,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.has_seen_eof = true,
        }
    }

    /// Also keeps a peer that writes before it reads from waiting for us for ever.
    fn discard_input(&mut self, cx: &mut Context<'_>) {
        while !self.has_seen_eof {
            match with_shared_buffer(|buffer| self.link.plain_mut().poll_read_slice(cx, buffer)) {
                Poll::Ready(Ok(1..)) => self.has_seen_input = true,
                Poll::Ready(_) => self.has_seen_eof = true,
                Poll::Pending => break,
            }
        }
    }

    /// The bytes that a reset would lose, if the system tells.
    fn unacknowledged(&self) -> Option<usize> {
        match self.link.plain() {
            #[cfg(linux_fast)]
            // The end of the stream counts as one.
            Link::Tcp(stream, _) => crate::sys::send_queue::unacknowledged(stream)
                .map(|count| count.saturating_sub(self.has_sent_eof.into()))
                .ok(),
            #[cfg(unix)]
            Link::Unix(..) => Some(0),
            #[cfg(any(feature = "tls", not(linux_fast)))]
            _ => None,
        }
    }

    fn is_settled(&self, unacknowledged: Option<usize>) -> bool {
        let expects_input = self.has_seen_input || !matches!(self.link, Link::Tcp(..));
        self.has_seen_eof || unacknowledged.map_or(!expects_input, |count| count == 0)
    }
}

impl Farewell for Closing {
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Poll::Ready(Err(error)) = self.poll_send(cx) {
            return Poll::Ready(Err(self.give_up(error)));
        }
        if self.has_sent_eof && !self.has_seen_eof {
            self.discard_waiting_input();
        }
        let unacknowledged =
            if self.has_sent_eof && self.has_seen_eof { None } else { self.unacknowledged() };
        let is_done = |this: &Self| this.has_sent_eof && this.is_settled(unacknowledged);
        if !is_done(self) {
            self.discard_input(cx);
        }
        if is_done(self) {
            return Poll::Ready(Ok(()));
        }
        let limit = if self.has_sent_eof { SETTLE_TIMEOUT.min(self.timeout) } else { self.timeout };
        let left = [self.queue.len(), unacknowledged.unwrap_or(0)];
        let stalled = ready!(self.stall.poll(cx, left, limit));
        Poll::Ready(if self.holds_output() { Err(self.give_up(stalled)) } else { Ok(()) })
    }

    fn queued(&self) -> usize {
        self.queue.len()
    }

    fn holds_output(&self) -> bool {
        self.queue.len() > 0 || self.link.holds_output()
    }

    fn signal_loss(&self) {
        reset_at_close(self.link.descriptor());
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::io::Write;

    use super::*;
    use crate::net::{TcpListener, TcpStream};
    use crate::server::Connection;

    /// The ends of one socket are moved to a live one, where a shutdown or a read would show.
    #[test]
    fn ends_that_have_been_seen_are_not_made_again() -> io::Result<()> {
        crate::run(async {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            let mut ended = Connection::connect(listener.local_addr()?).await?.into_link();
            drop(listener.accept().await?);
            assert_eq!(poll_fn(|cx| ended.poll_read_slice(cx, &mut [])).await?, 0);
            assert!(!ended.ends().unwrap().has_seen_eof);
            assert_eq!(poll_fn(|cx| ended.poll_read_slice(cx, &mut [0])).await?, 0);
            poll_fn(|cx| ended.poll_write_eof(cx)).await?;

            let mut live = std::net::TcpStream::connect(listener.local_addr()?)?;
            let (peer, _) = listener.accept().await?;
            peer.try_write(b"unread")?;
            live.peek(&mut [0])?;
            let link = Link::Tcp(TcpStream::from_std(live.try_clone()?)?, *ended.ends().unwrap());
            drop(Connection::new(link));
            assert_eq!(live.read(&mut [0; 8])?, 6);
            live.write_all(b"still open")
        })
    }
}
