//! Reads that outlive the call that started them, so that cancelling one loses nothing.

use std::io::{self, ErrorKind, Read};
use std::mem;
use std::ops::Range;
use std::task::{Context, Poll, ready};

use super::seat::{Room, Seat};
use crate::io::traits::Unfilled;
use crate::lock::Mutex;
use crate::scheduler::budget;

/// A handle to the bytes that a thread has read from one source. Its clones share them.
#[derive(Clone)]
pub(crate) struct ReadAhead(Seat<State>);

#[derive(Default)]
struct State {
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The end of the stream or an error, which the next read returns.
    stop: Option<io::Result<()>>,
    is_reading: bool,
}

impl ReadAhead {
    pub(crate) fn new() -> Self {
        Self(Seat::new(Default::default()))
    }

    /// Gives what is left of an earlier read. Failing that it tries `at_once`, and then has a
    /// thread read from `source`: no more than `limit`, nor than `buf` takes.
    pub(crate) fn poll_read<R: Read + Send + 'static>(
        &self,
        cx: &Context<'_>,
        buf: &mut Unfilled<'_>,
        limit: usize,
        at_once: impl FnOnce(&mut Unfilled<'_>) -> Option<io::Result<usize>>,
        source: impl FnOnce() -> R,
    ) -> Poll<io::Result<()>> {
        if buf.remaining() == 0 {
            return Poll::Ready(Ok(()));
        }
        ready!(budget::spend(cx));
        let mut state = ready!(self.0.poll_until(cx, |state| !state.is_reading));
        if let Some(stop) = state.stop.take() {
            return Poll::Ready(stop);
        }
        if !state.unread.is_empty() {
            let count = buf.put(&state.buffer[state.unread.clone()]);
            state.unread.start += count;
            budget::charge_for_copy(count);
            return Poll::Ready(Ok(()));
        }
        if let Some(result) = at_once(buf) {
            return Poll::Ready(result.map(budget::charge_for_copy));
        }
        state.is_reading = true;
        let pending = self.0.wait(cx, state);
        let (room, source, length) = (self.0.room.clone(), source(), buf.remaining().min(limit));
        // A read has no effect to lose, and from a terminal it may never end.
        crate::thread::detached(move || fetch(&room, source, length));
        pending
    }

    /// Waits for a read that is under way, and calls `rewind` with the number of bytes that nobody
    /// has taken. They are dropped if it succeeds.
    pub(crate) fn poll_rewind<T>(
        &self,
        cx: &Context<'_>,
        rewind: impl FnOnce(usize) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        let mut state = ready!(self.0.poll_until(cx, |state| !state.is_reading));
        let rewound = rewind(state.unread.len())?;
        (state.unread, state.stop) = (0..0, None);
        Poll::Ready(Ok(rewound))
    }
}

/// The thread's job.
fn fetch(room: &Mutex<Room<State>>, mut source: impl Read, length: usize) {
    let mut buffer = mem::take(&mut room.lock().buffer);
    if buffer.len() < length {
        buffer = vec![0; length];
    }
    let result = loop {
        match source.read(&mut buffer[..length]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => break result,
        }
    };
    // First, so that an idle file has one owner.
    drop(source);
    let mut state = room.lock();
    match result {
        Ok(count @ 1..) => state.unread = 0..count,
        stop => state.stop = Some(stop.map(drop)),
    }
    (state.buffer, state.is_reading) = (buffer, false);
    Room::announce(state);
}
