//! The plain side of a session.

use std::io::{self, BufRead, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};
use futures_util::task::AtomicWaker;

use super::rustls::CommonState;
use super::wire::Wire;
use crate::io::traits::{ByteReader, ByteWriter, Unfilled};
use crate::server::Connection;
use crate::server::connection::Link;
use crate::time::timeout;

pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

type Stream = futures_rustls::TlsStream<Wire>;

/// A TLS stream whose handshake is done.
#[derive(Debug)]
pub(crate) struct Session {
    stream: Stream,
    /// Whether the records that rustls holds may include the user's bytes.
    has_unsent_data: bool,
    is_ended: bool,
    /// Whether writing has returned an error.
    pub(crate) has_failed: bool,
    senders: Arc<Senders>,
    /// Wakes `senders`.
    on_room: Waker,
    /// Kept for every later read, which must not take a broken stream for a finished one.
    read_failure: Option<(io::ErrorKind, String)>,
}

/// The tasks that can send held records. The reader is one of them, or it would wait for ever for
/// the answer to a request that was not flushed.
#[derive(Debug, Default)]
struct Senders {
    reader: AtomicWaker,
    writer: AtomicWaker,
}

impl Wake for Senders {
    fn wake(self: Arc<Self>) {
        self.writer.wake();
        self.reader.wake();
    }
}

/// Runs a handshake for at most `limit`.
pub(super) async fn establish(
    limit: Duration,
    handshake: impl Future<Output = io::Result<impl Into<Stream>>>,
) -> io::Result<Connection> {
    let stream = timeout(limit, handshake).await.unwrap_or_else(|_| {
        let message = format!("the TLS handshake took more than {limit:?}");
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    })?;
    let senders = Arc::new(Senders::default());
    Ok(Connection::new(Link::Tls(Box::new(Session {
        stream: stream.into(),
        has_unsent_data: false,
        is_ended: false,
        has_failed: false,
        on_room: senders.clone().into(),
        senders,
        read_failure: None,
    }))))
}

impl Session {
    pub(super) fn state(&self) -> &CommonState {
        self.stream.get_ref().1
    }

    pub(crate) fn link(&self) -> &Link {
        &self.stream.get_ref().0.link
    }

    pub(crate) fn link_mut(&mut self) -> &mut Link {
        &mut self.stream.get_mut().0.link
    }

    #[inline]
    pub(crate) fn holds_output(&self) -> bool {
        self.has_unsent_data && self.holds_records()
    }

    fn holds_records(&self) -> bool {
        self.state().wants_write() || self.link().holds_output()
    }

    pub(crate) fn poll_send_held(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.holds_output() {
            ready!(self.poll_output(cx, |stream, cx| stream.poll_flush(cx)))?;
        }
        self.has_unsent_data = false;
        Poll::Ready(Ok(()))
    }

    fn poll_output<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut Stream>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        self.senders.writer.register(cx.waker());
        let polled = poll(Pin::new(&mut self.stream), &mut Context::from_waker(&self.on_room));
        self.has_failed |= matches!(polled, Poll::Ready(Err(_)));
        polled
    }

    /// Moves what has been decrypted into `buffer`, which has room, waiting if nothing has. Returns
    /// false at the end of the stream.
    fn poll_plaintext(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Unfilled<'_>,
    ) -> Poll<io::Result<bool>> {
        if let Some((kind, message)) = &self.read_failure {
            return Poll::Ready(Err(io::Error::new(*kind, message.clone())));
        }
        // futures-rustls fills only initialised memory. It gets one byte, and the rest is copied
        // straight from rustls, so that the caller's buffer need not be zeroed first.
        let mut first = [0];
        let count = ready!(Pin::new(&mut self.stream).poll_read(cx, &mut first));
        let count = count.inspect_err(|error| {
            self.read_failure = Some((error.kind(), error.to_string()));
            // The read may have tried to send an alert, and so taken the writer's place in line.
            self.senders.writer.wake();
        })?;
        buffer.put(&first[..count]);
        let mut rest = match &mut self.stream {
            Stream::Client(stream) => stream.get_mut().1.reader(),
            Stream::Server(stream) => stream.get_mut().1.reader(),
        };
        while let Ok(copied @ 1..) = rest.fill_buf().map(|chunk| buffer.put(chunk)) {
            rest.consume(copied);
        }
        Poll::Ready(Ok(count > 0))
    }
}

impl ByteReader for Session {
    fn poll_read_into(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Unfilled<'_>,
    ) -> Poll<io::Result<()>> {
        if buffer.remaining() == 0 {
            return Poll::Ready(Ok(()));
        }
        self.senders.reader.register(cx.waker());
        if self.holds_output() {
            // An error recurs at the next write, or when the connection closes.
            let _ = Pin::new(&mut self.stream).poll_flush(&mut Context::from_waker(&self.on_room));
        }
        let mut goes_on = ready!(self.poll_plaintext(cx, buffer))?;
        while goes_on
            && buffer.remaining() > 0
            && !self.stream.get_ref().0.ahead.unread().is_empty()
        {
            goes_on = matches!(self.poll_plaintext(cx, buffer), Poll::Ready(Ok(true)));
        }
        Poll::Ready(Ok(()))
    }
}

impl ByteWriter for Session {
    fn poll_write_slices(
        &mut self,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.is_ended {
            let why = "the TLS stream has been shut down for writing";
            return Poll::Ready(Err(io::Error::new(io::ErrorKind::BrokenPipe, why)));
        }
        let written =
            ready!(self.poll_output(cx, |stream, cx| stream.poll_write_vectored(cx, parts)));
        if written.is_ok() {
            self.has_unsent_data = self.holds_records();
        }
        Poll::Ready(written)
    }

    fn poll_flush_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_output(cx, |stream, cx| stream.poll_flush(cx))
    }

    fn poll_end_writes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_ended = true;
        ready!(self.poll_send_held(cx))?;
        self.poll_output(cx, |stream, cx| stream.poll_close(cx))
    }
}
