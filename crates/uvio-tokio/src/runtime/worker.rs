//! One worker's spawned futures, kept where any thread can take them between polls.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::task::Waker;

use slab::Slab;
use uvio::LoopHandle;

use super::metrics::Activity;
use super::station;
use crate::lock;
use crate::task::SendJob;

/// Aligned, so that two workers share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Worker {
    state: Mutex<State>,
    /// One poll has held it for so long that new tasks should go elsewhere.
    is_stalled: AtomicBool,
    pub(super) activity: Mutex<Activity>,
}

/// Jobs and wakers can run any code, so none is dropped or woken under the lock.
#[derive(Default)]
pub(super) struct State {
    /// The jobs that have a task on the host's loop.
    seated: Slab<Entry>,
    /// The jobs that the host has yet to make a task for.
    pub(super) arrivals: VecDeque<SendJob>,
    pub(super) host: Option<LoopHandle>,
    pub(super) is_closed: bool,
    last_ticket: u64,
    /// How many polls have begun, and whether the last is under way.
    pub(super) polls: u64,
    pub(super) is_polling: bool,
    /// Whether a watchdog looks at those two.
    pub(super) is_watched: bool,
}

struct Entry {
    ticket: u64,
    /// Absent while it is being polled.
    job: Option<SendJob>,
    /// Its task's waker, once that has had to wait.
    waker: Option<Waker>,
}

/// A task's claim to its job. It goes stale when the job is taken away.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    key: usize,
    ticket: u64,
}

impl State {
    #[inline]
    pub(super) fn is_host(&self, event_loop: &LoopHandle) -> bool {
        self.host.as_ref() == Some(event_loop)
    }

    pub(super) fn len(&self) -> usize {
        self.seated.len() + self.arrivals.len()
    }

    #[inline]
    pub(super) fn seat(&mut self, job: SendJob) -> Seat {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        Seat { key: self.seated.insert(Entry { ticket, job: Some(job), waker: None }), ticket }
    }

    /// Lends out a job to be polled, unless it has been taken away.
    #[inline]
    pub(super) fn lend(&mut self, seat: Seat) -> Option<SendJob> {
        let entry = self.seated.get_mut(seat.key).filter(|entry| entry.ticket == seat.ticket)?;
        self.polls += 1;
        self.is_polling = true;
        entry.job.take()
    }

    #[inline]
    pub(super) fn put_back(&mut self, seat: Seat, job: SendJob, waker: &Waker) {
        let entry = &mut self.seated[seat.key];
        entry.job = Some(job);
        entry.waker.get_or_insert_with(|| waker.clone());
    }

    /// Frees the seat of a job that was lent out.
    #[inline]
    pub(super) fn vacate(&mut self, seat: Seat) {
        self.seated.remove(seat.key);
    }
}

impl Worker {
    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    #[inline]
    pub(super) fn is_stalled(&self) -> bool {
        self.is_stalled.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn set_stalled(&self, is_stalled: bool) {
        self.is_stalled.store(is_stalled, Ordering::Relaxed);
    }

    /// Hands it a job from any thread. A closed worker drops the job, which cancels it.
    pub(super) fn send(&self, job: SendJob) {
        let mut state = self.lock();
        if state.is_closed {
            drop(state);
            return;
        }
        let host = state.host.clone().filter(|_| state.arrivals.is_empty());
        state.arrivals.push_back(job);
        drop(state);
        if let Some(host) = host {
            // If that loop has closed, the next host finds the job.
            let _ = host.call_soon_threadsafe(station::seat_arrivals);
        }
    }

    /// Takes up to `limit` of the jobs that are not being polled. Those that have run before will
    /// come back to `home` when they can.
    pub(super) fn take(&self, limit: usize, home: Option<usize>) -> Vec<SendJob> {
        let mut state = self.lock();
        let idle = state.seated.iter().filter(|(_, entry)| entry.job.is_some());
        let mut keys: Vec<_> = idle.map(|(key, entry)| (entry.ticket, key)).collect();
        keys.sort_unstable();
        let entries: Vec<_> =
            keys.iter().take(limit).map(|&(_, key)| state.seated.remove(key)).collect();
        let count = state.arrivals.len().min(limit - entries.len());
        let staying = state.arrivals.split_off(count);
        let arrivals = mem::replace(&mut state.arrivals, staying);
        drop(state);

        let seated = entries.into_iter().filter_map(|Entry { job, waker, .. }| {
            let mut job = job?;
            if let Some(waker) = waker {
                job.home().into_iter().for_each(|first| *first = first.or(home));
                // The task finds its seat stale, and ends.
                waker.wake();
            }
            Some(job)
        });
        seated.chain(arrivals).collect()
    }

    pub(super) fn take_all(&self) -> Vec<SendJob> {
        self.take(usize::MAX, None)
    }
}
