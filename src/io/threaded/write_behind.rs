//! Writes that return once they are queued.
//!
//! A thread works through the queue whether or not anyone polls, so dropping a handle or closing a
//! loop loses nothing. Each loop that has queued bytes keeps a lingering task until they are
//! delivered, which is what makes the end of `run` wait for them.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};

use super::batch::{Batch, Destination};
use super::seat::{Room, Seat};
use crate::Exception;
use crate::lock::Mutex;
use crate::scheduler::{LoopId, Scheduler, budget, with_current};

/// How many of the process's queues are not idle. Each changes it under its own lock.
static BUSY_QUEUES: AtomicUsize = AtomicUsize::new(0);

#[cfg(linux_fast)]
pub(crate) fn has_queued_writes() -> bool {
    BUSY_QUEUES.load(Ordering::Acquire) > 0
}

/// The state that all handles to one destination share.
pub(crate) struct Queue<W>(Arc<Mutex<Room<State<W>>>>);

/// One handle to a [`Queue`]. An error that is left when the last is dropped goes to the exception
/// handler.
pub(crate) struct WriteBehind<W> {
    seat: Seat<State<W>>,
    /// How many writes the flush under way waits for. Other handles may keep adding more.
    flush_target: Option<u64>,
}

struct State<W> {
    /// What is written to, for reports.
    name: &'static str,
    waiting: Batch<W>,
    /// The thread's batch while it rests, kept for its memory.
    spare: Batch<W>,
    /// A writer waits for the thread to take the waiting batch.
    is_room_wanted: bool,
    accepted: u64,
    /// How many of the accepted writes have been made or have failed. The thread works while this
    /// lags.
    settled: u64,
    error: Option<io::Error>,
    /// The loops that have a lingering task, each with the number of its last write.
    loops: Vec<(LoopId, u64)>,
}

impl<W> Queue<W> {
    pub(crate) fn new(name: &'static str) -> Self {
        let (waiting, spare) = Default::default();
        let state = State {
            name,
            waiting,
            spare,
            is_room_wanted: false,
            accepted: 0,
            settled: 0,
            error: None,
            loops: Vec::new(),
        };
        Self(Arc::new(Mutex::new(Room::new(state))))
    }

    pub(crate) fn handle(&self) -> WriteBehind<W> {
        WriteBehind { seat: Seat::new(self.0.clone()), flush_target: None }
    }
}

impl<W: Destination> WriteBehind<W> {
    /// Queues up to `limit` bytes, once there is room. An earlier write's error comes out instead.
    pub(crate) fn poll_write(
        &mut self,
        cx: &Context<'_>,
        parts: &[IoSlice<'_>],
        limit: usize,
        destination: impl FnOnce() -> W,
    ) -> Poll<io::Result<usize>> {
        ready!(budget::spend(cx));
        self.flush_target = None;
        let length = parts.iter().fold(0, |sum, part| part.len().saturating_add(sum)).min(limit);
        let mut state = self.seat.room.lock();
        if !state.waiting.has_room(length, limit) {
            state.is_room_wanted = true;
            return self.seat.wait(cx, state);
        }
        if let Some(error) = state.error.take() {
            return Poll::Ready(Err(error));
        }
        if length == 0 {
            return Poll::Ready(Ok(0));
        }
        state.waiting.push(parts, length, destination);
        let was_idle = state.is_idle();
        if was_idle {
            BUSY_QUEUES.fetch_add(1, Ordering::Relaxed);
        }
        state.accepted += 1;
        with_current(|current| {
            let newcomer = current.filter(|current| state.note_write_on(current.id()));
            drop(state);
            newcomer.inspect(|scheduler| self.linger_on(scheduler));
        });
        if was_idle {
            let room = self.seat.room.clone();
            crate::thread::detached(move || deliver(&room));
        }
        budget::charge_for_copy(length);
        Poll::Ready(Ok(length))
    }

    /// Waits for the writes that were accepted before the first poll, and returns their error.
    pub(crate) fn poll_flush(&mut self, cx: &Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.seat.room.lock();
        if state.settled < *self.flush_target.get_or_insert(state.accepted) {
            return self.seat.wait(cx, state);
        }
        self.flush_target = None;
        Poll::Ready(state.error.take().map_or(Ok(()), Err))
    }

    /// Waits until nothing is queued. An error stays for the next write or flush.
    pub(crate) fn poll_idle(&self, cx: &Context<'_>) -> Poll<()> {
        self.seat.poll_until(cx, State::is_idle).map(drop)
    }

    fn linger_on(&self, scheduler: &Scheduler) {
        let id = scheduler.id();
        // The guard is for a task that is cancelled. One that ends leaves under the same lock that
        // found it done, or it could miss a write.
        let handle = scopeguard::guard(self.clone(), move |handle| {
            handle.seat.room.lock().forget_loop(id);
        });
        scheduler.spawn_lingering(async move {
            let is_done = |it: &State<W>| it.loops.iter().all(|l| l.0 != id || l.1 <= it.settled);
            poll_fn(|cx| handle.seat.poll_until(cx, is_done).map(|mut it| it.forget_loop(id)))
                .await;
            drop(scopeguard::ScopeGuard::into_inner(handle));
        });
    }
}

impl<W> Clone for WriteBehind<W> {
    fn clone(&self) -> Self {
        Self { seat: self.seat.clone(), flush_target: None }
    }
}

impl<W> Drop for WriteBehind<W> {
    fn drop(&mut self) {
        let unheard = self.seat.leave(State::take_exception);
        unheard.flatten().into_iter().for_each(Exception::raise);
    }
}

/// The thread's job. It ends when the queue is empty.
fn deliver<W: Destination>(room: &Mutex<Room<State<W>>>) {
    let mut batch = mem::take(&mut room.lock().spare);
    let mut has_progressed = false;
    loop {
        let mut state = room.lock();
        mem::swap(&mut batch, &mut state.waiting);
        let last = state.accepted;
        // A flush must not be woken before anything is written: that would double its wake-ups.
        if mem::take(&mut state.is_room_wanted) || has_progressed {
            Room::announce(state);
        } else {
            drop(state);
        }

        let result = batch.write();
        has_progressed = true;

        let mut state = room.lock();
        state.settled = last;
        if let Err(error) = result {
            // Writing the rest would leave a gap in the middle.
            state.waiting = Batch::default();
            (state.settled, state.error) = (state.accepted, Some(error));
        }
        if state.is_idle() {
            BUSY_QUEUES.fetch_sub(1, Ordering::Release);
            state.spare = batch;
            let unheard = if state.is_empty() { state.take_exception() } else { None };
            Room::announce(state);
            return unheard.into_iter().for_each(Exception::raise);
        }
    }
}

impl<W> State<W> {
    fn is_idle(&self) -> bool {
        self.settled == self.accepted
    }

    /// Returns true if the loop has no lingering task yet.
    fn note_write_on(&mut self, id: LoopId) -> bool {
        let known = self.loops.len();
        self.forget_loop(id);
        self.loops.push((id, self.accepted));
        self.loops.len() > known
    }

    fn forget_loop(&mut self, id: LoopId) {
        self.loops.retain(|(other, _)| *other != id);
    }

    fn take_exception(&mut self) -> Option<Exception> {
        let error = self.error.take()?;
        Some(Exception::new(format!("bytes written to {} were lost", self.name)).with_error(error))
    }
}
