//! The jobs that have a task on their worker's loop.

use std::task::Waker;

use slab::Slab;

use crate::task::SendJob;

#[derive(Default)]
pub(super) struct Seats {
    entries: Slab<Entry>,
    last_ticket: u64,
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

impl Seats {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn seat(&mut self, job: SendJob) -> Seat {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        Seat { key: self.entries.insert(Entry { ticket, job: Some(job), waker: None }), ticket }
    }

    /// Lends out a job to be polled, unless it has been taken away.
    #[inline]
    pub(super) fn lend(&mut self, seat: Seat) -> Option<SendJob> {
        self.entries.get_mut(seat.key).filter(|entry| entry.ticket == seat.ticket)?.job.take()
    }

    #[inline]
    pub(super) fn put_back(&mut self, seat: Seat, job: SendJob, waker: &Waker) {
        let entry = &mut self.entries[seat.key];
        entry.job = Some(job);
        entry.waker.get_or_insert_with(|| waker.clone());
    }

    /// Frees the seat of a job that was lent out.
    #[inline]
    pub(super) fn vacate(&mut self, seat: Seat) {
        self.entries.remove(seat.key);
    }

    /// Takes the oldest `limit` of the jobs that are not lent out, each with its task's waker.
    pub(super) fn take(&mut self, limit: usize) -> Vec<(SendJob, Option<Waker>)> {
        let idle = self.entries.iter().filter(|(_, entry)| entry.job.is_some());
        let mut keys: Vec<_> = idle.map(|(key, entry)| (entry.ticket, key)).collect();
        keys.sort_unstable();
        let entries = keys.iter().take(limit).map(|&(_, key)| self.entries.remove(key));
        entries.filter_map(|entry| Some((entry.job?, entry.waker))).collect()
    }
}
