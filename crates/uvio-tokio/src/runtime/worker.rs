//! One worker's spawned futures, kept where any thread can take them between polls.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use uvio::LoopHandle;

use super::affinity::Affinity;
use super::metrics::Activity;
use super::seats::Seats;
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
    /// How many seats its host has taken out.
    pub(super) seats_away: AtomicUsize,
    pub(super) activity: Mutex<Activity>,
    pub(super) affinity: Affinity,
}

/// Jobs and wakers can run any code, so none is dropped or woken under the lock.
#[derive(Default)]
pub(super) struct State {
    /// A current-thread runtime's host takes these out for the length of `block_on`.
    pub(super) seats: Seats,
    /// The jobs that the host has yet to make a task for.
    pub(super) arrivals: VecDeque<SendJob>,
    pub(super) host: Option<LoopHandle>,
    pub(super) is_closed: bool,
    /// How many polls have begun, and whether the last is under way.
    pub(super) polls: u64,
    pub(super) is_polling: bool,
    /// Whether a watchdog looks at those two.
    pub(super) is_watched: bool,
}

impl State {
    #[inline]
    pub(super) fn is_host(&self, event_loop: &LoopHandle) -> bool {
        self.host.as_ref() == Some(event_loop)
    }

    pub(super) fn len(&self) -> usize {
        self.seats.len() + self.arrivals.len()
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

    /// Whether its jobs that are on other workers should come back.
    #[inline]
    pub(super) fn wants_jobs_back(&self) -> bool {
        !self.is_stalled() && self.affinity.borrower().is_none()
    }

    pub(super) fn job_count(&self) -> usize {
        let state = self.lock();
        state.len() + self.seats_away.load(Ordering::Relaxed)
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
        let seated = state.seats.take(limit);
        let count = state.arrivals.len().min(limit - seated.len());
        let staying = state.arrivals.split_off(count);
        let arrivals = mem::replace(&mut state.arrivals, staying);
        drop(state);

        let seated = seated.into_iter().map(|(mut job, waker)| {
            if let Some(waker) = waker {
                home.into_iter().for_each(|home| job.leave(home));
                // The task finds its seat stale, and ends.
                waker.wake();
            }
            job
        });
        seated.chain(arrivals).collect()
    }

    pub(super) fn take_all(&self) -> Vec<SendJob> {
        self.take(usize::MAX, None)
    }
}
